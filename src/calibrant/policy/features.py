"""What is known of a row beside its score: numbers, dates and names, which may be missing."""

import re
from collections.abc import Hashable, Iterable, Mapping
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import InputError, listed, quoted
from calibrant.policy.categories import Categories, categorise
from calibrant.policy.labels import NO_NAME, NO_VALUE, TRUTH, fold, meaning, spell
from calibrant.policy.names import are_placeholders, find_column, frame_columns
from calibrant.policy.scores import as_array, holds_many, is_missing

Kind = Literal["number", "date", "name"]
# Beyond this a number counts as missing, as infinity does.
LARGEST = 1e100
MISSING_TEXT = f"{NO_VALUE}|none|nat"


def name_key(label: Hashable) -> str:
    """What two spellings of one name share. True is 1, as a database would have it."""
    said = meaning(label)
    return spell(int(said) if isinstance(said, bool | np.bool_) else said)


class Feature(NamedTuple):
    """Floats with NaN where missing, which for dates are days since 1970; or else names."""

    kind: Kind
    values: Any

    @staticmethod
    def of(array: NDArray[Any]) -> Feature:
        """By the type of its values alone."""
        if array.dtype.kind == "M":
            days = array.astype("datetime64[D]")
            return Feature("date", np.where(np.isnat(days), np.nan, days.view(np.int64)))
        if array.dtype.kind == "m":
            return Feature("number", array / np.timedelta64(1, "D"))
        if array.dtype.kind not in "fiu":
            cells = np.ma.filled(array.astype(object), np.nan) if hasattr(array, "mask") else array
            return Feature("name", categorise(cells).renamed(_name))
        numbers = np.ma.filled(array if array.dtype.kind == "f" else array.astype(float), np.nan)
        numbers = numbers if numbers.itemsize > 2 else numbers.astype(np.float32)
        ends = np.fmin.reduce(numbers, initial=0), np.fmax.reduce(numbers, initial=0)
        if max(-float(ends[0]), float(ends[1])) > LARGEST:
            numbers = np.where(np.abs(numbers.astype(float)) > LARGEST, np.nan, numbers)
        return Feature("number", numbers)

    def read_as(self, kind: Kind, name: str) -> Any:
        """Its values as those of another kind."""
        if kind == self.kind:
            return self.values
        names = (
            self.values if self.kind == "name" else categorise(self.values).renamed(self._spelled)
        )
        if kind == "name":
            return names
        read = [_parsed(level, kind, name) for level in names.levels]
        return Feature.of(np.array([*read, np.nan])).values[names.codes]

    def _spelled(self, number: float) -> str | None:
        if np.isnan(number):
            return None
        return day_text(number) if self.kind == "date" else spell(number)


Features = Mapping[str, Feature]


def day_text(days: float) -> str:
    return str(np.datetime64(int(days), "D"))


def _name(label: Hashable) -> str | None:
    if is_missing(label):
        return None
    if isinstance(label, date):
        label = label.date() if isinstance(label, datetime) else label
    text = spell(label.decode(errors="backslashreplace") if isinstance(label, bytes) else label)
    return None if text in NO_NAME else text


def _parsed(text: str, kind: Kind, name: str) -> float:
    """Only what means the same in every country."""
    if re.fullmatch(MISSING_TEXT, text := fold(text)):
        return np.nan
    try:
        if kind == "number":
            return float(f"{text[:-1]}e-2" if text.endswith("%") else TRUTH.get(text, text))
        day = f"{text}-01" if len(text) == len("2024-01") else text[:10]
        return float((date.fromisoformat(day) - date(1970, 1, 1)).days)
    except ValueError:
        wanted = "plain numbers" if kind == "number" else "dates, or text such as 2024-01-31"
        raise InputError(
            f"The feature {quoted(name)} must hold {wanted}; got {quoted(text)}."
        ) from None


def by_key(names: Categories, values: Mapping[str | None, Any], otherwise: Any) -> NDArray[Any]:
    """Each row's value by the key of its name. None stands for a missing one."""
    keys = (*map(name_key, names.levels), None)
    return np.array([values.get(key, otherwise) for key in keys])[names.codes]


def _on_own_clock(values: Any) -> Any:
    """NumPy would move the timestamps of Polars and Arrow to UTC, and so to another day."""
    if getattr(getattr(values, "dtype", None), "time_zone", None):
        return values.dt.date()
    return values.to_pylist() if getattr(getattr(values, "type", None), "tz", None) else values


def features_in(data: Any, wanted: Iterable[str], rows: int | None = None) -> Features:
    """From a frame, a mapping of columns, or one record."""
    is_record = hasattr(data, "iloc") and data.ndim == 1
    columns = frame_columns(data.to_dict() if is_record else data)
    if columns is None:
        raise InputError(
            f"This needs the features {listed(wanted, 6)}. Give a frame or a mapping that has them."
        )
    names, found = [name for name, _ in columns], {}
    for name in wanted:
        is_by_place = re.fullmatch(r"x\d+", name) and are_placeholders(data, names)
        known = [f"x{place}" for place in range(len(names))] if is_by_place else names
        values = _on_own_clock(columns[find_column(name, known, "data")][1])
        values = values if holds_many(values) else [values]
        array = (
            np.array(values, object) if isinstance(values, list | tuple) else as_array(values, name)
        )
        rows = len(array) if rows is None else rows
        if array.shape != (rows,):
            raise InputError(
                f"The feature {quoted(name)} must have one value for each of the {rows:,} rows; "
                f"got shape {array.shape}."
            )
        found[name] = Feature.of(array)
    return found
