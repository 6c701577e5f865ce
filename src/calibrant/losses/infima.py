"""The least conditional risk at one η, over all scores and over the opposing ones.

The sign chart of the risk's slope leaves a short list of candidates: cuts, flat stretches, turning
points, and open ends that the risk falls toward. The least of them is the infimum, and its kind
says whether it is attained.
"""

from collections.abc import Iterator
from fractions import Fraction
from heapq import heappop, heappush
from typing import NamedTuple

from flint import arb

from calibrant.losses.algebra.calculus import derivative, may_jump, substitute, value_inside
from calibrant.losses.algebra.enclosures import ball_at
from calibrant.losses.algebra.expressions import Expr, number
from calibrant.losses.algebra.limits import End, Value, cost, ends, limit
from calibrant.losses.algebra.numbers import (
    INFINITY,
    NOUGHT,
    Budget,
    Position,
    above,
    simplest_between,
    split_point,
    to_ball,
)
from calibrant.losses.algebra.roots import closed_form_root
from calibrant.losses.algebra.signs import Run, chart, is_narrow, sign_at, tight_enclosure
from calibrant.losses.risk import Risk, Segment

_NEAR = Fraction(1, 10**12)
_ON_THE_WAY = Fraction(64)
_MAX_JUDGES = 8
_MAX_SEARCH_STEPS = 200
_SEARCH_TOLERANCE = 1e-13
_CLOSE = 1e-7
_RESERVE_SHARE = 4


class Candidate(NamedTuple):
    """Scores at which the risk may be least, or the `end` toward which it falls."""

    segment: Segment
    low: Position
    high: Position
    value: Value
    attained: bool | None
    end: End | None = None
    root: Expr | None = None  # t in closed form, for a single score
    is_flat: bool = False
    risk: Expr | None = None  # for a value known only by its enclosure

    @property
    def simple_place(self) -> Fraction:
        """A short fraction t among these scores, or very near them."""
        low = Fraction(self.low)
        if low == self.high:
            return low
        if isinstance(self.high, Fraction) and is_narrow(low, self.high):
            simple = simplest_between(low * (1 - _NEAR), self.high * (1 + _NEAR))
            if self.segment.low < simple < self.segment.high:
                return simple
        return split_point(low, self.high)

    @property
    def near_place(self) -> Fraction:
        """The same, or a t on the way to the end."""
        return self.end.near(_ON_THE_WAY) if self.end else self.simple_place

    def no_worse_than(self, other: Candidate) -> bool:
        twins = self.risk is not None and (self.risk, *self[1:3]) == (other.risk, *other[1:3])
        return (
            self is other
            or twins
            or self.value.high <= other.value.low
            or self.value.minus(other.value).sign in (-1, 0)
        )

    def better_than(self, other: Candidate) -> bool:
        return self.value.high < other.value.low or self.value.minus(other.value).sign == -1


class Infimum(NamedTuple):
    value: Value
    attained: bool | None
    places: list[Candidate]  # every candidate that is not beaten
    leaders: list[Candidate]  # those proved to reach the infimum


class Minima(NamedTuple):
    """Both infima at an η >= ½. `gap_sign` is 1, 0, or None if that is not proved."""

    best: Infimum
    opposing: Infimum
    gap: Value
    gap_sign: int | None


