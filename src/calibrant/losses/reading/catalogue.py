"""The usual losses by name. Only formulas are kept here: every answer comes from the engine."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import read_syntax, suggestion
from calibrant.losses.reading.functions import FUNCTIONS
from calibrant.losses.reading.tidying import tidied
from calibrant.losses.reading.variables import VARIABLES
from calibrant.losses.wording import read_number

# Each formula, with its parameters' defaults.
CATALOGUE: dict[str, tuple[str, dict[str, str]]] = {
    "hinge": ("max(0, {margin} - u)", {"margin": "1"}),
    "squared_hinge": ("max(0, {margin} - u)**2", {"margin": "1"}),
    "smoothed_hinge": (
        "where(u <= 1 - {gamma}, 1 - u - {gamma}/2, max(0, 1 - u)**2/(2*{gamma}))",
        {"gamma": "1"},
    ),
    "modified_huber": ("where(u >= -1, max(0, 1 - u)**2, -4*u)", {}),
    "perceptron": ("max(0, -u)", {}),
    "squared": ("(1 - u)**2", {}),
    "absolute": ("abs(1 - u)", {}),
    "arc_x4": ("abs(1 - u)**5", {}),
    "logistic": ("log(1 + exp(-u))", {}),
    "label_smoothing": (
        "(1 - {epsilon}/2)*log(1 + exp(-u)) + {epsilon}/2*log(1 + exp(u))",
        {"epsilon": "0.1"},
    ),
    "focal": ("sigmoid(-u)**{gamma}*log(1 + exp(-u))", {"gamma": "2"}),
    "poly1": ("log(1 + exp(-u)) + {epsilon}*sigmoid(-u)", {"epsilon": "1"}),
    "generalized_cross_entropy": ("(1 - sigmoid(u)**{q})/{q}", {"q": "0.7"}),
    "brier": ("sigmoid(-u)**2", {}),
    "probit": ("-log(erfc(-u/sqrt(2))/2)", {}),
    "exponential": ("exp(-u)", {}),
    "savage": ("1/(1 + exp(2*u))**2", {}),
    "tangent": ("(2*atan(u) - 1)**2", {}),
    "matsushita": ("sqrt(1 + u**2) - u", {}),
    "dwd": ("where(u <= 1/2, 1 - u, 1/(4*u))", {}),
    "sigmoid": ("1 - tanh({k}*u)", {"k": "1"}),
    "ramp": ("min({cap}, max(0, 1 - u))", {"cap": "1"}),
    "zero_one": ("where(u <= 0, 1, 0)", {}),
}
_ALIASES = {
    "log_loss": "logistic",
    "cross_entropy": "logistic",
    "binary_cross_entropy": "logistic",
    "bce": "logistic",
    "quadratic": "squared",
    "square": "squared",
    "adaboost": "exponential",
    "label_smoothed_logistic": "label_smoothing",
}
_NAME_AND_ARGUMENTS = re.compile(r"\s*([A-Za-z][\w -]*?)\s*(\(.*\))?\s*", re.ASCII | re.DOTALL)
_LONGEST_ENTRY = 200


class Entry(NamedTuple):
    """A loss as asked for. A class weight gives it a `negative` formula of its own."""

    name: str
    formula: str
    negative: str | None
    numbers: dict[str, str]


def look_up(text: str, parameters: Mapping[str, str], varied: str | None = None) -> Entry | None:
    """Expand a name such as `focal(gamma=2)`. None if the text names no loss."""
    if not (match := _as_name(text)):
        return None
    word = re.sub(r"[ -]+", "_", match[1].lower())
    if (name := _ALIASES.get(word, word)) not in CATALOGUE:
        return None
    template, defaults = CATALOGUE[name]
    allowed = [*defaults, *["alpha"] * (name == "focal"), "pos_weight"]
    values = defaults | _arguments(name, match[2] or "()", allowed)
    values |= {key: value for key, value in parameters.items() if key in allowed}
    terms = {key: v if re.fullmatch(r"[\w.]+", v) else f"({v})" for key, v in values.items()}
    said = (key if key == varied else f"{key}={value}" for key, value in values.items())
    title, formula = f"{name}({', '.join(said)})" if values else name, template.format_map(terms)
    if not {"alpha", "pos_weight"} & set(values):
        return Entry(title, formula, None, values)
    _require_weights({key: value for key, value in values.items() if key != varied})
    weight, alpha = terms.get("pos_weight", 1), terms.get("alpha")
    weights = (f"{weight}*{alpha}", f"(1 - {alpha})") if alpha else (weight, 1)
    positive, negative = (tidied(f"{each}*({formula})") for each in weights)
    return Entry(title, positive, negative, values)


def refuse_unknown_name(text: str) -> None:
    """For text that is no formula, and was more likely meant as a name."""
    if (match := _as_name(text)) and match[1] not in FUNCTIONS:
        close = suggestion(match[1].lower(), [*CATALOGUE, *_ALIASES])
        raise InputError(
            f"Unknown loss {match[1]!r}.{close} Give a formula in u, or one of "
            f"{', '.join(CATALOGUE)}."
        )


def _as_name(text: str) -> re.Match[str] | None:
    words = set(re.findall(r"\b\w+\b(?! *=)", text[:_LONGEST_ENTRY])) - {"label"}
    if len(text) > _LONGEST_ENTRY or words & {*VARIABLES, "pi", "e"}:
        return None
    return _NAME_AND_ARGUMENTS.fullmatch(text)


def _arguments(name: str, brackets: str, allowed: list[str]) -> dict[str, str]:
    source, call = read_syntax(name + brackets)
    problem = InputError(f"{name} takes {', '.join(allowed)}, each once; got {brackets}.")
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise problem
    keys = [*list(CATALOGUE[name][1])[: len(call.args)], *(str(k.arg) for k in call.keywords)]
    nodes = [*call.args, *(keyword.value for keyword in call.keywords)]
    if len(set(keys)) != len(nodes) or not set(keys) <= set(allowed):
        raise problem
    texts = [source[node.col_offset : node.end_col_offset] for node in nodes]
    for key, text in zip(keys, texts, strict=True):
        read_number(key, text)
    return dict(zip(keys, texts, strict=True))


def _require_weights(given: dict[str, str]) -> None:
    weight = read_number("pos_weight", given.get("pos_weight", 1))
    if weight <= 0 or not 0 < read_number("alpha", given.get("alpha", "1/2")) < 1:
        raise InputError("pos_weight must be positive, and alpha strictly between 0 and 1.")
