from datetime import date, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

from calibrant.errors import InputError
from calibrant.files import append_columns, workbook


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        made = openpyxl.Workbook()  # its first sheet stays empty
        for name, rows in sheets.items():
            sheet = made.create_sheet(name)
            for row in rows:
                sheet.append(row)
        made.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return book


def test_finds_the_sheet_and_header_and_keeps_every_digit(book, read):
    rows = [
        [],
        [None, "Scores"],
        [None, "y", "p", "g", "d"],
        [None, True, 0.1234567890123, "007", datetime(2024, 1, 2, 3)],
        [],
        [None, False, 1e-15, "NA", "2024-02-03"],
        [None, False, "50%", 7, None],
    ]
    assert read(
        book(notes=[["Read me"]], data=rows), y="label", p="number", g="text", d="date"
    ) == {
        "y": [True, False, False],
        "p": [0.1234567890123, 1e-15, 0.5],
        "g": ["007", "NA", "7"],
        "d": [date(2024, 1, 2), date(2024, 2, 3), None],
    }


def test_na_among_numbers_is_still_a_segment(book, read):
    assert read(book(data=[["g"], [1], ["NA"]]), g="text") == {"g": ["1", "NA"]}


def test_two_fitting_sheets_need_a_choice(book, read):
    path = book(train=[["p"], [0.1]], test=[["p"], [0.2]])
    with pytest.raises(InputError, match=r"'train', 'test'.*--sheet"):
        read(path, p="number")
    assert read(path, options={"sheet": "Test"}, p="number") == {"p": [0.2]}
    with pytest.raises(InputError, match="no sheet 'valid'"):
        read(path, options={"sheet": "valid"}, p="number")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[], ["p"], [0.1], [], ["high"]], "t.xlsx, sheet 'data', row 5, column 'p': 'high'"),
        ([["g", "p"], ["a", 0.1], ["Total", 0.1]], "row 3 is a row of totals"),
        ([["p"]], "no rows"),
        ([], "is empty"),
        ([["p"], *[[]] * 9000, {"XFD": 1}], "spans 9,002 rows and 16,384 columns"),
    ],
)
def test_refusals_name_the_cause(book, read, rows, message):
    with pytest.raises(InputError, match=message):
        read(book(data=rows), p="number")


def test_damaged_and_oversized_workbooks(book, read, monkeypatch):
    path = book(data=[["p"], [0.1]])
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        read(path, p="number")
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=r"t\.xlsx is damaged"):
        read(path, p="number")


def test_cells_keep_their_types_when_copied(book, tmp_path):
    row = {"id": "007", "n": 12, "p": 0.1234567890123, "d": date(2024, 1, 2), "ok": True}
    p, out = "p", tmp_path / "out.parquet"
    append_columns(
        book(data=[list(row), list(row.values())]), out, [p], lambda c: {"q": c[p].values}
    )
    assert repr(pq.read_table(out).to_pylist()) == repr([row | {"q": row["p"]}])


def test_a_sheet_without_a_header(book, read):
    path, by_position = book(data=[[], [1, 0.5], [0, 0.25]]), {"1": "label", "2": "number"}
    assert read(path, **by_position) == {"1": [1, 0], "2": [0.5, 0.25]}
    with pytest.raises(InputError, match="by position"):
        read(path, p="number")
    with pytest.raises(InputError, match="--sheet"):
        read(book(train=[[1, 0.5]], test=[[0, 0.5]]), **by_position)


def test_an_empty_cell_in_one_column_is_missing(book, read):
    assert read(book(data=[["p"], [], [0.1], [], [0.9]]), p="number") == {
        "p": [None, 0.1, None, 0.9]
    }
