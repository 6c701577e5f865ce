import bz2
import csv
import gzip
import io
import json
import pickle
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrant.columns.numbers import read_numbers
from calibrant.errors import InputError
from calibrant.files import text
from tests.samples import open_table

CLEAN = "y,p,city\n1,0.5,Zürich\n0,0.25,São Paulo\n"
KINDS = {"y": "label", "p": "number", "city": "text"}
EXPECTED = {"y": [1, 0], "p": [0.5, 0.25], "city": ["Zürich", "São Paulo"]}
SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": "Scores; final,,\nmodel,p,\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n0", "\n,,\n  \n0") + ",,\n\n",
    "rows of separators": CLEAN + ",,\n",
    "header case": CLEAN.replace("y,p,city", " Y ,P,City"),
    "spaces and quotes": 'y, p, city\n1, "0.5", "Zürich"\n0, "0.25", "São Paulo"\n',
    "padded rows": "y,p,city\n1,0.5,Zürich,\n0,0.25,São Paulo,\n",
    "padded header": CLEAN.replace("city", "city,"),
    "spaces": 'y p city\n1 0.5 Zürich\n0 0.25 "São Paulo"\n',
    "aligned": '  y     p city \n  1   0.5 Zürich \n  0  0.25 "São Paulo" \n',
    "write.table": '"y" "p" "city"\n"1" 1 0.5 "Zürich"\n"2" 0 0.25 "São Paulo"\n',
    "commented header": "# " + CLEAN,
    "json lines": '{"y":1,"p":0.5,"city":"Zürich"}\n{"city":"São Paulo","y":0,"p":0.25}',
    "mixed json": '{"y":1,"p":0.5,"city":"Zürich"}\n\n{"y":"0","p":"25%","city":"São Paulo"}\n',
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_gives_the_clean_result(save, read, form):
    assert read(save(SAVED_AS[form]), **KINDS) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.csv is empty"),
        ("y,p,city\n", "has a header but no rows"),
        ("Title\ny,score,city\n1,0.5,x\n", "no column 'p'. Its columns are 'y', 'score', 'city'"),
        ("y,p,p,city\n1,0.5,0.6,x\n", r"more than one column named 'p' \(columns 2 and 3\)"),
        (CLEAN + "Source: core\n", "line 4 has 1 field where the header has 3"),
        (CLEAN + "1,0,5,\n", "line 4 has 4 fields.*needs quotes"),
        (CLEAN + "Total,0.75,\n\n", "line 4 is a row of totals"),
        (CLEAN + '1,0.5,"Bern\n0,0.1,Rome\n', "line 4 opens a quote"),
        (CLEAN + '1,0.5,"Bern\n', "line 4 opens a quote"),
        (CLEAN + '1,0.5,"Bern\n0,0.1,"Rome"\n', "line 4 opens a quote"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "t.csv is damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not CSV"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (pickle.dumps([1]), "is a pickle"),
        (bz2.compress(CLEAN.encode()), "bzip2"),
        ('{"y":1,"p":0.5,"city":"x"}\n{"y":1,"p"', "line 2 is not one whole JSON object"),
        ('[{"y":1,"p":0.5,"city":"x"}]', "line 1 is not one whole JSON object"),
        (r'{"y":1,"p":0.5,"city":"x","\ud800":1}', "A key in t.csv is not utf-8"),
    ],
)
def test_refusals_name_the_cause(save, read, content, message):
    with pytest.raises(InputError, match=message):
        read(save(content), **KINDS)


@given(
    st.lists(st.none() | st.text('a,;" \n\ré\u2028', max_size=6), max_size=12),
    st.sampled_from(",;\t"),
    st.integers(1, 200),
)
def test_rows_keep_their_line_numbers_however_blocks_fall(save, notes, separator, block_chars):
    stream, lines = io.StringIO(), []
    writer = csv.writer(stream, delimiter=separator)
    writer.writerow(["n", "note"])
    for note in [*notes, "end"]:
        if note is None:
            writer.writerow(["", ""])
        else:
            lines.append(len(stream.getvalue().encode().splitlines()) + 1)
            writer.writerow([lines[-1], note])
    n = "n"
    with (
        patch.object(text, "BLOCK_CHARS", block_chars),
        open_table([save(stream.getvalue())], [n]) as table,
    ):
        chunks = list(table.shards[0].chunks())
    found = [
        (value, chunk.where(at))
        for chunk in chunks
        for at, value in enumerate(read_numbers(chunk[n]))
    ]
    assert found == [(line, f"t.csv, line {line}") for line in lines]


