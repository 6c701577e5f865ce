"""Scores where low means risky: right with `reverse`, and never silent without it."""

import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logit
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut

import calibrant as cb
from calibrant.api import metrics
from calibrant.estimators import CalibratedClassifier
from tests import samples

LOANS = cb.simulated_portfolio()
Y, P = LOANS["default"], LOANS["pd"]
POINTS = np.round(600 - 40 * logit(P))
RAW = {"scale": "raw"}
FALLING = {"raw": POINTS, "logit": -logit(P), "probability": (1 - P).round(2)}
GOALS = [{}, {"cost_ratio": 4}, {"min_recall": 0.8}, {"max_alerts": 0.1}, {"objective": "youden"}]


def test_whatever_takes_scores_takes_reverse():
    functions = [each for name in cb.__all__ if inspect.isfunction(each := getattr(cb, name))]
    taken = [set(inspect.signature(each).parameters) for each in functions]
    # Policies that are compared bring their own direction.
    assert all(names & {"reverse", "old"} for names in taken if "y_true" in names)


@pytest.mark.parametrize("name", metrics._KEYS)
def test_a_reversed_metric_is_that_of_the_mirrored_scores(name):
    metric = getattr(cb, name)
    assert metric(Y, 1 - P, reverse=True) == approx(metric(Y, P), rel=1e-6, abs=1e-7)
    assert metric(Y, -logit(P), scale="logit", reverse=True) == metric(Y, logit(P), scale="logit")


@pytest.mark.parametrize("method", ["smooth", "empirical"])
@pytest.mark.parametrize("goal", [*GOALS, {"grid": np.arange(600, 700, 10)}])
def test_thresholds_are_in_the_users_points(goal, method):
    ours = cb.choose_threshold(Y, POINTS, reverse=True, method=method, current=640, **RAW, **goal)
    negated = {name: -each if name == "grid" else each for name, each in goal.items()}
    theirs = cb.choose_threshold(Y, -POINTS, method=method, current=-640, **RAW, **negated)
    found, mirror = ours.threshold, theirs.threshold
    assert (found.low, found.value, found.high) == (-mirror.high, -mirror.value, -mirror.low)
    assert ours.near_optimal == (-theirs.near_optimal[1], -theirs.near_optimal[0])
    assert ours.median == approx(-theirs.median, nan_ok=True)
    assert ours.regret == theirs.regret | {"current": 640}
    assert (ours.cost_ratio, ours.out_of_sample) == (theirs.cost_ratio, theirs.out_of_sample)
    assert ours.confusion.tp == Y[found.value >= POINTS].sum()


@pytest.mark.long
@settings(max_examples=40)
@given(
    st.sampled_from(list(FALLING)),
    st.sampled_from(GOALS),
    st.sampled_from(["smooth", "empirical"]),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 15_000),
    st.booleans(),
)
def test_a_policy_decides_as_its_fit_counted(scale, goal, method, precision, start, is_computed):
    rows = slice(start, start + 2000)
    scores = 1 - P.round(2) if is_computed and scale == "probability" else FALLING[scale]
    y, scores = Y[rows], scores[rows].astype(precision)
    policy = cb.fit_policy(y, scores, scale=scale, reverse=True, threshold_method=method, **goal)
    policy = cb.Policy.from_dict(json.loads(json.dumps(policy.to_dict())))
    flags = policy.decide(scores)
    assert np.array_equal(flags, scores <= policy.threshold)
    assert policy.decide(float(policy.threshold))
    counted = policy.provenance["threshold_choice"]["confusion"]
    assert (counted["tp"], counted["fp"]) == (y[flags].sum(), (1 - y[flags]).sum())
    assert cb.audit(y, scores, policy=policy).to_dict()["threshold"]["confusion"] == counted
    assert policy.probability(scores).mean() == approx(y.mean(), abs=0.01)


@pytest.mark.parametrize("method", ["auto", "platt", "isotonic", "venn_abers"])
def test_a_reversed_map_takes_the_users_points(method):
    ours = cb.recalibrate(Y, POINTS, method, reverse=True, **RAW)
    assert np.array_equal(ours(POINTS), cb.recalibrate(Y, -POINTS, method, **RAW)(-POINTS))


def test_a_reversed_policy_without_outcomes():
    policy = cb.fit_policy(negatives_kept=0.1, cost_ratio=4, reverse=True)
    assert policy.probability(policy.threshold) == approx(0.2)
    assert policy.decide([0.1, 0.9]).tolist() == [True, False]


@pytest.mark.parametrize(("scale", "threshold"), [("raw", 650), ("probability", 0.8)])
def test_an_audit_speaks_in_the_users_points(scale, threshold):
    scores = FALLING[scale]
    result = cb.audit(Y, scores, scale=scale, reverse=True, threshold=threshold, cost_ratio=4)
    found = result.to_dict()
    assert found["cautions"] == []
    assert found["threshold"]["confusion"]["tp"] == Y[scores <= threshold].sum()
    points = found["operating_points"]
    assert points["thresholds"] == sorted(points["thresholds"])
    assert points["tp"] == [Y[scores <= each].sum() for each in points["thresholds"]]
    assert found["best_threshold"]["smooth"]["threshold"]["value"] == approx(threshold, rel=0.03)
    assert all(np.diff(each["curve"]).max() <= 0 for each in found["recalibration"]["methods"])
    assert "low scores risky" in str(result)
    assert "at most the threshold" in result.to_html()
    assert "at least the threshold" not in result.to_html()


