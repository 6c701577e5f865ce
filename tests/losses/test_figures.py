"""The floats beside the proofs: right to 1e-6 in any spelling, or NaN."""

import math
import random
import re
from fractions import Fraction

import numpy as np
import pytest
from scipy import optimize

import calibrant as cb
from calibrant.losses.algebra.numbers import working_precision
from tests.losses.proofs.truths import truth
from tests.losses.rewritten_losses import check_spellings, random_loss

SOFT_BOOTSTRAP = "-(0.95+0.05*sigmoid(u))*log(sigmoid(u))-0.05*(1-sigmoid(u))*log(1-sigmoid(u))"


@pytest.mark.parametrize("other", ["1 - sigmoid(u)", "sigmoid(-u)", "(1 - tanh(u/2))/2"])
def test_normalised_cross_entropy_has_its_gap(other):
    loss = cb.analyze_loss(f"log(sigmoid(u))/(log(sigmoid(u)) + log({other}))")
    assert [loss.at(eta).gap for eta in (0.51, 0.52)] == pytest.approx([0.01, 0.02], abs=1e-12)


def test_a_wide_enclosure_gives_nan_and_its_bounds(monkeypatch):
    for name in ("_WORK_PER_ETA", "_WORK_FOR_ONE_ETA"):
        monkeypatch.setattr(f"calibrant.losses.loss.{name}", 0)
    loss = cb.analyze_loss("exp(-u)")
    found = loss.at(0.75)
    assert math.isnan(found.gap)
    assert found.gap_bounds.low <= 1 - math.sqrt(0.75) <= found.gap_bounds.high
    assert "nan" not in str(found)
    assert not re.search(r"\bnan\b", loss.to_html())


@pytest.mark.parametrize("formula", ["-log(1-exp(-exp(u)))", SOFT_BOOTSTRAP])
def test_rounding_is_not_taken_for_a_fault_of_the_loss(formula):
    def risk(score):
        return float(
            0.75 * truth(formula, Fraction(score)) + 0.25 * truth(formula, -Fraction(score))
        )

    with working_precision():
        gap = risk(0) - optimize.minimize_scalar(risk, (0.1, 2)).fun
    assert cb.analyze_loss(formula).psi(0.5) == pytest.approx((gap, gap), abs=1e-6)


@pytest.mark.long
@pytest.mark.parametrize("formula", ["logistic", "-log(sigmoid(u)+1e-7)+1e-7"])
@pytest.mark.parametrize("excess", [1e-2, 1e-4, 1e-9, 1e-20])
def test_the_error_bound_is_safe_and_near_the_best(formula, excess):
    def psi(theta):
        return theta * np.arctanh(theta) + np.log1p(-(theta**2)) / 2

    best = optimize.brentq(lambda theta: psi(theta) - excess, 0, 0.9, xtol=1e-30)
    assert 0.9999 * best <= cb.analyze_loss(formula).excess_error_bound(excess) <= 1.02 * best


def test_no_excess_risk_means_no_excess_error_only_for_a_calibrated_loss():
    assert cb.analyze_loss("logistic").excess_error_bound(0) == 0
    # It flags η from 0.2, so at 0.2 it may err by 0.6 and still have the least risk.
    assert 0.6 <= cb.analyze_loss("logistic(pos_weight=4)").excess_error_bound(0) < 0.62


def test_a_threshold_that_the_best_score_jumps_over_is_found():
    loss = cb.analyze_loss("sigmoid(-s)", negative="3*sigmoid(2*s)")
    scores = np.linspace(-40, 40, 80_001)

    def best(eta):
        return scores[
            (eta / (1 + np.exp(scores)) + 3 * (1 - eta) / (1 + np.exp(-2 * scores))).argmin()
        ]

    assert best(loss.implied_threshold - 1e-4) < -0.5 < 0.5 < best(loss.implied_threshold + 1e-4)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12))
def test_equivalent_spellings_agree_with_each_other_and_with_a_search(seed):
    generator = random.Random(seed)
    found = check_spellings(random_loss(generator), generator)
    assert not found.contradictions
    assert found.figures > 0
