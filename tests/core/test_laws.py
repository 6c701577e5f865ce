"""Laws that hold for every metric, map and audit, whatever the input."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from calibrant.api import metrics
from calibrant.evidence.counting import count
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.tally import stacked
from calibrant.stats.metrics import catalogue
from calibrant.stats.recalibration.calibrators import CALIBRATORS
from tests import samples
from tests.samples import read_sample

METRICS = [getattr(cb, name) for name in metrics._KEYS]
Y, P = samples.draw(600, lambda x: expit(x + 0.3))
MARGINS = st.floats(-1e9, 1e9) | st.floats(-5, 5) | st.integers(-3, 3).map(float)
SCORES = {
    "probability": samples.rows(),
    "logit": samples.rows(MARGINS),
    "raw": samples.rows(MARGINS),
}


@pytest.mark.parametrize("metric", METRICS)
def test_the_form_of_the_input_does_not_matter(metric):
    expected = approx(metric(Y, P), rel=1e-9)
    order, words = np.random.default_rng(0).permutation(len(Y)), np.where(Y, "late", "paid")
    assert metric(Y[order], P[order]) == expected
    assert metric(2 * Y - 1, P.tolist()) == expected
    assert metric(pd.Series(Y == 1, dtype="boolean"), pd.Series(P, index=order)) == expected
    assert metric(pl.Series(words), pl.Series(P), pos_label="late") == expected
    assert metric(Y, np.column_stack([1 - P, P])) == expected
    assert metric(words, np.column_stack([P, 1 - P]), pos_label="late") == expected
    assert metric(1 - Y, np.column_stack([P, 1 - P]), pos_label=0) == expected


@pytest.mark.parametrize("metric", METRICS)
def test_counts_are_repeated_rows_and_weights_are_free_of_scale(metric):
    counts = np.random.default_rng(0).integers(0, 4, len(Y))
    repeated = cb.interval(metric, Y.repeat(counts), P.repeat(counts))
    assert repeated.low <= repeated.value <= repeated.high
    assert cb.interval(metric, Y, P, counts=counts).to_dict() == approx(repeated.to_dict())
    small, large = (
        cb.interval(metric, Y, P, sample_weight=counts * size) for size in (2**-10, 2**20)
    )
    assert small.to_dict() == approx(large.to_dict())


def test_weights_and_counts_share_values_and_differ_in_variance():
    counted, weighed = (
        cb.interval(cb.roc_auc, Y, P, **{kind: np.full(600, 100)})
        for kind in ("counts", "sample_weight")
    )
    assert counted.value == weighed.value
    assert (weighed.high - weighed.low) / (counted.high - counted.low) == approx(10, rel=0.2)


def test_an_audit_agrees_with_the_plain_functions():
    found = cb.audit(Y, P, threshold=0.3).metrics
    for name, key in metrics._KEYS.items():
        assert found[key].value == approx(getattr(cb, name)(Y, P), rel=1e-9), name


def test_an_aggregated_table_gives_the_audit_of_its_rows():
    table = (
        pd.DataFrame({"y": Y, "p": P.round(2)}).groupby("p").y.agg(["sum", "size"]).reset_index()
    )
    aggregated = cb.audit("sum", "p", rows="size", data=table, threshold=0.3).to_dict()
    assert samples.leaves(aggregated) == samples.alike(
        cb.audit(Y, P.round(2), threshold=0.3).to_dict()
    )


def test_the_seed_alone_decides_the_resamples():
    first, again, other = (cb.audit(Y, P, random_state=seed).to_dict() for seed in (1, 1, 2))
    assert first == again
    assert first["metrics"]["brier"]["low"] != other["metrics"]["brier"]["low"]
    drawn = cb.audit(Y, P, random_state=np.random.default_rng(5)).to_dict()
    assert drawn == cb.audit(Y, P, random_state=drawn["settings"]["random_state"]).to_dict()


def test_the_form_of_dates_does_not_matter():
    days = pd.Series(pd.date_range("2024-01-01", periods=len(Y)))
    forms = (
        days,
        days.dt.date,
        days.astype(str),
        days.dt.to_period("M"),
        days.dt.tz_localize("Asia/Tokyo"),
        pl.Series(days),
    )
    first, *others = (
        cb.audit(Y, P, date=form, period="quarter").to_dict()["periods"] for form in forms
    )
    assert first["rows"][0]["rows"] == 91
    assert all(other == first for other in others)


@given(samples.rows(least=2), st.booleans())
def test_merged_tallies_are_the_tally_of_all_rows(rows, weighted):
    y, p = rows
    sample = read_sample(y, p, sample_weight=np.arange(len(y)) + 1.0 if weighted else None)
    merged, whole = (
        stacked([count(sample.take(slice(at, None, 2))) for at in (0, 1)]),
        count(sample),
    )
    for column in ("scores", "events", "non_events", "squares"):
        assert np.array_equal(getattr(merged, column), getattr(whole, column))


@pytest.mark.parametrize("name", [name for name, metric in catalogue(10).items() if metric.batched])
def test_batched_replicates_equal_looped_ones(name):
    formula, (table,) = (
        catalogue(10)[name].formula,
        gather(read_sample(Y, P), Request()).replicates(),
    )
    looped = [formula(table.reweighted(table.events[k], table.non_events[k])) for k in range(5)]
    assert formula(table)[:5] == approx(np.array(looped, dtype=float))


@pytest.mark.parametrize("scale", SCORES)
@pytest.mark.parametrize("method", CALIBRATORS)
@settings(max_examples=30)
@given(st.data())
def test_maps_never_decrease(method, scale, data):
    y, scores = data.draw(SCORES[scale])
    if (method, scale) == ("none", "raw"):
        return
    new = np.unique([*scores, *data.draw(SCORES[scale])[1], 0, 1])
    mapped = cb.recalibrate(y, scores, method, scale=scale)(new)
    assert (np.diff(mapped) >= -1e-15).all()
    assert 0 <= mapped.min() <= mapped.max() <= 1
    if method in ("auto", "spline"):
        assert 0 < mapped.min() <= mapped.max() < 1


@pytest.mark.parametrize(
    "truth", [expit, lambda x: expit(-x), lambda x: 0.2 + 0 * x, lambda x: 1.0 * (x > -1)]
)
@pytest.mark.parametrize("rows", [6, 5000])
@pytest.mark.filterwarnings("ignore:The scores run the wrong way")
def test_auto_keeps_the_ranking(truth, rows):
    y, p = samples.draw(rows, truth)
    new = np.concatenate([[0, 1e-200], expit(np.linspace(-30, 30, 4001)), [1]])
    assert (np.diff(cb.recalibrate(y, p)(new)) > 0).all()


def test_auto_does_not_depend_on_the_units_of_raw_scores():
    first, second = (
        cb.recalibrate(Y, raw, scale="raw")(raw) for raw in (logit(P), 1e8 * logit(P) + 5e8)
    )
    assert first == approx(second, abs=1e-6)


@pytest.mark.long
@pytest.mark.parametrize("scale", SCORES)
@settings(max_examples=40)
@given(st.data())
def test_any_rows_get_an_audit_in_strict_json(scale, data):
    y, scores = data.draw(SCORES[scale])
    options = {
        "counts": data.draw(st.none() | st.just(np.full(len(y), 20))),
        "sample_weight": data.draw(st.none() | st.just(np.arange(len(y)) ** 2 + 0.5)),
        "cluster": data.draw(st.none() | st.just(np.arange(len(y)) % 12)),
        "threshold": data.draw(st.sampled_from([None, 0.0, 0.3, 1.0, scores[0]])),
        **data.draw(
            st.sampled_from([{}, {"cost_ratio": 9}, {"min_recall": 0.9}, {"min_precision": 0.9}])
        ),
    }
    if scale != "raw" and data.draw(st.booleans()):
        parts = np.arange(len(y)) % 3
        options |= {
            "by": parts,
            "grade": parts,
            "date": np.datetime64("2024-01-01") + np.timedelta64(40, "D") * parts,
        }
    with warnings.catch_warnings(action="error"):
        result = cb.audit(y, scores, scale=scale, n_resamples=50, **options)
    assert json.loads(result.to_json()) == result.to_dict()
    assert (
        result.to_dict()["verdict"]["sentence"].split()[0].strip(":").lower()
        in result.to_text(True).lower()
    )
    for name, estimate in result.metrics.items():
        assert estimate.has_interval or estimate.reason, name
        assert (
            not estimate.has_interval
            or estimate.low - 1e-9 <= estimate.value <= estimate.high + 1e-9
        ), name
