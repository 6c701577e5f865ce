"""Sign charts: where an expression is positive, negative or zero, with proof.

Switches, domains, minima and certificates all come down to this one question.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from calibrant.losses.algebra.calculus import atoms, derivative, may_jump, value_at
from calibrant.losses.algebra.enclosures import ball_at, enclose, sign_of
from calibrant.losses.algebra.expressions import Atom, Expr, term, total
from calibrant.losses.algebra.identities import collected, is_zero, numerator
from calibrant.losses.algebra.intervals import Interval, interval_sign
from calibrant.losses.algebra.limits import End, cost, ends, limit, sign_near
from calibrant.losses.algebra.numbers import (
    Budget,
    Position,
    Rational,
    above,
    ball_sign,
    below,
    split_point,
    to_ball,
)
from calibrant.losses.algebra.roots import (
    BRACKET_BITS,
    as_ratio,
    bracket_root,
    rational_function_roots,
)

_MAX_BOXES = 1200
_FARTHEST = 2**150


class Run(NamedTuple):
    """An open interval, or a point if `low == high`, with one sign; None if that is unknown."""

    low: Fraction
    high: Position
    sign: int | None
    has_root: bool = False

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    @property
    def inside(self) -> Fraction:
        return self.low if self.is_point else split_point(self.low, self.high)


def chart(expr: Expr, low: Fraction, high: Position, budget: Budget) -> list[Run]:
    """Runs that cover (low, high) in order. The expression must be defined throughout."""
    if expr.constant:
        return [Run(low, high, sign_of(expr))]
    if low == high:
        return [Run(low, high, sign_at(expr, low))]
    if sign := _evident_sign(expr):
        return [Run(low, high, sign)]
    if as_ratio(expr):
        runs = _rational_chart(expr, low, high)
    elif factors := _factors(expr):
        runs = [Run(low, high, 1)]
        for factor, power in factors:
            runs = list(_multiplied(runs, chart(factor, low, high, budget), power))
    elif len(expr.terms) > 2 and _is_simpler(top := numerator(expr), expr):
        return chart(top, low, high, budget)
    else:
        runs = _bisected_chart(collected(expr), low, high, budget)
    return _merged(runs)


def sign_at(expr: Expr, t: Fraction) -> int | None:
    if sign := ball_sign(ball_at(expr, to_ball(t))):
        return sign
    try:
        return sign_of(value_at(expr, t))
    except ArithmeticError:
        return None


def tight_enclosure(expr: Expr, low: Fraction, high: Position) -> Interval:
    """The plain enclosure, sharpened by the mean value theorem."""
    least, most = enclose(expr, low, high)
    if isinstance(high, float) or may_jump(expr):
        return least, most
    fall, rise = enclose(derivative(expr), low, high)
    reach = max(-fall, rise) * to_ball((high - low) / 2)
    middle = ball_at(expr, to_ball((low + high) / 2))
    return max(least, below(middle - reach)), min(most, above(middle + reach))


def is_narrow(low: Fraction, high: Position) -> bool:
    """Whether splitting further is pointless."""
    if isinstance(high, float):
        return low > _FARTHEST
    return (high - low) * 2 ** (BRACKET_BITS - 4) < high or high * _FARTHEST < 1


def _evident_sign(expr: Expr) -> int | None:
    return 1 if expr.positive else -1 if (-expr).positive else None


def _is_simpler(top: Expr, expr: Expr) -> bool:
    """Multiplying out is worth while where terms cancel, which intervals cannot see."""
    return cost(top) < cost(expr) or bool(_evident_sign(top))


def _merged(runs: Iterable[Run]) -> list[Run]:
    merged: list[Run] = []
    for run in runs:
        if not run.is_point and merged and merged[-2].sign == merged[-1].sign == run.sign:
            merged.pop()
            first = merged.pop()
            run = Run(first.low, run.high, run.sign, first.has_root or run.has_root)
        merged.append(run)
    return merged


def _rational_chart(expr: Expr, low: Fraction, high: Position) -> list[Run]:
    brackets = rational_function_roots(expr)
    cuts = sorted({end for bracket in brackets for end in bracket if low < end < high})
    runs = []
    for start, stop in zip([low, *cuts], [*cuts, high], strict=True):
        if start != low:
            runs.append(Run(start, start, sign_at(expr, start)))
        if touching := [(a, b) for a, b in brackets if a < stop and start < b]:
            runs.append(Run(start, stop, None, touching == [(start, stop)]))
        else:
            runs.append(Run(start, stop, sign_at(expr, split_point(start, stop))))
    return runs


def _factors(expr: Expr) -> list[tuple[Expr, Rational]]:
    """Simpler expressions whose signs multiply to this one's; none if it does not come apart."""
    powers = [dict(monomial) for monomial in expr.terms]
    common = {
        atom: min(own[atom] for own in powers)
        for atom in powers[0]
        if all(atom in own for own in powers)
    }
    if not common or any(atom.kind in ("ramp", "step", "spike", "sin", "cos") for atom in common):
        return []
    removed = [(atom, -power) for atom, power in common.items()]
    rest = total(term(weight, (*monomial, *removed)) for monomial, weight in expr.terms.items())
    return [(rest, 1), *((_same_sign(a), power) for a, power in common.items() if not a.positive)]


