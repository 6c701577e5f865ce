"""Reading the columns that divide rows into segments, periods and grades."""

import datetime
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from calibrant.errors import InputError, require_choice
from calibrant.evidence.categories import Categories, categorise, cross
from calibrant.policy.scores import as_array

PERIODS: dict[str, Callable[[datetime.date], str]] = {
    "day": datetime.date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year:04}-{day.month:02}",
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: f"{day.year:04}",
}


def named_columns(by: Any) -> dict[str, Any]:
    """One column, a list of columns, a mapping of names to columns or a frame, as a mapping."""
    if by is None:
        return {}
    if hasattr(by, "columns") or isinstance(by, Mapping):
        names = by if isinstance(by, Mapping) else getattr(by, "column_names", by.columns)
        return {str(name): by[name] for name in names}
    if isinstance(by, np.ndarray) and by.ndim == 2:
        by = list(by.T)
    if isinstance(by, list | tuple) and by and np.ndim(by[0]) == 1:
        return {_name_of(column, f"by {place}"): column for place, column in enumerate(by, 1)}
    return {_name_of(by, "segment"): by}


def _name_of(column: Any, default: str) -> str:
    return str(getattr(column, "name", None) or default)


def read_groupings(
    by: Mapping[str, Any], date: Any = None, period: str = "month", grade: Any = None
) -> dict[str, Categories]:
    """Each grouping's levels are tuples of names, and no row is without one."""
    require_choice("period", period, PERIODS)
    groupings = {}
    if by:
        columns = [categorise(values, name) for name, values in by.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"The columns {', '.join(by)} differ in length.")
        groupings["by"] = cross(columns)
    if date is not None:
        groupings["date"] = cross([_periods(date, PERIODS[period])])
    if grade is not None:
        groupings["grade"] = cross([categorise(grade, "grade")])
    return groupings


def _periods(dates: Any, name_of: Callable[[datetime.date], str]) -> Categories:
    array = as_array(dates, "date")
    days = categorise(array.astype("datetime64[D]") if array.dtype.kind == "M" else dates, "date")
    return Categories(days.codes, tuple(name_of(_day(level)) for level in days.levels))


def _day(value: Hashable) -> datetime.date:
    day = value.item() if isinstance(value, np.datetime64) else getattr(value, "start_time", value)
    if isinstance(day, str):
        try:
            return datetime.datetime.fromisoformat(day + "-01" * (len(day) == 7))
        except ValueError:
            pass
    if not isinstance(day, datetime.date):
        raise InputError(
            f"date must hold dates or ISO text such as '2024-01-31'; got {value!r}. For periods "
            "that already have names, use by."
        )
    return day
