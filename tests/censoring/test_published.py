"""The values of R's survival and riskRegression, on published data."""

import json

import pandas as pd
import pytest
from pytest import approx

import calibrant as cb

Z = 1.959964
CASES = [
    ("breast-survival/gbsg.csv", "risk", "risk"),
    ("breast-survival/gbsg.csv", "risk_pgr", "risk_pgr"),
    ("breast-survival/gbsg.csv", "risk", "risk_at_4.99"),
    ("breast-survival/gbsg.csv", "risk_pgr", "risk_pgr_at_4.99"),
    ("breast-survival/gbsg.csv", "risk", "risk_at_tied_horizon"),
    ("competing-risks/validation.csv", "risk", "validation.csv"),
    ("competing-risks/mgus.csv", "risk", "mgus.csv"),
]
NAMES = {
    "event_rate": "observed",
    "mean_score": "expected",
    "observed_expected": "oe",
    "brier": "brier",
    "brier_skill": "scaled_brier",
    "roc_auc": "auc",
}


def reference(file, key):
    return json.loads((file.parent / "reference.json").read_text())["values"][key]


def error_of(estimate):
    return (estimate.high - estimate.low) / (2 * Z)


@pytest.mark.parametrize(("name", "score", "key"), CASES)
def test_estimates_and_their_errors(shared_data, name, score, key):
    file = shared_data / name
    known, rows = reference(file, key), pd.read_csv(file)
    timing = {"horizon": known["horizon"], "competing": 2}
    result = cb.audit("event", score, data=file, time="time", **timing)
    for ours, theirs in NAMES.items():
        alone = getattr(cb, "brier_score" if ours == "brier" else ours)
        assert result.metrics[ours].value == approx(known[theirs], abs=1e-9)
        assert alone(rows.event, rows[score], time=rows.time, **timing) == approx(known[theirs])
    errors = {each: known[f"{NAMES[each]}_se"] for each in ("event_rate", "brier", "roc_auc")}
    errors["observed_expected"] = known["observed_se"] / known["expected"]
    assert {each: error_of(result.metrics[each]) for each in errors} == approx(errors, rel=0.05)
    data = result.data
    assert [data.rows, data.events, data.censoring.competing, data.censoring.censored] == [
        len(rows),
        *(known[f"{each}_by_horizon"] for each in ("events", "competing", "censored")),
    ]


@pytest.mark.parametrize(("name", "score", "key"), [*CASES[:2], *CASES[-2:]])
def test_net_benefit(shared_data, name, score, key):
    """Theirs is from a curve of the flagged rows alone, which agrees where all are flagged."""
    file = shared_data / name
    known, rows = reference(file, key), pd.read_csv(file)
    timing = {"time": rows.time, "horizon": known["horizon"], "competing": 2}
    for point in known["net_benefit"]:
        curve = cb.decision_curve(rows.event, rows[score], [point["threshold"]], **timing)
        assert curve.treat_all[0] == approx(point["treat_all"], abs=1e-9)
        noise = 1e-9 if point["flagged"] == len(rows) else (curve.high - curve.low)[0] / (2 * Z)
        assert curve.net_benefit[0] == approx(point["model"], abs=noise)


def test_paired_differences(shared_data):
    file = shared_data / CASES[0][0]
    known = reference(file, "risk_pgr_minus_risk")
    result = cb.compare("event", ["risk", "risk_pgr"], data=file, time="time", horizon=5)
    for name in ("brier", "roc_auc"):
        found = result.differences[0].metrics[name]
        assert found.value == approx(known[NAMES[name]], abs=1e-9)
        assert error_of(found) == approx(known[f"{NAMES[name]}_se"], rel=0.05)
