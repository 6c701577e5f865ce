"""Arithmetic on intervals with separate end points, which may be infinite.

A single ball over a wide interval loses its sign, and cannot stand for a half-line.
"""

from collections.abc import Callable
from fractions import Fraction

from flint import arb

from calibrant.losses.algebra.numbers import INFINITY, NOUGHT, Rational, above, below, to_ball

type Interval = tuple[arb, arb]

UNIT = arb(1)
_HUGE = arb(2**200)  # Arb gives up on the exponential of much more
_WHOLE_LINE = (-INFINITY, INFINITY)
AT_BALL: dict[str, Callable[[arb], arb]] = {
    "group": lambda x: x,
    "pi": lambda _: arb.pi(),
    "exp": arb.exp,
    "log": arb.log,
    "log1p": arb.log1p,
    "atan": arb.atan,
    "erfc": arb.erfc,
    "sin": arb.sin,
    "cos": arb.cos,
    "ramp": lambda x: x.max(NOUGHT),
    "step": lambda x: UNIT if x > 0 else NOUGHT if x <= 0 else arb(0.5, 0.5),
    "spike": lambda x: NOUGHT if x != 0 else arb.nan(),
}


def interval_of(number: Fraction) -> Interval:
    ball = to_ball(number)
    return ball.lower(), ball.upper()


def interval_sign(interval: Interval) -> int | None:
    low, high = interval
    return 1 if low > 0 else -1 if high < 0 else 0 if low == high == 0 else None


def plus(left: Interval, right: Interval) -> Interval:
    return below(left[0] + right[0]), above(left[1] + right[1])


def ball_power(base: arb, exponent: Rational) -> arb:
    if exponent == 1:
        return base
    if base.contains(0) and exponent > 0 and base.is_finite() and not base.is_zero():
        return arb(0, above(ball_power(above(abs(base)), exponent)))
    return base ** (exponent if isinstance(exponent, int) else to_ball(exponent))


def times(left: Interval, right: Interval) -> Interval:
    if right[0] > 0 and left[0] > 0:
        return below(left[0] * right[0]), above(left[1] * right[1])
    if right[0] > 0 and left[1] < 0:
        return below(left[0] * right[1]), above(left[1] * right[0])
    corners = [NOUGHT if a.is_zero() or b.is_zero() else a * b for a in left for b in right]
    return min(map(below, corners)), max(map(above, corners))


def power(base: Interval, exponent: Rational) -> Interval:
    if exponent == 1:
        return base
    low, high = base
    if exponent.denominator != 1:
        low, high = max(low, NOUGHT), max(high, NOUGHT)
    elif exponent % 2 == 0:
        low, high = max(low, -high, NOUGHT), max(-low, high)
    elif low < 0:
        if high <= 0:
            low, high = power((-high, -low), exponent)
            return -high, -low
        if exponent < 0:
            return _WHOLE_LINE
        return -above(_size_power(-low, exponent)), above(_size_power(high, exponent))
    if exponent < 0:
        low, high = high, low
    if (least := below(_size_power(low, exponent))) == INFINITY:
        return _WHOLE_LINE
    return max(least, NOUGHT), above(_size_power(high, exponent))


def _size_power(size: arb, exponent: Rational) -> arb:
    if size.is_zero() or size == INFINITY:
        return NOUGHT if size.is_zero() == (exponent > 0) else INFINITY
    return ball_power(size, exponent)


def applied(kind: str, argument: Interval) -> Interval:
    low, high = argument
    match kind:
        case "t" | "group":
            return argument
        case "exp":
            return max(below(min(low, _HUGE).exp()), NOUGHT), above(high.exp())
        case "log" | "log1p":
            function = AT_BALL[kind]
            return below(function(low)), INFINITY if high == INFINITY else above(function(high))
        case "erfc":
            return max(below(high.erfc()), NOUGHT), min(above(low.erfc()), arb(2))
        case "sin" | "cos":
            ball = AT_BALL[kind](low.union(high))
            return max(below(ball), -UNIT), min(above(ball), UNIT)
        case "ramp":
            return max(low, NOUGHT), max(high, NOUGHT)
        case "spike":
            return (NOUGHT, NOUGHT) if low > 0 or high < 0 else _WHOLE_LINE
    return below(AT_BALL[kind](low)), above(AT_BALL[kind](high))
