"""What the user gave as a loss: a catalogue name, a formula or a function."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from calibrant.errors import InputError
from calibrant.losses.algebra.intervals import ball_of
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.catalogue import look_up
from calibrant.losses.formulas import parse
from calibrant.losses.loss import rigorous
from calibrant.losses.pieces import value_of
from calibrant.losses.tracing import trace

LossInput = str | Callable[[Any], Any]

_CHECKED_MARGINS = (0.0, *(side * u for u in (0.11, 0.53, 0.97, 1.7, 4.3) for side in (1, -1)))


class Definition(NamedTuple):
    """`formula` is None for a function that could not be traced."""

    name: str | None
    formula: str | None
    function: Callable[[Any], Any] | None = None
    positive_weight: Fraction = Fraction(1)

    @property
    def title(self) -> str:
        return self.name or str(self.formula)


def read_definition(loss: LossInput) -> Definition:
    if isinstance(loss, str):
        entry = look_up(loss)
        return Definition(entry.name, entry.formula, None, entry.positive_weight)
    if not callable(loss):
        raise InputError(
            "A loss is a name such as 'hinge', a formula in u, or a function of the margin; "
            f"got {type(loss).__name__}."
        )
    name = str(getattr(loss, "__name__", type(loss).__name__)).strip("<>")
    formula = trace(loss)
    return Definition(name, formula if formula and _agrees(formula, loss) else None, loss)


def call(function: Callable[[Any], Any], margin: float) -> float:
    """The function's value: infinite where it overflows, and NaN where it has none."""
    try:
        with np.errstate(all="ignore"):
            value = np.asarray(function(np.float64(margin))).item()
        return math.nan if isinstance(value, complex) else float(value)
    except OverflowError:
        return math.inf
    except ArithmeticError, ValueError:
        return math.nan
    except Exception as error:
        raise InputError(
            f"The loss must take one number and return one; at u = {margin:g} it raised {error!r}."
        ) from error


def _agrees(formula: str, function: Callable[[Any], Any]) -> bool:
    """A function that treats symbols and numbers differently must not get the formula's proof."""
    try:
        tree = parse(formula)
    except InputError:
        return False
    for margin in _CHECKED_MARGINS:
        if math.isfinite(expected := call(function, margin)):
            with rigorous():
                traced = float(ball_of(value_of(tree, Fraction(str(margin)), Budget())))
            if not math.isclose(traced, expected, rel_tol=1e-6, abs_tol=1e-9):
                return False
    return True
