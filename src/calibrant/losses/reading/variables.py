"""What the letters in a loss stand for, and so what each label pays at the margin u."""

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from calibrant.errors import InputError
from calibrant.losses.formulas import parse, syntax_of
from calibrant.losses.reading.scripts import Script
from calibrant.losses.reading.tidying import tidied

# The label whose loss a text gives; None if it is the loss of both.
Label = Literal[1, -1] | None

_MARGINS = ("u", "yf", "yz")
_SCORES = ("z", "f", "s", "f_hat", "logit", "logits", "score", "scores")
_PROBABILITIES = ("p", "p_hat", "prob", "probs")
_OF_THE_TRUE_CLASS = ("p_t", "pt", "p_y")
_LABELS = ("y", "y_true", "target", "targets", "label", "labels")
VARIABLES = (*_MARGINS, *_SCORES, *_PROBABILITIES, *_OF_THE_TRUE_CLASS, *_LABELS)


class Reading(NamedTuple):
    """`negative` is the loss of the label -1 at its own margin, if that is another formula."""

    formula: str
    negative: str | None = None
    meanings: tuple[str, ...] = ()
    numbers: Mapping[str, str] = {}


def read(
    text: str, parameters: Mapping[str, str], label: Label, are_equal: Callable[[str, str], bool]
) -> Reading:
    """`are_equal` says whether two plain formulas are proved to be one function."""
    if not parameters:
        with suppress(InputError):
            parse(text)
            return Reading(" ".join(text.split()))
    script = Script(text, parameters, VARIABLES)
    in_letters = script.spelled({})
    names = sorted(script.variables_read)

    def formula(label: int, y: int = 1) -> str:
        score = "u" if label == 1 else "(-u)"
        bindings = {
            **dict.fromkeys([*_MARGINS, *script.own_margins], "u"),
            **dict.fromkeys(_SCORES, score),
            **dict.fromkeys(_PROBABILITIES, f"sigmoid({score})"),
            **dict.fromkeys(_OF_THE_TRUE_CLASS, "sigmoid(u)"),
            **dict.fromkeys(_LABELS, f"({y})"),
        }
        return tidied(script.spelled(bindings))

    if not any(name in _LABELS for name in names):
        meanings = (_meaning(name, label is None) for name in names if name != "u")
        return Reading(formula(label or 1), None, tuple(meanings), script.numbers)
    if label is not None:
        raise InputError("A partial loss is that of one label, so it cannot use the label y.")
    positive = formula(1)
    codes = (0,) if any(name in _PROBABILITIES for name in names) else (-1, 0)
    symmetric = next((y for y in codes if are_equal(positive, formula(-1, y))), None)
    y = _code_of_negatives(in_letters, codes) if symmetric is None else symmetric
    meanings = (_meaning(name, False, y) for name in names if name != "u")
    negative = formula(-1, y) if symmetric is None else None
    return Reading(positive, negative, tuple(meanings), script.numbers)


def _meaning(name: str, is_for_both: bool, code: int = -1) -> str:
    if name in _LABELS:
        return f"{name} is the label, 1 or {code}"
    if name in _OF_THE_TRUE_CLASS or (name in _PROBABILITIES and is_for_both):
        return f"{name} is sigmoid(u), the probability given to the true class"
    if name in _PROBABILITIES:
        return f"{name} is the sigmoid of the score, the probability given to the label 1"
    return f"{name} is the {'score' if name in _SCORES and not is_for_both else 'margin u'}"


def _code_of_negatives(formula: str, codes: tuple[int, ...]) -> int:
    """For unequal partial losses, the way that y is used must show whether it is 0 or -1."""
    parts = {
        "".join("y" if word in _LABELS else word for word in tidied(ast.unparse(node)).split())
        for node in ast.walk(syntax_of(formula))
        if isinstance(node, ast.BinOp | ast.Compare) and len(list(ast.walk(node))) <= 7
    }
    if {"1+y", "y+1", "y==-1", "y<0"} & parts:
        return -1
    if {"1-y", "y-1", "y==0"} & parts or codes == (0,):
        return 0
    if {"y==1", "y>0"} & parts or any(f"y*{s}" in parts or f"{s}*y" in parts for s in _SCORES):
        return -1
    raise InputError(
        "Cannot tell whether y is -1 or 0 for the negatives. Give the loss of the positives, and "
        "that of the negatives as negative= or --negative."
    )
