"""Costs by row and review bands, against the rules written out on their probabilities."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logit, softmax

import calibrant as cb
from calibrant.cli import main
from tests import samples

LOANS, LATER = (pd.DataFrame(cb.simulated_portfolio(6000, seed)) for seed in (0, 1))
Y, P, LOSS = (LOANS[name].to_numpy() for name in ("default", "pd", "exposure"))
QUICK = {"n_resamples": 50}
FORMS = {
    "probability": (P, {}),
    "reversed": (1 - P, {"reverse": True}),
    "points": (np.round(600 - 40 * logit(P)), {"scale": "raw", "reverse": True}),
    "steps": (P, {"method": "isotonic"}),
    "float32": (P.astype(np.float32), {"method": "none"}),
}


@cache
def by_row(form="probability", **more):
    scores, options = FORMS[form]
    return cb.fit_policy(
        Y, scores, fn_cost=LOANS.exposure, fp_cost=2000, **options, **more, **QUICK
    )


def cheapest(probabilities, fp_cost, fn_cost, review_cost=np.inf):
    prices = np.broadcast_arrays(
        (1 - probabilities) * fp_cost, review_cost, probabilities * fn_cost
    )
    return np.array(["flag", "review", "accept"])[np.argmin(prices, axis=0)]


@pytest.mark.parametrize("form", FORMS)
def test_each_row_takes_the_action_of_least_expected_cost(form):
    scores, policy = FORMS[form][0], by_row(form, review_cost=700)
    expected = cheapest(policy.probability(scores), 2000, LOSS, 700)
    assert len(set(expected)) == 3
    assert (policy.action(scores, fn_cost=LOSS) == expected).all()
    assert (policy.decide(scores, fn_cost=LOSS) == (expected == "flag")).all()


@given(
    samples.PROBABILITIES, st.floats(0, 1e6), st.sampled_from(["probability", "steps", "reversed"])
)
def test_one_row_is_decided_as_it_is_among_many_even_at_a_tie(score, loss, form):
    policy = by_row(form)
    risk = policy.probability(score)
    for cost in (loss, min(2000 * (1 - risk) / max(risk, 1e-300), 1e15)):
        assert policy.decide(score, fn_cost=cost) is policy.decide([score], fn_cost=[cost]).item()


def test_a_tie_is_flagged_and_the_other_cost_can_be_given_too():
    policy = by_row("float32")
    assert policy.decide(0.2, fn_cost=8000)
    assert not policy.decide(0.2, fn_cost=7999)
    assert policy.decide(0.2, fn_cost=[1, 9], fp_cost=2).tolist() == [False, True]


@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        ({}, "needs their fn_cost"),
        ({"fn_cost": [1, -1]}, "fn_cost is negative in 1 row, at position 1"),
        ({"fn_cost": [1, None]}, "fn_cost is missing"),
        ({"fn_cost": np.inf}, "fn_cost is above"),
        ({"fn_cost": [1, 2, 3]}, "one for each of the 2 scores"),
        ({"fn_cost": "exposure"}, "the costs themselves"),
    ],
)
def test_costs_that_are_lacking_or_bad_are_refused(costs, cause):
    with pytest.raises(cb.InputError, match=cause):
        by_row().decide([0.1, 0.2], **costs)


def test_one_bad_cost_and_a_cost_that_is_not_needed_are_refused():
    with pytest.raises(cb.InputError, match="negative"):
        by_row().decide(0.1, fn_cost=-1.0)
    one_cut = cb.fit_policy(Y, P, fn_cost=LOSS, threshold=by_row().threshold)
    assert one_cut.decide(0.9)
    with pytest.raises(cb.InputError, match="takes no costs by row"):
        one_cut.decide(0.9, fn_cost=5)


@pytest.mark.parametrize("form", FORMS)
def test_constant_costs_give_two_cuts(form):
    scores, options = FORMS[form]
    policy = cb.fit_policy(Y, scores, fn_cost=4, review_cost=0.5, **options)
    differ = policy.action(scores) != cheapest(policy.probability(scores), 1, 4, 0.5)
    ties = np.isin(policy.probability(scores), (0.125, 0.5))
    assert (differ & ~ties).sum() <= 1  # a cut is a short decimal
    assert policy.action(policy.review_threshold) == "review"
    assert policy.action(policy.threshold) == "flag"


def test_a_review_that_never_pays_leaves_one_cut():
    policy = cb.fit_policy(Y, P, fn_cost=4, review_cost=0.81)
    assert (policy.review_threshold, set(policy.action(P))) == (None, {"accept", "flag"})
    assert policy.probability(policy.threshold) == approx(0.2, rel=1e-3)


@pytest.mark.parametrize("costs", [4, LOSS / 2000])
@pytest.mark.parametrize("weights", [None, LOSS])
def test_a_cap_is_kept_and_is_spent_on_the_rows_that_gain_most(costs, weights):
    policy = cb.fit_policy(Y, P, fn_cost=costs, max_review=0.1, sample_weight=weights, **QUICK)
    reviewed = policy.action(P, **{"fn_cost": costs} if policy.row_costs else {}) == "review"
    assert 0.098 < np.average(reviewed, weights=weights) <= 0.1
    risks = policy.probability(P)
    savings = np.minimum(risks * costs, 1 - risks)
    assert savings[reviewed].min() > savings[~reviewed].max() * (1 - 1e-3)


def test_a_cap_holds_on_ties_and_in_a_stream_and_yields_to_a_dearer_review(tmp_path):
    tied = cb.fit_policy(Y, P.round(1), fn_cost=4, max_review=0.2)
    assert 0 < (tied.action(P.round(1)) == "review").mean() <= 0.2
    LOANS.to_parquet(path := tmp_path / "a.parquet", row_group_size=1000)
    options = {"fn_cost": "exposure", "fp_cost": 2000, "max_review": 0.1, "rows_in_memory": 0}
    streamed = cb.fit_policy("default", "pd", data=path, **options, **QUICK)
    assert 0.095 < (streamed.action(P, fn_cost=LOSS) == "review").mean() <= 0.1
    assert cb.fit_policy(Y, P, fn_cost=4, max_review=0.9, review_cost=0.7).review.bar == 0.7


def test_many_classes_abstain_where_no_class_is_worth_deciding():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 3))
    truth, scores = (logits + random.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits, 1)
    plain = cb.fit_policy(truth[:2000], scores[:2000], review_cost=0.3)
    unsure = plain.probability(scores).max(axis=1) <= 0.7
    assert (
        plain.action(scores).tolist()
        == np.where(unsure, "review", plain.decide(scores).astype(object)).tolist()
    )
    costs = np.array([[1, 2, 5], [2, 0, 2], [30, 5, 0]])
    priced = cb.fit_policy(truth, scores, cost_matrix=costs, review_cost=1)
    risks = priced.probability(scores)
    pays = 1 + risks @ costs.min(axis=1) <= (risks @ costs).min(axis=1)
    assert ((priced.action(scores) == "review") == pays).all()
    capped = cb.Policy.from_dict(cb.fit_policy(truth, scores, max_review=0.05).to_dict())
    assert (capped.action(scores) == "review").sum() == 200
    effect = cb.audit(truth, scores, policy=plain, **QUICK).policy_effect
    errors = plain.decide(scores) != truth
    assert effect.gain.value == approx(errors.mean() - np.where(unsure, 0.3, errors).mean())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"review_cost": -1}, "review_cost must be"),
        ({"max_review": 2}, "max_review must be"),
        ({"review_cost": 0.2, "min_recall": 0.8}, "cannot go with min_recall"),
        (
            {"review_cost": 0.2, "fn_cost": 4, "max_alerts": 0.1},
            "cannot go with cost and max_alerts",
        ),
        ({"review_cost": 0.2, "threshold": 0.3}, "threshold .* review band"),
        ({"fn_cost": LOSS, "max_alerts": 0.1}, "cannot go with costs by row"),
        ({"fn_cost": LOSS, "tn_cost": -1}, "only the mistakes have costs"),
        ({"fn_cost": -LOSS}, "negative"),
    ],
)
def test_what_does_not_combine_is_refused_with_the_reason(options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.fit_policy(Y, P, **options)


def test_the_audit_prices_the_policy_against_its_best_single_cut():
    policy, (y, p, loss) = (
        by_row(review_cost=700),
        LATER[["default", "pd", "exposure"]].T.to_numpy(),
    )
    result = cb.audit("default", "pd", data=LATER, policy=policy, fn_cost="exposure", **QUICK)
    actions, effect = policy.action(p, fn_cost=loss), result.policy_effect
    paid = np.select([actions == "flag", actions == "review"], [2000 * (1 - y), 700], loss * y)
    gains = np.where(p >= policy.threshold, 2000 * (1 - y), loss * y) - paid
    assert (effect.cost.value, effect.gain.value) == approx((paid.mean(), gains.mean()))
    assert effect.gain.high == approx(gains.mean() + 1.96 * gains.std() / np.sqrt(6000), rel=5e-3)
    assert {row.action: row.rows for row in effect} == pd.Series(actions).value_counts().to_dict()
    assert result.threshold is None
    assert "are not judged" in cb.audit(y, p, policy=policy, **QUICK).policy_effect.sentence
    proposed = cb.audit(y, p, fn_cost=loss, fp_cost=2000, **QUICK).policy_effect
    assert (proposed.is_proposed, proposed.gain.low > 0) == (True, True)


def test_the_file_keeps_every_rule_and_guards_it():
    policy = by_row(review_cost=700, grades=3, target_rate=0.1)
    stored = json.loads(json.dumps(policy.to_dict()))
    for copy in (cb.Policy.from_dict(stored), pickle.loads(pickle.dumps(policy))):
        assert (copy.action(P, fn_cost=LOSS) == policy.action(P, fn_cost=LOSS)).all()
        assert (copy.grade(P) == policy.grade(P)).all()
    for key in ("review", "row_costs", "grades", "target_rate"):
        with pytest.raises(cb.InputError, match="checksum"):
            cb.Policy.from_dict({name: each for name, each in stored.items() if name != key})


def test_a_file_of_version_1_keeps_its_one_cut():
    old = replace(by_row(), row_costs=None, format_version=1)
    loaded = cb.Policy.from_dict(old.to_dict())
    assert loaded.objective["by_row"]
    assert (loaded.decide(P) == (old.threshold <= P)).all()


def test_a_service_imports_numpy_alone(tmp_path):
    by_row(review_cost=700, grades=3, target_rate=0.1).save(tmp_path / "p.json")
    program = (
        "import sys, calibrant; p = calibrant.Policy.load('p.json'); p.action(0.2, fn_cost=9e3);"
        "p.grade([0.2]); p.to_sql(fn_cost='loss');"
        "print({'scipy', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"set()"


def test_the_commands_fit_and_apply_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOANS.to_csv("a.csv", index=False)
    gaps = LATER.drop(columns="grade").assign(exposure=LATER.exposure.mask(LATER.index == 3))
    gaps.to_csv("b.csv", index=False)
    rule = "--fn-cost exposure --fp-cost 2000 --review-cost 700 --grades low=0.1,high=1"
    assert main(f"fit a.csv --label default --score pd {rule} --out p.json".split()) == 0
    assert main(["apply", "p.json", "b.csv", "--out", "c.csv"]) == 2
    assert "'exposure' is missing in 1 row, at b.csv, line 5" in capsys.readouterr().err
    assert main(["apply", "p.json", "b.csv", "--out", "c.csv", "--keep-missing"]) == 0
    found, policy = pd.read_csv("c.csv"), cb.Policy.load("p.json")
    assert found.loc[3, ["decision", "action"]].isna().all()
    found = found.drop(3)
    assert (found.action == policy.action(found.pd, fn_cost=found.exposure)).all()
    assert (found.grade == np.where(found.probability <= 0.1, "low", "high")).all()
    assert main(["apply", "p.json", "b.csv", "--out", "c.csv", "--fn-cost", "0"]) == 0
    assert set(pd.read_csv("c.csv").action) == {"accept"}
