"""Tables of findings: of rows, of named rows, and of arrays along a curve."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from calibrant.records import frames
from calibrant.records.record import Record

if TYPE_CHECKING:
    import pandas
    import polars

Row = TypeVar("Row", bound=Record, covariant=True)


class Framed:
    """An estimate becomes three columns: its own name, and that with `_low` and `_high`."""

    def _lines(self) -> Sequence[frames.Line]:
        raise NotImplementedError

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a pandas frame, with numbers as numbers."""
        return frames.to_pandas(self._lines())

    def to_polars(self) -> "polars.DataFrame":
        """The table as a Polars frame, with numbers as numbers."""
        return frames.to_polars(self._lines())


class Table(tuple[Row, ...], Framed):
    """A tuple of records."""

    def _lines(self) -> Sequence[frames.Line]:
        return list(map(frames.line_of, self))


class NamedTable(Mapping[str, Row], Framed):
    """A read-only mapping of names to records."""

    def __init__(self, rows: Mapping[str, Row]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Row:
        return self._rows[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return repr(self._rows)

    def _lines(self) -> Sequence[frames.Line]:
        return [{"name": name, **frames.line_of(row)} for name, row in self.items()]


class Tabulated(Record, Framed, Generic[Row]):
    """Findings about a table. They iterate and index as its `rows` do."""

    if TYPE_CHECKING:

        @property
        def rows(self) -> Table[Row]: ...

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, place: int) -> Row:
        return self.rows[place]

    def __len__(self) -> int:
        return len(self.rows)

    def _lines(self) -> Sequence[frames.Line]:
        return self.rows._lines()


class Curve(Record, Framed):
    """A record whose arrays are the columns of a table."""

    def _lines(self) -> Sequence[frames.Line]:
        return frames.lines_along(self)
