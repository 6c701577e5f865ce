"""Values that are exact or enclosed, and what an expression does at the end of an interval."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from calibrant.losses.algebra.calculus import may_jump, substitute, value_at
from calibrant.losses.algebra.enclosures import ball_of, enclose, sign_of
from calibrant.losses.algebra.expressions import ZERO, Expr, T
from calibrant.losses.algebra.intervals import interval_sign
from calibrant.losses.algebra.numbers import INFINITY, Budget, Position, above, below
from calibrant.losses.algebra.series import Expansion, Series, direction

_FAR = Fraction(2**128)
_SERIES_LENGTHS = (2, 4, 7)


class Value(NamedTuple):
    """A number between `low` and `high`, with its closed form if that is known."""

    low: arb
    high: arb
    exact: Expr | None = None

    @classmethod
    def of(cls, constant: Expr) -> Value:
        ball = ball_of(constant)
        return cls(below(ball), above(ball), ZERO if ball.is_zero() else constant)

    @property
    def sign(self) -> int | None:
        return interval_sign(self[:2]) if self.exact is None else sign_of(self.exact)

    @property
    def finite(self) -> bool:
        return self.low.is_finite() and self.high.is_finite()

    def equals(self, other: Value) -> bool:
        return self.minus(other).sign == 0

    def minus(self, other: Value) -> Value:
        if self.exact is not None and other.exact is not None:
            return Value.of(self.exact - other.exact)
        return Value(below(self.low - other.high), above(self.high - other.low))


class End(NamedTuple):
    """A position, approached from above (side 1) or from below (side -1)."""

    position: Position
    side: int

    def near(self, closeness: Fraction) -> Fraction:
        if isinstance(self.position, float):
            return closeness
        return self.position + self.side / closeness

    def moved_to_infinity(self, expr: Expr) -> Expr:
        if isinstance(self.position, float):
            return expr
        return substitute(expr, T**-1 * self.side + self.position)


def cost(expr: Expr) -> int:
    """The budget that one enclosure of the expression takes."""
    return 14 + len(expr.key) // 16


def limit(expr: Expr, end: End, budget: Budget) -> Value:
    """The limit at an end. If none is found, bounds on every value that is approached there."""
    if expr.constant:
        return Value.of(expr)
    if isinstance(end.position, Fraction) and not may_jump(expr):
        with suppress(ArithmeticError):
            if (value := Value.of(value_at(expr, end.position))).finite:
                return value
    for expansion, series in _expansions(expr, end, _FAR, budget):
        if series.terms and direction(series.terms[0][0]) > 0:
            if sign := expansion.sign(series):
                return Value(INFINITY * sign, INFINITY * sign)
        elif not series.error or (direction(series.error[0]) < 0 and series.error[1].is_finite()):
            return Value.of(dict(series.terms).get(ZERO, ZERO))
    return Value(*enclose(expr, *sorted([end.position, end.near(_FAR)])))


def sign_near(expr: Expr, end: End, budget: Budget, closeness: Fraction = _FAR) -> int | None:
    """The one sign that the expression has between `end.near(closeness)` and the end."""
    for expansion, series in _expansions(expr, end, closeness, budget):
        sign = expansion.sign(series)
        # Toward infinity, starting further out helps more than a longer series does.
        if sign is not None or (series.terms and isinstance(end.position, float)):
            return sign
    return None


def ends(low: Fraction, high: Position) -> tuple[End, End]:
    return End(low, 1), End(high, -1)


def _expansions(
    expr: Expr, end: End, start: Fraction, budget: Budget
) -> Iterator[tuple[Expansion, Series]]:
    """Ever longer series, for as long as cancellation leaves the caller without an answer."""
    for length in _SERIES_LENGTHS:
        if not budget.spend(cost(expr) * 2 * length**2):
            return
        expansion = Expansion(start, length)
        try:
            series = expansion.of(end.moved_to_infinity(expr))
            for scale, _ in [*series.terms, *filter(None, [series.error])]:
                direction(scale)
        except ArithmeticError:
            continue
        yield expansion, series
