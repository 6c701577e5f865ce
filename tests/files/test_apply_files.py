"""`calibrant apply` keeps every row and every input."""

import gzip
import io
import os
import subprocess
import sys
from datetime import datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import calibrant as cb
from calibrant.cli import main
from calibrant.errors import InputError
from calibrant.files.writers import SPARK_SCHEMA
from calibrant.paths import refuse_replacing
from tests.samples import draw


@pytest.fixture(scope="module")
def apply(tmp_path_factory):
    """Run the command with a policy that leaves scores as they are, and return its exit code."""
    policy = tmp_path_factory.mktemp("policy") / "policy.json"
    cb.fit_policy(*draw(500), method="none", threshold=0.5).save(policy)

    def apply(path, out, *scores):
        named = [word for score in scores or ["p"] for word in ("--score", score)]
        return main(["apply", str(policy), str(path), "--out", str(out), "--keep-missing", *named])

    return apply


@pytest.mark.parametrize(
    ("before", "scores", "after"),
    [
        ("p\n0.1\n\n0.9\n", "p", "p,+\n0.1,0.1,0\n,,\n0.9,0.9,1\n"),
        ("a,b\n1,0\n,\n\n0,1\n,\n", "ab", "a,b,+\n1,0,0,0\n,,,\n0,1,1,1\n"),
        ("g,p\na,0\n,\nb,1\n", "p", "g,p,+\na,0,0,0\nb,1,1,1\n"),
        ("1,0.1\n0,\n", "2", "1,0.1,0.1,0\n0,,,\n"),
        (" y   p\n 1 0.1\n 0 nan\n", "p", " y   p +\n 1 0.1 0.1 0\n 0 nan NA NA\n"),
        (' "p"\n\n0.1\n', "p", ' "p" +\n"" NA NA\n0.1 0.1 0\n'),
        ("# y p\n1 0.1\n", "p", "# y p +\n1 0.1 0.1 0\n"),
        ('"g" "p"\n"7" "a b" 0.1\n', "p", '"g" "p" +\n"7" "a b" 0.1 0.1 0\n'),
        ("y;p\n1;1;0,1\n2;0;NA\n", "p", "y;p;+\n1;1;0,1;0,1;0\n2;0;NA;NA;NA\n"),
        ("y,p,\n1,0.1\n", "p", "y,p,+\n1,0.1,0.1,0\n"),
    ],
)
def test_text_is_written_in_its_own_layout(save, read, apply, before, scores, after):
    path = save(before, "t.txt")
    assert apply(path, out := path.with_name("o.txt"), *scores) == 0
    mark = after[after.find("+") - 1]
    assert out.read_text() == after.replace("+", f"probability{mark}decision")
    if "\n\n" not in before:
        assert read(out, **{scores: "number"}) == read(path, **{scores: "number"})


def test_spaces_become_commas_in_a_csv(save, apply):
    path = save('"g" "p"\n"7" "a, b" 0.1\n', "t.txt")
    apply(path, out := path.with_name("o.csv"))
    assert out.read_text() == ',g,p,probability,decision\n7,"a, b",0.1,0.1,0\n'


def test_empty_cells_between_a_sheets_rows_are_rows(tmp_path, apply):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 0], [], [0, 1], [" "]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    apply(tmp_path / "t.xlsx", tmp_path / "o.parquet", "a", "b")
    assert pq.read_table(tmp_path / "o.parquet")["decision"].to_pylist() == [0, None, 1]


def test_a_matrix_is_copied_once(tmp_path, apply):
    np.save(tmp_path / "t.npy", [[0.75, 0.25]])
    apply(tmp_path / "t.npy", tmp_path / "o.csv", "2")
    assert (tmp_path / "o.csv").read_text() == "1,2,probability,decision\n0.75,0.25,0.25,0\n"


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl", "o.parquet"])
def test_int96_timestamps_are_written_as_they_were(tmp_path, apply, read, name):
    rows = pa.table({"p": [0.1], "d": [datetime(9999, 12, 31)]})
    pq.write_table(rows, tmp_path / "t.parquet", flavor="spark", store_schema=False)
    apply(tmp_path / "t.parquet", tmp_path / name)
    assert str(read(tmp_path / name, d="date")["d"][0]) == "9999-12-31"


def test_a_title_is_kept_only_where_it_would_be_lost(save, apply):
    title = "Prévisions\n\nmodèle;7\n".encode("cp1252")
    path = save(title + b"g;p\na;1\n")
    apply(path, out := path.with_name("o.csv"))
    apply(path, path)
    assert out.read_bytes() == b"g;p;probability;decision\na;1;1;1\n"
    assert path.read_bytes() == title + out.read_bytes()


def as_parquet(metadata=None, **options):
    stream = io.BytesIO()
    rows = pa.table({"p": [0.1], "d": [datetime(2024, 1, 1)]}, metadata=metadata)
    pq.write_table(rows, stream, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "name", "refused"),
    [
        (as_parquet(), "t.parquet", False),
        (gzip.compress(b"p\n1\n", mtime=0), "t.csv.gz", False),
        ('{"p":1}', "t.jsonl", False),
        (as_parquet(), "t.csv", True),
        (as_parquet(flavor="spark"), "t.parquet", True),
        (as_parquet({SPARK_SCHEMA: "{}"}), "t.parquet", True),
        (gzip.compress(b"p\n1\n", mtime=0), "t.csv", True),
        ('{"p":1}', "t.csv", True),
        ('{"p":1}'.encode("utf-16"), "t.jsonl", True),
        ("g,p\na,1\n", "t.tsv", True),
    ],
    ids=lambda value: "content" if isinstance(value, bytes) else None,
)
def test_an_input_is_replaced_only_by_more_of_itself(save, apply, capsys, content, name, refused):
    path = save(content, name)
    before = path.read_bytes()
    assert apply(path, path) == 2 * refused
    assert (path.read_bytes() == before) == refused == ("is an input" in capsys.readouterr().err)


def test_one_of_several_inputs_is_not_replaced(tmp_path, apply):
    for name in ("a.parquet", "b.parquet"):
        (tmp_path / name).write_bytes(as_parquet())
    for path in (tmp_path, tmp_path / "*.parquet"):
        assert apply(path, tmp_path / "a.parquet") == 2
    assert (tmp_path / "a.parquet").read_bytes() == as_parquet()


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_the_output_is_no_more_open_than_the_input(save, apply, mode):
    (path := save("p\n1\n")).chmod(mode)
    umask = os.umask(0)
    try:
        apply(path, out := path.with_name("o.csv"))
    finally:
        os.umask(umask)
    assert out.stat().st_mode & 0o777 == mode | 0o600


def test_an_input_is_known_under_any_name(save, monkeypatch):
    path = save("p\n1\n")
    (link := path.with_name("link")).symlink_to(path)
    (twin := path.with_name("twin")).hardlink_to(path)
    other = save("p\n1\n")
    os.mkfifo(pipe := other.with_name("pipe"))  # opening it would wait for ever
    with path.open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        for given in (path, link, twin, path.parent, path.with_name("*.csv"), "-"):
            refuse_replacing(other, [given, pipe])
            for out in (path, link):
                with pytest.raises(InputError, match="is an input"):
                    refuse_replacing(out, [pipe, given])
        assert stream.tell() == 0


def test_the_check_needs_no_arrow():
    script = "import sys, calibrant.paths; assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
