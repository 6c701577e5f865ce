"""What every format provides: named columns, and batches of their cells as stored."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa

from calibrant.errors import InputError

CHUNK_ROWS = 2**19


@dataclass(frozen=True)
class File:
    """A file on disk, and what messages call it."""

    path: Path
    name: str
    partition: tuple[tuple[str, str | None], ...] = ()  # from folders named key=value

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn a decoder's failure into an error that names this file."""
        try:
            yield
        except (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError) as error:
            if getattr(error, "errno", None):
                raise InputError(f"Cannot read {self.name}: {error}.") from None
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(f"{self.name} is damaged or cut short: {reason}.") from None


@dataclass(frozen=True)
class Batch:
    """Consecutive rows: an array for each column asked for, and the line or row each came from."""

    arrays: list[pa.Array]
    numbers: Sequence[int]
    records: Callable[[], list[str]] | None = None  # the rows as typed, for text formats

    def split(self) -> Iterator["Batch"]:
        for start in range(0, len(self.numbers), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            yield Batch([values[rows] for values in self.arrays], self.numbers[rows])


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """A file whose layout is known. It holds nothing open, so it pickles and threads share it."""

    file: File
    names: tuple[str, ...]
    estimated_rows: int
    decimal: str | None = None  # the mark that the file's first rows use
    unit: str = "row"
    day_zero: date | None = None  # what the format counts days from

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        """The columns at these distinct positions, in file order."""

    def parts(self) -> Sequence["Source"]:
        """Pieces that can be read side by side."""
        return [self]

    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])

    def where(self, number: int) -> str:
        return f"{self.file.name}, {self.unit} {number}"
