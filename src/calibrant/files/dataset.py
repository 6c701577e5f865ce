"""Several files as one dataset."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from calibrant.columns.column import Column
from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.files.finding import find_files
from calibrant.files.formats import open_parser
from calibrant.files.parser import Parser
from calibrant.files.request import ReadOptions
from calibrant.files.shards import Chunk, Shard
from calibrant.policy.labels import fold
from calibrant.policy.names import find_column

NO_OPTIONS = ReadOptions()
MAX_JOINED_ROWS = 20_000_000


@dataclass(frozen=True)
class Dataset:
    """Chosen columns of some files."""

    name: str
    shards: list[Shard]

    @property
    def estimated_rows(self) -> int:
        """Exact for Parquet and xlsx; for text, judged from the start of each file."""
        return sum(shard.estimated_rows for shard in self.shards)

    def chunks(self) -> Iterator[Chunk]:
        return (chunk for shard in self.shards for chunk in shard.chunks())

    def column_in_chunks(self, name: str) -> Iterator[Column]:
        """Read without the other columns."""
        for shard in self.shards:
            alone = Shard(shard.parser, {name: shard.positions[name]})
            yield from (chunk[name] for chunk in alone.chunks())

    def refuse_empty(self) -> InputError:
        return InputError(f"{self.name} has a header but no rows.")


@dataclass(frozen=True)
class Files:
    """Files whose layouts are known. Their values are read when a shard is."""

    name: str
    parsers: list[Parser]

    @property
    def names(self) -> tuple[str, ...]:
        return self.parsers[0].names

    def dataset(self, names: Sequence[str]) -> Dataset:
        """Every file is checked for the columns here."""
        dataset = Dataset(self.name, make_shards(self.parsers, names))
        if not dataset.estimated_rows:
            raise dataset.refuse_empty()
        return dataset

    def whole(self, names: Sequence[str]) -> dict[str, Column]:
        """These columns in memory, to be joined with those of another dataset."""
        dataset = self.dataset(names)
        if dataset.estimated_rows > MAX_JOINED_ROWS:
            raise InputError(
                f"Tables are joined in memory, up to {MAX_JOINED_ROWS:,} rows; {self.name} has "
                f"about {dataset.estimated_rows:,}. Join them where they are stored."
            )
        if not (chunks := list(dataset.chunks())):
            raise dataset.refuse_empty()
        starts = [0, *accumulate(map(len, chunks))]

        def where(index: int) -> str:
            at = bisect_right(starts, index) - 1
            return chunks[at].where(index - starts[at])

        arrays = {name: _end_to_end([each.arrays[name] for each in chunks], name) for name in names}
        together = Chunk(arrays, range(starts[-1]), chunks[0].parser)
        marks = {parser.decimal for parser in self.parsers} - {None}
        decimal = marks.pop() if len(marks) == 1 else None
        return {name: together[name]._replace(where=where, decimal=decimal) for name in arrays}


def _end_to_end(arrays: Sequence[pa.Array], name: str) -> pa.ChunkedArray:
    """Files that store a column in different types agree on its text."""
    if len({array.type for array in arrays}) == 1:
        return pa.chunked_array(arrays)
    try:
        return pa.chunked_array([array.cast(pa.string()) for array in arrays])
    except pa.ArrowException:
        raise InputError(f"The files store the column {name!r} in different types.") from None


@contextmanager
def open_files(
    paths: Sequence[FilePath], sought: Sequence[str], options: ReadOptions = NO_OPTIONS
) -> Iterator[Files]:
    """Open files, globs, folders of Parquet or "-" (standard input) as one dataset."""
    wanted = set(map(fold, sought))
    with TemporaryDirectory(prefix="calibrant-") as folder:
        scratch = Path(folder)
        parsers = [
            open_parser(file, wanted, options, scratch) for file in find_files(paths, scratch)
        ]
        yield Files(_name(paths, parsers), parsers)


def make_shards(parsers: Sequence[Parser], names: Sequence[str]) -> list[Shard]:
    for parser in parsers:
        parser.require_positions(names)
    shards = [
        Shard(parser, {name: find_column(name, parser.names, parser.file.name) for name in names})
        for parser in parsers
    ]
    if len(shards) > 1:
        narrow = [_float32_columns(shard) for shard in shards]
        everywhere = frozenset.intersection(*narrow)
        shards = [
            replace(shard, widened=own - everywhere)
            for shard, own in zip(shards, narrow, strict=True)
        ]
    return [replace(shard, parser=part) for shard in shards for part in shard.parser.parts()]


def _float32_columns(shard: Shard) -> frozenset[str]:
    types = shard.parser.types
    return frozenset(
        name for name, at in shard.positions.items() if types and types[at] == pa.float32()
    )


def _name(paths: Sequence[FilePath], parsers: Sequence[Parser]) -> str:
    first = Path(parsers[0].file.name).name
    if len(paths) == 1 and os.path.isdir(paths[0]):  # noqa: PTH112
        return Path(paths[0]).resolve().name
    return first if len(parsers) == 1 else f"{first} and {len(parsers) - 1} more"
