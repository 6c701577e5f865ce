"""Tables as other programs leave them: day numbers, lists, rounding, joins and top labels."""

import datetime
import json
import warnings
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx
from scipy.special import softmax

import calibrant as cb

LOANS = cb.simulated_portfolio(3000)
Y, P = LOANS["default"], LOANS["pd"]
_random = np.random.default_rng(0)
TEN = softmax(_random.normal(0, 1.5, (2000, 10)), 1)
DIGITS = (np.log(TEN) + _random.gumbel(size=TEN.shape)).argmax(1)


def periods(dates, **options):
    found = cb.audit([0, 1], [0.5, 0.5], date=dates, period="day", **options).to_dict()
    return [row["name"] for row in found["periods"]["rows"]], found["data"]["notes"]


@pytest.mark.parametrize("days", [[22646, 22845], ["22646", "22845"], [19358.0, 45000.5]])
def test_bare_day_numbers_need_their_origin(days):
    with pytest.raises(cb.InputError, match=r"position 0 counts from.*--date-origin"):
        periods(days)


@pytest.mark.parametrize(
    ("count", "origin"),
    [
        (22646, "sas"),
        (22646 * 86_400 + 5, "SAS"),
        (22646 * 86_400_000, "stata"),
        (18993, "r"),
        (44562.75, "excel"),
        (160_419 * 86_400 - 86_400, "spss"),
        (2000, "2016-07-11"),
        (-1, datetime.date(2022, 1, 2)),
    ],
)
def test_counts_from_a_stated_origin(count, origin):
    expected = (
        "2022-01-01"
        if origin != "spss"
        else str(datetime.date(1582, 10, 14) + datetime.timedelta(160_418))
    )
    assert periods([count] * 2, date_origin=origin) == ([expected], [])


def test_unix_times_are_said_to_be_assumed_and_sas_times_are_not():
    for unit in (1, 10**3, 10**6, 10**9):
        days, (note,) = periods([1_711_929_600 * unit] * 2)
        assert days == ["2024-04-01"]
        assert "since 1970" in note
    last_year = datetime.date.today() - datetime.timedelta(365)
    with pytest.raises(cb.InputError, match="--date-origin"):
        periods([(last_year - datetime.date(1960, 1, 1)).days * 86_400] * 2)


