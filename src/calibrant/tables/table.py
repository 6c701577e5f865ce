"""Several files as one table."""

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
from calibrant.policy.labels import fold
from calibrant.policy.names import find_column
from calibrant.tables.files import find_files
from calibrant.tables.formats import open_source
from calibrant.tables.request import ReadOptions
from calibrant.tables.shards import Chunk, Shard
from calibrant.tables.source import Source

NO_OPTIONS = ReadOptions()
MAX_JOINED_ROWS = 20_000_000


@dataclass(frozen=True)
class Table:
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
            alone = Shard(shard.source, {name: shard.positions[name]})
            yield from (chunk[name] for chunk in alone.chunks())

    def refuse_empty(self) -> InputError:
        return InputError(f"{self.name} has a header but no rows.")


@dataclass(frozen=True)
class Files:
    """Files whose layouts are known. Their values are read when a shard is."""

    name: str
    sources: list[Source]

    @property
    def names(self) -> tuple[str, ...]:
        return self.sources[0].names

    def table(self, names: Sequence[str]) -> Table:
        """Every file is checked for the columns here."""
        table = Table(self.name, make_shards(self.sources, names))
        if not table.estimated_rows:
            raise table.refuse_empty()
        return table

    def whole(self, names: Sequence[str]) -> dict[str, Column]:
        """These columns in memory, to be joined with those of another table."""
        table = self.table(names)
        if table.estimated_rows > MAX_JOINED_ROWS:
            raise InputError(
                f"Tables are joined in memory, up to {MAX_JOINED_ROWS:,} rows; {self.name} has "
                f"about {table.estimated_rows:,}. Join them where they are stored."
            )
        if not (chunks := list(table.chunks())):
            raise table.refuse_empty()
        starts = [0, *accumulate(map(len, chunks))]

        def where(index: int) -> str:
            at = bisect_right(starts, index) - 1
            return chunks[at].where(index - starts[at])

        arrays = {name: _end_to_end([each.arrays[name] for each in chunks], name) for name in names}
        together = Chunk(arrays, range(starts[-1]), chunks[0].source)
        marks = {source.decimal for source in self.sources} - {None}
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
    """Open files, globs, folders of Parquet or "-" (standard input) as one table."""
    wanted = set(map(fold, sought))
    with TemporaryDirectory(prefix="calibrant-") as folder:
        scratch = Path(folder)
        sources = [
            open_source(file, wanted, options, scratch) for file in find_files(paths, scratch)
        ]
        yield Files(_name(paths, sources), sources)


def make_shards(sources: Sequence[Source], names: Sequence[str]) -> list[Shard]:
    for source in sources:
        source.require_positions(names)
    shards = [
        Shard(source, {name: find_column(name, source.names, source.file.name) for name in names})
        for source in sources
    ]
    if len(shards) > 1:
        narrow = [_float32_columns(shard) for shard in shards]
        everywhere = frozenset.intersection(*narrow)
        shards = [
            replace(shard, widened=own - everywhere)
            for shard, own in zip(shards, narrow, strict=True)
        ]
    return [replace(shard, source=part) for shard in shards for part in shard.source.parts()]


def _float32_columns(shard: Shard) -> frozenset[str]:
    types = shard.source.types
    return frozenset(
        name for name, at in shard.positions.items() if types and types[at] == pa.float32()
    )


def _name(paths: Sequence[FilePath], sources: Sequence[Source]) -> str:
    first = Path(sources[0].file.name).name
    if len(paths) == 1 and os.path.isdir(paths[0]):  # noqa: PTH112
        return Path(paths[0]).resolve().name
    return first if len(sources) == 1 else f"{first} and {len(sources) - 1} more"
