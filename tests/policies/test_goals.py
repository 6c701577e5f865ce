"""Limits, gains and one's own objective, against a search of every threshold."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import calibrant as cb
from tests import samples

LOANS = cb.simulated_portfolio(4000)
Y, P, QUICK = LOANS["default"], LOANS["pd"], {"n_resamples": 50}


def counts_at(y, p, threshold):
    flagged, events = p >= threshold, y == 1
    return [np.sum(a & b) for a in (flagged, ~flagged) for b in (events, ~events)]


def keeps(limits, tp, fp, fn, tn):
    rates = {
        "min_recall": tp / (tp + fn),
        "min_precision": tp / (tp + fp) if tp + fp else -1,
        "min_specificity": tn / (tn + fp),
        "max_alerts": -(tp + fp) / (tp + fp + fn + tn),
    }
    return all(
        rates[key] >= (-at if key == "max_alerts" else at) - 1e-12 for key, at in limits.items()
    )


NAMES = st.sampled_from(["min_recall", "min_precision", "min_specificity", "max_alerts"])


@given(
    samples.rows(least=8), st.dictionaries(NAMES, st.floats(0.05, 0.9), min_size=1), st.booleans()
)
def test_the_cheapest_threshold_within_all_limits_is_found_or_there_is_none(
    rows, limits, is_smooth
):
    y, p = rows
    assume(0 < y.sum() < len(y) and cb.roc_auc(y, p) > 0.45)
    every = [counts_at(y, p, threshold) for threshold in (*p, math.inf)]
    costs = [fp + 3 * fn - tn for tp, fp, fn, tn in every if keeps(limits, tp, fp, fn, tn)]
    options = {"fn_cost": 3, "tn_cost": -1, "method": "smooth" if is_smooth else "empirical"}
    if not costs:
        with pytest.raises(cb.InputError, match="No threshold keeps"):
            cb.choose_threshold(y, p, **options, **limits)
        return
    tp, fp, fn, tn = counts_at(y, p, cb.choose_threshold(y, p, **options, **limits).value)
    assert keeps(limits, tp, fp, fn, tn)
    assert is_smooth or fp + 3 * fn - tn == min(costs)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_least_specificity_gives_up_no_more_recall_than_it_takes(reverse):
    scores = 1 - P if reverse else P
    choice = cb.choose_threshold(
        Y, scores, min_specificity=0.9, method="empirical", reverse=reverse
    )
    found = choice.confusion
    assert 0.9 <= found.tn / (found.tn + found.fp) < 0.9 + 2 / (1 - Y).sum()
    assert choice.threshold.low < choice.value < choice.threshold.high


def test_limits_that_conflict_are_named_with_the_best_that_can_be_had():
    with pytest.raises(cb.InputError, match=r"min_recall and min_precision .* precision is 0\.1"):
        cb.fit_policy(Y, P, min_recall=0.95, min_precision=0.5)


def test_gains_move_the_break_even_risk_and_the_units():
    gains = {"fp_cost": 0, "tn_cost": -2, "fn_cost": 9, "tp_cost": 1}
    choice = cb.choose_threshold(Y, P, **gains, **QUICK)
    assert choice.value == cb.choose_threshold(Y, P, fp_cost=2, fn_cost=8).value
    tp, _, fn, tn = counts_at(Y, P, choice.value)
    assert choice.in_sample == approx((tp + 9 * fn - 2 * tn) / len(Y))
    assert choice.out_of_sample.low < choice.in_sample < 0
    with pytest.raises(cb.InputError, match=r"fn_cost \(1\) must exceed tp_cost \(2\)"):
        cb.choose_threshold(Y, P, tp_cost=2)


def matthews(tn, fp, fn, tp):
    return (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


def test_ones_own_function_is_called_by_name_and_maximised():
    values = [matthews(*np.array(counts_at(Y, P, t))[[3, 1, 2, 0]]) for t in np.sort(P)[1:]]
    choice = cb.choose_threshold(Y, P, objective=matthews, method="empirical", **QUICK)
    assert choice.in_sample == approx(max(values))
    smooth = cb.choose_threshold(Y, P, objective=lambda fp, fn: -fp - 4 * fn)
    assert smooth.value == approx(cb.choose_threshold(Y, P, fn_cost=4).value, rel=0.01)


def test_ones_own_function_is_never_stored():
    policy = cb.fit_policy(Y, P, objective=matthews, max_alerts=0.05, **QUICK)
    assert policy.decide(P).mean() <= 0.05
    assert set(policy.objective) == {"name", "title", "higher_is_better", "called", "within"}
    result = cb.audit(Y, P, objective=lambda tp, fp: tp - fp / 3, threshold=0.5, **QUICK)
    assert pickle.loads(pickle.dumps(result)) == cb.Audit.from_dict(result.to_dict()) == result
    assert cb.audit(Y, P, policy=policy, **QUICK).best_threshold.objective.name == "max_alerts"


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda y_true, y_pred: 1, r"takes \(y_true, y_pred\)"),
        (lambda tp, price: 1, "takes"),
        (lambda tp: "many", "got str"),
        (lambda tp: math.nan, "no number at any threshold"),
    ],
)
def test_a_function_of_another_shape_is_refused(function, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.choose_threshold(Y, P, objective=function)


def test_a_policy_is_audited_under_all_of_its_goal():
    goal = {"fn_cost": 4, "tn_cost": -1, "min_recall": 0.6, "max_alerts": 2000, "assurance": 0.9}
    policy = cb.fit_policy(Y, P, **goal, **QUICK)
    best = cb.audit(Y, P, policy=cb.Policy.from_dict(policy.to_dict()), **QUICK).best_threshold
    assert best.objective.to_dict() == policy.objective
    assert (best.smooth.threshold.value, best.regret.keeps_limit) == (policy.threshold, True)
    assert set(best.smooth.limited_rates) == {"recall", "alert_rate"}
