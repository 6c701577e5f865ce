import csv
import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrant.columns.numbers import read_numbers
from calibrant.errors import InputError
from calibrant.files import append_columns, text

P = "p"


def decide(chunk):
    scores = read_numbers(chunk[P])
    return {"q": scores, "flag": np.ma.masked_array(scores >= 0.5, np.isnan(scores)).astype("i1")}


def applied(path, name):
    append_columns(path, out := path.with_name(name), [P], decide)
    return out


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('id,p\n"007",0.50\n=A1,\n', 'id,p,q,flag\n"007",0.50,0.5,1\n=A1,,,\n'),
        ("Title\r\nid;p\r\n\r\n1,0;25 %", "Title\r\nid;p;q;flag\r\n1,0;25 %;0,25;0\r\n"),
        ('id,p\n"a\n\nb",1\n', 'id,p,q,flag\n"a\n\nb",1,1,1\n'),
        ("id,p\na,1,\n", "id,p,q,flag\na,1,1,1\n"),
        ("id,p\n", "id,p,q,flag\n"),
    ],
)
def test_text_is_kept_as_typed(save, before, after):
    assert applied(save(before), "t.csv").read_bytes() == after.encode()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_encoding_is_kept(save, encoding):
    out = applied(save("city,p\nZürich,1\n".encode(encoding)), "out.csv.gz")
    assert gzip.decompress(out.read_bytes()) == "city,p,q,flag\nZürich,1,1,1\n".encode(encoding)


def test_the_suffix_can_change_the_separator(save):
    assert applied(save("a\tp\nx,y\t1\n", "t.tsv"), "o.csv").read_text().endswith('"x,y",1,1,1\n')
    assert applied(save('a,p\n"x,y",1\n'), "o.tsv").read_text().endswith("x,y\t1\t1\t1\n")


@given(
    st.lists(st.tuples(st.text('a0,"\n\t é', max_size=5), st.floats(0, 1)), min_size=1, max_size=8),
    st.sampled_from(["o.csv", "o.tsv.gz", "o.jsonl", "o.parquet"]),
)
def test_rows_survive_any_format(save, rows, name):
    notes, scores = ["x" + note for note, _ in rows], [score for _, score in rows]
    pq.write_table(pa.table({"note": notes, "p": scores}), path := save("", "t.parquet"))
    back = path.with_name("back.parquet")
    q = "q"
    append_columns(applied(path, name), back, [q], lambda chunk: {"r": read_numbers(chunk[q])})
    assert pq.read_table(back, columns=["note", "r"]).to_pydict() == {"note": notes, "r": scores}


def test_parquet_types_are_kept(save):
    table = pa.table(
        {
            "p": pa.array([0.5, None], pa.float32()),
            "money": [Decimal("1.10"), None],
            "at": pa.array([datetime(2024, 1, 2, tzinfo=UTC), None], pa.timestamp("ns", "UTC")),
            "grade": pa.array(["A", "B"]).dictionary_encode(),
            "tags": [["a"], []],
            "more": [{"k": 1}, None],
        }
    )
    pq.write_table(table, path := save("", "t.parquet"))
    written = pq.read_table(applied(path, "o.parquet"))
    assert written.select(table.column_names) == pq.read_table(path)
    assert written.select(["q", "flag"]).to_pydict() == {"q": [0.5, None], "flag": [1, None]}
    assert applied(path, "o.csv").read_text().splitlines()[1] == (
        '0.5,1.10,2024-01-02 00:00:00.000000000Z,A,"[""a""]","{""k"": 1}",0.5,1'
    )
    pq.write_table(table[:0], path)
    assert pq.read_table(applied(path, "o.parquet")).schema == written.schema


def test_text_from_other_formats_cannot_become_a_formula(save):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "-5,5", "-", "a=b"]
    path = save("\n".join(json.dumps({"=h": cell, "p": -1}) for cell in cells), "t.jsonl")
    header, *rows = csv.reader(applied(path, "o.csv").read_text().splitlines())
    assert header[0] == "'=h"
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-5,5", "-", "a=b"]
    assert {row[1] for row in rows} == {"-1"}
    assert pq.read_table(applied(path, "o.parquet"))["=h"].to_pylist() == cells


def test_json_lines_keep_late_keys_and_long_ids(save):
    last = '{"p":1.50,"id":12345678901234567890123,"x":{"a":[1]}'
    path = save('{"p":0}\n' * 3000 + last + "}\n", "t.jsonl")
    assert applied(path, "o.jsonl").read_text().endswith(last + ', "q": 1.5, "flag": 1}\n')
    assert applied(path, "o.csv").read_text().splitlines()[-1] == (
        '1.5,12345678901234567890123,"{""a"": [1]}",1.5,1'
    )


def test_progress_adds_up_over_blocks(save, read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 50)
    path, steps = save("p\n" + "".join(f"{n}\n" for n in range(100))), []
    assert append_columns(path, path, [P], decide, on_rows=steps.append) == sum(steps) == 100
    assert len(steps) > 1
    assert read(path, q="number") == {"q": list(range(100))}


@pytest.mark.parametrize("name", ["o.csv", "o.parquet"])
def test_an_interruption_leaves_the_old_output(save, name):
    def interrupt(_):
        raise KeyboardInterrupt

    path = save("p\n1\n")
    (out := path.with_name(name)).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        append_columns(path, out, [P], decide, on_rows=interrupt)
    assert out.read_text() == "old"
    assert set(path.parent.iterdir()) == {path, out}


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("p,Flag\n1,x\n", "o.csv", "already has a column 'Flag'"),
        ("p\n1\n", "o.xlsx", "Cannot tell which format"),
        ("p,a,a\n1,2,3\n", "o.parquet", "2 columns named 'a'"),
        ("p\n1\nhigh\n", "o.csv", "line 3"),
    ],
)
def test_refusals_write_nothing(save, content, name, message):
    path = save(content)
    with pytest.raises(InputError, match=message):
        applied(path, name)
    assert list(path.parent.iterdir()) == [path]


def test_several_files_must_share_their_columns(save):
    path = save("a,p\nx,1\n", "1.csv")
    path.with_name("2.csv").write_text("a,p\ny,0\n")
    assert applied(path.with_name("?.csv"), "out.csv").read_text().endswith("x,1,1,1\ny,0,0,0\n")
    path.with_name("2.csv").write_text("p,a\n0,y\n")
    with pytest.raises(InputError, match="differ in their columns"):
        applied(path.with_name("?.csv"), "out.csv")


def test_json_output_is_strict(save):
    pq.write_table(pa.table({"p": [np.nan, -np.inf]}), path := save("", "t.parquet"))
    assert applied(path, "o.jsonl").read_text().splitlines() == [
        '{"p": null, "q": null, "flag": null}',
        '{"p": "-inf", "q": "-inf", "flag": 0}',
    ]


def test_parquet_keeps_a_dictionary_for_the_columns_that_repeat_and_no_others(tmp_path):
    random = np.random.default_rng(0)
    ids = np.array([random.bytes(16).hex() for _ in range(5000)])
    rows = {"id": random.choice(ids, 60_000), P: random.random(60_000)}
    pq.write_table(pa.table(rows), path := tmp_path / "in.parquet")
    given, written = (
        pq.read_metadata(each).row_group(0) for each in (path, applied(path, "out.parquet"))
    )
    assert written.column(0).total_compressed_size < 1.1 * given.column(0).total_compressed_size
    assert [written.column(at).has_dictionary_page for at in range(4)] == [True, False, False, True]
