"""`compare_policies`, against each policy's own actions."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

import calibrant as cb
from calibrant.cli import main
from tests import samples

LOANS = pd.DataFrame(cb.simulated_portfolio(6000))
LOANS["points"] = np.round(600 - 40 * logit(LOANS.challenger_pd))
Y = LOANS.default.to_numpy()
OLD = cb.fit_policy("default", "pd", data=LOANS, threshold=0.3)
COSTS = {"fn_cost": "exposure", "fp_cost": 2000, "review_cost": 700, "n_resamples": 20}
NEW = cb.fit_policy("default", "points", data=LOANS, scale="raw", reverse=True, **COSTS)


def test_swaps_and_the_change_in_cost_between_two_models():
    result = cb.compare_policies("default", "pd", OLD, NEW, new_score="points", data=LOANS)
    old, new = OLD.action(LOANS.pd), NEW.action(LOANS.points, fn_cost=LOANS.exposure)
    assert {(s.old, s.new): s.rows for s in result.swaps} == pd.DataFrame(
        [old, new]
    ).T.value_counts().to_dict()
    let_in = (old != "accept") & (new == "accept")
    assert (result.swapped_in.rows, result.swapped_in.events) == (let_in.sum(), Y[let_in].sum())
    assert result.swapped_out.event_rate == approx(Y[(old == "accept") & (new != "accept")].mean())
    before, after = (
        np.select([each == "flag", each == "review"], [2000 * (1 - Y), 700], LOANS.exposure * Y)
        for each in (old, new)
    )
    change, reach = result.cost_change, 1.96 * np.std(after - before) / np.sqrt(6000)
    assert (change.value, change.high - change.value) == approx(
        ((after - before).mean(), reach), rel=0.01
    )
    assert result.sentence.startswith("The new policy is cheaper")


def test_weights_and_clusters_count_and_without_costs_it_is_not_priced():
    other = cb.Policy(OLD.map, 0.2)
    weighted = cb.compare_policies(Y, LOANS.pd, OLD, other, sample_weight=LOANS.exposure)
    moved = LOANS.pd.between(0.2, 0.3, inclusive="left")
    assert weighted.swapped_out.share == approx(np.average(moved, weights=LOANS.exposure))
    assert weighted.cost_change is None
    assert "not priced" in weighted.sentence
    once = cb.compare_policies(Y, LOANS.pd, OLD, other, fn_cost=4).cost_change
    rows = np.tile(np.arange(6000), 4)
    copied = cb.compare_policies(Y[rows], LOANS.pd[rows], OLD, other, fn_cost=4, cluster=rows)
    assert copied.cost_change.high - copied.cost_change.low == approx(
        once.high - once.low, rel=0.15
    )
    assert cb.compare_policies(Y, LOANS.pd, OLD, OLD).sentence.startswith("No change")


def test_the_command_a_stream_and_the_saved_result_agree(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOANS.to_parquet("a.parquet", row_group_size=1000)
    OLD.save("old.json")
    NEW.save("new.json")
    arguments, options = ("default", "pd", "old.json", "new.json"), {"new_score": "points"}
    result = cb.compare_policies(*arguments, data="a.parquet", **options)
    streamed = cb.compare_policies(*arguments, data="a.parquet", rows_in_memory=0, **options)
    assert samples.leaves(streamed.to_dict()["effects"]) == samples.alike(
        result.to_dict()["effects"]
    )
    assert main([*shlex.split(result.data.repeat.command)[1:], "--json"]) == 0
    (tmp_path / "a.json").write_text(printed := capsys.readouterr().out)
    assert json.loads(printed) == result.to_dict()
    assert main(["report", "a.json"]) == 0
    assert (tmp_path / "a.html").read_text(encoding="utf-8") == result.to_html()


@pytest.mark.parametrize(
    ("old", "options", "cause"),
    [
        (OLD, {}, "give new_score"),
        (OLD, {"new_score": LOANS.points}, "needs their fn_cost"),
        (OLD.map, {}, "old must be a policy"),
        (cb.fit_policy(Y, LOANS.pd, fn_cost=4), {"new_score": LOANS.points}, "different costs"),
    ],
)
def test_what_cannot_be_compared_is_refused(old, options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.compare_policies(Y, LOANS.pd, old, NEW, **options)
