"""Binary formats give their columns as stored, and each option of parsing is used or refused."""

import sys
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from calibrant.errors import InputError
from calibrant.files import ReadOptions, parser
from calibrant.files.formats import open_parser


def opened(path, *wanted, **options):
    file = parser.File(path, path.name)
    return open_parser(file, set(wanted), ReadOptions(**options), path.parent)


def stored(path, *wanted, **options):
    found = opened(path, *wanted, **options)
    batches = found.batches(range(len(found.names)))
    return pa.Table.from_batches(
        [pa.record_batch(batch.arrays, schema=found.schema()) for batch in batches]
    )


@pytest.fixture(autouse=True)
def batches_of_two_rows(monkeypatch):
    monkeypatch.setattr(parser, "CHUNK_ROWS", 2)


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_timestamps_reach_the_year_9999(tmp_path, read, store_schema):
    times = [datetime(9999, 12, 31, 23, 59, 59, 999999), datetime(1, 1, 1)]
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"d": times}),
        path,
        use_deprecated_int96_timestamps=True,
        store_schema=store_schema,
    )
    assert stored(path)["d"].to_pylist() == times
    assert read(path, d="date")["d"][0] == date(9999, 12, 31)


def test_lists_and_spark_vectors_arrive_as_stored(tmp_path):
    vector = {"type": 1, "size": None, "indices": None, "values": [0.2, 0.8]}
    pq.write_table(pa.table({"l": [[0.2, 0.8]] * 3, "v": [vector] * 3}), tmp_path / "t.parquet")
    assert stored(tmp_path / "t.parquet").to_pylist() == [{"l": [0.2, 0.8], "v": vector}] * 3


@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream"])
def test_arrow_files_and_streams(tmp_path, read, writer):
    columns, path = {"g": ["a", "b", None], "n": [1, 2, 3], "p": [0.1, None, 0.3]}, tmp_path / "t"
    getattr(pl.DataFrame(columns), writer)(path, compression="zstd")
    assert read(path, p="number", g="text") == {"p": columns["p"], "g": columns["g"]}
    assert next(opened(path).batches([2, 1])).arrays[1].to_pylist() == [1, 2]
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        read(path, p="number")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_a_matrix_gives_its_columns_and_the_whole(tmp_path, order, dtype):
    matrix = np.array([[0.3, 0.7], [0.6, 0.4], [1, 0]], dtype, order=order)
    np.save(tmp_path / "probs.npy", matrix)
    table = stored(tmp_path / "probs.npy")
    assert table.schema.types == [pa.float32(), pa.float32(), pa.list_(pa.float32(), 2)]
    first, second = matrix.T.tolist()
    assert table.to_pydict() == {"1": first, "2": second, "probs": matrix.tolist()}


def test_a_vector_is_named_by_its_file_or_its_position(tmp_path, read):
    np.save(path := tmp_path / "p.npy", [0.1, np.nan, 0.3])
    assert read(path, p="number")["p"] == read(path, **{"1": "number"})["1"] == [0.1, None, 0.3]


def test_a_record_array_gives_its_fields(tmp_path):
    fields = [("y", "?"), ("g", "U3"), ("b", "S2"), ("d", "M8[M]"), ("t", "M8[m]"), ("v", "i2", 2)]
    rows = [(True, "Île", b"ab", "2024-02", "2024-02-03T04:05", [1, 2])]
    np.save(tmp_path / "t.npy", np.array([*rows, (False, "", b"", "NaT", "NaT", [3, 4])], fields))
    assert [list(row.values()) for row in stored(tmp_path / "t.npy").to_pylist()] == [
        [True, "Île", "ab", date(2024, 2, 1), datetime(2024, 2, 3, 4, 5), [1, 2]],
        [False, "", "", None, None, [3, 4]],
    ]


def test_an_archive_gives_the_arrays_of_one_length(tmp_path, read):
    arrays = {"y": [0, 1, 1], "p": [[0.5, 0.5]] * 3}
    np.savez_compressed(path := tmp_path / "t.npz", **arrays, classes=[0, 1], note={"a": 1}, seed=7)
    assert stored(path, "y").to_pydict() == arrays
    for kinds, message in [
        ({"y": "label", "classes": "label"}, "differ in their number of rows: 'y' 3, 'classes' 2"),
        ({"note": "text"}, "pickled"),
        ({"q": "number"}, "no column 'q'. It holds 'y', 'p'"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path, **kinds)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([0.5, None]), "pickled Python objects"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.zeros(2, complex), "type complex128"),
        (np.zeros(0), "no rows"),
    ],
)
def test_arrays_that_are_no_table(tmp_path, read, array, message):
    np.save(tmp_path / "p.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "p.npy", p="number")


def test_an_array_with_a_letter_beyond_unicode(tmp_path, read):
    np.save(tmp_path / "g.npy", np.array([0x61, 2**31], "u4").view("U2"))
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "g.npy", g="text")


