"""Dates as people and programs write them, to the day. A month or quarter is its first day."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibrant.columns.arrow import distinct, is_text, to_numpy
from calibrant.columns.column import BadValue
from calibrant.evidence.categories import MISSING
from calibrant.policy.labels import NO_VALUE, fold

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
TIME_OF_DAY = r"(?i)(\d)(t|,? +|:)\d\d?:\d\d.*"
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])")
FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})[-/.m](?P<month>\d\d?|[a-z]{3,})([-/.](?P<day>\d\d?))?",
        r"(?P<year>(19|20)\d\d)((?P<month>\d\d)(?P<day>\d\d)?)?",
        r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
        r"((?P<day>\d\d?)\.?[- /]?)?(?P<month>[a-z]{3,})\.?[- /]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
# Counts from an origin, told apart by size: spreadsheet days, then Unix seconds and milliseconds.
COUNTS = (
    (20_000, 73_051, date(1899, 12, 30), 1),
    (4e8, 4e9, date(1970, 1, 1), 86_400),
    (4e11, 4e12, date(1970, 1, 1), 86_400_000),
)


class AmbiguousDate(ValueError):
    """Day and month could be either way round."""


def read_dates(values: pa.Array, order: str | None) -> NDArray[np.datetime64]:
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        since_1970 = values.cast(pa.date32(), safe=False).cast(pa.int32()).cast(pa.float64())
        return to_numpy(since_1970).astype("datetime64[D]")
    codes, texts = _distinct_days(values)
    days = []
    for code, text in enumerate(texts):
        try:
            days.append(_parse(text, order))
        except ValueError as error:
            raise BadValue(int((codes == code).argmax()), _reason(error, text, order)) from None
    return np.array([*days, None], dtype="datetime64[D]")[codes]


def evident_order(batches: Iterable[pa.Array]) -> str | None:
    """Whether day or month comes first, reading only as far as it takes to tell."""
    for values in batches:
        if not is_text(values.type):
            return None
        texts = [text for text in _distinct_days(values)[1] if not _is_missing(text)]
        found = [match for match in map(YEAR_LAST.fullmatch, texts) if match]
        if texts and not found:
            return None
        for match in found:
            first, second = int(match[1]), int(match[3])
            if min(first, second) <= 12 < max(first, second):
                return "dmy" if first > second else "mdy"
    return None


def _distinct_days(values: pa.Array) -> tuple[NDArray[np.intp], list[str]]:
    if pa.types.is_floating(values.type):
        values = pc.floor(values)
    codes, texts = distinct(values)
    # Timestamps are nearly all distinct until their time of day is gone.
    day_codes, days = distinct(pc.replace_substring_regex(texts, TIME_OF_DAY, r"\1"))
    return np.append(day_codes, MISSING)[codes], [fold(day) for day in days.to_pylist()]


def _is_missing(text: str) -> bool:
    return bool(re.fullmatch(f"{NO_VALUE}|nat|none", text))


def _parse(text: str, order: str | None) -> date | None:
    if _is_missing(text):
        return None
    if match := YEAR_LAST.fullmatch(text):
        first, mark, second, year = match.groups()
        if order is None and mark != "." and int(first) != int(second):
            if max(int(first), int(second)) <= 12:
                raise AmbiguousDate
            order = "dmy" if int(first) > 12 else "mdy"
        return _date(year, first, second) if order == "mdy" else _date(year, second, first)
    if match := QUARTER.fullmatch(text):
        return date(int(match[1]), 3 * int(match[2]) - 2, 1)
    for form in FORMS:
        if match := form.fullmatch(text.removesuffix(".0")):
            return _date(match["year"], match["month"] or "1", match.groupdict().get("day") or "1")
    count = float(text.replace(",", "."))
    for least, most, origin, per_day in COUNTS:
        if least <= count < most:
            return origin + timedelta(days=count // per_day)
    raise ValueError(text)


def _date(year: str, month: str, day: str) -> date:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    named = (number for number, name in enumerate(MONTHS, 1) if name.startswith(month))
    return date(century + int(year), next(named, None) or int(month), int(day))


def _reason(error: ValueError, text: str, order: str | None) -> str:
    if isinstance(error, AmbiguousDate):
        return "may have the day or the month first. Say which with --date-order dmy or mdy."
    if order and YEAR_LAST.fullmatch(text):
        return f"is not a date in the column's order, {order}."
    return "is not a date. Write it like 2024-01-31."
