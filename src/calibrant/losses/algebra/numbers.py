"""Exact fractions, Arb balls, and the ways between them."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

from flint import arb, ctx

# A place on the half-line: a fraction, or math.inf.
type Position = Fraction | float
type Rational = Fraction | int

PRECISION = 256
INFINITY = arb.pos_inf()
NOUGHT = arb(0)
_FRACTION_RANGE = arb(2) ** 1200
_FINE = 2**190
_PRECISION_LOCK = threading.RLock()


@contextmanager
def working_precision() -> Iterator[None]:
    """Set flint's precision, which the whole process shares, and put it back afterwards."""
    with _PRECISION_LOCK, ctx.workprec(PRECISION):
        yield


class Budget:
    """A count of work left. Unlike a clock, it gives the same answer on every machine."""

    def __init__(self, units: int = 60_000) -> None:
        self.units = units

    def spend(self, units: int) -> bool:
        self.units -= units
        return self.units >= 0

    @contextmanager
    def lending(self, units: int) -> Iterator[Budget]:
        """A budget for one part of the work. What that spends is spent here too."""
        part = Budget(lent := min(units, self.units))
        yield part
        self.spend(lent - max(part.units, min(lent, 0)))


def to_ball(number: Position) -> arb:
    if isinstance(number, float):
        return arb(number)
    return arb(number.numerator) / number.denominator


def to_fraction(ball: arb) -> Fraction:
    """A finite ball's midpoint, with sizes far beyond float64 cut off."""
    middle = ball.mid()
    if abs(middle) * _FRACTION_RANGE < 1:
        return Fraction(0)
    mantissa, exponent = max(min(middle, _FRACTION_RANGE), -_FRACTION_RANGE).man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def below(ball: arb) -> arb:
    """An exact number, perhaps infinite, that no point of the ball is below."""
    return ball.lower() if ball.is_finite() else ball if ball == INFINITY else -INFINITY


def above(ball: arb) -> arb:
    return ball.upper() if ball.is_finite() else ball if ball == -INFINITY else INFINITY


def float_below(ball: arb) -> float:
    bound = below(ball)
    nearest = float(bound)
    return nearest if arb(nearest) <= bound else math.nextafter(nearest, -math.inf)


def float_above(ball: arb) -> float:
    return 0.0 - float_below(-ball)


def fraction_below(ball: arb) -> Fraction:
    """Far finer than a float. Infinity is cut off, so only its negative is no bound."""
    return Fraction(math.floor(to_fraction(below(ball)) * _FINE), _FINE)


def ball_sign(ball: arb) -> int | None:
    return 1 if ball > 0 else -1 if ball < 0 else 0 if ball.is_zero() else None


def simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator in [low, high], by continued fractions."""
    a, b, c, d = low.numerator, low.denominator, high.numerator, high.denominator
    top, bottom, last_top, last_bottom = 1, 0, 0, 1
    while True:
        whole = -(-a // b)
        if whole * d <= c:
            return Fraction(whole * top + last_top, whole * bottom + last_bottom)
        whole -= 1
        top, last_top = whole * top + last_top, top
        bottom, last_bottom = whole * bottom + last_bottom, bottom
        a, b, c, d = d, c - whole * d, b, a - whole * b


def split_point(low: Fraction, high: Position) -> Fraction:
    """A simple fraction inside (low, high): near the middle, or geometric in a long interval."""
    if isinstance(high, float):
        return Fraction(max(math.ceil(4 * low), math.ceil(low * low / 16), 1))
    if low > 0 and high > 64 * low:
        return low * math.isqrt(int(high / low))
    margin = (high - low) * Fraction(3, 8)
    return simplest_between(low + margin, high - margin)
