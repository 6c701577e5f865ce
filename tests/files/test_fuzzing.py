"""Any bytes end in rows or an InputError, soon and in little memory, however they are read."""

import gzip
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from calibrant.errors import InputError
from calibrant.files import ReadOptions, delimited, jsonlines, text
from calibrant.files.formats import open_parser
from calibrant.files.parser import File

MAX_BYTES = 2**26
STARTS = [
    *(
        b"",
        b"p\n",
        b"y,p\n1,0.5\n",
        b"y p\n",
        b" y  p\n 1  2\n",
        b'"y" "p"\n"1" 0 0.5\n',
        b"1;0,5\n",
    ),
    *(
        b'{"p":1}\n',
        b'{"p":"a","y":true}\r\n',
        b"\xff\xfe",
        b"\x1f\x8b\x08",
        b"PAR1",
        b"PK\x03\x04",
    ),
    *(b"\x93NUMPY\x01\x00\x10\x00", b"ARROW1\0\0", b"\xff\xff\xff\xff", b"<stata_dta>"),
]
PIECES = [
    *(bytes([code]) for code in b',;\t| "\n\r\\#{}[]:01py\x00\x1a\xe9\xff'),
    *(b"\r\n", b"\r\r\n", b"0.5", b"NA", b"null", b'"p":', b'{"p":2}\n', b"Total", b"\xef\xbb\xbf"),
]
WANTED = [{"p"}, {"y", "p"}, {"1"}, {"1", "2"}]
OPTIONS = [{}, {"header": False}, {"header": True}, {"separator": " "}, {"encoding": "utf-8"}]


def outcome(path, wanted, options, for_copy):
    """Each row's line and cells, or None if the file is refused."""
    try:
        file = File(path, path.name)
        source = open_parser(file, wanted, ReadOptions(**options, for_copy=for_copy), path.parent)
        batches = source.batches(range(len(source.names))) if source.names else []
        return [
            repr(row)  # in which NaN equals NaN
            for batch in batches
            for row in zip(batch.numbers, *(each.to_pylist() for each in batch.arrays), strict=True)
        ]
    except InputError:
        return None


def check(path, *request):
    whole = outcome(path, *request)
    with (
        patch.object(text, "BLOCK_CHARS", 3),
        patch.object(delimited.Delimited, "_read_regular", return_value=None),
        patch.object(jsonlines, "_read_regular", return_value=None),
    ):
        assert outcome(path, *request) == whole


@pytest.fixture(scope="module")
def path(save):
    """With the libraries' own tables loaded, so that they do not count as the parser's memory."""
    path = save(b"p\n\xe9\n")
    outcome(path, {"p"}, {}, False)
    return path


@pytest.mark.long
@settings(max_examples=400, derandomize=True, deadline=5000)
@given(
    start=st.sampled_from(STARTS),
    rest=st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join) | st.binary(max_size=40),
    packed=st.booleans(),
    asked=st.tuples(st.sampled_from(WANTED), st.sampled_from(OPTIONS), st.booleans()),
)
@example(start=b" ", rest=b"\xef\xbb\xbf0  2\n", packed=False, asked=({"1"}, {}, False))
@example(start=b"p\n", rest=b"1\n\xef\xbb\xbf2\n" * 3, packed=False, asked=({"p"}, {}, False))
@example(start=b"", rest=b"null\n\n\n" * 100, packed=False, asked=({"p"}, {}, False))
@example(start=b"p\n", rest=b"1\n" * 99 + b"\x1a\n2\n", packed=False, asked=({"p"}, {}, False))
def test_any_bytes_give_rows_or_a_refusal(path, start, rest, packed, asked):
    path.write_bytes(gzip.compress(start + rest) if packed else start + rest)
    tracemalloc.start()
    try:
        check(path, *asked)
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES
    finally:
        tracemalloc.stop()
