"""What a place in a file says, and what it does not."""

import itertools
import json
import re
import uuid
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

import calibrant as cb
from calibrant.cli import main
from calibrant.columns.column import Column
from calibrant.columns.dates import read_days
from tests.sql.policies import with_intake

LOANS = cb.simulated_portfolio(2000)
Y, P = LOANS["default"].astype(int), LOANS["pd"]


@pytest.fixture
def policy(run):
    cb.fit_policy("y", "p", data={"y": Y, "p": P}, method="none", threshold=0.5).save("p.json")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_blank_row_keeps_its_place_where_rows_are_paired(tmp_path, suffix):
    scores = pd.DataFrame({"p": [0.1, None, 0.8, 0.3, 0.9], "a": ["x", None, "x", "x", "x"]})
    outcomes = pd.DataFrame({"y": [0, 1, 1, None, 1], "b": ["z", "z", "z", None, "z"]})
    paths = [tmp_path / f"{name}.{suffix}" for name in ("scores", "outcomes")]
    for table, path in zip((scores, outcomes), paths, strict=True):
        (table.to_csv if suffix == "csv" else table.to_excel)(path, index=False)
    with pytest.raises(cb.InputError, match="is missing"):
        cb.audit("y", "p", data=paths[0], outcomes=paths[1])
    found = cb.audit("y", "p", data=paths[0], outcomes=paths[1], drop_missing=True).to_dict()
    assert (found["data"]["rows"], found["data"]["events"], found["data"]["dropped"]) == (3, 2, 2)


@pytest.mark.parametrize("name", ["t.csv", "t.npy"])
@pytest.mark.parametrize("places", list(itertools.permutations("123")))
def test_positions_do_not_name_classes(run, name, places):
    random = np.random.default_rng(0)
    scores = random.dirichlet([1, 1, 1], 300)
    table = np.c_[scores[:, np.argsort(places)], scores.argmax(axis=1) + 1]
    np.save(name, table) if name.endswith("npy") else np.savetxt(name, table, "%.12g", ",")
    named = "".join(f" --score {place}" for place in places)
    run(f"fit {name} --label 4 --classes 1,2,3 --method none --out p.json" + named)
    for given in ("", named):
        run(f"apply p.json {name} --out out.parquet" + given)
        assert list(map(int, pd.read_parquet("out.parquet")["decision"])) == list(table[:, 3])


def test_of_two_positions_the_second_is_the_events(run):
    np.savetxt("t.csv", np.c_[1 - P, P, Y], "%.12g", ",")
    found = json.loads(run("audit t.csv --label 3 --score 1 --score 2 --json"))
    assert found["metrics"]["roc_auc"]["value"] == approx(cb.roc_auc(Y, P))


@pytest.mark.parametrize("fitted_on", [("p1", "p0"), ("a", "b")])
def test_a_policy_is_audited_on_the_column_that_it_decides_by(fitted_on):
    plain = cb.fit_policy(Y, P, method="none", threshold=0.2)
    policy = with_intake(plain, columns=fitted_on)
    data = dict(zip(fitted_on, (1 - P, P), strict=True)) | {"y": Y}
    assert (policy.decide(data) == (P >= 0.2)).all()
    for names in (fitted_on, fitted_on[::-1]):
        found = cb.audit("y", list(names), data=data, policy=policy).to_dict()
        assert found["metrics"]["roc_auc"]["value"] == approx(cb.roc_auc(Y, P))


def days(values, order=None):
    found = read_days(Column(np.array(values), "d"), order, None)[0]
    return [found.levels[code] for code in found.codes]


@pytest.mark.parametrize(
    "texts",
    [["25/12/05"], ["24/01/01", "25/12/28"], ["24.11.01", "25.03.01"], ["24-01-15", "25-02-02"]],
)
def test_a_short_year_may_come_first(texts):
    with pytest.raises(cb.InputError, match="year first or last"):
        days(texts)
    assert days(texts, "ymd") == [date.fromisoformat(f"20{t[:2]}{t[3:5]}{t[6:]}") for t in texts]


def test_dates_that_leave_no_doubt():
    assert days(["15/01/24", "03/02/24"]) == [date(2024, 1, 15), date(2024, 2, 3)]
    assert days([20251205093000, 202512050930]) == days(["20251205T093000Z"]) * 2
    assert days(["20251205T093000Z"]) == [date(2025, 12, 5)]
    with pytest.raises(cb.InputError, match="a month, a quarter"):
        days([2025.09, 2025.10])


