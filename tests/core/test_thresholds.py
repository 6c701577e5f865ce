import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from tests.samples import draw

Y, P = draw(40_000, lambda x: expit(x + 0.7))


def test_the_smooth_cost_threshold_is_where_the_true_risk_breaks_even():
    choice = cb.choose_threshold(Y, P, fp_cost=2, fn_cost=6)
    best = expit(logit(0.25) - 0.7)
    assert choice.threshold.value == approx(best, abs=0.005)
    assert choice.threshold.low < best < choice.threshold.high
    assert choice.near_optimal[0] < choice.threshold.value < choice.near_optimal[1]
    assert choice.cost_ratio.low < 3 < choice.cost_ratio.high
    flagged = choice.threshold.value <= P
    assert choice.in_sample == approx(np.mean(np.where(Y, 6 * ~flagged, 2 * flagged)))
    assert choice.out_of_sample.low < choice.in_sample < choice.out_of_sample.high


def test_for_calibrated_scores_the_f1_threshold_is_half_the_best_f1():
    choice = cb.choose_threshold(*draw(40_000))
    assert choice.threshold.value == approx(choice.in_sample / 2, abs=0.005)


def test_out_of_sample_takes_off_the_optimism():
    choices = [cb.choose_threshold(*draw(300, seed=seed), method="empirical") for seed in range(30)]
    assert np.mean([choice.in_sample - choice.out_of_sample.value for choice in choices]) > 0.02


def test_costs_by_row():
    y, p = Y[:3000], P[:3000]
    exposure = np.random.default_rng(0).lognormal(size=3000) * (1 + 5 * p)
    choice = cb.choose_threshold(y, p, fn_cost=exposure, fp_cost=0.7, method="empirical")
    totals = {cut: np.where(y, exposure * (p < cut), 0.7 * (p >= cut)).mean() for cut in p}
    assert choice.threshold.value == min(totals, key=totals.get)
    assert choice.in_sample == approx(min(totals.values()))
    assert choice.confusion.tp == np.sum(y[p >= choice.threshold.value])


@pytest.mark.parametrize("method", ["smooth", "empirical"])
@pytest.mark.parametrize(
    ("limit", "rate", "sign"),
    [
        ({"min_recall": 0.8}, "recall", 1),
        ({"min_precision": 0.6}, "precision", 1),
        ({"max_alerts": 0.1}, "alert_rate", -1),
    ],
)
def test_constraints_hold_with_little_to_spare(method, limit, rate, sign):
    plain, assured = (
        sign
        * (
            cb.choose_threshold(Y, P, method=method, assurance=level, **limit).confusion.rate(rate)
            - next(iter(limit.values()))
        )
        for level in (None, 0.99)
    )
    assert -1e-12 <= plain < assured < 0.02


def test_most_alerts_as_a_number_of_rows():
    assert np.sum(cb.choose_threshold(Y, P, max_alerts=250).threshold.value <= P) == 250


def test_a_limit_that_cannot_be_kept_is_refused():
    with pytest.raises(ValueError, match="No threshold keeps min_precision"):
        cb.choose_threshold([0, 1, 0], [0.1, 0.5, 0.9], min_precision=0.9)


def test_when_no_alert_pays_none_is_raised():
    y, p = draw(5000, lambda x: 0.1 + 0 * x)
    for method in ("smooth", "empirical"):
        assert cb.choose_threshold(y, p, cost_ratio=0.01, method=method).confusion.fp == 0


@pytest.mark.parametrize(("current", "distinguishable"), [(0.5, True), (0.145, False)])
def test_regret_is_in_the_users_units(current, distinguishable):
    regret = cb.audit(Y, P, threshold=current, fp_cost=100, fn_cost=300, confidence=0.99).to_dict()[
        "best_threshold"
    ]["regret"]
    risk = expit(logit(P) + 0.7)
    true = np.mean(
        np.where(current <= P, 100 * (1 - risk), 300 * risk)
        - np.minimum(100 * (1 - risk), 300 * risk)
    )
    assert regret["expected"] == approx(true, rel=0.05, abs=0.05)
    assert regret["measured"]["low"] < true < regret["measured"]["high"]
    assert regret["distinguishable"] is distinguishable
    alone = cb.choose_threshold(Y, P, current=current, fp_cost=100, fn_cost=300).regret
    assert alone["objective_now"] == approx(regret["objective_now"])
    assert alone["distinguishable"] is distinguishable


def test_the_best_cost_curve_lies_under_the_others():
    curve = cb.audit(Y, P, threshold=0.3).to_dict()["cost_curve"]
    for other in ("face_value", "current", "no_model"):
        assert np.all(np.array(curve["best"]) <= np.array(curve[other]) + 1e-12)
    ratio = curve["ratios"][30]
    assert curve["current"][30] == approx(np.mean(np.where(Y, ratio * (P < 0.3), P >= 0.3)))
