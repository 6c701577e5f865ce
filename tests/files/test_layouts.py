"""Text with spaces, row names, no header or blank rows."""

import io
from unittest.mock import patch

import numpy as np
import pytest

from calibrant.errors import InputError
from calibrant.files import delimited, text

BY_POSITION = {"1": "label", "2": "number"}


@pytest.mark.parametrize(
    "form",
    [{}, {"fmt": "%8.3f"}, {"fmt": "%-8g"}, {"delimiter": ","}, {"delimiter": "\t", "fmt": "%g"}],
    ids=str,
)
@pytest.mark.parametrize("header", [False, True])
def test_what_numpy_saves(save, read, form, header):
    stream, names = io.StringIO(), form.get("delimiter", " ").join("yp") * header
    np.savetxt(stream, [[1, 0.5], [0, 0.25], [1, 1]], header=names, **form)
    path, expected = save(stream.getvalue()), [[1, 0, 1], [0.5, 0.25, 1]]
    assert list(read(path, **BY_POSITION).values()) == expected
    if header:
        assert list(read(path, y="label", p="number").values()) == expected


@pytest.mark.parametrize("mark", [" ", ",", ";", "\t", "|"])
@pytest.mark.parametrize(("quote", "row_names"), [('"', "123"), ('"', "abc"), ("", "714")])
def test_r_row_names(save, read, mark, quote, row_names):
    rows = zip(row_names, ["1 0.5", "0 NA", "1 0.25"], strict=True)
    typed = "'y' 'p'\n" + "".join(f"'{name}' {rest}\n" for name, rest in rows)
    path = save(typed.replace("'", quote).replace(" ", mark))
    assert read(path, y="label", p="number") == {"y": [1, 0, 1], "p": [0.5, None, 0.25]}


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        ('"p"\n"1" 0.5\n"2" 0.25\n', [0.5, 0.25]),
        ('"y" "p"\n"1" 1 0,5\n"2" 0 0,25\n', [0.5, 0.25]),
        ('"y","p"\n"1",1,620\n"2",0,540\n', [620, 540]),
        ('"id" "p"\n"1" 7 0.5\n"2" 7 0.25\n', [0.5, 0.25]),
        ("id y p\n1 101 0 0.5\n2 102 0 0.25\n", [0.5, 0.25]),
        ("   y     p\n0  1  0.50\n1  0  0.25\n", [0.5, 0.25]),
        ('"g" "p"\n"1" "a 5\\" disk" 0.5\n"2" "b" 0.25\n', [0.5, 0.25]),
        ('g,p\n"C:\\",0.5\n"D:\\",0.25\n', [0.5, 0.25]),
        ("y p g\n1  a\n0 0.25 \n", [None, 0.25]),
        ("p\n24 %\n30 %\n", [0.24, 0.3]),
        ("p\n1 234\n2 345\n", [1234, 2345]),
        ("p\n1,5\n2,25\n", [1.5, 2.25]),
        ("Values of p by model\np\n0.5\n", [0.5]),
        ("loan id, p\nA 1, 0.5\n", [0.5]),
    ],
)
def test_spaces_and_commas_part_columns_only_where_they_should(save, read, content, scores):
    assert read(save(content), p="number") == {"p": scores}


@pytest.mark.parametrize(
    "content",
    [
        "y,p\n1,0,5\n0,0,25\n",
        "loan,y,p\n1,1,0,5\n2,0,0,25\n",
        '"loan","p"\n"a",0,5\n"b",0,25\n',
        '"id","p"\n"1",0,5\n"2",0,25\n',
        "loan,y,amount,p\n1,0,1,234.50,0.5\n2,0,2,000.00,0.25\n",
        "loan amount p\n1 1 234 0.5\n2 2 000 0.25\n",
        "id,p\n1,0.5,0.7\n2,0.25,0.1\n",
        "y\tp\n1\t0.5\t0.7\n0\t0.2\t0.1\n1\t0.5\t0.7\n",
        "q p\n0.1 0.5 0.7\n0.2 0.25 0.1\n",
        "loan,p\n1,0.5,\n2,0.25,7\n3,0.5,7\n",
        "loan,p\n1,0.5,0.7\n",
        "loan,p\nL1,0.08,0.9\nL2,0.3,0.1\n",
    ],
)
def test_a_value_that_slid_along_is_no_row_name(save, read, content):
    with pytest.raises(InputError, match=r"line 2 has \d fields.*add a name for those"):
        read(save(content), options={"separator": content.lstrip('"adilnoqy')[0]}, p="number")
    with pytest.raises(InputError):
        read(save(content), p="number")


def test_row_names_that_repeat_are_explained(save, read):
    with pytest.raises(InputError, match=r"line 2 has 3 fields.*add a name for those"):
        read(save("y p\na 1 0.5\na 0 0.5\n"), p="number")