@pytest.mark.parametrize(
    ("markers", "status"),
    [
        ({"_started_1": "", "_committed_1": '{"added":["part-tid-1-a.parquet"],"removed":[]}'}, 0),
        ({"_started_9": "", "_committed_2": '{"added":[],"removed":["gone.parquet"]}'}, 0),
        ({"_started_1": ""}, 2),
        ({"_committed_2": '{"added":[],"removed":["x","part-tid-1-a.parquet"]}'}, 2),
    ],
)
def test_stale_parts_in_a_databricks_folder(run, markers, status):
    Path("db").mkdir()
    pq.write_table(pa.table({"y": Y, "p": P}), "db/part-tid-1-a.parquet")
    for name, text in markers.items():
        Path("db", name).write_text(text)
    for data in ("db", "db/*.parquet"):
        said = run(f"fit {data} --label y --score p --out p.json", status)
        assert ("Databricks" in said) == bool(status)


def test_an_output_does_not_join_the_folder_that_it_was_made_from(run, policy):
    Path("ds/inner").mkdir(parents=True)
    pq.write_table(pa.table({"y": Y, "p": P}), "ds/a.parquet")
    for line in (
        "apply p.json ds --out ds/inner/b.parquet",
        "fit ds --label y --score p --out ds/q.json",
    ):
        assert "part of the input" in run(line, 2)
    run("audit ds --label y --score p --html ds/a.html")
    assert sorted(path.name for path in Path("ds").rglob("*.*")) == ["a.html", "a.parquet"]


def test_uuids_stay_as_people_write_them(run, policy):
    ids = [str(uuid.UUID(int=at)) for at in range(len(Y))]
    rows = pd.DataFrame({"id": ids, "y": Y, "p": P})
    rows[["id", "y"]][::-1].to_csv("y.csv", index=False)
    duckdb.from_df(rows).select("id::uuid as id, p").to_parquet("p.parquet")
    run("apply p.json p.parquet --out out.csv")
    assert list(pd.read_csv("out.csv")["id"]) == ids
    found = cb.audit("y", "p", data="p.parquet", outcomes="y.csv", on="id").to_dict()
    assert found["metrics"]["roc_auc"]["value"] == approx(cb.roc_auc(Y, P))


def test_intervals_are_not_replaced_by_bytes(run, policy):
    duckdb.sql("select 0.5::double as p, interval 3 day as age").to_parquet("t.parquet")
    assert "INTERVAL" in run("apply p.json t.parquet --out t.parquet", 2)
    run("apply p.json t.parquet --out t.csv")
    assert b"\0" not in Path("t.csv").read_bytes()


def test_polars_text_of_every_kind_reaches_parquet(run, policy):
    kinds = pl.Series(["a", "b"], dtype=pl.Categorical)
    rows = pl.DataFrame({"p": [0.1, 0.9], "kind": kinds, "text": ["x", None]}).with_columns(
        listed=pl.concat_list("kind"), nested=pl.struct("kind", "text")
    )
    rows.write_ipc("t.arrow")
    run("apply p.json t.arrow --out t.parquet")
    assert pl.read_parquet("t.parquet").select(rows.columns).to_dicts() == rows.to_dicts()


def test_apply_names_an_encoding_that_it_guessed(run, policy, capsys):

    Path("t.csv").write_bytes("p,town\n0.1,Zürich\n0.2,Köln\n0.3,Málaga\n".encode("cp1252"))
    assert main(["apply", "p.json", "t.csv", "--out", "t.jsonl"]) == 0
    assert "read as cp125" in capsys.readouterr().err


def test_a_given_threshold_does_not_claim_to_keep_a_limit(run):
    said = run(
        "fit loans.csv --label default --score pd --threshold .2 --min-recall .9 --out p.json"
    )
    assert "was not chosen to keep the limit of 0.9" in " ".join(said.split())


def test_a_file_has_a_header_or_has_none(run):
    assert "not allowed" in run("audit loans.csv --label 1 --score 2 --header --no-header", 2)


def test_round_ids_from_r_find_their_partners(run):
    Path("p.csv").write_text("id,p\n99999,0.1\n1e+05,0.9\n1.2e+07,0.2\n")
    outcomes = {"id": [12_000_000, 100_000, 99_999], "y": [0, 1, 0]}
    found = cb.audit("y", "p", data="p.csv", outcomes=outcomes, on="id").to_dict()
    assert found["metrics"]["brier"]["value"] == approx(0.02)


def test_joined_files_do_not_lend_each_other_a_decimal_mark(run):
    Path("b.csv").write_text("id,p,w\n3,1e-1,1.250\n4,1,1\n5,0.5,1\n")
    Path("a.csv").write_text("id;p;w;other\n1;0;1;0,5\n2;1;2;0,25\n")
    given = {"data": ["a.csv", "b.csv"], "sample_weight": "w", "on": "id"}
    found = cb.audit("y", "p", outcomes={"id": range(1, 6), "y": [0, 1, 1, 1, 0]}, **given)
    assert found.to_dict()["metrics"]["event_rate"]["value"] == approx(4.25 / 6.25)


