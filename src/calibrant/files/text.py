"""Text files, plain or gzipped, in blocks of whole lines."""

import codecs
import gzip
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import chardet
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibrant.columns.arrow import from_strings
from calibrant.errors import InputError
from calibrant.files.parser import File

HEAD_BYTES = 2**20
BLOCK_CHARS = 2**22
MAX_ROW_CHARS = 2**24
# Bytes that the encoding lacks pass through, and matter only in a column that is read.
LENIENT = "surrogateescape"
_CARRIED = "surrogatepass"
# Among columns of numbers a few letters are all there is to go by, and others would often win on
# western names: Thai, Baltic, Big5, and the old Mac, DOS and mail encodings.
ENCODINGS_IN_USE = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc-jp", "gb18030", "cp949"),
)
BYTE_ORDER_MARK = "\ufeff"
GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def open_bytes(file: File) -> Iterator[tuple[io.BufferedReader, io.BufferedReader | gzip.GzipFile]]:
    """The bytes on disk, and the same without their compression."""
    with file.reading(), file.path.open("rb") as stored:
        yield stored, gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == GZIP_MAGIC else stored


@dataclass(frozen=True)
class Head:
    """The first lines of a file, and the share of the file that they make up."""

    text: str
    encoding: str
    share: float

    @classmethod
    def of(cls, file: File, encoding: str | None) -> Self:
        with open_bytes(file) as (stored, stream):
            data = stream.read(HEAD_BYTES)
            share = stored.tell() / file.path.stat().st_size if stream.read(1) else 1.0
        if encoding is None:
            guess = chardet.detect(data, max_bytes=HEAD_BYTES, include_encodings=ENCODINGS_IN_USE)
            encoding = guess["encoding"]
        if data and encoding is None:
            raise InputError(
                f"{file.name} is not CSV, JSON Lines, Parquet or another format that is read. "
                "If it is text, give its --encoding."
            )
        if encoding is None or encoding == "ascii":
            encoding = "utf-8"
        with file.reading():
            text = data.decode(encoding, "replace").lstrip(BYTE_ORDER_MARK)
        if len(data) == HEAD_BYTES:
            text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1 or None]
        return cls(text, codecs.lookup(encoding).name, share)

    def estimate_rows(self, skipped_lines: int = 0) -> int:
        n_lines = count_lines(self.text.rstrip().encode(errors="replace"))
        return round(max(n_lines - skipped_lines, 0) / self.share)


@contextmanager
def _open_text(file: File, encoding: str) -> Iterator[io.TextIOWrapper]:
    with open_bytes(file) as (_, stream):
        yield io.TextIOWrapper(stream, encoding, LENIENT, newline="")


def first_lines(file: File, encoding: str, count: int) -> list[str]:
    """Unlike the head's, these lines keep the bytes that the encoding lacks."""
    with _open_text(file, encoding) as text:
        return [text.readline(MAX_ROW_CHARS).lstrip(BYTE_ORDER_MARK) for _ in range(count)]


def is_gzipped(file: File) -> bool:
    with open_bytes(file) as (stored, stream):
        return stream is not stored


def blocks(file: File, encoding: str, skipped_lines: int = 0) -> Iterator[str]:
    with _open_text(file, encoding) as text:
        for _ in range(skipped_lines):
            text.readline(MAX_ROW_CHARS)
        marks = "" if skipped_lines else BYTE_ORDER_MARK
        while block := text.read(BLOCK_CHARS):
            rest = text.readline(MAX_ROW_CHARS)
            if len(rest) == MAX_ROW_CHARS:
                raise InputError(f"{file.name} has a line of over {MAX_ROW_CHARS:,} characters.")
            yield (block + rest).lstrip(marks)
            marks = ""


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    return io.StringIO(text, newline="").readlines()


def as_records(rows: Sequence[str]) -> pa.Array:
    """Rows as typed, which `text_of` gives back whatever bytes they hold."""
    return from_strings(rows, _CARRIED)


def lines_of(block: str) -> pa.Array:
    """`as_records(split_lines(block))`."""
    data = block.encode(errors=_CARRIED)
    starts = np.concatenate([[0], np.flatnonzero(line_breaks(data)) + 1, [len(data)]])
    buffers = [None, pa.py_buffer(starts.astype(np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(starts) - 1, buffers)


def text_of(lines: pa.Array) -> str:
    """All of them, end to end."""
    _, offsets, data = lines.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[lines.offset, lines.offset + len(lines)]]
    return str(memoryview(data)[start:stop], "utf-8", _CARRIED)


def line_breaks(data: bytes) -> NDArray[np.bool_]:
    """For each byte but the last, whether a line starts after it."""
    codes = np.frombuffer(data, np.uint8)
    ends: NDArray[np.bool_] = codes == ord("\n")
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return ends[:-1]


def count_lines(data: bytes) -> int:
    """As many as `split_lines` gives."""
    return int(np.count_nonzero(line_breaks(data))) + bool(data)


def encoding_error(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where} is not {encoding} text. Give the file's --encoding, such as cp1252."
    )
