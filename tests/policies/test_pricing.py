"""Which costs a policy decides by, and is charged, when it is judged."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import calibrant as cb

LOANS = pd.DataFrame(cb.simulated_portfolio())
EARLY, LATE = LOANS[:10_000], LOANS[10_000:]
BY_ROW = {"fn_cost": "exposure", "fp_cost": 2000}


def fit(**options):
    return cb.fit_policy("default", "pd", data=EARLY, **options)


def effect(policy, **options):
    return cb.audit(
        "default", "pd", data=LATE, policy=policy, n_resamples=50, **options
    ).policy_effect


def change(old, new, **options):
    return cb.compare_policies("default", "pd", old, new, data=LATE, **options)


def cost_of(flagged, fp_cost, fn_cost):
    return np.where(LATE["default"], fn_cost * ~flagged, fp_cost * flagged).mean()


def test_a_derived_series_is_not_taken_for_the_column_whose_name_it_kept():
    policy = cb.fit_policy(EARLY["default"], EARLY["pd"], fn_cost=0.45 * EARLY["exposure"])
    with pytest.raises(cb.InputError, match="needs their fn_cost"):
        policy.to_sql()


@pytest.mark.parametrize("given", [{"fp_cost": 8000}, {"fn_cost": 10_000}])
def test_a_number_that_is_given_decides_as_it_does_in_decide(given):
    policy, costs = fit(**BY_ROW), {"fp_cost": 2000, "fn_cost": LATE["exposure"]} | given
    expected = cost_of(policy.decide(LATE["pd"], **costs), **costs)
    assert effect(policy, **given).cost.value == approx(expected)
    found = change(fit(threshold=0.3), policy, **given)
    assert (found.effects["cost"].new, found.new) == (approx(expected), policy.checksum)


@pytest.mark.parametrize(("fitted", "fp_cost"), [({}, 8000), ({"target_rate": 0.05}, 2000)])
def test_the_single_cut_is_the_best_for_the_costs_that_are_charged(fitted, fp_cost):
    found = effect(fit(**BY_ROW, **fitted), fp_cost=fp_cost)
    cuts = (cost_of(LATE["pd"] >= cut, fp_cost, LATE["exposure"]) for cut in np.arange(99) / 100)
    assert found.cost.value + found.gain.value == approx(min(cuts), rel=0.02)


def test_both_policies_pay_alike_for_a_review():
    told, capped = fit(fn_cost=4, review_cost=0.6), fit(fn_cost=4, max_review=0.27)
    found = change(told, capped)
    assert abs(found.cost_change.value) < 0.01
    assert "0.6 for a review" in " ".join(str(found).split())
    assert effect(capped, review_cost=0.6).cost.value == approx(found.effects["cost"].new)
    with pytest.raises(cb.InputError, match="give review_cost"):
        change(told, fit(fn_cost=4, review_cost=0.3))


def test_the_cost_of_a_review_does_not_carry_over_to_other_units():
    policy = fit(fn_cost=4, review_cost=0.6)
    for judge in (effect, lambda each, **costs: change(fit(fn_cost=4), each, **costs)):
        with pytest.raises(cb.InputError, match="give review_cost"):
            judge(policy, **BY_ROW)
        assert judge(policy, **BY_ROW, review_cost=1200)
        assert judge(policy, cost_ratio=4)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_float32_score_on_a_bound_keeps_its_grade(reverse):
    rising = np.array([0.1, 0.100001, 0.3, 0.4] * 30)
    scores, events = np.float32(1 - rising if reverse else rising), np.arange(120) % 4 > 1
    scale = {"A": 0.1, "B": 0.3, "C": 1}
    policy = cb.fit_policy(events, scores, method="none", grades=scale, reverse=reverse)
    assert policy.grade(scores[:4]).tolist() == ["A", "B", "B", "C"]
    assert policy.grade(scores[0]) == "A"
    grades = cb.audit(events, scores, policy=policy).grades
    assert [grades[name].rows for name in scale] == [30, 60, 30]


def test_an_error_in_an_own_objective_is_not_swallowed():
    def faulty(tp):
        raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        fit(objective=faulty)
    policy = fit(objective=lambda tp, fp: tp if fp < 500 else -np.inf)
    assert 0 < (policy.decide(EARLY["pd"]) & (EARLY["default"] == 0)).sum() < 520