def minimise(risk: Risk, eta: Fraction, budget: Budget) -> Minima:
    reserve = Budget(budget.units // _RESERVE_SHARE)
    left = list(_side_candidates(risk.left, eta, budget))
    # Zero opposes, so the right side's copy of it is dropped.
    right = list(_side_candidates(risk.right, eta, budget))[1:]
    if budget.units < 0:
        left = _searched_further(left, left, reserve)
        right = _searched_further(right, left + right, reserve)
    best, opposing = _least(left + right), _least(left)
    if any(all(lead.no_worse_than(item) for item in right) for lead in opposing.places):
        value = opposing.value
        return Minima(best._replace(value=value), opposing, Value.of(number(0)), 0)
    gap = opposing.value.minus(best.value)
    ahead = any(all(item.better_than(rival) for rival in opposing.places) for item in right)
    return Minima(best, opposing, gap._replace(low=max(gap.low, NOUGHT)), 1 if ahead else None)


def _searched_further(
    candidates: list[Candidate], rivals: list[Candidate], budget: Budget
) -> list[Candidate]:
    """Where the slope's sign took all the work, bounds on the risk may still rule a stretch out."""
    ceiling = min(item.value.high for item in rivals)
    return [
        item._replace(value=_search(item.risk, Fraction(item.low), item.high, budget, ceiling))
        if item.risk and item.value.low < ceiling - _CLOSE and budget.units > 0
        else item
        for item in candidates
    ]


def _least(candidates: list[Candidate]) -> Infimum:
    ceiling = min(item.value.high for item in candidates)
    near = [item for item in candidates if item.value.low <= ceiling]
    judges = sorted(near, key=lambda item: item.value.high)[:_MAX_JUDGES]
    places = [item for item in near if not any(judge.better_than(item) for judge in judges)]
    leaders = [item for item in places if all(item.no_worse_than(other) for other in places)]
    flags = {item.attained for item in places}
    attained = True if any(item.attained for item in leaders) else None
    exact = next((item.value.exact for item in leaders if item.value.exact is not None), None)
    value = Value(min(item.value.low for item in places), ceiling, exact)
    return Infimum(value, flags.pop() if len(flags) == 1 else attained, places, leaders)


def _side_candidates(side: list[Segment], eta: Fraction, budget: Budget) -> Iterator[Candidate]:
    """Zero first, then the rest outward."""
    at_cuts = {cut.low: Value.of(cut.risk(eta)) for cut in side if cut.is_point}
    for segment in side:
        if segment.is_point:
            yield _at_point(segment, segment.low, segment.risk(eta))
            continue
        risk = segment.risk(eta)
        runs = chart(derivative(risk), segment.low, segment.high, budget)
        for index, run in enumerate(runs):
            if run.is_point:
                before, after = runs[index - 1].sign, runs[index + 1].sign
                # The rim of a stretch of unknown slope is searched with that stretch.
                rim = None in (before, after) and run.sign != 0
                if may_jump(risk) or not (rim or before == 1 or after == -1):
                    yield _at_point(segment, run.low, value_inside(risk, run.low))
            elif run.sign == 0:
                value = Value.of(value_inside(risk, run.inside))
                yield Candidate(segment, run.low, run.high, value, True, is_flat=True)
            elif run.sign is None:
                yield _within(segment, risk, run, at_cuts, budget)
        for end, run in zip(ends(segment.low, segment.high), (runs[0], runs[-1]), strict=True):
            if run.sign == end.side:
                value = limit(risk, end, budget)
                if not _joins(value, end, at_cuts):
                    yield Candidate(segment, end.position, end.position, value, False, end)


def _joins(approached: Value, end: End, at_cuts: dict[Fraction, Value]) -> bool:
    return isinstance(end.position, Fraction) and approached.equals(at_cuts[end.position])


def _at_point(segment: Segment, t: Fraction, risk: Expr) -> Candidate:
    return Candidate(segment, t, t, Value.of(risk), True, root=number(t))


def _within(
    segment: Segment, risk: Expr, run: Run, at_cuts: dict[Fraction, Value], budget: Budget
) -> Candidate:
    """The least risk on a stretch where the slope's sign is unknown: mostly a root's bracket."""
    if run.has_root and isinstance(run.high, Fraction) and not may_jump(risk):
        slope = derivative(risk)
        is_minimum = is_narrow(run.low, run.high) and sign_at(slope, run.low) == -1
        affordable = is_minimum and budget.spend(12 * cost(slope))
        if affordable and (root := closed_form_root(slope, run.low, run.high)):
            value = Value.of(substitute(risk, root, is_defined=True))
            return Candidate(segment, run.low, run.high, value, True, root=root)
    value = _search(risk, run.low, run.high, budget)
    # A continuous function attains its least value on a closed, bounded interval.
    closed = not may_jump(risk) and all(
        segment.low < end.position < segment.high or _joins(limit(risk, end, budget), end, at_cuts)
        for end in ends(run.low, run.high)
    )
    return Candidate(segment, run.low, run.high, value, True if closed else None, risk=risk)


def _search(
    risk: Expr, low: Fraction, high: Position, budget: Budget, enough: arb = INFINITY
) -> Value:
    """Branch and bound, the lowest bound first, until that is about `enough`."""
    ceiling = INFINITY
    boxes = [(tight_enclosure(risk, low, high)[0], low, high)]
    for _ in range(_MAX_SEARCH_STEPS):
        floor, start, stop = boxes[0]
        middle = split_point(start, stop)
        ceiling = min(ceiling, above(ball_at(risk, to_ball(middle))))
        settled = ceiling - floor < abs(floor) * _SEARCH_TOLERANCE
        settled = settled or floor > enough - _CLOSE
        if settled or is_narrow(start, stop) or not budget.spend(4 * cost(risk)):
            break
        heappop(boxes)
        for box in ((start, middle), (middle, stop)):
            heappush(boxes, (tight_enclosure(risk, *box)[0], *box))
    return Value(boxes[0][0], ceiling)
