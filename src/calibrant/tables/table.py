"""Several files as one table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from calibrant.columns.arrow import is_text
from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.policy.labels import fold
from calibrant.policy.names import find_column
from calibrant.tables.dates import evident_order
from calibrant.tables.files import find_files, open_source
from calibrant.tables.labels import Spellings, read_texts
from calibrant.tables.request import Column, ReadOptions
from calibrant.tables.shards import Conventions, Shard
from calibrant.tables.source import Source

SHARED_SPELLINGS = 1000
NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Table:
    name: str
    shards: list[Shard]

    @property
    def estimated_rows(self) -> int:
        """Exact for Parquet and xlsx; for text, judged from the start of each file."""
        return sum(shard.estimated_rows for shard in self.shards)


@contextmanager
def open_table(
    paths: Sequence[FilePath], columns: Sequence[Column], options: ReadOptions = NO_OPTIONS
) -> Iterator[Table]:
    """Open files, globs, folders of Parquet or "-" (standard input) as one table.

    Every file is checked for the columns here; values are read when a shard is.
    """
    with open_sources(paths, columns, options) as sources:
        shards = make_shards(sources, columns, options)
        table = Table(_name(paths, sources), shards)
        if not table.estimated_rows:
            raise InputError(f"{table.name} has a header but no rows.")
        yield table


@contextmanager
def open_sources(
    paths: Sequence[FilePath], columns: Sequence[Column], options: ReadOptions
) -> Iterator[list[Source]]:
    wanted = {fold(column.name) for column in columns}
    with TemporaryDirectory(prefix="calibrant-") as folder:
        scratch = Path(folder)
        yield [open_source(file, wanted, options, scratch) for file in find_files(paths, scratch)]


def make_shards(
    sources: Sequence[Source], columns: Sequence[Column], options: ReadOptions
) -> list[Shard]:
    located = [
        (source, {each: find_column(each.name, source.names, source.file.name) for each in columns})
        for source in sources
    ]
    parts = [(part, positions) for source, positions in located for part in source.parts()]
    conventions = Conventions(
        options.decimal,
        {
            column: options.date_order or evident_order(_cells(parts, column))
            for column in columns
            if column.kind == "date"
        },
        {
            column: _first_spellings(_cells(parts, column))
            for column in columns
            if column.kind in ("label", "text") and len(parts) > 1
        },
    )
    return [Shard(part, positions, conventions) for part, positions in parts]


def _cells(
    parts: Sequence[tuple[Source, Mapping[Column, int]]], column: Column
) -> Iterator[pa.Array]:
    for source, positions in parts:
        for batch in source.batches([positions[column]]):
            yield batch.arrays[0]


def _first_spellings(cells: Iterator[pa.Array]) -> Spellings:
    spellings = Spellings()
    for values in islice(cells, 1):
        if is_text(values.type):
            with suppress(UnicodeError):  # the shard that holds the value names it
                read_texts(values, spellings)
    return Spellings(islice(spellings.items(), SHARED_SPELLINGS))


def _name(paths: Sequence[FilePath], sources: Sequence[Source]) -> str:
    first = Path(sources[0].file.name).name
    if len(paths) == 1 and os.path.isdir(paths[0]):  # noqa: PTH112
        return Path(paths[0]).resolve().name
    return first if len(sources) == 1 else f"{first} and {len(sources) - 1} more"
