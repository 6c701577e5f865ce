"""A repair mends what it should, and is the same wherever it is applied."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from benchmarks.slice_worlds import draw
from calibrant.cli import main
from calibrant.evidence.sample import Sample
from calibrant.policy.features import Feature
from calibrant.stats.slices.binning import binned
from calibrant.stats.slices.sparsity import Priors, chosen_priors


def frame_of(world):
    return pd.DataFrame(world.features | {"y": world.outcome, "p": world.score})


OLD, NEW = (
    draw(np.random.default_rng(seed), 30_000, "two conditions", 6, shift=1.0) for seed in (0, 1)
)
ROWS, LATER, NAMES = frame_of(OLD), frame_of(NEW), list(OLD.features)


@cache
def fitted(**options):
    return cb.fit_policy("y", "p", data=ROWS, features=NAMES, fn_cost=3, **options)


@pytest.mark.parametrize("error", ["three conditions", "missing", "a bowl", "a wave"])
def test_most_of_the_excess_loss_goes(error):
    old, new = (draw(np.random.default_rng(seed), 50_000, error, 6) for seed in (2, 3))
    policy = cb.fit_policy(old.outcome, old.score, features=old.features, threshold=0.2)
    after = new.excess_log_loss(policy.probability(new.score, data=new.features))
    assert after < 0.2 * new.excess_log_loss(new.score)


def test_a_right_model_is_left_as_it_would_be():
    world = draw(np.random.default_rng(0), 5000, count=6)
    policy = cb.fit_policy(world.outcome, world.score, features=world.features)
    assert policy.checksum == cb.fit_policy(world.outcome, world.score).checksum
    assert policy.probability(0.2, data={"age": 30}) == policy.probability(0.2)
    assert not policy.provenance["repair"]["is_used"]


def test_every_way_of_giving_the_rows_agrees(tmp_path):
    fitted().save(tmp_path / "p.json")
    policy, rows = cb.Policy.load(tmp_path / "p.json"), LATER[NEW.planted][:5]
    expected = fitted().probability(rows["p"], data=rows)
    assert (expected > 1.3 * rows["p"]).all()
    assert policy.probability(rows) == approx(expected)
    assert policy.probability(rows["p"], data=rows.to_dict("records")) == approx(expected)
    assert policy.probability(rows.iloc[0]) == approx(expected[0])
    assert policy.probability(
        rows["p"].iloc[0], data={"age": "20", "channel": " BROKER", **{"x5": None}}
    ) == approx(expected[0])
    assert (policy.decide(LATER) == (policy.probability(LATER) >= policy.threshold)).all()
    assert policy.threshold == approx(0.25, abs=0.02)


def test_a_new_name_gets_no_correction():
    random = np.random.default_rng(0)
    shop, scores = random.integers(6, size=40_000), random.uniform(0.1, 0.4, 40_000)
    outcome = random.random(40_000) < expit(logit(scores) + np.linspace(-0.5, 0.5, 6)[shop])
    policy = cb.fit_policy(outcome, scores, features={"shop": np.array(list("abcdef"))[shop]})
    low, new, missing, high = policy.probability([0.25] * 4, data={"shop": ["a", "z", None, "f"]})
    assert new == missing == approx(0.25, abs=0.015)
    assert [low, high] == approx(expit(logit(0.25) + np.array([-0.5, 0.5])), abs=0.02)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "needs the features 'age', 'channel'"),
        ({"age": [20, 30]}, "no column 'channel'"),
        ({"age": [20], "channel": ["a"]}, "one value for each of the 2 rows"),
        ({"age": [20, "old"], "channel": ["a", "b"]}, "'age' must hold plain numbers; got 'old'"),
    ],
)
def test_what_is_refused(data, message):
    with pytest.raises(cb.InputError, match=message):
        fitted().decide([0.1, 0.2], data=data)


def test_an_edited_repair_is_refused():
    stored = fitted().to_dict()
    stored["repair"]["terms"][0]["shift"] = 0.0
    with pytest.raises(cb.InputError, match="checksum"):
        cb.Policy.from_dict(stored)


def test_it_joins_the_other_rules():
    policy = fitted(target_rate=0.1, review_cost=0.5, grades=4)
    risks = policy.probability(ROWS)
    assert risks.mean() == approx(0.1)
    assert (
        (policy.action(ROWS) == "review") == ((risks >= 0.5 / 3) & (risks <= 0.5))
    ).mean() > 0.995
    bounds = policy.grades.scale
    assert (risks <= np.vectorize(bounds.get)(policy.grade(ROWS))).all()
    assert policy.threshold == approx(0.5, abs=0.01)


def test_points_are_repaired_too():
    points = ROWS.assign(p=600 - 30 * logit(ROWS["p"]))
    options = {"data": points, "features": NAMES, "scale": "raw", "reverse": True, "fn_cost": 3}
    policy = cb.fit_policy("y", "p", **options)
    assert np.abs(policy.probability(points) - OLD.risk).mean() < 0.01
    assert (policy.decide(points) == fitted().decide(ROWS)).mean() > 0.98
    assert cb.audit("y", "p", data=points, policy=policy, n_resamples=20).cautions.has("own_rows")
    with pytest.raises(cb.InputError, match=r"threshold .* does not apply with features"):
        cb.fit_policy("y", "p", threshold=600, **options)


def test_it_is_audited_and_priced_as_it_decides():
    policy = fitted()
    result = cb.audit(
        "y", "p", data=LATER, policy=policy, features=NAMES, reference=ROWS, n_resamples=20
    )
    assert result.metrics["log_loss"].value == approx(
        cb.log_loss(LATER["y"], policy.probability(LATER))
    )
    assert result.threshold.alert_rate.value == approx(policy.decide(LATER).mean())
    assert not result.slices
    plain = cb.fit_policy("y", "p", data=ROWS, fn_cost=3)
    change = cb.compare_policies("y", "p", plain, policy, data=LATER)
    assert change.swapped_out.rows == np.sum(policy.decide(LATER) & ~plain.decide(LATER))
    with pytest.raises(cb.InputError, match="needs the features"):
        cb.audit(LATER["y"], LATER["p"], policy=policy)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ROWS.assign(loan_id=range(30_000)).to_csv("a.csv", index=False)
    LATER.to_csv("b.csv", index=False)
    columns = ["--label", "y", "--score", "p", "--features", "age, channel,opened", "--features"]
    assert main(["fit", "a.csv", *columns, "loan_id", "--out", "p.json"]) == 0
    printed = capsys.readouterr().out
    assert "loan_id is an id" in printed
    assert "where age < 31 and channel is broker" in printed
    assert main(["apply", "p.json", "b.csv", "--out", "c.csv"]) == 0
    assert pd.read_csv("c.csv")["probability"].to_numpy() == approx(
        cb.Policy.load("p.json").probability(LATER)
    )
    assert main(["audit", "b.csv", *columns, "tenure", "--gate", "--json"]) == 1
    assert (
        "--features age,channel,opened,tenure"
        in json.loads(capsys.readouterr().out)["data"]["repeat"]["command"]
    )
    LATER.drop(columns="age").to_csv("b.csv", index=False)
    assert main(["apply", "p.json", "b.csv", "--out", "d.csv"]) == 2
    assert "no column 'age'" in capsys.readouterr().err
    program = (
        "import sys, calibrant; p = calibrant.Policy.load('p.json'); p.to_sql();"
        "p.decide(0.2, data={'age': 20, 'channel': 'x', 'opened': '2025-01-01'});"
        "print({'scipy', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"


@given(
    st.lists(st.floats(width=32) | st.integers(-3, 3).map(float), min_size=1, max_size=300),
    st.sampled_from([np.float32, np.float64]),
    st.data(),
)
def test_a_condition_holds_for_just_the_rows_of_its_bins(numbers, precision, data):
    feature = Feature.of(np.array(numbers, precision))
    bins = binned("x", feature, Sample(np.zeros(len(numbers), bool), np.zeros(len(numbers))))
    first = data.draw(st.integers(0, bins.size))
    last = first and data.draw(st.integers(first, bins.size))
    chosen = (np.arange(bins.size + 2) >= first) & (np.arange(bins.size + 2) <= last)
    assert (bins.condition(chosen).holds({"x": feature}) == chosen[bins.codes]).all()


def test_the_chosen_priors_have_the_greatest_evidence():
    random = np.random.default_rng(0)
    design = random.normal(size=(200, 3)) + random.normal(size=(200, 1))
    outcome = design @ [0.5, 0, -0.1] + random.normal(size=200)
    variances = np.array([0, 0.01, 0.1, 1])

    def evidence(own):
        spread = np.eye(200) + design * own @ design.T
        return -(
            outcome @ np.linalg.solve(spread, outcome) + np.linalg.slogdet(spread)[1]
        ) / 2 - 0.5 * np.count_nonzero(own)

    best = max((variances[list(each)] for each in np.ndindex(4, 4, 4)), key=evidence)
    chosen = chosen_priors(
        [Priors(variances[1:, None, None], 0.5)] * 3, design.T @ design, outcome @ design
    )
    assert np.ravel(chosen).tolist() == best.tolist()