@pytest.mark.parametrize(("labels", "event"), [(np.where(Y, "bad", "good"), "bad"), (1 - Y, 0)])
def test_a_policy_does_not_guess_where_an_event_that_sorts_first_is(tmp_path, labels, event):
    cb.fit_policy(labels, P, pos_label=event, method="none").save(tmp_path / "p.json")
    policy, both = cb.Policy.load(tmp_path / "p.json"), np.c_[P, 1 - P]
    for use in (lambda: policy.decide(both), lambda: policy.to_sql(["a", "b"])):
        with pytest.raises(cb.InputError, match="which of two"):
            use()
    found = cb.audit(labels, both, pos_label=event, policy=policy).to_dict()
    assert found["metrics"]["roc_auc"]["value"] == approx(cb.roc_auc(Y, P))
    with pytest.raises(cb.InputError, match="pos_label"):
        cb.audit(labels, P, policy=policy)


def test_an_audit_takes_columns_as_the_policy_does():
    data = {"y": np.where(Y, "bad", "good"), "p_good": 1 - P, "p_bad": P}
    policy = cb.fit_policy("y", ["p_good", "p_bad"], data=data, pos_label="bad", method="none")
    both = np.c_[1 - P, P]
    assert policy.probability(both) == approx(P)
    found = cb.audit(data["y"], both, pos_label="bad", policy=policy).to_dict()
    assert found["metrics"]["roc_auc"]["value"] == approx(cb.roc_auc(Y, P))
    with pytest.raises(cb.InputError, match="other outcome"):
        cb.audit("y", "p_good", data=data, pos_label="bad", policy=policy)


@pytest.mark.long
@pytest.mark.parametrize("rows_in_memory", [None, 0])
@pytest.mark.parametrize("form", ["%y/%m/%d", "%y-%b-%d", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"])
@pytest.mark.parametrize("start", ["2025-01-26", "2023-12-25", "2061-01-26"])
def test_the_whole_column_settles_where_the_year_is(tmp_path, form, start, rows_in_memory):
    dates = pd.date_range(start, periods=100)
    rows = pd.DataFrame({"y": Y[:100], "p": P[:100], "d": dates.strftime(form)})
    rows[:1].to_csv(tmp_path / "0.csv", index=False)
    rows[1:].to_csv(tmp_path / "1.csv", index=False)
    given = {"data": tmp_path / "*.csv", "date": "d", "rows_in_memory": rows_in_memory}
    if form.startswith("%y"):
        with pytest.raises(cb.InputError, match=r"year first or last|not a date"):
            cb.audit("y", "p", **given)
        given["date_order"] = "ymd"
    periods = json.dumps(cb.audit("y", "p", **given).to_dict()["periods"])
    assert set(re.findall(r'"(\d{4}-\d\d)"', periods)) == set(dates.strftime("%Y-%m"))


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_stored_index_shows_that_rows_were_shuffled(run, form):
    rows = pd.DataFrame({"y": Y, "p": P})
    shuffled = rows.sample(frac=1, random_state=0)
    for name, table in (("p", rows[["p"]]), ("y", shuffled[["y"]]), ("q", shuffled[["p"]])):
        getattr(table, f"to_{form}")(f"{name}.{form}")
    with pytest.raises(cb.InputError, match="an index"):
        cb.audit("y", "p", data=f"p.{form}", outcomes=f"y.{form}")
    found = cb.audit("y", "p", data=f"q.{form}", outcomes=f"y.{form}").to_dict()
    assert found["metrics"]["roc_auc"]["value"] == approx(cb.roc_auc(Y, P))


def test_r_names_repeated_rows_and_escapes_quotes(run, policy):
    Path("t.txt").write_text('"p" "said"\n"7" 0.2 "say \\"hi\\""\n"7.1" 0.3 "c\\"d"\n')
    run("apply p.json t.txt --out t.jsonl")
    assert list(pd.read_json("t.jsonl", lines=True)["said"]) == ['say "hi"', 'c"d']


def test_a_column_that_the_output_cannot_hold(run, policy):
    ages = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    with pa.ipc.new_file("t.arrow", (rows := pa.table({"p": [0.5], "age": ages})).schema) as file:
        file.write_table(rows)
    assert "cannot be written" in run("apply p.json t.arrow --out t.parquet", 2)
    assert not Path("t.parquet").exists()
