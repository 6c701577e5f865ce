"""The usual losses by name. Only formulas are kept here: every answer comes from the engine."""

import ast
import re
from fractions import Fraction
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import read_syntax, suggestion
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
    """A loss as asked for. `positive_weight` is relative to the negative class."""

    name: str | None
    formula: str
    positive_weight: Fraction = Fraction(1)


def look_up(text: str) -> Entry:
    """Expand a name such as `focal(gamma=2)`. Anything else is taken for a formula."""
    match = _NAME_AND_ARGUMENTS.fullmatch(text) if len(text) <= _LONGEST_ENTRY else None
    if not match or re.search(r"\b(u|pi|e)\b(?!-?\d)", text):
        return Entry(None, " ".join(text.split()))
    word = re.sub(r"[ -]+", "_", match[1].lower())
    name = _ALIASES.get(word, word)
    if name not in CATALOGUE:
        if match[2] and "=" not in match[2] and not suggestion(name, list(CATALOGUE)):
            return Entry(None, text)
        raise InputError(
            f"Unknown loss {match[1]!r}.{suggestion(name, [*CATALOGUE, *_ALIASES])} Give a formula "
            f"in u, or one of {', '.join(CATALOGUE)}."
        )
    template, defaults = CATALOGUE[name]
    given = _arguments(name, match[2] or "()")
    values = defaults | given
    terms = {key: v if re.fullmatch(r"[\d.]+", v) else f"({v})" for key, v in values.items()}
    title = f"{name}({', '.join(f'{key}={v}' for key, v in values.items())})" if values else name
    return Entry(title, template.format_map(terms), _positive_weight(given))


def _arguments(name: str, brackets: str) -> dict[str, str]:
    source, call = read_syntax(name + brackets)
    allowed = [*CATALOGUE[name][1], *["alpha"] * (name == "focal"), "pos_weight"]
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


def _positive_weight(given: dict[str, str]) -> Fraction:
    weight = read_number("pos_weight", given.get("pos_weight", 1))
    alpha = read_number("alpha", given.get("alpha", "1/2"))
    if weight <= 0 or not 0 < alpha < 1:
        raise InputError("pos_weight must be positive, and alpha strictly between 0 and 1.")
    return weight * alpha / (1 - alpha)
