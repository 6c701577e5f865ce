"""Tables of findings: of rows, of named rows, and of arrays along a curve."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, get_args, overload

from calibrant.records import frames
from calibrant.records.record import Record

if TYPE_CHECKING:
    import pandas
    import polars


def row_type(table: type) -> Any:
    return get_args(table.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Framed:
    """An estimate becomes three columns: its own name, and that with `_low` and `_high`."""

    def _series(self) -> list[frames.Series]:
        raise NotImplementedError

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a pandas frame, with numbers as numbers."""
        return frames.to_pandas(self._series())

    def to_polars(self) -> "polars.DataFrame":
        """The table as a Polars frame, with numbers as numbers."""
        return frames.to_polars(self._series())


class Table[Row: Record](tuple[Row, ...], Framed):
    """A tuple of records. Where they have names, a name finds its row too."""

    @overload
    def __getitem__(self, place: SupportsIndex | str, /) -> Row: ...
    @overload
    def __getitem__(self, place: slice, /) -> Self: ...
    def __getitem__(self, place: Any, /) -> Any:
        if isinstance(place, str):
            return self._by_name()[place]
        found = super().__getitem__(place)
        return type(self)(found) if isinstance(place, slice) else found

    def __contains__(self, row: object, /) -> bool:
        return row in self._by_name() if isinstance(row, str) else super().__contains__(row)

    def _by_name(self) -> dict[str, Row]:
        return {getattr(row, row._named_by): row for row in self if row._named_by}

    def _series(self) -> list[frames.Series]:
        kind = type(self[0]) if self else row_type(type(self))
        return frames.of_rows(kind, self) if isinstance(kind, type) else []


class NamedTable[Row: Record](Mapping[str, Row], Framed):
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

    def _series(self) -> list[frames.Series]:
        names = frames.Series("name", str, list(self))
        return [names, *frames.of_rows(row_type(type(self)), list(self.values()))]


class Tabulated[Row: Record](Record, Framed):
    """Findings about a table. They iterate and index as its `rows` do."""

    if TYPE_CHECKING:

        @property
        def rows(self) -> Table[Row]: ...

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @overload
    def __getitem__(self, place: int | str) -> Row: ...
    @overload
    def __getitem__(self, place: slice) -> Table[Row]: ...
    def __getitem__(self, place: Any) -> Any:
        return self.rows[place]

    def __contains__(self, row: object) -> bool:
        return row in self.rows

    def __len__(self) -> int:
        return len(self.rows)

    def _series(self) -> list[frames.Series]:
        return self.rows._series()


class Curve(Record, Framed):
    """A record whose arrays are the columns of a table."""

    def _series(self) -> list[frames.Series]:
        return frames.of_arrays(self)
