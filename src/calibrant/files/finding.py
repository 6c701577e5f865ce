"""From what a user typed to the files on disk that hold the rows."""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO
from urllib.parse import unquote

from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.files.formats import is_parquet
from calibrant.files.managed import is_named_like_a_part, refuse_managed
from calibrant.files.parser import File
from calibrant.paths import STAGING, STANDARD_INPUT, files_under, hits

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Markers and checksums of Spark and S3, and what Excel and Windows leave in a folder.
BOOKKEEPING = re.compile(
    r"_SUCCESS.*|_(common_)?metadata|_(committed|started)_\w+|.*\.crc|.*_\$folder\$"
    r"|~\$.*|Thumbs\.db|desktop\.ini"
)
NOTES = re.compile(r"(README|LICEN[CS]E)(\.txt)?|.*\.(md|html?|pdf|png)", re.IGNORECASE)


def find_files(paths: Sequence[FilePath], scratch: Path) -> list[File]:
    try:
        found = [
            file for path in paths for file in _expand(os.fspath(path), len(paths) == 1, scratch)
        ]
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or 'the input'}: {error.strerror}."
        ) from None
    if not found:
        raise InputError("No file with data was given.")
    times = Counter(file.path for file in found)
    for file in found:
        if times[file.path] > 1:
            raise InputError(f"{file.name} is given twice, so its rows would count twice.")
    # Files of one name are told apart by their folders.
    names = Counter(Path(file.name).name for file in found)
    return [
        replace(file, name=name) if names[name := Path(file.name).name] == 1 else file
        for file in found
    ]


def _expand(given: str, alone: bool, scratch: Path) -> Iterator[File]:
    if given == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("'-' means standard input, but nothing is piped in.")
        yield File(_spooled(sys.stdin.buffer, scratch), "standard input")
        return
    if re.match(r"\w{2,}://", given):
        raise InputError(f"{given} is a URL. Calibrant reads local files only: download it first.")
    found, typed = hits(given), Path(os.path.expanduser(given))  # noqa: PTH111
    if not found:
        raise InputError(f"No file {'matches' if '*' in given else 'is named'} {given}.")
    literal = found == [typed]
    chosen = literal and alone  # one of several paths may come from the shell's own pattern
    refuse_managed(
        path if path.is_dir() else path.parent
        for path in found
        if path.is_dir() or (_is_parquet(path) and (not chosen or is_named_like_a_part(path)))
    )
    n_typed = len(list(takewhile(lambda part: not re.search(r"[*?[]", part), typed.parts)))
    for path in found:
        if not chosen:
            if BOOKKEEPING.fullmatch(path.name):
                continue
            folders = path.parts if path.is_dir() else path.parent.parts
            _refuse_set_aside(path, folders, () if literal else folders[n_typed:])
        if path.is_dir():
            yield from _folder(path, () if literal else path.parts)
        elif not path.is_file():  # a pipe can be read only once
            with path.open("rb") as stream:
                yield File(_spooled(stream, scratch), str(path))
        else:
            yield File(path.resolve(), str(path), () if literal else _partition(path.parent.parts))


def _is_parquet(path: Path) -> bool:
    return path.is_file() and is_parquet(path)


def _refuse_set_aside(path: Path, parts: Sequence[str], untyped: Sequence[str]) -> None:
    """Spark and Arrow pass over these names, so neither reading nor skipping them is safe."""
    hidden = (part for part in untyped if part.startswith((".", "_")) and "=" not in part)
    if name := next(filter(STAGING.fullmatch, parts), None) or next(hidden, None):
        raise InputError(
            f"{path} may hold unfinished or discarded rows, as the name {name!r} says. "
            "Name the files in a way that leaves it out, or rename it if its rows count."
        )


def _folder(folder: Path, outer: Sequence[str]) -> list[File]:
    paths = [path for path in files_under(folder) if _holds_data(path)]
    refuse_managed(path.parent for path in paths)
    others = [path for path in paths if not _is_parquet(path)]
    if len(others) == len(paths):
        raise InputError(
            f"{folder} is a folder with no Parquet files. For other files use a pattern, "
            f"such as '{folder / '*.csv'}'."
        )
    if others:
        raise InputError(
            f"{others[0]} lies among Parquet files but is not one. Move it, or choose the files "
            f"with a pattern, such as '{folder / '**' / '*.parquet'}'."
        )
    files = []
    for path in paths:
        inner = path.relative_to(folder).parts
        _refuse_set_aside(path, (), inner)
        files.append(File(path.resolve(), str(path), _partition([*outer, *inner[:-1]])))
    return files


def _holds_data(path: Path) -> bool:
    if BOOKKEEPING.fullmatch(path.name) or NOTES.fullmatch(path.name):
        return False
    return bool(path.stat().st_size) or _is_parquet(path)  # Hive leaves a bucket with no rows empty


def _partition(folders: Sequence[str]) -> tuple[tuple[str, str | None], ...]:
    pairs = (part.split("=", 1) for part in folders if "=" in part)
    return tuple((key, None if value == HIVE_NULL else unquote(value)) for key, value in pairs)


def _spooled(stream: BinaryIO, scratch: Path) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)
