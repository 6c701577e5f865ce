"""Each rule on its own. In a whole verdict, a witness found elsewhere would hide a false step."""

import math
import random
from fractions import Fraction
from itertools import product

import pytest

from calibrant.losses import verdicts
from calibrant.losses.algebra.expressions import ONE, T, number
from calibrant.losses.algebra.limits import End, Value
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.risk import Risk, Segment
from calibrant.losses.rivals import Outcome
from tests.losses.proofs.broken_lines import Corner, bends, gap
from tests.losses.proofs.truths import expression, truth

ETAS = [Fraction(501, 1000), Fraction(3, 5), Fraction(3, 4), Fraction(9, 10), Fraction(1)]
CHANGES = ["0", "d", "-d", "3*d", "-3*d", "d/4", "-d/4", "d*d", "-d*d", "3*d*d", "sqrt(d)"]
CHANGES += ["-sqrt(d)", "3*sqrt(d)", "d + d*d", "d - d*d"]


@pytest.fixture
def prover(monkeypatch):
    """Make provers that know no symmetry, and look for no witness or rival of their own."""
    monkeypatch.setattr(verdicts, "_MAX_PROBES", 0)
    lopsided = Risk([Segment(-1, Fraction(0), math.inf, ONE, T)], [])

    def make(*rivals):
        made = verdicts._Prover(lopsided, Budget())
        made.rivals = [outcome(*rival) for rival in rivals]
        return made

    return make


def outcome(positive, negative):
    return Outcome(Value.of(number(positive)), Value.of(number(negative)), "")


@pytest.mark.parametrize(
    ("distance", "span", "end"),
    [
        ("(t - 1)", (Fraction(1), Fraction(2)), End(Fraction(1), 1)),
        ("(2 - t)", (Fraction(1), Fraction(2)), End(Fraction(2), -1)),
        ("(1/t)", (Fraction(1), math.inf), End(math.inf, -1)),
    ],
)
def test_slope_passes_an_end_just_if_its_neighbours_do_better_at_every_eta(
    prover, distance, span, end
):
    near = end.near(Fraction(2**80))
    for changes in product(CHANGES, repeat=2):
        x, y = (change.replace("d", distance) for change in changes)
        falls = all(truth(f"{eta}*({x}) + {1 - eta}*({y})", near) < 0 for eta in ETAS)
        segment = Segment(-1, *span, expression(f"5 + {x}"), expression(f"7 + {y}"))
        assert prover()._falls_away(outcome(5, 7), segment, end) == falls, changes


def test_slope_leaves_every_score_that_is_a_local_minimum_at_some_eta(prover):
    centres = [Fraction(k, 2) for k in (-1, 1, 2, 3, 7)]
    for a, b, first, second in product(centres, centres, (-1, 0, 1, 3), (-1, 0, 1, 3)):
        losses = (T - a) ** 2 * first + 20, (T - b) ** 2 * second + 20
        proof = prover()
        left = list(proof._cover_inside(Segment(-1, Fraction(0), Fraction(3), *losses)))
        for eta in ETAS:
            if (curvature := eta * first + (1 - eta) * second) > 0:
                best = (eta * first * a + (1 - eta) * second * b) / curvature
                kept = any(part.low < best < part.high for part in left)
                listed = verdicts.span("s", best, best, -1) in proof.unsettled
                assert kept or listed or not 0 < best < 3, (a, b, first, second, eta)


def test_slope_passes_nothing_on_a_sign_that_is_not_known(prover):
    span, hidden = (Fraction(0), Fraction(1)), "(1 - cos(exp(-300)))"
    rising_at_one_half = expression("5 - t"), expression(f"7 + t + {hidden}*t")
    segment = Segment(-1, *span, *rising_at_one_half)
    assert not prover()._falls_away(outcome(5, 7), segment, End(span[0], 1))
    dip = expression(f"5 + {hidden}*(t*t - 1/2)**2")
    left = prover()._cover_inside(Segment(-1, *span, dip, dip))
    assert any(part.low**2 < Fraction(1, 2) < part.high**2 for part in left)


@pytest.mark.parametrize("seed", range(4))
def test_hull_passes_a_stretch_only_if_each_score_in_it_is_beaten(prover, monkeypatch, seed):
    monkeypatch.setattr(verdicts, "_MAX_BOXES", 40)
    generator, passed = random.Random(seed), 0

    def quarters(count, most):
        return [Fraction(generator.randint(0, most), 4) for _ in range(count)]

    for _ in range(60):
        (a, b), (p, n), bend = quarters(2, 4), quarters(2, 6), generator.choice([0, 1, 16])
        rivals = [quarters(2, 6), quarters(2, 6)]
        proof = prover(*rivals)
        losses = (T - a) ** 2 * bend + p, (T - b) ** 2 * bend + n
        proof._cover_by_hull([Segment(-1, Fraction(0), Fraction(1), *losses)])
        assert len(proof.steps) + len(proof.unsettled) == 1
        passed += len(proof.steps)
        for t in [Fraction(k, 8) for k in range(1, 8)] * len(proof.steps):
            score = Corner(True, True, (t - a) ** 2 * bend + p, (t - b) ** 2 * bend + n)
            corners = [score, *(Corner(False, True, *rival) for rival in rivals)]
            assert all(gap(corners, eta) > 0 for eta in bends(corners))
    assert passed > 20


@pytest.mark.parametrize(
    ("positive", "negative", "rivals", "is_beaten"),
    [
        ("1 + t", "1", [(1, 1)], True),  # a tie at an end, which is not in the stretch
        ("1 + t", "1 - t", [(1, 1)], True),  # a tie at η = ½ alone
        ("1 + t", "1 - t*t*1.001", [(1, 1)], False),
        ("1 + (t*t - 1/2)**2", "3", [(1, 1)], False),  # a tie where no box ends
        ("2 - 2*step(1e-70 - (t*t - 1/2)**2)", "3", [(1, 1)], False),
        ("1 + (t - 1/3)**2", "1 + (t - 1/3)**2", [(0, 3), (Fraction(5, 4), 0)], True),
        ("1 + (t*t - 1/2)**2", "1 + (t*t - 1/2)**2", [(0, 3), (Fraction(3, 2), 0)], False),
    ],
)
def test_hull_at_a_tie(prover, positive, negative, rivals, is_beaten):
    proof = prover(*rivals)
    losses = expression(positive), expression(negative)
    proof._cover_by_hull([Segment(-1, Fraction(0), Fraction(1), *losses)])
    assert bool(proof.steps) == is_beaten
