"""Records as the columns of a pandas or Polars frame, whose names and types follow from theirs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np

from calibrant.errors import needing_extra
from calibrant.records.record import Record, base_of

if TYPE_CHECKING:
    import pandas
    import polars

# What a frame keeps of a record that is one figure, such as an estimate.
_OF_A_FIGURE = {"value": "", "low": "_low", "high": "_high", "p_value": "_p_value"}


class Series(NamedTuple):
    name: str
    kind: type
    values: Sequence[object]
    is_optional: bool = False


def of_rows(kind: type[Record], rows: Sequence[object], prefix: str = "") -> list[Series]:
    leading, found = getattr(kind, "_leading", ()), list[Series]()
    for item in fields(kind):
        cells = [getattr(row, item.name, None) for row in rows]
        found += _of_field(prefix + item.name, item.type, cells)
    return sorted(found, key=lambda each: (*leading, each.name).index(each.name))


def _of_field(name: str, hint: Any, cells: Sequence[Any]) -> Iterator[Series]:
    """Curves and tables within a row have no place in it."""
    options = get_args(hint) if get_origin(hint) is Union else (hint,)
    kind = base_of(options[0])
    if kind is Literal or issubclass(kind, str):
        yield Series(name, str, [cell and str(cell) for cell in cells])
    elif kind in (bool, int, float):
        yield Series(name, kind, cells, NoneType in options)
    elif kind is Mapping:
        for key in cells[0] if cells else ():
            yield from _of_field(key, get_args(options[0])[1], [cell[key] for cell in cells])
    elif issubclass(kind, Record) and "value" in (names := [item.name for item in fields(kind)]):
        for key in filter(names.__contains__, _OF_A_FIGURE):
            yield Series(name + _OF_A_FIGURE[key], float, [getattr(c, key, None) for c in cells])
    elif issubclass(kind, Record):
        for each in of_rows(kind, cells, f"{name}_"):
            yield each._replace(is_optional=each.is_optional or None in each.values)


def of_arrays(curve: Record) -> list[Series]:
    """The edges of a histogram, which outnumber its bars, give a `start` and an `end`."""
    arrays = {name: each for name, each in vars(curve).items() if isinstance(each, np.ndarray)}
    if (edges := arrays.pop("edges", None)) is not None:
        arrays = {"start": edges[:-1], "end": edges[1:], **arrays}
    return [Series(name, float, array.tolist()) for name, array in arrays.items()]


def to_pandas(columns: Sequence[Series]) -> "pandas.DataFrame":
    with needing_extra("pandas", "to_pandas"):
        import pandas

    def dtype(column: Series) -> Any:
        optional = {int: float, bool: "boolean"} if column.is_optional else {}
        return {str: "string", **optional}.get(column.kind, column.kind)

    return pandas.DataFrame({c.name: pandas.Series(c.values, dtype=dtype(c)) for c in columns})


def to_polars(columns: Sequence[Series]) -> "polars.DataFrame":
    with needing_extra("polars", "to_polars"):
        import polars
    typed = [polars.Series(c.name, c.values, c.kind, strict=False) for c in columns]  # type: ignore[arg-type]
    return polars.DataFrame(typed).fill_nan(None)