def test_a_gap_in_aligned_columns_is_refused(save, read):
    with pytest.raises(InputError, match="line 3 has 2 fields where the header has 3"):
        read(save("y    p  n\n1  0.5  7\n0       7\n"), p="number")


@pytest.mark.parametrize(
    ("content", "first_row"),
    [
        ("1,0.5\n0,0.25\n", [1, 0.5]),
        ("1,0.5", [1, 0.5]),
        ("\n1;0,5\n0;0,25\n", [1, 0.5]),
        ("1 0,5\n0 0,25\n", [1, 0.5]),
        ("1, 0.5\n0, 0.25\n", [1, 0.5]),
        (" 1 0.5\n 0 0.2\n", [1, 0.5]),
        ("bad,620\ngood,700\n", ["bad", 620]),
        ("bad;0,5\ngood;0,25\n", ["bad", 0.5]),
        ("0,0\n1,0.5\n", [0, 0]),
        ("# run 7 of the model\n1 0.5\n0 0.25\n", [1, 0.5]),
    ],
)
def test_no_header(save, read, content, first_row):
    assert [values[0] for values in read(save(content), **BY_POSITION).values()] == first_row


@pytest.mark.parametrize(
    ("content", "names", "as_data", "as_names"),
    [
        ("1\n0.5\n", ["1"], [1, 0.5], [0.5]),
        ("1,2\n0,7\n", ["1", "2"], [2, 7], [7]),
        ("0,1,2\n7,0,0.5\n", ["1", "2"], [1, 0], [0.5]),
    ],
)
def test_numbers_that_may_be_names(save, read, content, names, as_data, as_names):
    path, kinds = save(content), dict.fromkeys(names, "number")
    with pytest.raises(InputError, match=r"may be names or data.*--no-header"):
        read(path, **kinds)
    assert read(path, options={"header": False}, **kinds)[names[-1]] == as_data
    assert read(path, options={"header": True}, **kinds)[names[-1]] == as_names


@pytest.mark.parametrize("content", ["0,1\n1,0\n", "2023,2024\n0.1,0.5\n", "bad,NA\ngood,0.5\n"])
def test_a_doubtful_first_row_is_neither_lost_nor_counted(save, read, content):
    with pytest.raises(InputError, match="may be names or data"):
        read(save(content), **BY_POSITION)


@pytest.mark.parametrize("header", ["y,1,2", "0,1,2", "Scores\ny,1,2", ",1,2"])
def test_columns_named_after_classes_keep_their_header(save, read, header):
    path = save(header + "\ncat,0.1,0.9\ndog,1,0\n")
    assert read(path, **{"1": "number", "2": "number"}) == {"1": [0.1, 1], "2": [0.9, 0]}


@pytest.mark.parametrize("content", ["y,p\n1,0.5\n0,0.2\n", "y,p\n1,620\n", "Title\n1,0.5\n"])
def test_a_row_that_holds_a_position_is_not_the_header(save, read, content):
    with pytest.raises(InputError, match="no column '1'"):
        read(save(content), **{"1": "label"})


@pytest.mark.parametrize("name", ["p", "0", "3"])
def test_positions_are_suggested(save, read, name):
    with pytest.raises(InputError, match=f"no column '{name}'.*by position: '1', '2'"):
        read(save("0,0.5\n1,0.25\n"), **{name: "number"})


def test_one_decimal_comma_or_two_columns(save, read):
    path = save("0,5\n0,25\n")
    with pytest.raises(InputError, match="one number or two"):
        read(path, **{"1": "number"})
    assert read(path, options={"separator": ";"}, **{"1": "number"}) == {"1": [0.5, 0.25]}


@pytest.mark.parametrize("block_chars", [1, 2, 5, 1000])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize(
    ("lines", "scores"),
    [
        ("p/0.1//0.9/", [0.1, None, 0.9]),
        ("p//0.1/ //0.9///", [None, 0.1, None, None, 0.9]),
        ('p/0.1//""//', [0.1, None, None]),
        ("p/0.1/0.9/\x1a", [0.1, 0.9]),
        ("/0.1//0.9", [None, 0.1, None, 0.9]),
    ],
)
def test_an_empty_line_in_one_column_is_missing(save, read, lines, scores, line_end, block_chars):
    name = "p" if "p" in lines else "1"
    path = save(lines.replace("/", line_end))
    with patch.object(text, "BLOCK_CHARS", block_chars):
        assert read(path, options={"encoding": "utf-8"}, **{name: "number"}) == {name: scores}


def test_a_run_of_empty_lines_is_not_held_without_end(save, read):
    with (
        patch.object(delimited, "MAX_BLANK_RUN", 2),
        pytest.raises(InputError, match=r"line 3.*NA"),
    ):
        read(save("p\n1\n\n\n\n1\n"), p="number")
