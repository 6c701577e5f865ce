"""The ψ-transform: ψ(excess classification error) <= excess surrogate risk.

ψ is the convex envelope of θ -> gap((1 + θ)/2) (Bartlett, Jordan and McAuliffe 2006). Joining
samples of the gap overstates it, so the safe side is built from bounds that hold between samples:
C*opp is concave and lies above its chords, and C* lies below the risk of any one score.
"""

from bisect import bisect_left
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from math import isfinite
from typing import NamedTuple

from calibrant.losses.algebra.numbers import Budget, float_above, float_below, to_ball
from calibrant.losses.infima import Minima
from calibrant.losses.loss import MarginLoss
from calibrant.losses.rivals import best_outcomes

Point = tuple[Fraction, Fraction]

# η from ½ to 1 in steps of 0.01, with more near ½, where small excess risks are decided.
ETA_GRID = tuple(Fraction(k, 100) for k in range(50, 101))
_FINE_ETAS = tuple(Fraction(1, 2) + Fraction(1, 100 * 2**k) for k in range(1, 6))
_BUDGET_PER_ETA = 8000
_LARGEST = 1e300
_ENDLESS = Fraction(2**4000)  # stands for infinity: any share of it still overflows a float


class Psi(NamedTuple):
    """The corners of convex functions below and above ψ. The lower one may dip under zero."""

    lower: list[Point]
    upper: list[Point]

    def at(self, theta: Fraction) -> tuple[float, float]:
        low, high = (to_ball(_height(hull, theta)) for hull in self)
        return max(float_below(low), 0.0), float_above(high)

    def error_bound(self, excess_risk: Fraction) -> float:
        """The largest θ at which ψ may still be within the excess risk."""
        for (left, low), (right, high) in reversed(list(pairwise(self.lower))):
            if high <= excess_risk:
                return float_above(to_ball(right))
            if low <= excess_risk:
                share = (excess_risk - low) / (high - low)
                return float_above(to_ball(left + share * (right - left)))
        return 0.0


def grid_minima(loss: MarginLoss, eta: Fraction) -> Minima:
    return loss.minima(eta, Budget(_BUDGET_PER_ETA))


def psi_transform(loss: MarginLoss, extra_etas: Iterable[Fraction] = ()) -> Psi:
    samples = [_sample(loss, eta) for eta in sorted({*ETA_GRID, *_FINE_ETAS, *extra_etas})]
    lower = [corner for pair in pairwise(samples) for corner in _corners(*pair)]
    upper = [(sample.eta, sample.gap) for sample in samples[1:]]
    origin = (Fraction(1, 2), Fraction(0))
    return Psi(*(_hull([origin, *points]) for points in (lower, upper)))


class _Sample(NamedTuple):
    eta: Fraction
    opposing: Fraction  # at most C*opp
    gap: Fraction  # at least the gap
    losses: Point  # at least each label's loss, at a score that is about the best

    def line(self, eta: Fraction) -> Fraction:
        return eta * self.losses[0] + (1 - eta) * self.losses[1]


def _sample(loss: MarginLoss, eta: Fraction) -> _Sample:
    minima = grid_minima(loss, eta)
    opposing = _exact(min(float_below(minima.opposing.value.low), _LARGEST))
    gap = _exact(float_above(minima.gap.high))
    pairs = [
        (float_above(outcome.positive.high), float_above(outcome.negative.high))
        for outcome in best_outcomes(minima, Budget(_BUDGET_PER_ETA))
    ]
    # With no usable score, a line above every chord claims nothing.
    usable = [pair for pair in pairs if max(pair) < _LARGEST] or [(_LARGEST, _LARGEST)]
    options = [_Sample(eta, opposing, gap, (Fraction(x), Fraction(y))) for x, y in usable]
    return min(options, key=lambda sample: sample.line(eta))


def _exact(value: float) -> Fraction:
    return Fraction(value) if isfinite(value) else _ENDLESS if value > 0 else -_ENDLESS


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
    index = max(1, bisect_left(corners, x, key=lambda corner: corner[0]))
    (left, low), (right, high) = corners[index - 1 : index + 1]
    return low + (high - low) * (x - left) / (right - left)
