"""Text files, plain or gzipped, in blocks of whole lines."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import chardet
import numpy as np

from calibrant.errors import InputError
from calibrant.tables.source import File

HEAD_BYTES = 2**20
BLOCK_CHARS = 2**23
MAX_ROW_CHARS = 2**24
# Bytes that the encoding lacks pass through, and matter only in a column that is read.
LENIENT = "surrogateescape"
ASCII_LOOKALIKES = ("utf-7", "hz")  # mail encodings, which would rewrite ids such as +AGE-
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
            guess = chardet.detect(data, max_bytes=HEAD_BYTES, exclude_encodings=ASCII_LOOKALIKES)
            encoding = guess["encoding"]
        if data and encoding is None:
            raise InputError(
                f"{file.name} is not CSV, TSV, JSON Lines, Parquet or xlsx. "
                "If it is text, give its --encoding."
            )
        if encoding is None or encoding == "ascii":
            encoding = "utf-8"
        with file.reading():
            text = data.decode(encoding, "replace").lstrip("\ufeff")
        if len(data) == HEAD_BYTES:
            text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1 or None]
        return cls(text, encoding, share)

    def estimate_rows(self, skipped_lines: int = 0) -> int:
        return round(max(count_lines(self.text.rstrip().encode()) - skipped_lines, 0) / self.share)


def blocks(file: File, encoding: str, skipped_lines: int = 0) -> Iterator[str]:
    with open_bytes(file) as (_, stream):
        text = io.TextIOWrapper(stream, encoding, LENIENT, newline="")
        for _ in range(skipped_lines):
            text.readline(MAX_ROW_CHARS)
        while block := text.read(BLOCK_CHARS):
            rest = text.readline(MAX_ROW_CHARS)
            if len(rest) == MAX_ROW_CHARS:
                raise InputError(f"{file.name} has a line of over {MAX_ROW_CHARS:,} characters.")
            yield (block + rest).removeprefix("\ufeff")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    return io.StringIO(text, newline="").readlines()


def count_lines(data: bytes) -> int:
    """As many as `split_lines` gives."""
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends[:-1])) + bool(data)


def encoding_error(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where} is not {encoding} text. Give the file's --encoding, such as cp1252."
    )
