from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrant.errors import InputError
from calibrant.files import ReadOptions
from tests.samples import open_table

FLOATS = st.lists(st.floats(allow_nan=False), min_size=1, max_size=20)


@pytest.fixture(scope="session")
def typed(save, read):
    def typed(kind, cells, separator="\t", **options):
        text = "".join(f"{cell}{separator}row\n" for cell in ["x", *cells])
        return read(save(text), options=options, x=kind)["x"]

    return typed


@pytest.fixture(scope="session")
def stored(save, read):
    def stored(kind, array):
        path = save("", "t.parquet")
        pq.write_table(pa.table({"x": array}), path)
        return read(path, x=kind)["x"]

    return stored


@given(FLOATS, st.sampled_from(".,"), st.sampled_from(["", " "]))
def test_floats_survive_bit_for_bit(typed, values, mark, pad):
    cells = [pad + repr(value).replace(".", mark) for value in [0.5, *values]]
    assert np.array(typed("number", cells)[1:]).tobytes() == np.array(values).tobytes()


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_percentages_are_rounded_once(typed, values):
    cells = [f"{Decimal(repr(value)).scaleb(2):f}%" for value in values]
    assert typed("number", cells) == values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1\u202f234,5", "1'000", "12,5\xa0%"], [1234.5, 1000, 0.125]),
        (["−1.5", "(2.5)", "3.5-", "+1", "$4", "5 €"], [-1.5, -2.5, -3.5, 1, 4, 5]),
        (["1", "", " ", "NA", "#N/A", "null", "."], [1, *[None] * 6]),
    ],
)
def test_numbers_as_people_write_them(typed, cells, expected):
    assert typed("number", cells) == expected


@pytest.mark.parametrize(("cell", "separator", "mark"), [("1,234", "\t", ","), ("1.234", ";", ".")])
def test_fraction_or_thousands_is_not_guessed(typed, cell, separator, mark):
    with pytest.raises(InputError, match=r"line 3, column 'x'.*--decimal"):
        typed("number", ["7", cell], separator)
    assert typed("number", [cell], separator, decimal=mark) == [1.234]
    assert typed("number", [cell], separator, decimal=".,".replace(mark, "")) == [1234]


def test_another_column_settles_the_decimal_mark(save, read):
    assert read(save("p;n\n0,5;1.234\n"), n="number") == {"n": [1234]}


@pytest.mark.parametrize("cell", ["high", "0.5.1", "1 2", "#DIV/0!", "0,5", "0x10", "1_0", "<0.1"])
def test_a_bad_number_is_located(typed, cell):
    with pytest.raises(InputError, match=f"t.csv, line 4, column 'x': '{cell}'"):
        typed("number", ["0.1", "0.2", cell])


def test_stored_numbers(stored):
    assert stored("number", pa.array([1, None])) == [1, None]
    assert stored("number", pa.array([Decimal("0.240"), Decimal("1.234")])) == [0.24, 1.234]
    assert stored("number", pa.array([0.1, None], pa.float32())) == [float(np.float32(0.1)), None]
    assert stored("number", pa.array(["0,5", None]).dictionary_encode()) == [0.5, None]
    assert stored("number", pa.nulls(2)) == [None, None]
    assert stored("number", pa.array([[0.1, 0.9]])) == [[0.1, 0.9]]
    with pytest.raises(InputError, match=r"'x' must hold 2 numbers a row; see t.parquet, row 2"):
        stored("number", pa.array([[0.1, 0.9], [1.0]]))


def test_plain_stored_columns_keep_their_type(tmp_path):
    pq.write_table(pa.table({"y": [True], "p": np.float32([0.5])}), tmp_path / "t.parquet")
    y, p = "y", "p"
    with open_table([tmp_path / "t.parquet"], [y, p]) as table:
        (chunk,) = table.shards[0].chunks()
    assert (chunk[y].values.dtype, chunk[p].values.dtype) == (bool, np.float32)


def test_labels_become_what_they_spell(typed, stored):
    assert repr(typed("label", ["1.0", "1,0", " 0 ", "-1", "0.5"])) == "[1, 1, 0, -1, 0.5]"
    assert repr(typed("label", ["TRUE", "false", "NA"])) == "[True, False, None]"
    assert typed("label", ["Bad", "BAD ", "none", ""]) == ["bad", "bad", "none", None]
    assert repr(stored("label", pa.array([True, None]))) == "[True, None]"
    assert stored("label", pa.array([1.0, None, np.nan])) == [1, None, None]


def test_text_stays_text(typed, stored):
    assert typed("text", ["007", "7", "NA", " na", ""]) == ["007", "7", "NA", "na", None]
    assert stored("text", pa.array([7, None])) == ["7", None]


def test_unused_stored_levels_are_left_out(tmp_path):
    labels = pa.DictionaryArray.from_arrays([2, 0], ["good", "unused", "bad"])
    pq.write_table(pa.table({"y": labels}), tmp_path / "t.parquet")
    with open_table([tmp_path / "t.parquet"], [y := "y"]) as table:
        assert next(table.shards[0].chunks())[y].categories().levels == ("bad", "good")


@given(
    st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), max_size=10),
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%dT23:59:59-05:00", "%d/%m/%Y"),
            *("%m/%d/%y 1:30 PM", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%d%b%Y:00:00:00"),
        ]
    ),
)
def test_dates_survive(typed, days, form):
    days = [*days, date(2024, 1, 31)]
    assert typed("date", [day.strftime(form) for day in days]) == days


@pytest.mark.parametrize(
    "cell",
    ["202404", "202404.0", "2024-04", "04/2024", "Apr-24", "2024Q2", "1711929600000"],
)
def test_months_and_counts_of_days(typed, cell):
    assert typed("date", [cell, "", "NaT"]) == [date(2024, 4, 1), None, None]


def test_stored_dates(stored):
    evening = datetime(2024, 1, 31, 23, tzinfo=timezone(timedelta(hours=-5)))
    assert stored("date", pa.array([evening, None])) == [date(2024, 1, 31), None]
    assert stored("date", pa.array([202401, None])) == [date(2024, 1, 1), None]


def test_day_or_month_first_is_not_guessed(typed, save, read):
    with pytest.raises(InputError, match=r"line 3.*'01/02/2024'.*--date-order"):
        typed("date", ["01/01/2024", "01/02/2024"])
    assert typed("date", ["01/02/2024"], date_order="mdy") == [date(2024, 1, 2)]
    files = save("d\n01/02/2024\n", "a.csv"), save("d\n13/02/2024\n", "b.csv")
    assert read(*files, d="date")["d"] == [date(2024, 2, 1), date(2024, 2, 13)]


@pytest.mark.parametrize("cell", ["02/13/2024", "2024-02-30", "soon", "12", "202413"])
def test_a_bad_date_is_located(typed, cell):
    with pytest.raises(InputError, match=f"line 3, column 'x': '{cell}' is not a date"):
        typed("date", ["13/02/2024", cell])


@pytest.mark.parametrize("option", ["decimal", "encoding", "separator"])
def test_a_bad_option_names_its_flag(option):
    with pytest.raises(InputError, match="--" + option.replace("_", "-")):
        ReadOptions(**{option: "other"})