@given(st.lists(st.none() | st.floats(allow_nan=False), max_size=10))
def test_json_floats_survive(save, read, values):
    values = [0.5, *values]
    assert read(save("\n".join(json.dumps({"p": p}) for p in values)), p="number") == {"p": values}


def test_a_late_fraction_is_not_rounded(save, read):
    assert read(save("p\n" + "1\n" * 40_000 + "0.7\n"), p="number")["p"][-1] == 0.7
    assert read(save('{"p":1}\n' * 4000 + '{"p":0.7}'), p="number")["p"][-1] == 0.7


@pytest.mark.parametrize("block_chars", [7999, 10**6], ids=["first of its block", "within it"])
@pytest.mark.parametrize(
    "line",
    [
        *("null", " null", "\ufeffnull", "[1]", "7", '{"p":1}{"p":2}', '{"p":1} null'),
        *('{"p":1}null\n{"p":\n1}', '{"x":[\n{}]} null'),  # as many values as lines
        '{"p":1}{"p":2}\n{"p":\n1}',
    ],
)
def test_a_late_json_line_that_is_no_object(save, read, line, block_chars):
    path = save('{"p":1}\n' * 4000 + line + "\n")
    with (
        patch.object(text, "BLOCK_CHARS", block_chars),
        pytest.raises(InputError, match="line 4001 is not one whole JSON object"),
    ):
        read(path, p="number")


def test_null_as_the_first_json_line(save, read):
    with pytest.raises(InputError, match="line 1 is not one whole JSON object"):
        read(save('null\n{"p":1}\n'), p="number")


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *(("cp1252", [name]) for name in ("Île", "Besançon", "Forlì", "Großkunde", "18–25")),
        ("cp1250", ["Łódź"]),
        ("cp1250", ["Jihočeský", "Ústecký"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp932", ["東京", "大阪", "名古屋"]),
        ("utf-8", ["+AGE-", "~{<:Ky~}"]),
    ],
)
def test_a_few_letters_show_the_code_page(save, read, encoding, names):
    path = save("".join(["y,p,region\n", *(f"1,0.5,{name}\n" for name in names)]).encode(encoding))
    assert read(path, region="text") == {"region": names}


def test_a_row_with_only_unwanted_cells_is_a_row(save, read):
    assert read(save("p,id\n0.5,a\n,b\n,\n"), p="number") == {"p": [0.5, None]}


def test_one_column_of_decimal_commas(save, read):
    assert read(save("p\n0,5\n1\n"), p="number") == {"p": [0.5, 1]}


def test_a_late_windows_letter_matters_only_where_it_is_read(save, read):
    path = save(("p,city\n" + "0.5,Bern\n" * 20 + "0.1,Zürich\n").encode("cp1252"))
    with patch.object(text, "HEAD_BYTES", 64):
        assert read(path, p="number")["p"][-1] == 0.1
        with pytest.raises(InputError, match=r"line 22 is not utf-8 text.*--encoding"):
            read(path, city="text")
        assert read(path, options={"encoding": "cp1252"}, city="text")["city"][-1] == "Zürich"


@pytest.mark.parametrize("head_bytes", range(40, 43))
def test_a_letter_cut_by_the_sample_is_still_utf8(save, read, head_bytes):
    with patch.object(text, "HEAD_BYTES", head_bytes):
        assert read(save("g\nBern\n" + "東京" * 20), g="text") == {"g": ["Bern", "東京" * 20]}


def test_an_endless_line_is_refused(save, read):
    path = save(gzip.compress(b"p\n0.5\n" + b"1" * 2**25, 1))
    with pytest.raises(InputError, match="has a line of over"):
        read(path, p="number")
