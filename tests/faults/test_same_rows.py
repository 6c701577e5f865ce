"""The same rows give the same answer, whichever way they come in."""

import datetime
import enum
import itertools
import unicodedata
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit

import calibrant as cb
from tests import samples

# Figures agree to this: a text file holds a float32's shortest decimal, and not its exact value.
TOLERANCE = 1e-6
# A stream pools its scores in narrow cells before it ranks or fits them.
STREAMED_TOLERANCE = 1e-3


def as_numpy(column):
    if pa.types.is_floating(column.type):
        return column.to_numpy()
    if column.null_count or getattr(column.type, "tz", None):
        return np.array(column.to_pylist(), object)
    return column.to_numpy()


def ways_in(table, folder):
    """The options that bring these rows in by each way."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    polars, pandas = pl.from_arrow(table), table.to_pandas(types_mapper=nullable.get)
    polars.write_csv(folder / "polars.csv")
    pandas.to_csv(folder / "pandas.csv", index=False)
    pq.write_table(table, folder / "whole.parquet")
    (folder / "parts").mkdir()
    for place, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
        pq.write_table(table.take(rows), folder / "parts" / f"{place}.parquet")
    return {
        "numpy": {"data": {name: as_numpy(table[name]) for name in table.column_names}},
        "pandas": {"data": pandas},
        "pandas on arrow": {"data": table.to_pandas(types_mapper=pd.ArrowDtype)},
        "polars": {"data": polars},
        "arrow": {"data": table},
        "polars' csv": {"data": folder / "polars.csv"},
        "pandas' csv": {"data": folder / "pandas.csv"},
        "parquet": {"data": folder / "whole.parquet"},
        "stream": {"data": folder / "parts", "rows_in_memory": 0},
    }


def audits(table, folder, **options):
    for way, source in ways_in(table, folder).items():
        yield way, cb.audit("y", "p", n_resamples=20, **source, **options).to_dict()


def groups(found, key):
    name = "grade" if key == "grades" else "name"
    return {row[name]: row["rows"] for row in found[key]["rows"]}


def rows_with(values, kind=None):
    return pa.table(
        {
            "y": np.arange(len(values)) % 2,
            "p": np.full(len(values), 0.5),
            "x": pa.array(values, kind),
        }
    )


LABELS = [
    (0, 1, None), (False, True, None), (-1, 1, None), (0.0, 1.0, None), ("0", "1", None),
    (1, 2, 2), ("good", "bad", "bad"), ("ja", "nein", "NEIN"), ("None", "Île", "île"),
]  # fmt: skip
NAMES = [
    ["bb", "BB", "b", None],
    ["North", "NORTH", " North ", "NA", ""],
    ["Île", unicodedata.normalize("NFD", "Île"), "東京", 'a,"b"'],
    ["007", "7", "7.0", "true", "TRUE"],
    [2**55, 2**55 + 1, -3, None],
    [1.0, 2.5, 0.1, None],
    [True, False, None],
]
IDS = [lambda n: 2**55 + n, lambda n: f"C{n:03}", lambda n: "aA"[n % 2] + str(n // 2), float]
ZONES = [None, "UTC", "Europe/Berlin", "America/Los_Angeles", "Pacific/Kiritimati", "-05:00"]


@st.composite
def tables(draw):
    random, size = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(60, 400))
    scores = expit(random.normal(-0.5, 1.2, size)).round(draw(st.sampled_from([1, 2, 16])))
    *labels, pos_label = draw(st.sampled_from(LABELS))
    share_missing = draw(st.sampled_from([0, 0.05]))

    def gaps():
        return random.random(size) < share_missing

    def some(values):
        return [values[at] for at in random.integers(len(values), size=size)]

    around_midnight = np.array(["2024-02-01", "2024-04-01", "2024-12-31"], "datetime64[us]")
    times = random.choice(around_midnight, size) + random.integers(-14, 14, size) * np.timedelta64(
        1, "h"
    )
    table = pa.table(
        {
            "y": pa.array([labels[int(hit)] for hit in random.random(size) < scores], mask=gaps()),
            "p": pa.array(scores.astype(draw(st.sampled_from("fd"))), mask=gaps()),
            "segment": some(draw(st.sampled_from(NAMES))),
            "grade": some(draw(st.sampled_from(NAMES))),
            "id": some(list(map(draw(st.sampled_from(IDS)), range(30)))),
            "at": pa.array(times, mask=gaps()).cast(
                pa.timestamp("us", draw(st.sampled_from(ZONES)))
            ),
            "w": random.integers(1, 4, size),
        }
    )
    design = draw(st.sampled_from([{}, {"cluster": "id"}, {"counts": "w"}, {"sample_weight": "w"}]))
    return table, {"pos_label": pos_label, "drop_missing": True, **design}, random.permutation(size)


def counts_of(found):
    return {
        **{key: groups(found, key) for key in ("segments", "periods", "grades")},
        **{key: found["data"][key] for key in ("rows", "events", "dropped", "notes")},
        "confusion": found["threshold"]["confusion"],
        "bins": [(row["from"], row["count"]) for row in found["bins"]],
    }


@pytest.mark.long
@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(tables(), st.sampled_from([0.1, 0.3, 0.35, 0.7]))
def test_every_way_in_gives_the_same_answer(tmp_path_factory, drawn, threshold):
    table, options, order = drawn
    parts = {"by": "segment", "grade": "grade", "date": "at", "threshold": threshold}
    expected = cb.audit("y", "p", data=table, n_resamples=20, **parts, **options).to_dict()
    scores = table["p"].drop_null().to_numpy()
    fit = {"threshold_method": "empirical", "n_resamples": 20, "method": "platt", **options}
    policy = cb.fit_policy("y", "p", data=table, **fit)
    for way, source in ways_in(table.take(order), tmp_path_factory.mktemp("ways")).items():
        found = cb.audit("y", "p", n_resamples=20, **source, **parts, **options).to_dict()
        assert counts_of(found) == counts_of(expected), way
        tolerance = STREAMED_TOLERANCE if way == "stream" else TOLERANCE
        for name in ("brier", "log_loss", "ece", "roc_auc", "observed_expected", "slope"):
            ours, theirs = (float(each["metrics"][name]["value"]) for each in (found, expected))
            assert ours == approx(theirs, abs=tolerance), (way, name)
        assert found["data"]["effective_rows"] == approx(
            expected["data"]["effective_rows"], rel=0.01
        )
        other = cb.fit_policy("y", "p", **source, **fit)
        assert np.array_equal(other.decide(scores), policy.decide(scores)), way
        assert other.probability(scores) == approx(policy.probability(scores), abs=tolerance), way


@pytest.mark.parametrize(
    ("ignore_case", "segments", "grades"),
    [
        (None, {"BB": 6}, {"bb": 2, "BB": 4}),
        (True, {"BB": 6}, {"BB": 6}),
        (False, {"bb": 2, "BB": 4}, {"bb": 2, "BB": 4}),
    ],
)
def test_names_that_differ_in_case(tmp_path, ignore_case, segments, grades):
    table = rows_with(["bb", "bb", "BB", "BB", "BB", "BB"])
    for way, found in audits(table, tmp_path, by="x", grade="x", ignore_case=ignore_case):
        assert (groups(found, "segments"), groups(found, "grades")) == (segments, grades), way
        assert ["count as one" in note for note in found["data"]["notes"]] == [
            len(each) == 1 for each in (segments, grades)
        ]


def test_ids_that_differ_in_case_stay_apart_and_are_named():
    y, p = samples.draw(600)
    ids = np.array([letter + str(n) for n in range(4) for letter in "aA"] * 75)
    with pytest.warns(UserWarning, match="'A0', 'a0'.*kept apart"):
        assert cb.interval(cb.roc_auc, y, p, cluster=ids).has_interval
    with pytest.warns(UserWarning, match="count as one"):
        assert (
            "too few clusters"
            in cb.interval(cb.roc_auc, y, p, cluster=ids, ignore_case=True).reason
        )


@pytest.mark.long
def test_over_a_thousand_names_spelled_variously_across_files(tmp_path):
    for name, spell in (("a", str.lower), ("b", str.upper)):
        pq.write_table(
            rows_with([spell(f"shop{n}") for n in range(1100)]), tmp_path / f"{name}.parquet"
        )
    found = cb.audit("y", "p", data=tmp_path, by="x", rows_in_memory=0, n_resamples=20).to_dict()
    assert groups(found, "segments") == {f"SHOP{n}": 2 for n in range(1100)}


def test_long_ids_stay_apart_beside_a_missing_one(tmp_path):
    ids = [2**55, 2**55 + 1, None, 2**55 + 1]
    expected = {str(2**55): 1, str(2**55 + 1): 2, "(missing)": 1}
    for way, found in audits(rows_with(ids), tmp_path, by="x"):
        assert groups(found, "segments") == expected, way
    for column in (
        [*ids[:2], np.nan, ids[3]],
        pd.Categorical(pd.array(ids)),
        pa.array([each and Decimal(each) for each in ids]),
    ):
        assert (
            groups(cb.audit([0, 1, 0, 1], [0.5] * 4, by=column).to_dict(), "segments") == expected
        )


@pytest.mark.parametrize("ids", [np.float64([2**55, 1]), np.float32([2**24 + 2, 1])])
def test_ids_that_floats_have_already_merged_are_refused(ids):
    with pytest.raises(cb.InputError, match="neighbouring ids"):
        cb.brier_score([0, 1], [0.5, 0.5], cluster=ids)


def test_a_timestamp_counts_in_its_own_zone(tmp_path):
    table = rows_with([pd.Timestamp("2024-02-01 00:30", tz="Europe/Berlin")] * 4)
    for way, found in audits(table, tmp_path, date="x"):
        assert groups(found, "periods") == {"2024-02": 4}, way


@pytest.mark.parametrize(
    "cell", ["31-Jan-2024", "31/01/2024", "Jan-24", "2024Q1", 202401, datetime.date(2024, 1, 31)]
)
def test_one_date_parser(tmp_path, cell):
    for way, found in audits(rows_with([cell] * 3 + [None]), tmp_path, date="x"):
        assert groups(found, "periods") == {"2024-01": 3, "(missing)": 1}, way


def test_one_number_parser_and_one_list_of_blanks(tmp_path):
    table = pa.table({"y": ["1", "0", "NA", "TRUE"], "p": ["24 %", "0,5", "0,1", "N/A"]})
    for way, found in audits(table, tmp_path, drop_missing=True):
        assert found["metrics"]["mean_score"]["value"] == approx(0.37), way


def test_other_holders_of_columns():
    table = rows_with(["a", "b", "b", "a", "b"])
    expected = cb.audit("Y", "p", data=table, by="x").to_dict()
    frame = table.to_pandas()
    for data in (duckdb.from_arrow(table), frame.to_records(), frame.astype({"x": "category"})):
        assert cb.audit("Y", "p", data=data, by="x").to_dict() == expected
    with pytest.raises(cb.InputError, match="collect"):
        cb.audit("y", "p", data=pl.LazyFrame(frame))
    with pytest.raises(cb.InputError, match="more than one column named 'p'"):
        cb.audit("y", "p", data=frame.set_axis(["y", "p", "p"], axis=1))


def test_files_of_both_precisions_meet_a_threshold_alike(tmp_path):
    for name, kind in (("a", "float32"), ("b", "float64")):
        rows = pd.DataFrame({"y": [1, 1], "p": np.array([0.1, 0.7], kind)})
        rows.to_parquet(tmp_path / f"{name}.parquet")
    for (threshold, flagged), limit in itertools.product([(0.1, 4), (0.7, 2)], [0, 10]):
        found = cb.audit("y", "p", data=tmp_path, threshold=threshold, rows_in_memory=limit)
        assert found.to_dict()["threshold"]["confusion"]["tp"] == flagged


@pytest.mark.parametrize(
    ("scale", "offset", "spread", "order"),
    [
        ("raw", 1000, 1, 1),
        ("raw", 1000, 1e-4, -1),
        ("raw", -1e12, 10, 1),
        ("raw", 0, 1e-12, 1),
        ("logit", -3, 1e-5, 1),
        ("probability", 0.3, 1e-6, -1),
    ],
)
def test_a_sorted_stream_whatever_its_offset_and_spread(tmp_path, scale, offset, spread, order):
    random = np.random.default_rng(0)
    z = np.sort(random.normal(size=200_000))[::order]
    rows = pd.DataFrame({"y": random.random(len(z)) < expit(1.2 * z - 1), "s": offset + spread * z})
    for place in range(8):
        rows[place * 25_000 :][:25_000].to_parquet(tmp_path / f"{place}.parquet")
    streamed = cb.audit("y", "s", data=tmp_path, scale=scale, rows_in_memory=0).metrics["roc_auc"]
    assert streamed.value == approx(cb.roc_auc(rows.y, rows.s, scale=scale), abs=1e-5)


@pytest.mark.parametrize("labels", [(b"good", b"bad"), tuple(enum.Enum("Outcome", "good bad"))])
def test_labels_of_other_types(labels):
    assert cb.brier_score(list(labels), [0.25, 0.75], pos_label=labels[1]) == 0.0625


@pytest.mark.parametrize("gap", [None, np.nan])
def test_float32_stays_float32_beside_a_gap(gap):
    scores = [*np.float32([0.7, 0.1]), gap]
    for column in (
        scores,
        np.array(scores, object),
        pd.Series(np.float32(scores), dtype="category"),
    ):
        found = cb.audit([1, 0, 1], column, threshold=0.7, drop_missing=True).to_dict()
        assert found["threshold"]["confusion"]["tp"] == 1
