"""Whether a pair of losses is beaten, at every η in (½, 1], by one of a few fixed scores.

Risk is linear in η, so a rival's lead is fixed by its leads at η = ½ and η = 1.
"""

from fractions import Fraction
from typing import NamedTuple

from flint import arb

from calibrant.losses.algebra.calculus import HALF
from calibrant.losses.algebra.limits import End, Value, limit
from calibrant.losses.algebra.numbers import INFINITY, NOUGHT, Budget, above, below, to_fraction
from calibrant.losses.infima import Minima
from calibrant.losses.risk import Segment
from calibrant.losses.wording import approach, span

_MAX_BEST = 4
_APPROACH = tuple(Fraction(2**bits) for bits in (1, 3, 6, 20, 60))
_SLACK = Fraction(1, 2**200)


class Outcome(NamedTuple):
    """The loss under each label, of a score or in the limit of a sequence of scores."""

    positive: Value
    negative: Value
    where: str
    score: Fraction | None = None  # that score, or one of that sequence

    @property
    def finite(self) -> bool:
        return self.positive.finite and self.negative.finite


def outcome_at(segment: Segment, t: Fraction) -> Outcome:
    point = segment.part(t, t)
    where = span("s", t, t, point.side)
    return Outcome(Value.of(point.positive), Value.of(point.negative), where, t * point.side)


def outcome_toward(segment: Segment, end: End, budget: Budget) -> Outcome:
    where = approach(end, segment.side)
    return Outcome(
        limit(segment.positive, end, budget), limit(segment.negative, end, budget), where
    )


def best_outcomes(minima: Minima, budget: Budget) -> list[Outcome]:
    """Finite outcomes that reach the best risk, or come close to it."""
    found = []
    for place in minima.best.places[:_MAX_BEST]:
        segment = place.segment
        if place.end is None:
            found.append(outcome_at(segment, place.simple_place))
        elif (toward := outcome_toward(segment, place.end, budget)).finite:
            found.append(toward._replace(score=place.near_place * segment.side))
        else:
            scores = map(place.end.near, _APPROACH)
            found += [outcome_at(segment, t) for t in scores if segment.low < t < segment.high]
    return [outcome for outcome in found if outcome.finite]


class Contest(NamedTuple):
    """The η at which no rival is known to win, if any, and the rivals that win elsewhere."""

    open_range: tuple[Fraction, Fraction] | None
    winners: list[str]


def contest(target: Outcome, rivals: list[Outcome]) -> Contest:
    # In θ = 2η - 1, one rival wins below `start` and another above `stop`.
    start, stop = NOUGHT, INFINITY
    winners: dict[str, str] = {}
    if target.negative.low == INFINITY:
        start = arb(1)
    for rival in rivals:
        at_one = target.positive.minus(rival.positive).low
        at_half = _total(target).minus(_total(rival)).low / 2
        if at_one > 0 and at_half >= 0:
            return Contest(None, [rival.where])
        if at_half > 0 and (crossing := below(at_half / (at_half - at_one))) > start:
            start, winners["below"] = crossing, rival.where
        if at_one > 0 and (crossing := above(at_half / (at_half - at_one))) < stop:
            stop, winners["above"] = crossing, rival.where
    if start > stop:
        return Contest(None, list(winners.values()))
    low, high = ((1 + to_fraction(min(theta, arb(1)))) / 2 for theta in (start, stop))
    return Contest((max(low - _SLACK, HALF), min(high + _SLACK, Fraction(1))), [])


def _total(outcome: Outcome) -> Value:
    first, second = outcome.positive, outcome.negative
    if first.exact is not None and second.exact is not None:
        return Value.of(first.exact + second.exact)
    return Value(below(first.low + second.low), above(first.high + second.high))
