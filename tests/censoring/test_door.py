"""Times and codes as people bring them."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import calibrant as cb
from benchmarks.timed_worlds import HORIZON, draw
from calibrant import cli

ROWS = draw(np.random.default_rng(0), 600)
RATE = cb.event_rate(ROWS.event, ROWS.risk, **ROWS.timing)


def changed(column, value):
    return np.append(column[:-1], value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": changed(ROWS.time, -1)}, "time is negative in 1 row"),
        ({"time": changed(ROWS.time, np.nan)}, "time is missing"),
        ({"time": ROWS.time.astype("timedelta64[D]")}, "as a number in the unit of the horizon"),
        ({"time": ROWS.time[1:]}, "lengths must match"),
        ({"competing": None}, "codes that are not accounted for: 2"),
        ({"y_true": changed(ROWS.event, 9)}, "codes that are not accounted for: 9"),
        ({"y_true": ROWS.risk}, "holds fractions"),
        ({"y_true": ROWS.event == 1, "competing": "prepaid"}, "No row has the competing label"),
        ({"y_true": np.array(list("abc"))[ROWS.event]}, "Say which is the event"),
        ({"horizon": np.timedelta64(12, "D")}, "horizon must be a number"),
        ({"competing": 1}, "both the event and a competing one"),
        ({"competing": ROWS.event == 2}, "not a column"),
        ({"horizon": 365}, "beyond nearly all follow-up: .* none was followed"),
        ({"horizon": np.sort(ROWS.time)[-4]}, "only 3 were followed"),
        ({"horizon": None}, "give the horizon"),
        ({"horizon": 0}, "horizon must be a number"),
        ({"horizon": [1, 5]}, "horizon must be a number"),
        ({"time": None}, "horizon .*, competing .* do not apply without time"),
        ({"predicted": ROWS.event}, "predicted .* does not apply"),
        ({"y_score": np.full((600, 3), 1 / 3)}, "time .* does not apply to a score for each"),
        ({"validation": (ROWS.event, ROWS.risk)}, "validation needs its times too"),
        ({"y_true": None, "reference": ROWS.risk}, "time .* does not apply to rows without"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(cb.InputError, match=message):
        cb.audit(**{"y_true": ROWS.event, "y_score": ROWS.risk} | ROWS.timing | options)


def test_an_interval_that_takes_the_weights_as_known_is_refused():
    with pytest.raises(cb.InputError, match="cannot allow for censoring"):
        cb.interval(cb.brier_score, ROWS.event, ROWS.risk, method="percentile", **ROWS.timing)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["open", "Default", "prepaid"], {"pos_label": "default", "competing": "PREPAID"}),
        (["0", "1", "2"], {"competing": [2, 3]}),
        ([0.0, 2.0, 1.0], {"pos_label": 2, "competing": 1}),
        ([1, 2, 3], {"pos_label": 2, "competing": "3"}),
    ],
)
def test_labels(labels, options):
    assert cb.event_rate(np.array(labels)[ROWS.event], ROWS.risk, **ROWS.timing | options) == RATE


def test_a_missing_time_can_be_dropped():
    rows = np.append(ROWS.event, 2), np.append(ROWS.risk, 0.5)
    timing = ROWS.timing | {"time": np.append(ROWS.time, np.nan)}
    result = cb.audit(*rows, drop_missing=True, n_resamples=20, **timing)
    assert (result.data.dropped, result.metrics["event_rate"].value) == (1, approx(RATE))


def test_a_float32_time_lies_on_the_horizon_that_it_shows():
    assert cb.event_rate([1, 0], [0.5, 0.5], time=np.float32([0.1, 1]), horizon=0.1) == 0.5


def test_a_horizon_in_another_unit_is_suspected():
    days = ROWS.timing | {"time": 30 * ROWS.time, "horizon": 1}
    (caution,) = cb.audit(ROWS.event, ROWS.risk, n_resamples=20, **days).cautions
    assert "Check that the horizon is in the unit of the times" in caution.sentence


def test_other_rows_bring_their_times():
    other = draw(np.random.default_rng(1), 900)
    rows = other.event, other.risk, {"time": other.time}
    result = cb.audit(ROWS.event, ROWS.risk, validation=rows, reference=rows, **ROWS.timing)
    assert result.data.validation.censoring.censored == np.sum(
        (other.event == 0) & (other.time <= HORIZON)
    )
    assert result.drift.auc.reference == approx(cb.roc_auc(*rows[:2], **other.timing))


def test_the_commands(tmp_path, capsys):
    file, policy, scores = tmp_path / "rows.csv", tmp_path / "policy.json", tmp_path / "scores.csv"
    frame = pd.DataFrame({"y": ROWS.event, "p": ROWS.risk, "q": ROWS.risk**2, "t": ROWS.time})
    frame.to_csv(file, index=False)
    frame[["p"]].to_csv(scores, index=False)
    flags = [file, "--label", "y", "--score", "p", "--time", "t", "--competing", 2, "--horizon"]

    def run(*words):
        assert cli.main(list(map(str, words))) == 0
        return capsys.readouterr().out

    printed = run("audit", *flags, HORIZON, "--no-strata", "--reference", scores, "--json")
    result = json.loads(printed)
    assert result["metrics"]["event_rate"]["value"] == approx(RATE)
    assert run(*shlex.split(result["data"]["repeat"]["command"])[1:], "--json") == printed
    assert "censored" in run("compare", *flags, HORIZON, "--score", "q")
    assert "for the event by time 12" in run("fit", *flags, HORIZON, "--out", policy)
    cautions = json.loads(run("audit", *flags, 6, "--policy", policy, "--json"))["cautions"]
    assert "fitted for a horizon of 12, and not 6" in cautions[-1]["sentence"]
