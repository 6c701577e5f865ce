"""Prove or refute calibration for every η in (½, 1] at once.

Add to the opposing scores their one-sided limits at each cut and at -∞. That set is compact, so
the gap is zero at some η exactly when one of its members is optimal there. A certificate covers
the set with parts, each passing one rule that rules this out:

- growth: the risk tends to infinity.
- mirror: for a margin loss, φ(s) > φ(-s), so -s does better.
- slope: the risk falls as the score moves one way.
- hull: at each η, one of a few fixed scores does better.

A member that passes none points to the η at which it may be optimal. Minimising the risk there
gives either a witness, or a new score for the hull rule.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

from calibrant.losses.algebra.calculus import HALF, derivative, may_jump
from calibrant.losses.algebra.expressions import Expr
from calibrant.losses.algebra.limits import End, Value, cost, limit, sign_near
from calibrant.losses.algebra.numbers import (
    INFINITY,
    Budget,
    Position,
    simplest_between,
    split_point,
)
from calibrant.losses.algebra.signs import chart, is_narrow, tight_enclosure
from calibrant.losses.infima import Minima, minimise
from calibrant.losses.risk import Risk, Segment
from calibrant.losses.rivals import Outcome, best_outcomes, contest, outcome_at, outcome_toward
from calibrant.losses.wording import span

Status = Literal["calibrated", "not_calibrated", "undecided"]

_MAX_PROBES = 80
_MAX_BOXES = 600
_MAX_CHARTED_RIVALS = 4
_RESERVE = 10_000  # work kept back for when bisection has spent the budget
_FIRST_PROBE = Fraction(3, 4)


class Step(NamedTuple):
    """Opposing scores, and the rule that shows they are never optimal."""

    scores: str
    rule: Literal["growth", "mirror", "slope", "hull"]
    rivals: tuple[str, ...] = ()


class Proof(NamedTuple):
    status: Status
    certificate: list[Step]
    unsettled: list[str]
    witness: tuple[Fraction, Minima] | None = None  # below ½, its scores are mirrored
    rivals: tuple[Fraction, ...] = ()


class _RefutedError(Exception):
    def __init__(self, eta: Fraction, minima: Minima) -> None:
        self.witness = eta, minima


def decide(risk: Risk, budget: Budget) -> Proof:
    prover = _Prover(risk, budget)
    try:
        prover.cover()
    except _RefutedError as refuted:
        return Proof("not_calibrated", [], [], refuted.witness)
    status: Status = "undecided" if prover.unsettled else "calibrated"
    rivals = tuple(rival.score for rival in prover.rivals if rival.score is not None)
    return Proof(status, prover.steps, prover.unsettled, None, rivals)


def decide_for(labels: Sequence[int], risk: Risk, budget: Budget) -> Proof:
    """Decide with each of these labels as the likelier one. For -1, the steps speak of -s."""
    whole = Proof("calibrated", [], [])
    for label in labels:
        proof = decide(risk.of_label(label), budget)
        if proof.witness:
            eta, minima = proof.witness
            return proof._replace(witness=(eta if label == 1 else 1 - eta, minima))
        said = partial(re.sub, r"\bs\b", "s" if label == 1 else "-s")
        steps = (
            Step(said(s.scores), s.rule, tuple(map(said, s.rivals))) for s in proof.certificate
        )
        whole = Proof(
            whole.status if proof.status == "calibrated" else proof.status,
            [*whole.certificate, *steps],
            [*whole.unsettled, *map(said, proof.unsettled)],
            rivals=(*whole.rivals, *(label * score for score in proof.rivals)),
        )
    return whole


class _Prover:
    def __init__(self, risk: Risk, budget: Budget) -> None:
        self._risk = risk
        self._budget = budget
        self._reserve = Budget(_RESERVE)
        self._symmetric = risk == risk.flipped()
        self.rivals: list[Outcome] = []
        self._probed: set[Fraction] = set()
        self.steps: list[Step] = []
        self.unsettled: list[str] = []

    def cover(self) -> None:
        left = self._risk.left
        hard: list[Segment] = []
        for index, segment in enumerate(left):
            if segment.is_point:
                before = left[index - 1] if index else self._risk.right[1]
                exits = [(before, End(segment.low, -1 if index else 1))]
                self._cover_cut(segment, [*exits, (left[index + 1], End(segment.low, 1))])
                continue
            hard += self._cover_inside(segment)
            if isinstance(segment.high, float):
                end = End(segment.high, -1)
                self._cover_point(outcome_toward(segment, end, self._budget), [(segment, end)])
        self._cover_by_hull(hard)
        if self.unsettled:
            for eta in (_FIRST_PROBE, Fraction(1), Fraction(51, 100)):
                self._probe(eta)

    def _cover_cut(self, cut: Segment, exits: list[tuple[Segment, End]]) -> None:
        """A cut, and each opposing limit at it that differs from its own value."""
        limits = [outcome_toward(segment, end, self._budget) for segment, end in exits]
        opposing = [o for o, (segment, _) in zip(limits, exits, strict=True) if segment.side < 0]
        done: list[Outcome] = []
        for target in [outcome_at(cut, cut.low), *opposing]:
            if not any(_same(target, other) for other in done):
                done.append(target)
                joined = zip(exits, limits, strict=True)
                self._cover_point(target, [e for e, o in joined if o is target or _same(o, target)])

    def _cover_inside(self, segment: Segment) -> Iterator[Segment]:
        """Apply the mirror and slope rules to an open segment, and yield what they leave."""
        for part, sign in self._split(
            segment, segment.positive - segment.negative, self._symmetric
        ):
            if sign == 1:
                self.steps.append(Step(_span(part), "mirror"))
                continue
            # The risk's slope in t is a blend of these two, with some weight on the first.
            for inner, at_one in self._split(part, derivative(segment.positive)):
                both = derivative(segment.positive + segment.negative)
                for piece, at_half in self._split(inner, both, bool(at_one)):
                    if at_one and at_half in (0, at_one):
                        self.steps.append(Step(_span(piece), "slope"))
                    elif piece.is_point:
                        exits = [(segment, End(piece.low, side)) for side in (1, -1)]
                        self._cover_point(outcome_at(segment, piece.low), exits)
                    else:
                        yield piece

    def _split(
        self, segment: Segment, expr: Expr, wanted: bool = True
    ) -> list[tuple[Segment, int | None]]:
        if not wanted:
            return [(segment, None)]
        runs = chart(expr, segment.low, segment.high, self._budget)
        return [(segment._replace(low=run.low, high=run.high), run.sign) for run in runs]

    def _cover_point(self, target: Outcome, exits: list[tuple[Segment, End]]) -> None:
        if target.positive.low == INFINITY:
            self.steps.append(Step(target.where, "growth"))
        elif self._symmetric and target.positive.minus(target.negative).sign == 1:
            self.steps.append(Step(target.where, "mirror"))
        elif any(self._falls_away(target, segment, end) for segment, end in exits):
            self.steps.append(Step(target.where, "slope"))
        elif (winners := self._beat(target)) is not None:
            self.steps.append(Step(target.where, "hull", tuple(winners)))
        else:
            self.unsettled.append(target.where)

    def _falls_away(self, target: Outcome, segment: Segment, end: End) -> bool:
        """Whether scores next to `end`, where the losses tend to the target's, do better.

        With x and y the changes in the two losses, the risk changes by
        x * ((2η - 1) + (1 - η)(x + y)/x), which is negative if x < 0 and lim (x + y)/x >= 0.
        """
        positive, negative = target.positive.exact, target.negative.exact
        if positive is None or negative is None or may_jump(segment.risk(HALF)):
            return False
        x, y = segment.positive - positive, segment.negative - negative
        if x.constant:
            return False
        if isinstance(end.position, Fraction):
            slopes = [limit(derivative(change), end, self._budget) for change in (x, x + y)]
            if slopes[0].finite and slopes[0].sign and slopes[1].sign is not None:
                return slopes[0].sign == -end.side and slopes[1].sign != end.side
        if sign_near(x, end, self._budget) != -1:
            return False
        return limit((x + y) * x**-1, end, self._budget).sign in (0, 1)

    def _beat(self, target: Outcome) -> list[str] | None:
        """The rivals that beat the target, after probing for more of them while that helps."""
        while True:
            self._budget.spend(10 * len(self.rivals))
            open_range, winners = contest(target, self.rivals)
            if open_range is None:
                return winners
            if not any(self._probe(eta) for eta in self._etas_to_probe(*open_range)):
                return None

    def _etas_to_probe(self, low: Fraction, high: Fraction) -> Iterator[Fraction]:
        """Ties tend to sit at simple fractions; the middle makes sure that the range shrinks."""
        if low <= _FIRST_PROBE <= high:
            yield _FIRST_PROBE
        if len(self._probed) % 2 or high == 1:
            yield simplest_between(low if low > HALF else (low + high) / 2, high)
        if low == HALF:
            yield split_point(low, low + (high - low) / 4) if high > low else high
        elif low < high:
            yield split_point(low, high)

    def _probe(self, eta: Fraction) -> bool:
        """Minimise at a new η, and keep the best scores as rivals."""
        spent = len(self._probed) >= _MAX_PROBES or not self._budget.spend(500)
        if spent or eta in self._probed or eta == HALF:
            return False
        self._probed.add(eta)
        minima = minimise(self._risk, eta, self._budget)
        if minima.gap_sign == 0:
            raise _RefutedError(eta, minima)
        self.rivals += best_outcomes(minima, self._budget)
        return True

    def _cover_by_hull(self, parts: list[Segment]) -> None:
        for part in parts:
            winners = self._beat_throughout(part) or self._beat_with_one_rival(part)
            if winners is None:
                self.unsettled.append(_span(part))
            else:
                self.steps.append(Step(_span(part), "hull", tuple(dict.fromkeys(winners))))

    def _beat_with_one_rival(self, part: Segment) -> list[str] | None:
        """Charts succeed where boxes cannot: when the part's end ties with the rival at η = ½."""
        for rival in self.rivals[:_MAX_CHARTED_RIVALS]:
            positive, negative = rival.positive.exact, rival.negative.exact
            if positive is None or negative is None or may_jump(part.risk(HALF)):
                continue
            at_one = part.positive - positive
            leads = ((at_one, (1,)), (at_one + part.negative - negative, (0, 1)))
            if all(
                run.sign in signs
                for lead, signs in leads
                for run in chart(lead, part.low, part.high, self._reserve)
            ):
                return [rival.where]
        return None

    def _beat_throughout(self, part: Segment) -> list[str] | None:
        """Bisect until the lower corner of each closed box is beaten."""
        winners = []
        boxes = deque([(part.low, part.high)])
        for _ in range(_MAX_BOXES):
            low, high = boxes.popleft()
            corner = Outcome(
                _lowest(part.positive, low, high), _lowest(part.negative, low, high), ""
            )
            open_range, found = contest(corner, self.rivals)
            winners += found
            if open_range is not None:
                middle = split_point(low, high)
                work = 4 * cost(part.risk(HALF)) + 10 * len(self.rivals)
                if self._beat(outcome_at(part, middle)) is None or not self._budget.spend(work):
                    return None
                if not is_narrow(low, high):
                    boxes += [(low, middle), (middle, high)]
                elif (probed := self._beat(corner)) is None:
                    return None
                else:
                    winners += probed
            if not boxes:
                return winners
        return None


def _lowest(loss: Expr, low: Fraction, high: Position) -> Value:
    if loss.constant:
        return Value.of(loss)
    floor = tight_enclosure(loss, low, high)[0]
    return Value(floor, floor)


def _same(first: Outcome, second: Outcome) -> bool:
    return first.positive.equals(second.positive) and first.negative.equals(second.negative)


def _span(segment: Segment) -> str:
    return span("s", segment.low, segment.high, segment.side)