def test_day_numbers_in_a_file_and_in_a_workbook(run):
    rows = [["y", "p", "d"], [0, 0.2, 44562], [1, 0.7, 44562]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    pd.DataFrame(rows).to_csv("t.csv", header=False, index=False)
    columns = "--label y --score p --date d"
    assert "2022-01" in run(f"audit t.xlsx {columns}")
    assert "t.csv, line 2, column 'd'" in run(f"audit t.csv {columns}", 2)
    assert "2022-01" in run(f"audit t.csv {columns} --date-origin excel")


def test_an_aggregated_group_without_outcomes_is_refused_or_counted():
    table = {"events": [3, None, 40], "n": [100, 25, 100], "score": [0.05, 0.2, 0.4]}
    with pytest.raises(cb.InputError, match="'events' is missing"):
        cb.audit("events", "score", rows="n", data=table)
    data = cb.audit("events", "score", rows="n", data=table, drop_missing=True).to_dict()["data"]
    assert (data["rows"], data["events"], data["dropped"]) == (200, 43, 25)


def test_a_dropped_row_may_lack_its_other_values_too():
    rows = {"y": [0, None, 1], "p": [0.25, None, 0.75], "w": [1, None, 1], "id": ["a", None, "b"]}
    found = cb.audit("y", "p", data=rows, sample_weight="w", cluster="id", drop_missing=True)
    assert found.metrics["brier"].value == 0.0625


def spark_vectors(rows, sparse_every=0):
    def vector(place, row):
        if sparse_every and place % sparse_every == 0:
            kept = np.flatnonzero(row)[::-1]
            return {"type": 0, "size": len(row), "indices": kept, "values": row[kept]}
        return {"type": 1, "size": None, "indices": None, "values": row}

    kinds = [pa.int8(), pa.int32(), pa.list_(pa.int32()), pa.list_(pa.float64())]
    kind = pa.struct(zip(["type", "size", "indices", "values"], kinds, strict=True))
    return pa.array([vector(*each) for each in enumerate(rows)], kind)


LISTS = {
    "polars list": lambda rows: pl.Series(rows.tolist()),
    "polars array": pl.Series,
    "arrow": lambda rows: pa.chunked_array([rows[:7].tolist(), rows[7:].tolist()]),
    "pandas": lambda rows: pd.Series(list(rows)),
    "dense vectors": spark_vectors,
    "sparse vectors": lambda rows: spark_vectors(rows, 3),
    "vectors in pandas": lambda rows: spark_vectors(rows, 3).to_pandas(),
}


@pytest.mark.parametrize("form", LISTS)
def test_probabilities_in_one_column_of_lists(form):
    for labels, rows in ((DIGITS, TEN), (Y, np.column_stack([1 - P, P]))):
        column = LISTS[form](rows)
        assert cb.log_loss(labels, column) == cb.log_loss(labels, rows)
        policy = cb.fit_policy(labels, rows, method="temperature")
        assert np.array_equal(policy.decide(column), policy.decide(rows))


@pytest.mark.long
@pytest.mark.parametrize("name", ["t.parquet", "vectors.parquet", "t.jsonl", "t.csv"])
@pytest.mark.parametrize("classes", [2, 10])
def test_lists_in_files(run, name, classes):
    labels, rows = (DIGITS, TEN) if classes == 10 else (Y, np.column_stack([1 - P, P]))
    frame = pd.DataFrame({"y": labels, "p": [*rows[:-1].tolist(), None]})
    frame.to_parquet("t.parquet")
    frame.to_csv("t.csv", index=False)
    pl.from_pandas(frame).write_ndjson("t.jsonl")
    vectors = pa.concat_arrays([each := spark_vectors(rows[:-1]), pa.nulls(1, each.type)])
    pq.write_table(pa.table({"y": labels, "p": vectors}), "vectors.parquet")
    columns = f"{name} --label y --score p --drop-missing"
    found = json.loads(run(f"audit {columns} --json"))["metrics"]["log_loss"]["value"]
    assert found == approx(cb.log_loss(labels[:-1], rows[:-1]), rel=1e-12)
    run(f"fit {columns} --method temperature --out p.json")
    run(f"apply p.json {name} --out o.parquet --keep-missing")
    decided = pq.read_table("o.parquet")["decision"].to_pylist()
    assert decided == [*cb.Policy.load("p.json").decide(rows[:-1]).tolist(), None]


def test_lists_of_unequal_length_are_placed():
    with pytest.raises(cb.InputError, match="3 numbers a row; see position 1"):
        cb.log_loss([0, 1], pl.Series([[0.2, 0.3, 0.5], [0.5, 0.5]]))


def test_float32_arithmetic_just_outside_the_range():
    scores = np.float32([1.0000001, -1e-8, 0.5])
    with pytest.warns(UserWarning, match="2 rows have a probability just outside") as caught:
        assert cb.brier_score([1, 0, 1], scores) == approx(0.25 / 3)
    assert caught[0].filename == __file__
    assert "just outside [0, 1]" in str(cb.audit([1, 0, 1], scores))
    policy = cb.fit_policy(Y, P)
    assert policy.probability(1.0000001) == policy.probability(1.0)
    assert policy.decide(1.0000001)
    with pytest.raises(cb.InputError, match="outside"):
        cb.brier_score([1], [1.0001])


@pytest.mark.parametrize(("classes", "decimals"), [(2, 2), (10, 2), (100, 2), (100, 3)])
def test_rows_rounded_for_print(classes, decimals):
    exact = softmax(np.random.default_rng(1).normal(0, 1.5, (2000, classes)), 1)
    rounded = np.floor(exact * 10**decimals + 0.5) / 10**decimals
    rounded[0] = [0.13, 0.88, *[0] * (classes - 2)]
    labels = rounded.argmax(1)
    with pytest.warns(UserWarning, match="add up to 1 only roughly"):
        assert cb.log_loss(labels, rounded) == approx(-np.log(rounded.max(1)).mean())
    policy = cb.fit_policy(labels, rounded, method="none")
    assert "only roughly" in policy.provenance["data"]["notes"][0]
    assert len(policy.decide(rounded)) == 2000


def test_a_class_that_was_left_out_is_not_taken_for_rounding():
    with pytest.raises(cb.InputError, match="does not add up to 1"):
        cb.log_loss(DIGITS % 9, TEN.round(2)[:, :9])
    with warnings.catch_warnings(action="error"):
        cb.log_loss(DIGITS, np.float32(TEN))


@pytest.fixture
def two_files(run):
    loans = pd.DataFrame(LOANS).assign(id=2**55 + np.arange(len(Y)))
    loans[["id", "pd", "region"]].to_parquet("scores.parquet")
    loans[["id", "default", "exposure"]].sample(frac=1, random_state=0).to_csv(
        "outcomes.csv", index=False
    )
    return "audit scores.parquet --outcomes outcomes.csv --label default --score pd"


def test_outcomes_joined_by_id(run, two_files):
    found = json.loads(run(f"{two_files} --on id --by region --weight exposure --json"))
    expected = cb.audit(
        "default", "pd", data=LOANS, by="region", sample_weight="exposure"
    ).to_dict()
    assert (found["metrics"], found["segments"]) == (expected["metrics"], expected["segments"])
    assert found["data"]["name"] == "scores.parquet with outcomes.csv"
    assert "different orders" in run(two_files, 2)


def test_unmatched_and_repeated_ids_are_counted(run, two_files):
    outcomes = pd.read_csv("outcomes.csv")
    pd.concat([outcomes[5:], outcomes[:2].assign(id=[1, 2])]).to_csv("outcomes.csv", index=False)
    error = run(f"{two_files} --on id", 2)
    assert "5 of the 3,000 ids among the scores have no outcome" in error
    assert "2 of the 2,997 ids among the outcomes have no score (the first is '1' at" in error
    assert "2,995 rows, " in (text := run(f"{two_files} --on id --drop-missing"))
    assert "7 more dropped" in " ".join(text.split())
    assert "3,000 rows of scores and 2,997 of outcomes" in run(two_files, 2)
    pd.concat([outcomes, outcomes[:3]]).to_csv("outcomes.csv", index=False)
    assert "3 repeated ids" in run(f"{two_files} --on id --drop-missing", 2)


def test_outcomes_paired_by_row_and_faults_placed_in_their_own_file(run):
    pd.DataFrame({"pd": P}).to_csv("scores.csv", index=False)
    pd.DataFrame({"y": Y}).to_csv("outcomes.csv", index=False)
    line = "audit scores.csv --outcomes outcomes.csv --label y --score pd"
    assert json.loads(run(f"{line} --json"))["metrics"]["brier"]["value"] == approx(
        cb.brier_score(Y, P)
    )
    pd.DataFrame({"y": [*Y[:-1], 7]}).to_csv("outcomes.csv", index=False)
    assert "outcomes.csv, line 3001" in run(line, 2)


def test_a_top_label_file(run):
    names = np.array(list("abcdefghij"))
    rows = {"true": names[DIGITS], "guess": names[TEN.argmax(1)], "confidence": TEN.max(1)}
    pd.DataFrame(rows).to_csv("t.csv", index=False)
    found = json.loads(run("audit t.csv --label true --predicted guess --score confidence --json"))
    whole = cb.audit(DIGITS, TEN).to_dict()
    assert found["bins"] == whole["bins"]
    assert (
        "top-label scores" in found["verdict"]["sentence"]
        or "error rate" in found["verdict"]["sentence"]
    )
    assert cb.ece(DIGITS, TEN.max(1), predicted=TEN.argmax(1).astype(str)) == cb.ece(DIGITS, TEN)
    assert "--predicted" in run("audit t.csv --label true --score confidence", 2)
    with pytest.raises(cb.InputError, match="same way in both"):
        cb.ece(rows["true"], TEN.max(1), predicted=TEN.argmax(1))


@pytest.mark.parametrize(
    "line",
    [
        "p.npy --score p --outcomes y.npy --label y",
        "p.txt --score 1 --outcomes y.txt --label 1 --no-header",
        "p.txt --score 1 --outcomes y.npy --label y",
        "both.npy --score both --outcomes y.csv --label y --separator ,",
    ],
)
def test_bare_arrays_are_paired_by_row(run, line):
    for name, values in (("y", Y), ("p", P), ("both", np.column_stack([1 - P, P]))):
        np.save(f"{name}.npy", values)
        np.savetxt(f"{name}.txt", values)
    pd.DataFrame({"y": Y}).to_csv("y.csv", index=False)
    found = json.loads(run(f"audit {line} --json"))
    assert found["metrics"]["brier"]["value"] == approx(cb.brier_score(Y, P))


def test_an_option_for_files_needs_one_that_heeds_it(run):
    pd.DataFrame(LOANS).to_parquet("t.parquet")
    line = "audit t.parquet --label default --score pd --separator ,"
    assert "does not apply" in run(line, 2)
    run(f"{line} --validation loans.csv")


def test_an_old_code_page_is_recorded(run):
    rows = pd.DataFrame(LOANS).replace({"North": "Île", "South": "Besançon"})
    rows.to_csv("t.csv", encoding="cp1252", index=False)
    found = json.loads(run("audit t.csv --label default --score pd --by region --json"))
    assert {"Île", "Besançon"} < {row["name"] for row in found["segments"]["rows"]}
    assert "1252" in found["data"]["encoding"]
    assert "--encoding" in found["data"]["notes"][0]


def test_shuffled_frames_are_not_paired_by_row():
    loans = pd.DataFrame(LOANS).assign(id=np.arange(len(Y)))
    shuffled = loans.sample(frac=1, random_state=0)
    nearly = shuffled[["id", "default"]].replace({"id": {5: -1}}).reset_index(drop=True)
    for outcomes in (nearly, shuffled[["default"]]):
        with pytest.raises(cb.InputError, match="different orders"):
            cb.audit("default", "pd", data=loans[["id", "pd"]], outcomes=outcomes)
    decimal_ids = shuffled.assign(id=[Decimal(f"{each}.00") for each in shuffled.id])
    for outcomes in (shuffled.set_index("id")[["default"]], decimal_ids[["id", "default"]]):
        found = cb.audit("default", "pd", data=loans[["id", "pd"]], outcomes=outcomes, on="id")
        assert found.metrics["roc_auc"].value == approx(cb.roc_auc(Y, P))
    with pytest.warns(UserWarning, match="2 rows have no partner"):
        cb.recalibrate("default", "pd", data=loans, outcomes=nearly, on="id", drop_missing=True)


def test_predicted_classes_are_names():
    assert (
        cb.event_rate(["250.1", "401", "7"], [0.9] * 3, predicted=["250.10", "0401", 7.0]) == 1 / 3
    )
    for predicted in (["LABEL_0", "LABEL_1"], [0.2, 0.7]):
        with pytest.raises(cb.InputError, match="same way in both"):
            cb.event_rate(["cat", "dog"], [0.9, 0.6], predicted=predicted)
