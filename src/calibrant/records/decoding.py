"""From JSON back to records, by their annotations."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields
from functools import cache
from types import NoneType
from typing import Any, Literal, Union, cast, get_args, get_type_hints

import numpy as np

from calibrant.errors import InputError
from calibrant.records.record import Record, base_of, key_of
from calibrant.records.table import row_type

_hints: Callable[[type], Mapping[str, type[object]]] = cache(get_type_hints)


def decoded[T](kind: type[T], stored: object, place: str = "") -> T:
    """Unknown keys are ignored, since later releases add them. `place` is the path to `stored`."""
    try:
        return cast(T, _decoded(kind, stored, place))
    except InputError:
        raise
    except ArithmeticError, LookupError, RecursionError, TypeError, ValueError:
        raise InputError(f"{place.lstrip('.')} is not of the right kind") from None


def _decoded(kind: Any, stored: Any, place: str) -> object:
    base, inner = base_of(kind), get_args(kind)
    if base is Union:
        *others, last = [each for each in inner if each is not NoneType]
        if stored is None and NoneType in inner:
            return None
        for option in others:
            with suppress(InputError):
                return decoded(option, stored, place)
        return decoded(last, stored, place)
    if base is Literal:
        return inner[inner.index(stored)]
    if base is float:
        is_whole = type(stored) is int and abs(stored) < 2**63
        return stored if is_whole else math.nan if stored is None else float(stored)
    if base is np.ndarray:
        return np.array([_decoded(float, each, place) for each in _checked(stored, list)])
    if hasattr(base, "_findings_type"):
        return base(_record(base._findings_type, stored, place))
    if hasattr(base, "from_dict") and not issubclass(base, Record):
        return base.from_dict(stored)
    if issubclass(base, Record):
        return _record(base.kind_of(stored) if hasattr(base, "kind_of") else base, stored, place)
    if issubclass(base, tuple | Mapping):
        return _collection(base, inner or (row_type(base),), stored, place)
    return _checked(stored, base)


def _record(kind: type[Record], stored: Any, place: str) -> Record:
    values = {}
    for item in fields(kind):
        key, hint = key_of(item), _hints(kind)[item.name]
        if item.repr and key in _checked(stored, dict):
            values[item.name] = decoded(hint, stored[key], f"{place}.{key}")
        elif item.default is MISSING and item.default_factory is MISSING:
            if NoneType not in get_args(hint):
                raise InputError(f"it lacks {f'{place}.{key}'.lstrip('.')}")
            values[item.name] = None
    return kind(**values)


def _collection(base: Any, inner: tuple[Any, ...], stored: Any, place: str) -> object:
    if issubclass(base, tuple):
        items = enumerate(_checked(stored, list))
        return base(decoded(inner[0], each, f"{place}[{at}]") for at, each in items)
    named = _checked(stored, dict).items()
    values = {name: decoded(inner[-1], each, f"{place}.{name}") for name, each in named}
    return values if base is Mapping else base(values)


def _checked[T](stored: object, kind: type[T]) -> T:
    if not isinstance(stored, kind):
        raise TypeError
    return stored
