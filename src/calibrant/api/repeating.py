"""A call written out again, in Python and as a command, for a report to say how to repeat it."""

import csv
import datetime
import io
import json
import math
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from calibrant.api.holders import paths_in
from calibrant.api.options import RowArguments
from calibrant.sections.audit.description import Repeat

_POSITIONAL = 2
_OF_NO_EFFECT = ("executor", "progress")
_FALSE_IS_A_CHOICE = ("header", "ignore_case", "strata")
_PER_ROW = (*RowArguments._fields, "y_scores", "new_score")
_TABLES = ("data", "outcomes", "validation", "reference")
_FLAGS = {"y_true": "label", "y_score": "score", "sample_weight": "weight"}


class _Variable(str):
    """What only the caller holds, such as an array or a frame, goes by its argument's name."""

    __repr__ = str.__str__


def repeat_of(function: str, options: Mapping[str, object], command: str | None = None) -> Repeat:
    """`options` are the two positional arguments, and the others that were changed."""
    has_data, given = options.get("data") is not None, {}
    for place, (name, value) in enumerate(options.items()):
        is_unset = value is None or (value is False and name not in _FALSE_IS_A_CHOICE)
        if place < _POSITIONAL or not (is_unset or name in _OF_NO_EFFECT):
            given[name] = _spellable(name, value, has_data)
    words = [
        f"{name}=" * (place >= _POSITIONAL) + _in_python(value)
        for place, (name, value) in enumerate(given.items())
    ]
    call = f"cb.{function}({', '.join(words)})"
    if any(isinstance(value, _Variable) for value in given.values()) or "rows_in_memory" in given:
        return Repeat(call)
    flags = [word for name, value in given.items() for word in _flags(name, value, given)]
    files = [re.sub("^-(?=.)", "./-", path) for path in _listed(given.get("data", []))]
    return Repeat(call, shlex.join(["calibrant", command or function, *files, *flags]))


def _spellable(name: str, value: Any, has_data: bool) -> object:
    if name in (*_TABLES, "policy", "old", "new"):
        paths = list(map(os.fspath, paths_in(value)))
        return _Variable(name) if not paths else paths[0] if len(paths) == 1 else paths
    if name in _PER_ROW and not (has_data or value is None or np.isscalar(value)):
        return _Variable(name)
    try:
        plain = _plain(value)
    except TypeError:
        return _Variable(name)
    return plain[0] if name in _PER_ROW and isinstance(plain, list) and len(plain) == 1 else plain


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range | set | frozenset):
        return list(map(_plain, sorted(value) if isinstance(value, set | frozenset) else value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    if not isinstance(value, str | int | float | None):
        raise TypeError
    return value


def _in_python(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_in_python(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_in_python, value))}]"
    return f"float('{value}')" if isinstance(value, float) and math.isinf(value) else repr(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flags(name: str, value: Any, given: Mapping[str, Any]) -> Iterator[str]:
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    match name, value:
        case ("data", _) | (_, None):
            return
        case _, bool() if name != "pos_label":
            yield flag if value else flag.replace("--", "--no-", 1)
            return
        case "y_scores", dict():
            for model, columns in value.items():
                yield from ("--model", str(model), *_listed(columns))
            return
        case "prevalence" | "log_odds" | "risk_beta", _:
            # argparse would take -1e-05 for a flag.
            yield from (flag, *(np.format_float_positional(each, trim="-") for each in value))
            return
        case "class_weight", _:
            yield from (flag, *(str(value.get(label, 1)) for label in (0, 1)))
            return
        case "y_scores", _:
            flag = "--score"
        case "reverse", _:
            flag = "--reverse-only"
            value = [key for key in value if value[key]] if isinstance(value, dict) else value
        case "threshold", dict():
            value = [value[model] for model in given["y_scores"]]
        case "cost_matrix", _:
            value = json.dumps(value, separators=(",", ":"))
        case "features", _:
            line = io.StringIO()
            csv.writer(line, lineterminator="").writerow(_listed(value))
            value = line.getvalue()
        case "classes" | "grid", _:
            value = ",".join(map(str, _listed(value)))
    for text in map(str, _listed(value)):
        yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]
