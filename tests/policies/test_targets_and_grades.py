"""A map that is moved to a target rate, and grades from a master scale or from the rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.special import logit

import calibrant as cb
from calibrant.stats.recalibration.calibrators import CALIBRATORS

LOANS = pd.DataFrame(cb.simulated_portfolio())
Y, P, WEIGHTS = (LOANS[name].to_numpy() for name in ("default", "pd", "exposure"))
POINTS = {"scale": "raw", "reverse": True}, np.round(600 - 40 * logit(P))
SCALE = {"A": 0.02, "B": 0.05, "C": 0.2, "D": 1}


@pytest.mark.parametrize("method", CALIBRATORS)
def test_the_mean_is_the_target_and_the_ranks_are_kept(method):
    plain, moved = (
        cb.fit_policy(Y, P, method=method, threshold=0.2, sample_weight=WEIGHTS, **more)
        for more in ({}, {"target_rate": 0.02})
    )
    assert np.average(moved.probability(P), weights=WEIGHTS) == approx(0.02, abs=1e-12)
    assert (stats.rankdata(moved.probability(P)) == stats.rankdata(plain.probability(P))).all()


@given(st.floats(1e-5, 0.99))
def test_a_target_needs_no_outcomes(rate):
    policy = cb.fit_policy(None, P[:200], target_rate=rate, fn_cost=4)
    assert policy.probability(P[:200]).mean() == approx(rate, rel=1e-9)
    assert policy.probability(policy.threshold) == approx(0.2, rel=1e-3)


def test_a_stream_of_reversed_points_reaches_it_too(tmp_path):
    frame = LOANS.assign(points=POINTS[1] + LOANS.index / 1e5)
    frame.to_parquet(path := tmp_path / "a.parquet", row_group_size=3000)
    options = {"target_rate": 0.3, "fn_cost": 4, "rows_in_memory": 0, **POINTS[0]}
    policy = cb.fit_policy("default", "points", data=path, **options)
    risks = policy.probability(frame.points)
    assert risks.mean() == approx(0.3, abs=1e-12)
    assert (policy.decide(frame.points) != (risks >= 0.2)).mean() < 1e-3


def test_a_target_out_of_reach_is_refused():
    with pytest.raises(cb.InputError, match="probability of 0 or 1"):
        cb.fit_policy(None, [0, 1, 1, 0.5], target_rate=0.1)


def test_the_audit_does_not_tell_a_policy_to_drop_its_target():
    policy = cb.fit_policy(Y[:9000], P[:9000], target_rate=0.09, fn_cost=4)
    result = cb.audit(Y[9000:], P[9000:], policy=policy, n_resamples=50)
    assert (result.verdict, result.advice.actions) == ("miscalibrated", ("decide",))
    assert "moved to a mean of 9%" in result.policy_effect.sentence
    assert result.recalibration.sentence.startswith("It would undo the target rate")


@pytest.mark.parametrize(("options", "scores"), [({}, P), POINTS, ({"method": "isotonic"}, P)])
def test_a_master_scale_grades_by_probability_and_the_audit_backtests_it(options, scores):
    policy = cb.fit_policy(Y, scores, grades=SCALE, fn_cost=4, n_resamples=50, **options)
    expected = pd.cut(policy.probability(scores), [-1, *SCALE.values()], labels=list(SCALE))
    assert (policy.grade(scores) == expected).all()
    assert [policy.grade(score) for score in scores[:50].tolist()] == list(expected[:50])
    backtest = cb.audit(Y, scores, policy=policy, n_resamples=50).grades
    assert {row.grade: row.defaults for row in backtest} == pd.Series(Y).groupby(
        expected, observed=True
    ).sum().to_dict()


def test_a_bound_belongs_to_its_own_grade():
    policy = cb.fit_policy(Y, P, method="none", threshold=0.2, grades=SCALE)
    assert policy.grade([0, 0.02, np.nextafter(0.02, 1), 1]).tolist() == list("AABD")


@pytest.mark.parametrize(("options", "scores"), [({}, P), POINTS, ({"method": "isotonic"}, P)])
@pytest.mark.parametrize("count", [2, 8])
def test_chosen_grades_have_rates_that_rise_and_are_distinct(count, options, scores):
    policy = cb.fit_policy(Y, scores, grades=count, fn_cost=4, n_resamples=50, **options)
    table = pd.crosstab(policy.grade(scores), Y).to_numpy()
    assert len(table) == count
    assert (np.diff(table[:, 1] / table.sum(axis=1)) > 0).all()
    for at in range(count - 1):
        assert stats.chi2_contingency(table[at : at + 2], correction=False).pvalue < 0.05


def test_grades_that_are_there_are_found():
    random = np.random.default_rng(0)
    scores = random.uniform(0, 0.3, 40_000)
    risks = np.array([0.02, 0.1, 0.3])[np.searchsorted([0.1, 0.25], scores)]
    policy = cb.fit_policy(random.random(40_000) < risks, scores, grades=3, threshold=0.2)
    assert policy.grades.cuts == approx([0.1, 0.25], abs=0.004)


@pytest.mark.parametrize(
    ("grades", "cause"),
    [
        ({"A": 0.05, "B": 0.01, "C": 1}, "must rise"),
        ({"A": 0.01, "B": 0.5}, "last grade's bound must be 1"),
        ({"A": 1, "B": 5}, "bound of grade 'B'"),
        ({1: 0.1, "1": 1}, "a name of its own"),
        ([0.1, 1], "map each grade"),
        (1, "from 2 to 26"),
        (24, r"support only \d+ grades"),
    ],
)
def test_a_scale_that_cannot_be_is_refused(grades, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.fit_policy(Y, P, grades=grades, threshold=0.2)
