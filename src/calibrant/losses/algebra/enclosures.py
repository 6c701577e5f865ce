"""Enclosures of an expression: a ball at a point, and separate end points over an interval."""

from collections.abc import Iterator

from flint import arb

from calibrant.losses.algebra import intervals
from calibrant.losses.algebra.expressions import (
    Atom,
    Expr,
    Monomial,
    expanded_product,
    remembered,
    term,
)
from calibrant.losses.algebra.identities import is_zero
from calibrant.losses.algebra.intervals import AT_BALL, UNIT, Interval, applied, ball_power, times
from calibrant.losses.algebra.numbers import (
    NOUGHT,
    Position,
    above,
    ball_sign,
    below,
    to_ball,
)


def ball_at(expr: Expr, t: arb, known: dict[Atom, arb] | None = None) -> arb:
    known = {} if known is None else known
    result = NOUGHT
    for monomial, product in zip(expr.terms, _weights(expr), strict=True):
        for atom, power in monomial:
            if atom not in known:
                kind, argument = _accurately(atom)
                known[atom] = t if kind == "t" else AT_BALL[kind](ball_at(argument, t, known))
            product = product * ball_power(known[atom], power)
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
        product = times((weight.lower(), weight.upper()), (max(floors), min(ceilings)))
        low, high = low + product[0], high + product[1]
    return below(low), above(high)


def _enclose_product(monomial: Monomial, box: Interval, known: dict[Atom, Interval]) -> Interval:
    product = None
    for atom, power in monomial:
        if atom not in known:
            kind, argument = _accurately(atom)
            known[atom] = applied(kind, box if kind == "t" else enclose_over(argument, box, known))
        factor = intervals.power(known[atom], power)
        product = times(product, factor) if product else factor
    return product or (UNIT, UNIT)


def _accurately(atom: Atom) -> Atom:
    """No precision is enough for log(1 + x) as x vanishes."""
    return _log_of(atom.argument) if atom.kind == "log" else atom


@remembered
def _log_of(x: Expr) -> Atom:
    return Atom("log1p", x - 1) if x.terms.get(()) == 1 else Atom("log", x)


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


@remembered
def _weights(expr: Expr) -> list[arb]:
    return [to_ball(weight) for weight in expr.terms.values()]
