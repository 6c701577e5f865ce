"""Records as the lines of a pandas or Polars frame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, get_args

import numpy as np

from calibrant.errors import needing_extra
from calibrant.records.record import Record

if TYPE_CHECKING:
    import pandas
    import polars

Line = Mapping[str, object]
# What a cell keeps of a record that is one figure, such as an estimate.
_OF_A_FIGURE = {"value": "", "low": "_low", "high": "_high", "p_value": "_p_value"}


def line_of(record: Record) -> Line:
    """A missing number or word keeps its column, so that a table has the same ones each time."""
    line = dict.fromkeys(getattr(record, "_leading", ()))
    for item in fields(record):
        if (value := getattr(record, item.name)) is not None:
            line.update(_cells(item.name, value))
        elif "sparse" not in item.metadata and get_args(item.type)[0] in (bool, int, float, str):
            line[item.name] = None
    return line


def _cells(name: str, value: object) -> Iterator[tuple[str, object]]:
    """Curves and tables within a row have no place in it."""
    if isinstance(value, str):
        yield name, str(value)
    elif isinstance(value, Record) and "value" in (own := vars(value)):
        yield from ((name + ending, own[key]) for key, ending in _OF_A_FIGURE.items() if key in own)
    elif isinstance(value, Record):
        for key, inner in vars(value).items():
            yield from _cells(f"{name}_{key}", inner)
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _cells(key, inner)
    elif type(value) is tuple and all(isinstance(each, str) for each in value):
        yield name, list(value)
    elif not isinstance(value, tuple | np.ndarray | None):
        yield name, value


def lines_along(curve: Record) -> list[Line]:
    """The edges of a histogram, which outnumber its bars, give a `start` and an `end`."""
    arrays = {name: each for name, each in vars(curve).items() if isinstance(each, np.ndarray)}
    if (edges := arrays.pop("edges", None)) is not None:
        arrays = {"start": edges[:-1], "end": edges[1:], **arrays}
    lines = zip(*(array.tolist() for array in arrays.values()), strict=True)
    return [dict(zip(arrays, line, strict=True)) for line in lines]


def to_pandas(lines: Sequence[Line]) -> "pandas.DataFrame":
    with needing_extra("pandas", "to_pandas"):
        import pandas
    return pandas.DataFrame(_columns(lines))


def to_polars(lines: Sequence[Line]) -> "polars.DataFrame":
    with needing_extra("polars", "to_polars"):
        import polars
    return polars.DataFrame(_columns(lines), strict=False).fill_nan(None)


def _columns(lines: Sequence[Line]) -> dict[str, list[object]]:
    names = dict.fromkeys(name for line in sorted(lines, key=len, reverse=True) for name in line)
    return {name: [line.get(name) for line in lines] for name in names}
