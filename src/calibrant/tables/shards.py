"""Independent pieces of a table, and the chunks of usable values that they give."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from calibrant.columns.column import BadValue
from calibrant.columns.number_text import read_numbers
from calibrant.errors import InputError, quoted
from calibrant.evidence.categories import Categories
from calibrant.tables.dates import read_dates
from calibrant.tables.labels import Spellings, read_labels, read_texts
from calibrant.tables.request import Column
from calibrant.tables.source import Batch, Source

Values = NDArray[Any] | Categories


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of the wanted columns. Its arrays may be read-only."""

    _values: Mapping[Column, Values]
    _numbers: Sequence[int]
    _source: Source

    def __getitem__(self, column: Column) -> Values:
        return self._values[column]

    def __len__(self) -> int:
        return len(self._numbers)

    def where(self, index: int) -> str:
        """Where a person would find this row, such as "test.csv, line 12"."""
        return self._source.where(self._numbers[index])


@dataclass(frozen=True)
class Conventions:
    """What is settled once for a whole table, so that its shards agree."""

    decimal: str | None
    date_orders: Mapping[Column, str | None]
    spellings: Mapping[Column, Spellings]


@dataclass(frozen=True, eq=False)
class Shard:
    """A piece of a table that any thread or process can read, any number of times."""

    source: Source
    positions: Mapping[Column, int]
    conventions: Conventions

    @property
    def estimated_rows(self) -> int:
        return self.source.estimated_rows

    def chunks(self) -> Iterator[Chunk]:
        positions = sorted(set(self.positions.values()))
        batches = (part for batch in self.source.batches(positions) for part in batch.split())
        return (chunk for chunk, _ in self.convert(batches, positions))

    def convert(
        self, batches: Iterable[Batch], positions: Sequence[int]
    ) -> Iterator[tuple[Chunk, Batch]]:
        """Each batch of the columns at `positions`, beside the chunk made of the wanted ones."""
        known = self.conventions.spellings
        spellings = {column: Spellings(known.get(column, {})) for column in self.positions}
        for batch in batches:
            arrays = dict(zip(positions, batch.arrays, strict=True))
            yield self._chunk(arrays, batch.numbers, spellings), batch

    def _chunk(
        self,
        arrays: Mapping[int, pa.Array],
        numbers: Sequence[int],
        spellings: Mapping[Column, Spellings],
    ) -> Chunk:
        values = {}
        for column, position in self.positions.items():
            cells, name = arrays[position], quoted(self.source.names[position])
            try:
                values[column] = self._read(column, cells, spellings[column])
            except BadValue as bad:
                where, value = self.source.where(numbers[bad.index]), quoted(cells[bad.index])
                raise InputError(f"{where}, column {name}: {value} {bad.reason}") from None
            except (pa.ArrowException, UnicodeError):
                raise InputError(
                    f"{self.source.file.name}, column {name}: "
                    f"cannot read its {cells.type} values as {column.kind}s."
                ) from None
        return Chunk(values, numbers, self.source)

    def _read(self, column: Column, cells: pa.Array, spellings: Spellings) -> Values:
        match column.kind:
            case "number":
                decimal = self.conventions.decimal
                return read_numbers(cells, decimal=decimal, usual=self.source.decimal)
            case "label":
                return read_labels(cells, spellings)
            case "text":
                return read_texts(cells, spellings)
            case "date":
                return read_dates(cells, self.conventions.date_orders[column])
