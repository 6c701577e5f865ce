"""Tests of a plain formula, by which one reading of a text is chosen over another."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.algebra.enclosures import ball_of
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.formulas import Node, parse
from calibrant.losses.loss import MarginLoss, rigorous
from calibrant.losses.pieces import value_of

MARGINS = tuple(Fraction(k, 100) * side for k in (11, 53, 97, 170, 430, 2900) for side in (1, -1))
_WORK = 5000


class Trials(NamedTuple):
    """`parameters` gives a value to any name that the formulas still have."""

    parameters: Mapping[str, Node]

    def is_loss(self, formula: str) -> bool:
        """Whether it varies, and is not shown to be undefined or unbounded below."""
        try:
            with rigorous():
                MarginLoss(formula, None, self.parameters, Budget(_WORK))
        except InputError:
            return False
        return not self.is_constant(formula)

    def is_constant(self, formula: str) -> bool:
        values = self._values(formula)
        return all(math.isclose(value, values[0], rel_tol=1e-12) for value in values)

    def look_alike(self, first: str, second: str) -> bool:
        pairs = zip(self._values(first), self._values(second), strict=True)
        return all(math.isclose(a, b, rel_tol=1e-12) for a, b in pairs)

    def _values(self, formula: str) -> list[float]:
        try:
            with rigorous():
                tree = parse(formula, self.parameters)
                return [float(ball_of(value_of(tree, u, Budget(_WORK)))) for u in MARGINS]
        except InputError:
            return [math.nan] * len(MARGINS)