def test_a_reversed_stream(tmp_path):
    pd.DataFrame({"y": Y, "points": POINTS}).to_parquet(path := tmp_path / "t.parquet")
    streamed, exact = (
        cb.audit("y", "points", data=path, reverse=True, threshold=650, **RAW, **more).to_dict()
        for more in ({"rows_in_memory": 0}, {})
    )
    assert samples.leaves(streamed["threshold"]) == samples.alike(exact["threshold"])


def test_rivals_may_run_different_ways():
    models, cuts = {"card": POINTS, "twin": -POINTS}, {"card": 650, "twin": -650}
    found = cb.compare(Y, models, reverse=["card"], threshold=cuts, cost_ratio=4, **RAW).to_dict()
    assert [each["value"] for each in found["differences"][0]["metrics"].values()] == [0, 0]
    (caution,) = cb.compare(Y, models, **RAW).to_dict()["cautions"]
    assert caution["sentence"].startswith("The scores of card run the wrong way")


@pytest.mark.parametrize("fit", [cb.fit_policy, cb.choose_threshold, cb.recalibrate])
def test_fits_refuse_points_that_run_the_wrong_way(fit):
    with pytest.raises(cb.InputError, match=r"AUC 0\.229.*reverse=True"):
        fit(Y, POINTS, **RAW)
    with pytest.raises(cb.InputError, match="leave out reverse"):
        fit(Y, -POINTS, reverse=True, **RAW)


def test_probabilities_of_the_other_outcome_are_named_too():
    for options in ({}, {"threshold": 0.5}, {"negatives_kept": 0.5, "method": "none"}):
        with pytest.raises(cb.InputError, match="wrong way"):
            cb.fit_policy(Y, 1 - P, **options)
    with pytest.warns(UserWarning, match="wrong way"):
        cb.recalibrate(Y, 1 - P)


def test_scores_that_say_nothing_are_seldom_called_backwards():
    random = np.random.default_rng(0)
    worlds = [(random.random(200) < 0.2, random.random(200)) for _ in range(100)]
    assert not any(
        cb.compare(y, {"a": p, "b": 1 - p}).to_dict()["cautions"] for y, p in worlds[:40]
    )
    assert all(cb.fit_policy(y, p, threshold=0.5, method="platt") for y, p in worlds)


def test_the_wrapper_still_fits_a_model_that_learns_nothing():
    y = np.arange(60) % 3 == 0
    with pytest.warns(UserWarning, match="held-out scores run the wrong way"):
        model = CalibratedClassifier(DummyClassifier(), cv=LeaveOneOut()).fit(np.ones((60, 1)), y)
    assert model.predict_proba([[1]])[0, 1] == approx(1 / 3, abs=0.02)


def test_a_scorecard_on_the_command_line(run):
    pd.DataFrame({"y": Y, "points": POINTS, "pd": P}).to_csv("card.csv", index=False)
    columns = "card.csv --label y --score points --scale raw"
    assert "--reverse" in run(f"fit {columns} --out p.json", 2)
    assert not Path("p.json").exists()
    assert run(f"audit {columns}").splitlines()[2].split()[:4] == [
        "Caution",
        "The",
        "scores",
        "run",
    ]
    assert "The best threshold" not in run(f"audit {columns}")
    assert "score <= 6" in run(f"fit {columns} --reverse --cost-ratio 4 --out p.json")
    run("apply p.json card.csv --out o.csv")
    scored = pd.read_csv("o.csv")
    assert (
        scored.decision.tolist() == (scored.points <= cb.Policy.load("p.json").threshold).tolist()
    )
    assert "Low means risky in points" in run(f"compare {columns} --score pd --reverse-only points")


def test_reversed_decimals_fall_in_the_bins_of_their_complements():
    risks = P.round(2).clip(0.01, 0.99)
    for safe in ((1 - risks).round(2), 1 - risks, np.float32(1 - risks)):
        assert cb.ece(Y, safe, n_bins=50, reverse=True) == approx(
            cb.ece(Y, risks, n_bins=50), abs=1e-7
        )
        curves = cb.decision_curve(Y, safe, reverse=True), cb.decision_curve(Y, risks)
        assert np.array_equal(*(curve["net_benefit"] for curve in curves))


def test_rivals_that_run_different_ways_do_not_share_a_threshold():
    models, which = {"a": P, "b": 1 - P}, {"a": False, "b": True}
    assert cb.compare(Y, models, reverse=which).to_dict()["cautions"] == []
    with pytest.raises(cb.InputError, match="a threshold each"):
        cb.compare(Y, models, reverse=which, threshold=0.2)


def test_validation_rows_and_many_classes_that_run_the_wrong_way():
    (caution,) = cb.audit(Y[:9000], P[:9000], validation=(Y[9000:], 1 - P[9000:])).to_dict()[
        "cautions"
    ]
    assert caution["sentence"].startswith("The validation scores run the wrong way")
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (500, 4))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert "wrong way" in str(cb.audit(labels, -logits, scale="logit")).splitlines()[2]
    for fit in (cb.fit_policy, cb.recalibrate):
        with pytest.raises(cb.InputError, match="wrong way"):
            fit(labels, -logits, scale="logit")


@pytest.mark.parametrize("goal", [{}, {"cost_ratio": 20}])
def test_the_wrapper_does_not_follow_a_model_that_is_backwards(goal):
    X = logit(P[:2000, None])
    backwards = FrozenEstimator(LogisticRegression().fit(X, 1 - Y[:2000]))
    with pytest.warns(UserWarning, match="not used"):
        model = CalibratedClassifier(backwards, **goal).fit(X, Y[:2000])
    assert model.predict_proba(X)[:, 1] == approx(np.full(2000, Y[:2000].mean()))
    assert set(model.predict(X)) == {len(goal)}
