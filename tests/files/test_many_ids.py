"""Columns that are read as arrays for speed give what reading each value would."""

import re
import subprocess
import sys
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calibrant as cb
from calibrant.columns.clusters import read_clusters
from calibrant.columns.column import Column
from calibrant.files import parquet
from calibrant.policy.labels import NO_NAME, RESPELLED, fold, spell
from tests.samples import leaves

ODD_IDS = [" a1", "7.0", "1e+05", "TRUE", "É", "a  b", "x.00", "Id1", "ﬁ"]


def keys_of(values, merged=False):
    return read_clusters(Column(values, "id"), merged)


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-1001, 1001), max_size=20))
def test_whole_numbers_have_the_keys_of_their_digits(ids):
    expected = [zlib.crc32(b"%d" % each) for each in ids]
    assert keys_of(np.array(ids, np.int64))[0].tolist() == expected


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.int32, np.uint64])
def test_so_do_the_ends_of_each_type(kind):
    ids = [np.iinfo(kind).min, np.iinfo(kind).max]
    assert keys_of(np.array(ids, kind))[0].tolist() == [zlib.crc32(b"%d" % each) for each in ids]


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("last", ["id1", "Other", *ODD_IDS])
def test_many_texts_have_the_keys_and_remarks_of_their_names(last, merged):
    ids = [*(f"id{number}" for number in range(3000)), last]
    (ours, said), (expected, expected_said) = (
        keys_of(values, merged) for values in (pa.array(ids), np.array(ids, object))
    )
    assert np.array_equal(ours, expected)
    assert list(said.sentences()) == list(expected_said.sentences())


@given(st.text("01.e+-TrueNaFls é\t", max_size=7) | st.text(max_size=3))
def test_text_that_is_taken_for_plain_is_so(text):
    if not re.search(RESPELLED, text, re.IGNORECASE):
        assert (spell(text), fold(text), text in NO_NAME) == (text, text.lower(), False)


@pytest.mark.parametrize("gap", [None, "", "NaN"])
def test_a_missing_id_among_many_is_refused(gap):
    with pytest.raises(cb.InputError, match="id is missing in 1 row, at position 3000"):
        keys_of(pa.array([*map(str, range(3000)), gap]))


def test_text_that_parquet_stores_as_codes_is_read_as_any_other(tmp_path, monkeypatch):
    rows = pa.table(cb.simulated_portfolio(9000))
    rows = rows.append_column("band", pa.array(rows["pd"].to_numpy().round(1).astype(str)))
    pq.write_table(rows, path := tmp_path / "rows.parquet", row_group_size=4000)

    def found():
        options = {"by": "region", "grade": "grade", "features": ["band", "region"]}
        return leaves(cb.audit("default", "band", data=path, **options).to_dict())

    expected = found()
    monkeypatch.setattr(parquet, "_LARGE_GROUP", 1000)
    assert {"band", "region"} <= set(
        parquet.open_parquet(parquet.File(path, "rows"), False).repetitive
    )
    assert found() == expected


def test_a_command_loads_no_more_of_its_libraries_than_it_needs(tmp_path):
    pq.write_table(pa.table(cb.simulated_portfolio()), path := tmp_path / "rows.parquet")
    words = ["audit", path, "--label", "default", "--score", "pd", "--by", "region"]
    program = [sys.executable, "-X", "importtime", "-m", "calibrant", *words]
    loaded = subprocess.run(program, capture_output=True, text=True, check=True).stderr.split()
    assert "scipy.special._ufuncs" in loaded
    assert not {"scipy.optimize._optimize", "pytest", "unittest", "pandas"} & set(loaded)
