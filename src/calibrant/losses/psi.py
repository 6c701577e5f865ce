"""The ψ-transform: ψ(excess classification error) <= excess surrogate risk.

ψ is the convex envelope of θ -> gap((1 ± θ)/2) (Bartlett, Jordan and McAuliffe 2006). Joining
samples of the gap overstates it, so the safe side is built from bounds that hold between samples:
C*opp is concave and lies above its chords, and C* lies below the risk of any one score.
"""

from bisect import bisect_left
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from calibrant.losses.algebra.calculus import HALF
from calibrant.losses.algebra.numbers import (
    Budget,
    float_above,
    float_below,
    fraction_below,
    simplest_between,
    to_ball,
)
from calibrant.losses.infima import Minima, minimise
from calibrant.losses.loss import MarginLoss
from calibrant.losses.rivals import best_outcomes

type Point = tuple[Fraction, Fraction]

_WORK_PER_SAMPLE, _WORK_FOR_A_HARD_SAMPLE, _WORK_FOR_REFINING = 8000, 60_000, 250_000
_MAX_REFINEMENTS = 40
_CLOSE_ENOUGH = Fraction(101, 100)
_ENDLESS = Fraction(2**1100)  # stands for infinity


class Psi(NamedTuple):
    """The corners of convex functions below and above ψ. The lower one may dip under zero."""

    lower: list[Point]
    upper: list[Point]

    def at(self, theta: Fraction) -> tuple[float, float]:
        low, high = (to_ball(_height(hull, theta)) for hull in self)
        return max(float_below(low), 0.0), float_above(high)


class Samples:
    """What is known at each η so far."""

    def __init__(self, loss: MarginLoss, extra_etas: Iterable[Fraction] = ()) -> None:
        self._loss = loss
        self._by_label: dict[int, dict[Fraction, _Sample]] = {label: {} for label in loss.labels}
        for eta, minima in loss.grid.items():
            self._keep(eta, minima)
        self._budget = Budget(_WORK_FOR_REFINING)
        for eta in extra_etas:
            self._add(abs(2 * eta - 1))

    def psi(self) -> Psi:
        origin = (HALF, Fraction(0))
        lower, upper = [origin], [origin]
        for known in self._by_label.values():
            samples = sorted(known.values())
            lower += [corner for pair in pairwise(samples) for corner in _corners(*pair)]
            upper += [(sample.eta, sample.gap) for sample in samples[1:]]
        return Psi(_hull(lower), _hull(upper))

    def error_bound(self, excess_risk: Fraction) -> float:
        """The largest θ at which ψ may be within the excess risk, refined until it is tight."""
        for _ in range(_MAX_REFINEMENTS):
            psi = self.psi()
            safe, best = (_last_within(hull, excess_risk) for hull in psi)
            if safe <= best * _CLOSE_ENOUGH or self._budget.units < 0:
                break
            # The bound rests on two corners of the hull, and each on the samples beside it.
            thetas = sorted(2 * eta - 1 for eta in self._by_label[1])
            beside = {_place(thetas, theta) for theta, _ in _segment(psi.lower, safe)}
            for low, high in (thetas[at - 1 : at + 1] for at in {*beside, _place(thetas, safe)}):
                middle = (low + high) / 2 if low else high / 8
                self._add(simplest_between(middle - (middle - low) / 4, middle))
        return float_above(to_ball(safe))

    def _add(self, theta: Fraction) -> None:
        for label in self._by_label:
            eta = (1 + label * theta) / 2
            minima = self._loss.minima(eta, self._budget)
            if not minima.gap.high - minima.gap.low < minima.gap.high / 1000:
                self._budget.spend(_WORK_FOR_A_HARD_SAMPLE * (minima.gap_sign != 0))
                minima = self._loss.minima(eta)
            self._keep(eta, minima)

    def _keep(self, eta: Fraction, minima: Minima) -> None:
        for label, known in self._by_label.items():
            if label * (2 * eta - 1) >= 0:
                # At ½ the two labels have one infimum, but opposing scores of their own.
                is_other_side = eta == HALF and label == -1
                own = (
                    minimise(self._loss.risk.flipped(), eta, Budget()) if is_other_side else minima
                )
                known[max(eta, 1 - eta)] = _sample(max(eta, 1 - eta), own)


def _place(thetas: list[Fraction], theta: Fraction) -> int:
    return max(1, bisect_left(thetas, theta))


def _last_within(hull: list[Point], height: Fraction) -> Fraction:
    for (left, low), (right, high) in reversed(list(pairwise(hull))):
        if high <= height:
            return right
        if low <= height:
            return left + (height - low) / (high - low) * (right - left)
    return Fraction(0)


class _Sample(NamedTuple):
    eta: Fraction
    opposing: Fraction  # at most C*opp
    gap: Fraction  # at least the gap
    losses: Point  # at least each label's loss, at a score that is about the best

    def line(self, eta: Fraction) -> Fraction:
        return eta * self.losses[0] + (1 - eta) * self.losses[1]


def _sample(eta: Fraction, minima: Minima) -> _Sample:
    opposing = fraction_below(minima.opposing.value.low)
    pairs = [
        (-fraction_below(-outcome.positive.high), -fraction_below(-outcome.negative.high))
        for outcome in best_outcomes(minima, Budget(_WORK_PER_SAMPLE))
    ]
    # With no usable score, a line above every chord claims nothing.
    usable = [pair for pair in pairs if max(pair) < _ENDLESS] or [(_ENDLESS**2, _ENDLESS**2)]
    gap = -fraction_below(-minima.gap.high)
    options = [_Sample(eta, _uncut(min(opposing, _ENDLESS)), _uncut(gap), pair) for pair in usable]
    return min(options, key=lambda sample: sample.line(eta))


def _uncut(bound: Fraction) -> Fraction:
    """Where a bound was cut off, any share of it must still overflow a float."""
    return bound if abs(bound) <= _ENDLESS else bound * _ENDLESS


def _corners(left: _Sample, right: _Sample) -> list[Point]:
    """Between two samples, the gap is at least the chord less the lower of their two lines."""
    etas = [left.eta, right.eta]
    start, stop = (left.line(eta) - right.line(eta) for eta in etas)
    if start * stop < 0:
        etas.append(left.eta + (right.eta - left.eta) * start / (start - stop))
    chord = [(left.eta, left.opposing), (right.eta, right.opposing)]
    return [(eta, _height(chord, eta) - min(left.line(eta), right.line(eta))) for eta in etas]


def _hull(points: list[Point]) -> list[Point]:
    """The lower convex hull, over θ = 2η - 1."""
    hull: list[Point] = []
    for eta, y in sorted(points):
        x = 2 * eta - 1
        if hull and hull[-1][0] == x:
            continue
        while len(hull) > 1 and hull[-1][1] >= _height([hull[-2], (x, y)], hull[-1][0]):
            hull.pop()
        hull.append((x, y))
    return hull


def _height(corners: list[Point], x: Fraction) -> Fraction:
    (left, low), (right, high) = _segment(corners, x)
    return low + (high - low) * (x - left) / (right - left)


def _segment(corners: list[Point], x: Fraction) -> list[Point]:
    index = max(1, bisect_left(corners, x, key=lambda corner: corner[0]))
    return corners[index - 1 : index + 1]