@pytest.mark.parametrize("name", ["dta", "sav", "xport", "sas7bdat", "npy"])
def test_every_row_is_read_and_a_cut_file_is_refused(tmp_path, read, name):
    columns = {"p": [0.5, None, 0.25] * 33, "g": ["a", None, "Île"] * 33}
    path, frame = tmp_path / "t.npy", pd.DataFrame(columns)
    if name == "npy":
        np.save(path, frame.fillna({"g": ""}).to_records(index=False, column_dtypes={"g": "U3"}))
    else:
        getattr(pyreadstat, f"write_{name}")(frame, path)
    assert read(path, p="number", g="text") == columns
    assert opened(path).encoding is None
    path.write_bytes(path.read_bytes()[:-700])
    with pytest.raises(InputError, match="damaged"):
        read(path, p="number")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_keeps_its_types_and_codes(tmp_path, version):
    frame = pd.DataFrame({"y": np.int8([0, 1, 1]), "p": np.float32([0.7, 0.1, np.nan])})
    labels = {"y": {0: "repaid", 1: "default"}}
    frame.to_stata(
        path := tmp_path / "t.dta", write_index=False, version=version, value_labels=labels
    )
    assert stored(path) == pa.table(
        {"y": pa.array([0, 1, 1], pa.int8()), "p": pa.array([0.7, 0.1, None], pa.float32())}
    )


def test_tagged_and_declared_missing_values_are_missing(tmp_path):
    frame = pd.DataFrame({"p": [0.5, "a"]})
    pyreadstat.write_dta(frame, tmp_path / "t.dta", missing_user_values={"p": ["a"]})
    frame = pd.DataFrame({"p": [0.5, -9]})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"p": [-9]})
    for name in ("t.dta", "t.sav"):
        assert stored(tmp_path / name)["p"].to_pylist() == [0.5, None]


@pytest.mark.parametrize(
    ("name", "display", "count", "meant"),
    [
        ("dta", "%td", 22646, date(2022, 1, 1)),
        ("dta", "%tdDD/NN/CCYY", -1, date(1959, 12, 31)),
        ("dta", "%tc", 22646 * 86_400_000 + 1500, datetime(2022, 1, 1, 0, 0, 1, 500_000)),
        ("dta", "%tw", 62 * 52 + 1, date(2022, 1, 8)),
        ("dta", "%tw", 418_079, date(9999, 12, 24)),
        ("dta", "%tm", 62 * 12 + 1, date(2022, 2, 1)),
        ("dta", "%tq", 62 * 4 + 1, date(2022, 4, 1)),
        ("dta", "%th", 62 * 2 + 1, date(2022, 7, 1)),
        ("dta", "%ty", 2022, date(2022, 1, 1)),
        ("dta", "%9.0g", 22646, 22646),
        ("sas7bdat", "DATE9.", 2_936_547, date(9999, 12, 29)),
        ("sas7bdat", "MONYY7.", 22646, date(2022, 1, 1)),
        ("xport", "YYMMN6.", 22646, date(2022, 1, 1)),
        ("xport", "DTDATE9.", 22646 * 86_400, datetime(2022, 1, 1)),
        ("xport", "DATETIME20.", 22646 * 86_400 + 60, datetime(2022, 1, 1, 0, 1)),
        ("sav", "MOYR8", 86_400, date(1582, 10, 15)),
        ("sav", "DATETIME20", 86_460, datetime(1582, 10, 15, 0, 1)),
    ],
)
def test_a_display_format_makes_a_date(tmp_path, name, display, count, meant):
    frame = pd.DataFrame({"d": [count, np.nan], "n": [1.0, 2]})
    getattr(pyreadstat, f"write_{name}")(frame, tmp_path / "t", variable_format={"d": display})
    assert stored(tmp_path / "t")["d"].to_pylist() == [meant, None]


def test_a_number_too_large_for_its_date_format(tmp_path):
    pyreadstat.write_dta(pd.DataFrame({"d": [2e12]}), tmp_path / "t", variable_format={"d": "%td"})
    with pytest.raises(InputError, match="is no date"):
        stored(tmp_path / "t")


def test_an_old_stata_file_takes_an_encoding(tmp_path, read):
    frame = pd.DataFrame({"g": ["Москва".encode("cp1251").decode("latin-1")]})
    frame.to_stata(tmp_path / "t.dta", version=114)
    assert read(tmp_path / "t.dta", options={"encoding": "cp1251"}, g="text") == {"g": ["Москва"]}
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path / "t.dta", options={"encoding": "utf-8"}, g="text")


def test_the_missing_extra_is_named(save, read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"Stata file.*calibrant\[stats-files\]"):
        read(save("<stata_dta>"), p="number")


def test_the_encoding_that_was_used_is_known(save):
    assert opened(save("g\nSão Paulo\n".encode("cp1252")), "g").encoding == "cp1252"
    assert opened(save('{"g":1}'), "g").encoding == "utf-8"


@pytest.mark.parametrize(
    ("option", "value", "users"),
    [
        ("sheet", "Sheet", {"xlsx"}),
        ("separator", ",", {"csv"}),
        ("header", True, {"csv", "xlsx"}),
        ("encoding", "utf-8", {"csv", "jsonl"}),
    ],
)
def test_an_option_is_used_or_refused(tmp_path, read, option, value, users):
    (tmp_path / "t.csv").write_text("p\n1\n")
    (tmp_path / "t.jsonl").write_text('{"p":1}')
    pq.write_table(pa.table({"p": [1]}), tmp_path / "t.parquet")
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "p", 1
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.*", options={option: value}, p="number") == {"p": [1] * 4}
    for suffix in {"csv", "jsonl", "parquet", "xlsx"} - users:
        with pytest.raises(InputError, match=f"--{option}.* does not apply"):
            read(tmp_path / f"t.{suffix}", options={option: value}, p="number")


def test_no_header_is_refused_where_there_is_none_to_miss(save, read):
    with pytest.raises(InputError, match=r"header.* does not apply"):
        read(save('{"p":1}'), options={"header": False}, p="number")
