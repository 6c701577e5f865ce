"""The default map, the default threshold and assured limits, where the risk is not smooth."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, rel_entr

import calibrant as cb
from benchmarks import rough_decisions
from benchmarks.rough_worlds import SHAPES
from calibrant.api.metrics import binary_sample
from calibrant.evidence.gather import Request, gather
from calibrant.stats.decisions.unbeaten import unbeaten_cost_ratios

LOANS = cb.simulated_portfolio(5_000)
Y, P, QUICK = LOANS["default"], LOANS["pd"], {"n_resamples": 20}


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "runs"), [(5_000, 40), (50_000, 15)])
def test_on_steps_the_defaults_keep_up_with_the_plain_methods(rows, runs):
    smooth, empirical, *covered, auto, isotonic, _ = rough_decisions.on_steps(
        "steps", rows, runs, "test"
    )
    assert smooth <= 1.5 * empirical + 0.001
    assert min(covered) >= 0.9
    assert auto <= isotonic / 2


def test_where_risk_falls_the_map_keeps_the_event_rate():
    assert rough_decisions.on_steps("a fall above 0.6", 100_000, 2, "test")[-1] < 0.01


def test_the_score_that_a_rule_hands_out_is_mended_by_itself():
    """Rows x the excess log loss, which is about 3 without a free value for the tie."""
    scores = np.append(expit(np.linspace(-5, -1, 4000)), 0.5)
    risks, rows = np.append(scores[:-1], 0.8), np.append(np.full(4000, 10), 500)
    drawn = np.random.default_rng(0).binomial(rows, risks, (20, len(rows)))
    fitted = np.array([cb.recalibrate(events, scores, rows=rows)(scores) for events in drawn])
    assert np.mean((rel_entr(risks, fitted) + rel_entr(1 - risks, 1 - fitted)) @ rows) < 2


@pytest.mark.parametrize("design", ["plain", "exposure weights", "20 clusters"])
def test_threshold_intervals_hold_a_best_cut_in_rough_worlds(design):
    found = [rough_decisions.on_a_rough_world(s, design, 1, "test", runs=4) for s in SHAPES]
    intervals, held, *_ = np.sum(found, axis=0)
    assert intervals >= 12
    assert held >= 0.9 * intervals


def test_a_threshold_interval_is_no_wider_than_the_scores_that_could_break_even():
    scores, rows = np.linspace(0.1, 0.3, 21), np.full(21, 100_000)
    cut = cb.choose_threshold(np.rint(rows * scores), scores, rows=rows, fn_cost=4).threshold
    assert (cut.low, cut.high) == approx((0.19, 0.21), abs=1e-4)


@pytest.mark.parametrize("design", ["1 in 20 kept", "20 clusters"])
def test_an_assured_limit_holds_under_weights_and_clusters(design):
    assert rough_decisions.assured(design, "max_alerts", 0.05, 60, "test") >= 0.9


def test_without_a_goal_an_audit_recommends_no_cut():
    result = cb.audit(Y, P, **QUICK)
    assert result.to_dict()["best_threshold"]["objective"]["name"] == "f1"
    assert "F1" not in result.to_text()
    assert "The best threshold for F1" in result.to_text(full=True)
    assert "The best threshold for F1" not in result.to_html()
    assert "The best threshold for F1" in cb.audit(Y, P, objective="f1", **QUICK).to_text()


def test_with_a_threshold_and_no_goal_it_says_which_costs_suit_it():
    said = cb.audit(Y, P, threshold=0.3, **QUICK).to_text()
    assert "It suits you if" in " ".join(said.split())
    assert "Move it?" not in said


def test_a_cut_between_grades_suits_every_cost_between_their_odds():
    rows, scores = np.full(3, 10**7), np.array([0.02, 0.1, 0.3])
    found = cb.audit(np.rint(rows * scores), scores, rows=rows, threshold=0.3, **QUICK).threshold
    assert (found.suits_from, found.suits_to) == approx((7 / 3, 9), rel=0.005)


def test_the_costs_that_a_threshold_suits_seldom_leave_out_the_true_one():
    random, missed = np.random.default_rng(1), 0
    scores = expit(np.sort(random.normal(-2, 1.2, 1000)))
    for _ in range(100):
        sample = binary_sample(
            {"y_true": random.binomial(50, scores), "y_score": scores, "rows": np.full(1000, 50)}
        )
        least, most = unbeaten_cost_ratios(gather(sample, Request(edges=np.array([0.2]))), 0.2)
        missed += not least <= 4 <= most
    assert missed <= 5


def test_the_measured_cost_ratio_holds_beside_a_step():
    random, held = np.random.default_rng(0), 0
    for _ in range(10):
        logits = random.normal(-1.7, 1.3, 50_000)
        events = random.random(50_000) < rough_decisions.TRUTHS["steps"](logits)
        ratio = cb.audit(events, expit(logits), threshold=0.29, **QUICK).threshold.cost_ratio
        held += ratio.low <= 0.85 / 0.15 <= ratio.high
    assert held >= 8


@pytest.mark.parametrize(("goal", "is_default"), [({}, True), ({"objective": "f1"}, False)])
def test_a_choice_and_a_policy_say_when_f1_is_only_their_default(goal, is_default):
    assert ("the default" in str(cb.choose_threshold(Y, P, **goal))) == is_default
    policy = cb.fit_policy(Y[:2500], P[:2500], **goal)
    later = cb.audit(Y[2500:], P[2500:], policy=policy, **QUICK)
    assert ("Move it?" in later.to_text()) != is_default
