"""The columns that divide rows into segments, periods and grades."""

from collections.abc import Callable, Hashable, Sequence
from datetime import date

import numpy as np

from calibrant.columns.column import Column
from calibrant.columns.dates import read_days
from calibrant.errors import InputError
from calibrant.evidence.remarks import Remarks, Spellings
from calibrant.policy.categories import Categories, cross
from calibrant.policy.labels import NO_NAME, fold, spell

PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year:04}",
}


def read_names(column: Column) -> Categories:
    """Each row's name as text, which is the same however the column was stored."""
    values, found = column.values, column.categories()
    if _holds_integers(column):
        return Categories(found.codes, tuple(map(str, found.levels)))
    if isinstance(values, np.ndarray) and values.dtype.kind == "f" and found.levels:
        largest = max(map(abs, found.levels))
        if 2.0 ** (np.finfo(values.dtype).nmant + 1) <= largest < np.inf:
            raise InputError(
                f"{column.title} holds floats as large as {largest:.3g}, at which neighbouring ids "
                "have already merged. Store it as integers or as text."
            )
    return found.renamed(_name)


def _holds_integers(column: Column) -> bool:
    return isinstance(column.values, np.ndarray) and column.values.dtype.kind in "iu"


def _name(label: Hashable) -> str | None:
    text = spell(label)
    return None if text in NO_NAME else text


def read_keys(column: Column, key: tuple[str, int], merged: bool) -> tuple[Categories, Remarks]:
    """Names, or if `merged` what is left of them without their case; and how they were spelled."""
    names = read_names(column)
    if _holds_integers(column):
        return names, Remarks()
    spellings = Spellings.of(column.title, merged, names)
    return names.renamed(fold) if merged else names, Remarks(spellings={key: spellings})


def read_groups(columns: Sequence[Column], role: str, merged: bool) -> tuple[Categories, Remarks]:
    """The levels are tuples with a key from each column, and no row is without one."""
    read = [read_keys(column, (role, place), merged) for place, column in enumerate(columns)]
    return cross([keys for keys, _ in read]), sum((remarks for _, remarks in read), Remarks())


def read_periods(
    column: Column, period: str, order: str | None, origin: date | None
) -> tuple[Categories, Remarks]:
    days, assumed_unix = read_days(column, order, origin)
    said = (
        f"{column.title} is read as time since 1970. If it comes from SAS or Stata, say so with "
        "date_origin (--date-origin)."
    )
    return cross([days.renamed(PERIODS[period])]), Remarks(notes=frozenset([said] * assumed_unix))
