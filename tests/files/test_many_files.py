import io
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from calibrant.errors import InputError
from calibrant.files import parquet
from tests.samples import open_table

P = "p"


def test_shards_cover_the_rows_in_order_from_any_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "SHARD_ROWS", 25)
    pq.write_table(pa.table({"p": np.arange(100.0)}), tmp_path / "t.parquet", row_group_size=10)
    with open_table([tmp_path / "t.parquet"], [P]) as table, ThreadPoolExecutor(4) as pool:
        shards = pickle.loads(pickle.dumps(table.shards))
        parts = list(pool.map(lambda shard: list(shard.chunks()), shards * 2))
    assert [shard.estimated_rows for shard in shards] == [30, 30, 30, 10]
    assert [value for part in parts for chunk in part for value in chunk[P].values] == [
        *range(100)
    ] * 2
    assert parts[1][0].where(0) == "t.parquet, row 31"


def test_a_partitioned_folder(tmp_path, read):
    rows = pa.table({"p": [0.1, 0.2, 0.3], "region": ["East End", "West", None]})
    pq.write_to_dataset(rows, tmp_path / "scores", partition_cols=["region"])
    pq.write_table(rows[:0], tmp_path / "scores" / "empty.parquet")
    (tmp_path / "scores" / "_SUCCESS").touch()
    for path in (tmp_path / "scores", tmp_path / "scores" / "*" / "*"):
        assert read(path, p="number", region="text") == rows.to_pydict()
    with open_table([tmp_path / "scores"], [P]) as table:
        assert (table.name, table.estimated_rows) == ("scores", 3)


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:4] + bytes(60) + b[64:]])
def test_a_damaged_shard_is_named(tmp_path, read, damage):
    for name in ("a.parquet", "b.parquet"):
        pq.write_table(pa.table({"p": np.arange(100.0)}), tmp_path / name)
    (tmp_path / "b.parquet").write_bytes(damage((tmp_path / "b.parquet").read_bytes()))
    with pytest.raises(InputError, match=r"b\.parquet is damaged"):
        read(tmp_path, p="number")


def test_files_may_differ_in_format_and_column_order(tmp_path, read):
    (tmp_path / "a.csv").write_text("p,y\n0.1,0\n")
    (tmp_path / "b[1].csv").write_text("y;P\n1;0,2\n")
    assert read(tmp_path / "*.csv", p="number") == {"p": [0.1, 0.2]}
    assert read(tmp_path / "b[1].csv", p="number") == {"p": [0.2]}


def test_paths_that_cannot_be_read(tmp_path, save, read):
    path = save("p\n1\n")
    for paths, message in [
        ([tmp_path / "gone.csv"], "No file is named"),
        ([tmp_path / "*.csv"], "No file matches"),
        ([tmp_path], "no Parquet files"),
        ([path, path], "given twice"),
        ([f"file://{path}"], "is a URL"),
    ]:
        with pytest.raises(InputError, match=message):
            read(*paths, p="number")


def test_standard_input_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"p\n0.5\n")))
    with open_table(["-"], [P]) as table:
        assert [next(table.shards[0].chunks())[P].values[0].as_py() for _ in range(2)] == [
            "0.5",
            "0.5",
        ]
        assert table.name == "standard input"
    assert not list(tmp_path.iterdir())


def test_pandas_is_never_imported(save):
    path = save("y;p;d\nTRUE;12,5 %;13/01/2024\n\nfalse;;\n")
    script = """
import sys
from calibrant.files import append_columns
from calibrant import audit
from calibrant.columns.numbers import read_numbers
columns = ["y", "p", "d"]
for step, (old, new) in enumerate([("csv", "parquet"), ("parquet", "jsonl"), ("jsonl", "tsv")]):
    copy = lambda rows: {f"n{step}": read_numbers(rows["p"])}
    append_columns(f"t.{old}", f"t.{new}", columns, copy)
    audit("y", "p", data=f"t.{new}", date="d", by="y", drop_missing=True)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=path.parent, check=True)
