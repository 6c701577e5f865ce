"""What every format provides: named columns, and batches of their cells as stored."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from calibrant.errors import InputError, listed, quoted
from calibrant.policy.labels import fold

CHUNK_ROWS = 2**19
BATCH_CELLS = 2**22


def batch_rows(cells_in_a_row: int) -> int:
    """How many rows to decode at a time, so that memory is bounded however wide they are."""
    return max(min(CHUNK_ROWS, BATCH_CELLS // max(cells_in_a_row, 1)), 1)


def position_names(width: int) -> tuple[str, ...]:
    return tuple(str(place) for place in range(1, width + 1))


def encoding_note(encoding: str) -> str:
    return (
        f"The text is read as {encoding}. If names look garbled, give the right encoding "
        "(--encoding)."
    )


@dataclass(frozen=True)
class File:
    """A file on disk, and what messages call it."""

    path: Path
    name: str
    partition: tuple[tuple[str, str | None], ...] = ()  # from folders named key=value

    @contextmanager
    def reading(self, *failures: type[Exception]) -> Iterator[None]:
        """Turn a decoder's failure, common or among `failures`, into an error naming this file."""
        failures += (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError)
        try:
            yield
        except InputError:
            raise
        except failures as error:
            if getattr(error, "errno", None):
                raise InputError(f"Cannot read {self.name}: {error}.") from None
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(f"{self.name} is damaged or cut short: {reason}.") from None


@dataclass(frozen=True)
class Batch:
    """Consecutive rows: an array for each column asked for, and the line or row each came from."""

    arrays: list[pa.Array]
    numbers: Sequence[int]
    records: Callable[[], pa.Array] | None = None  # for text formats, the rows as typed

    def split(self) -> Iterator[Batch]:
        for start in range(0, len(self.numbers), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield Batch([values[rows] for values in self.arrays], self.numbers[rows])


@dataclass(frozen=True, kw_only=True)
class Parser(ABC):
    """A file whose layout is known. It holds nothing open, so it pickles and threads share it."""

    is_typed: ClassVar[bool] = True
    options_used: ClassVar[tuple[str, ...]] = ()  # the fields of ReadOptions that parsing heeds

    file: File
    names: tuple[str, ...]
    estimated_rows: int
    decimal: str | None = None  # the mark that the file's first rows use
    unit: str = "row"
    day_zero: date | None = None  # what the format counts days from
    encoding: str | None = None  # None for a binary format
    has_header: bool = True
    types: tuple[pa.DataType, ...] = ()  # none if every column is text

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """The columns at these distinct positions, in file order."""

    @property
    def has_names(self) -> bool:
        """Without them its columns go by their positions, which say nothing of what they hold."""
        return self.has_header

    @property
    def legacy_encoding(self) -> str | None:
        return None if (self.encoding or "utf").lower().startswith("utf") else self.encoding

    def parts(self) -> Sequence[Parser]:
        """Pieces that can be read side by side."""
        return [self]

    def schema(self) -> pa.Schema:
        return pa.schema(
            zip(self.names, self.types or [pa.string()] * len(self.names), strict=True)
        )

    def require_positions(self, names: Iterable[str]) -> None:
        """Refuse a name other than a position, if there is no header."""
        for name in () if self.has_header else names:
            if fold(name) not in self.names:
                raise InputError(
                    f"{self.file.name} has no column {quoted(name)}. Its first row is taken for "
                    f"data, so name its columns by position: {listed(self.names, 6)}."
                )

    def where(self, number: int) -> str:
        return f"{self.file.name}, {self.unit} {number}"
