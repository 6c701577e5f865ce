"""Independent pieces of a table, and the chunks of named columns that they give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from calibrant.columns.column import Column
from calibrant.columns.stored import typed
from calibrant.errors import quoted
from calibrant.files.parser import Batch, Parser


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of the wanted columns, as stored."""

    arrays: Mapping[str, pa.Array]
    numbers: Sequence[int]
    parser: Parser

    def __getitem__(self, name: str) -> Column:
        """Its values may be read-only."""
        title, parser = f"Column {quoted(name)}", self.parser
        values = self.arrays[name]
        # Delimited text is checked as it is parsed.
        if parser.is_typed or isinstance(values, pa.ChunkedArray):
            values = typed(values, f"{title} of {parser.file.name}")
        known = (parser.decimal, parser.day_zero, parser.is_typed, parser.has_names)
        return Column(values, title, name, self.where, *known)

    def __len__(self) -> int:
        return len(self.numbers)

    def is_null(self, name: str) -> bool:
        """In every row."""
        return bool(self.arrays[name].null_count == len(self))

    def where(self, index: int) -> str:
        """Where a person would find this row, such as "test.csv, line 12"."""
        return self.parser.where(self.numbers[index])


@dataclass(frozen=True, eq=False)
class Shard:
    """A piece of a table that any thread or process can read, any number of times.

    The columns that are `widened` hold float32 here and not elsewhere in the table. Each such
    value stands for its shortest decimal, as it would in a text file.
    """

    parser: Parser
    positions: Mapping[str, int]
    widened: frozenset[str] = frozenset()

    @property
    def estimated_rows(self) -> int:
        return self.parser.estimated_rows

    def chunks(self) -> Iterator[Chunk]:
        positions = sorted(set(self.positions.values()))
        batches = (part for batch in self.parser.batches(positions) for part in batch.split())
        return (chunk for chunk, _ in self.convert(batches, positions))

    def convert(
        self, batches: Iterable[Batch], positions: Sequence[int]
    ) -> Iterator[tuple[Chunk, Batch]]:
        """Each batch of the columns at `positions`, beside the chunk made of the wanted ones."""
        for batch in batches:
            by_position = dict(zip(positions, batch.arrays, strict=True))
            arrays = {name: by_position[at] for name, at in self.positions.items()}
            for name in self.widened:
                arrays[name] = arrays[name].cast(pa.string()).cast(pa.float64())
            yield Chunk(arrays, batch.numbers, self.parser), batch
