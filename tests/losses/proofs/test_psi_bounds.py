"""ψ must be enclosed between the sampled η too, and its inverse must err on the safe side."""

import math
import random
from fractions import Fraction

import pytest

from calibrant.losses.algebra.limits import Value
from calibrant.losses.loss import MarginLoss
from calibrant.losses.psi import Samples, _height, _hull
from calibrant.losses.rivals import Outcome, best_outcomes
from tests.losses.proofs.broken_lines import BrokenLine, bends, gap
from tests.losses.proofs.truths import ball, truth

THETAS = [Fraction(k, 211) for k in range(212)] + [Fraction(1, 3**k) for k in range(5, 12)]


def assert_bounds(formula, psi, thetas, width):
    samples = Samples(MarginLoss(formula))
    transform = samples.psi()
    for place, theta in enumerate(thetas):
        value, (low, high) = psi(theta), transform.at(theta)
        assert not value < low, theta
        assert not value > high, theta
        assert high - low <= width, theta
        if high < math.inf and place % 70 == 5:
            excess = Fraction(math.nextafter(float(value), math.inf))
            assert theta <= samples.error_bound(excess) <= 1


@pytest.mark.parametrize(
    ("formula", "psi", "width"),
    [
        ("(1 - u)**2", "t*t", 1e-3),
        ("exp(-u)", "1 - sqrt(1 - t*t)", 0.1),
        ("max(0, 1 - u)/3", "t/3", 1e-15),
        ("1 - tanh(u)", "t", 1e-15),
        ("max(0, 1 - u) + 1e20/3", "t", 1e5),
        # Only the loss of one label is rounded, so no other rounding makes up for it.
        ("where(u <= 0, 1, 1 - 1e-10/3)", "t*1e-10/3", 1e-15),
        ("1 + ((u < 0)*4/3 - (u > 0))/2**30", "max(0, 7*t - 1)/6/2**30", 1e-11),
        ("max(0, 1 - u)*1e38**8", "t*1e304", math.inf),
        ("max(0, 1 - u)*1e40**10", "t*1e40**10", math.inf),
    ],
)
def test_closed_forms_are_enclosed(formula, psi, width):
    assert_bounds(formula, lambda theta: truth(psi, theta), THETAS, width)


@pytest.mark.parametrize("units", [0, 150])
def test_rough_infima_give_wide_bounds_and_not_wrong_ones(monkeypatch, units):
    monkeypatch.setattr("calibrant.losses.loss._WORK_PER_ETA", units)
    assert_bounds("exp(-u)", lambda theta: truth("1 - sqrt(1 - t*t)", theta), THETAS, math.inf)
    assert_bounds("cosh(u**2 - pi)", lambda _: truth("0"), THETAS, math.inf)
    assert_bounds("where(u <= 0, cosh(u**2 - pi), 0)", ball, THETAS, math.inf)


def test_a_rival_known_only_roughly_counts_at_its_worst(monkeypatch):
    def blurred(*arguments):
        return [
            Outcome(*(Value(loss.low - 1, loss.high) for loss in found[:2]), "")
            for found in best_outcomes(*arguments)
        ]

    monkeypatch.setattr("calibrant.losses.psi.best_outcomes", blurred)
    assert_bounds("(1 - u)**2", lambda theta: ball(theta**2), THETAS, 1e-3)


def test_a_hull_is_below_every_point_and_has_one_corner_at_a_place():
    generator = random.Random(0)
    for _ in range(50):
        etas = [Fraction(k, 8) for k in range(4, 9)] * 2
        points = [(eta, Fraction(generator.randrange(5), 4)) for eta in etas]
        hull = _hull(points)
        assert len(dict(hull)) == len(hull)
        assert all(_height(hull, 2 * eta - 1) <= y for eta, y in points)


@pytest.mark.parametrize("seed", range(10))
def test_the_convex_envelope_of_a_broken_lines_gap_is_enclosed(seed):
    line = BrokenLine(seed)
    corners = line.corners()
    points = [(0, 0), *((2 * eta - 1, gap(corners, eta)) for eta in bends(corners))]

    def envelope(theta):
        chords = [(a, b) for a in points for b in points if a[0] < theta <= b[0]]
        return ball(min(y + (w - y) * (theta - x) / (v - x) for (x, y), (v, w) in chords))

    assert_bounds(line.formula, envelope, [x for x, _ in points[1:]] + THETAS[1::30], 0.2)