def _same_sign(atom: Atom) -> Expr:
    return atom.argument - 1 if atom.kind == "log" else atom.argument


def _multiplied(left: list[Run], right: list[Run], power: Rational) -> Iterator[Run]:
    """The chart of left * right**power."""
    i = j = 0
    while i < len(left):
        a, b = left[i], right[j]
        low, high = max(a.low, b.low), min(a.high, b.high)
        if b.sign is None or (b.sign == 0 and power < 0):
            sign = None
        else:
            sign = None if a.sign is None else a.sign * (b.sign if power % 2 == 1 else abs(b.sign))
        whole = [run.has_root and run[:2] == (low, high) for run in (a, b)]
        yield Run(low, high, sign, whole[0] or (whole[1] and power > 0))
        i += a.high == high
        j += b.high == high


def _bisected_chart(expr: Expr, low: Fraction, high: Position, budget: Budget) -> list[Run]:
    if ball_at(expr, to_ball(split_point(low, high))).contains(0) and is_zero(expr):
        return [Run(low, high, 0)]
    cuts = sorted(t for t in _landmarks(expr) if low < t < high)
    runs = [Run(t, t, sign_at(expr, t)) for t in cuts]
    boxes = deque(zip([low, *cuts], [*cuts, high], strict=True))
    tries: Counter[End] = Counter()
    visited = 0
    while boxes:
        start, stop = boxes.popleft()
        visited += 1
        affordable = visited <= _MAX_BOXES and budget.spend(cost(expr) + cost(derivative(expr)))
        if affordable and (settled := _settle(expr, start, stop, tries, budget)):
            runs += settled
        elif not affordable or is_narrow(start, stop):
            runs.append(Run(start, stop, None))
        else:
            middle = split_point(start, stop)
            runs.append(Run(middle, middle, sign_at(expr, middle)))
            boxes += [(start, middle), (middle, stop)]
    return sorted(runs, key=lambda run: run[:2])


def _landmarks(expr: Expr) -> set[Fraction]:
    """Rational roots of inner parts: where a dip too narrow to stumble on would sit."""
    parts = {atom.argument for atom in atoms(expr) if not atom.argument.constant}
    return {low for part in parts for low, high in rational_function_roots(part) if low == high}


def _settle(
    expr: Expr, low: Fraction, high: Position, tries: Counter[End], budget: Budget
) -> list[Run] | None:
    """The chart of one box, if it can be had without splitting."""
    sign = interval_sign(enclose(expr, low, high))
    if sign is None:
        slope = derivative(expr)
        rising = _evident_sign(slope) or interval_sign(enclose(slope, low, high))
        if rising and not may_jump(expr):
            if runs := _monotone_chart(expr, low, high, rising, budget):
                return runs
        else:
            sign = interval_sign(tight_enclosure(expr, low, high))
    if sign is None:
        sign = _sign_from_series(expr, low, high, tries, budget)
    return None if sign is None else [Run(low, high, sign)]


def _monotone_chart(
    expr: Expr, low: Fraction, high: Position, rising: int, budget: Budget
) -> list[Run] | None:
    signs = []
    for end in ends(low, high):
        sign = ball_sign(ball_at(expr, to_ball(end.position))) or limit(expr, end, budget).sign
        if sign in (0, rising * end.side):
            return [Run(low, high, rising * end.side)]
        signs.append(sign)
    if None in signs or isinstance(high, float):
        return None
    budget.spend(12 * cost(expr))
    if (bracket := bracket_root(expr, low, high, rising)) is None:
        return None
    start, stop = bracket
    root = [Run(start, start, -rising), Run(start, stop, None, True), Run(stop, stop, rising)]
    middle = [Run(start, stop, 0)] if start == stop else root
    return [Run(low, start, -rising), *middle, Run(stop, high, rising)]


def _sign_from_series(
    expr: Expr, low: Fraction, high: Position, tries: Counter[End], budget: Budget
) -> int | None:
    """Intervals never leave zero out beside a root, a pole or infinity; a series can."""
    if isinstance(high, float):
        return sign_near(expr, End(high, -1), budget, low) if low >= 4 else None
    for end in ends(low, high):
        tries[end] += 1
        # Halving a box is far cheaper than a series, so try one only at depths 4, 8, 16, ...
        due = tries[end] >= 4 and tries[end].bit_count() == 1 and high - low < 1
        if not due or sign_at(expr, Fraction(end.position)):
            continue
        if sign := sign_near(expr, end, budget, 1 / (high - low)):
            return sign
    return None
