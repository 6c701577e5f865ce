"""From what a user typed to files on disk, and from a file's content to its format."""

import glob
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO
from urllib.parse import unquote

from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.tables.delimited import open_delimited
from calibrant.tables.jsonlines import open_json_lines
from calibrant.tables.request import ReadOptions
from calibrant.tables.source import File, Source
from calibrant.tables.text import Head

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
JSON_OBJECT = re.compile(r'\A(\s*\[|(#|//|`).*\n)?\s*\{\s*["}]')  # also behind a comment
UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook. Save it as plain .xlsx",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first, or pipe it in as -",
    b"\xfd7zX": "compressed with xz. Unpack it first, or pipe it in as -",
}


def find_files(paths: Sequence[FilePath], scratch: Path) -> list[File]:
    found = [file for path in paths for file in _expand(os.fspath(path), scratch)]
    if not found:
        raise InputError("No file was given.")
    times = Counter(file.path for file in found)
    for file in found:
        if times[file.path] > 1:
            raise InputError(f"{file.name} is given twice, so its rows would count twice.")
    # Files of one name are told apart by their folders.
    names = Counter(Path(file.name).name for file in found)
    return [
        File(file.path, name if names[name] == 1 else file.name, file.partition)
        for file in found
        for name in [Path(file.name).name]
    ]


def _expand(given: str, scratch: Path) -> Iterator[File]:
    if given == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' means standard input, but nothing is piped in.")
        yield File(_spooled(sys.stdin.buffer, scratch), "standard input")
        return
    if re.match(r"\w{2,}://", given):
        raise InputError(f"{given} is a URL. Calibrant reads local files only: download it first.")
    pattern = os.path.expanduser(given)  # noqa: PTH111
    literal = given and os.path.exists(pattern)  # noqa: PTH110
    hits = [pattern] if literal else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not hits:
        raise InputError(f"No file {'matches' if '*' in given else 'is named'} {given}.")
    for path in map(Path, hits):
        if path.is_dir():
            yield from _parquet_files(path)
        elif not path.is_file():  # a pipe can be read only once
            with path.open("rb") as stream:
                yield File(_spooled(stream, scratch), str(path))
        elif literal:
            yield File(path.resolve(), str(path))
        elif not _is_bookkeeping(path):
            yield File(path.resolve(), str(path), _partition(path))


def _is_bookkeeping(path: Path) -> bool:
    """Spark's markers and checksums, and Excel's lock files."""
    markers = ("_SUCCESS", "_metadata", "_common_metadata", "_committed", "_started", "~$", ".")
    return path.name.startswith(markers)


def _parquet_files(folder: Path) -> list[File]:
    if (folder / "_delta_log").is_dir():
        raise InputError(f"{folder} is a Delta table, which keeps deleted rows. Export it first.")
    files = []
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        hidden = any(part.startswith((".", "_")) and "=" not in part for part in inner.parts)
        if path.suffix.lower() in (".parquet", ".parq", ".pq") and not hidden and not path.is_dir():
            files.append(File(path.resolve(), str(path), _partition(inner)))
    if not files:
        raise InputError(
            f"{folder} is a folder with no Parquet files. For other files use a pattern, "
            f"such as '{folder / '*.csv'}'."
        )
    return files


def _partition(path: Path) -> tuple[tuple[str, str | None], ...]:
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return tuple((key, None if value == HIVE_NULL else unquote(value)) for key, value in pairs)


def _spooled(stream: BinaryIO, scratch: Path) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def open_source(file: File, wanted: Set[str], options: ReadOptions, scratch: Path) -> Source:
    """Go by content, since suffixes lie and pipes have none. A reader loads when it is needed."""
    with file.reading(), file.path.open("rb") as stream:
        magic = stream.read(4)
    if magic in UNREAD_FORMATS:
        raise InputError(f"{file.name} is {UNREAD_FORMATS[magic]}.")
    if magic == b"PAR1" or file.path.suffix.lower() == ".parquet":
        from calibrant.tables.parquet import open_parquet

        return open_parquet(file)
    if magic == b"PK\x03\x04":
        from calibrant.tables.workbook import open_workbook

        return open_workbook(file, wanted, options.sheet, scratch)
    head = Head.of(file, options.encoding)
    if JSON_OBJECT.search(head.text, endpos=1000):
        return open_json_lines(file, head)
    return open_delimited(file, head, wanted, options)
