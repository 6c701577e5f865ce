"""Enclosures of an expression: a ball at a point, and separate end points over an interval.

A single ball over a wide interval loses its sign, and cannot stand for a half-line.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction

from flint import arb

from calibrant.losses.algebra.expressions import (
    Atom,
    Expr,
    Monomial,
    Rational,
    expanded_product,
    remembered,
    term,
)
from calibrant.losses.algebra.identities import is_zero
from calibrant.losses.algebra.numbers import (
    INFINITY,
    NOUGHT,
    Position,
    above,
    ball_sign,
    below,
    to_ball,
)

Interval = tuple[arb, arb]

_UNIT = arb(1)
_HUGE = arb(2**200)  # Arb gives up on the exponential of much more
_WHOLE_LINE = (-INFINITY, INFINITY)
_AT_BALL: dict[str, Callable[[arb], arb]] = {
    "group": lambda x: x,
    "pi": lambda _: arb.pi(),
    "exp": arb.exp,
    "log": arb.log,
    "atan": arb.atan,
    "erfc": arb.erfc,
    "sin": arb.sin,
    "cos": arb.cos,
    "ramp": lambda x: x.max(NOUGHT),
    "step": lambda x: _UNIT if x > 0 else NOUGHT if x <= 0 else arb(0.5, 0.5),
    "spike": lambda x: NOUGHT if x != 0 else arb.nan(),
}


def ball_at(expr: Expr, t: arb, known: dict[Atom, arb] | None = None) -> arb:
    known = {} if known is None else known
    result = NOUGHT
    for monomial, product in zip(expr.terms, _weights(expr), strict=True):
        for atom, power in monomial:
            if atom not in known:
                known[atom] = (
                    t if atom.kind == "t" else _AT_BALL[atom.kind](ball_at(atom.argument, t, known))
                )
            product = product * _ball_power(known[atom], power)
        result = result + product
    return result


@remembered
def ball_of(constant: Expr) -> arb:
    ball = ball_at(constant, NOUGHT)
    return NOUGHT if ball.is_finite() and ball.contains(0) and is_zero(constant) else ball


def sign_of(constant: Expr) -> int | None:
    """-1, 0 or 1, or None for a number too near zero to tell."""
    return 1 if constant.positive else ball_sign(ball_of(constant))


def enclose(expr: Expr, low: Position, high: Position) -> Interval:
    """Bounds on the expression wherever it is defined in [low, high]."""
    return enclose_over(expr, (below(to_ball(low)), above(to_ball(high))))


def enclose_over(expr: Expr, box: Interval, known: dict[Atom, Interval] | None = None) -> Interval:
    known = {} if known is None else known
    low = high = NOUGHT
    for weight, forms in zip(_weights(expr), _forms(expr), strict=True):
        floors, ceilings = zip(*(_enclose_product(form, box, known) for form in forms), strict=True)
        product = _times((weight.lower(), weight.upper()), (max(floors), min(ceilings)))
        low, high = low + product[0], high + product[1]
    return below(low), above(high)


def _enclose_product(monomial: Monomial, box: Interval, known: dict[Atom, Interval]) -> Interval:
    product = None
    for atom, power in monomial:
        if atom not in known:
            inner = box if atom.kind == "t" else enclose_over(atom.argument, box, known)
            known[atom] = _apply(atom.kind, inner)
        factor = _power(known[atom], power)
        product = _times(product, factor) if product else factor
    return product or (_UNIT, _UNIT)


@remembered
def _forms(expr: Expr) -> list[list[Monomial]]:
    """Each term, and another way to write it where that is tighter on part of the line."""
    return [[monomial, *_with_exponential_inside(monomial)] for monomial in expr.terms]


def _with_exponential_inside(monomial: Monomial) -> Iterator[Monomial]:
    """E/(1 + E) is loose where E is large, and 1/(1/E + 1) is not."""
    if not any(atom.kind == "exp" for atom, _ in monomial):
        return
    for atom, power in monomial:
        if atom.kind != "group" or power > 0:
            continue
        for inner in (inner for part in atom.argument.terms for inner, _ in part):
            # Without a shift, the normal form has already chosen the better way.
            if inner.kind == "exp" and len(inner.argument.terms) > 1:
                divided = Atom("group", expanded_product(atom.argument, term(1, [(inner, -1)])))
                factors = (*monomial, (atom, -power), (inner, power), (divided, power))
                terms = term(1, factors).terms
                if list(terms.values()) == [1]:
                    yield from terms
                break


def interval_sign(interval: Interval) -> int | None:
    low, high = interval
    return 1 if low > 0 else -1 if high < 0 else 0 if low == high == 0 else None


@remembered
def _weights(expr: Expr) -> list[arb]:
    return [to_ball(weight) for weight in expr.terms.values()]


def _ball_power(base: arb, power: Rational) -> arb:
    if power == 1:
        return base
    if power > 0 and base.is_finite() and base.contains(0) and not base.is_zero():
        return arb(0, above(_ball_power(above(abs(base)), power)))
    if isinstance(power, Fraction):
        return base ** to_ball(power)
    return base**power


def _times(left: Interval, right: Interval) -> Interval:
    if right[0] > 0 and left[0] > 0:
        return below(left[0] * right[0]), above(left[1] * right[1])
    if right[0] > 0 and left[1] < 0:
        return below(left[0] * right[1]), above(left[1] * right[0])
    corners = [NOUGHT if a.is_zero() or b.is_zero() else a * b for a in left for b in right]
    return min(map(below, corners)), max(map(above, corners))


def _power(base: Interval, power: Rational) -> Interval:
    if power == 1:
        return base
    low, high = base
    if power.denominator != 1:
        low, high = max(low, NOUGHT), max(high, NOUGHT)
    elif power % 2 == 0:
        low, high = max(low, -high, NOUGHT), max(-low, high)
    elif low < 0:
        if high <= 0:
            low, high = _power((-high, -low), power)
            return -high, -low
        if power < 0:
            return _WHOLE_LINE
        return -above(_size_power(-low, power)), above(_size_power(high, power))
    if power < 0:
        low, high = high, low
    if (least := below(_size_power(low, power))) == INFINITY:
        return _WHOLE_LINE
    return max(least, NOUGHT), above(_size_power(high, power))


def _size_power(size: arb, power: Rational) -> arb:
    if size.is_zero() or size == INFINITY:
        return NOUGHT if size.is_zero() == (power > 0) else INFINITY
    return _ball_power(size, power)


def _apply(kind: str, argument: Interval) -> Interval:
    low, high = argument
    match kind:
        case "t" | "group":
            return argument
        case "exp":
            return max(below(min(low, _HUGE).exp()), NOUGHT), above(high.exp())
        case "log":
            return below(low.log()), INFINITY if high == INFINITY else above(high.log())
        case "erfc":
            return max(below(high.erfc()), NOUGHT), min(above(low.erfc()), arb(2))
        case "sin" | "cos":
            ball = _AT_BALL[kind](low.union(high))
            return max(below(ball), -_UNIT), min(above(ball), _UNIT)
        case "ramp":
            return max(low, NOUGHT), max(high, NOUGHT)
        case "spike":
            return (NOUGHT, NOUGHT) if low > 0 or high < 0 else _WHOLE_LINE
    return below(_AT_BALL[kind](low)), above(_AT_BALL[kind](high))
