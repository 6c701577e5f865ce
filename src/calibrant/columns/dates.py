"""Dates as people and programs write them, to the day. A month or quarter is its first day."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from calibrant.columns.column import BadValue, Column
from calibrant.errors import InputError
from calibrant.policy.categories import Categories
from calibrant.policy.labels import NO_VALUE, fold, spell

ORDERS = ("dmy", "mdy", "ymd")
_YEAR_AT_EITHER_END = "dmy or ymd"
ORIGINS = {
    "excel": date(1899, 12, 30),
    "sas": date(1960, 1, 1),
    "stata": date(1960, 1, 1),
    "unix": date(1970, 1, 1),
    "r": date(1970, 1, 1),
    "spss": date(1582, 10, 14),
}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_TIME_OF_DAY = r"(?i)(\d)(t|,? +|:)\d\d?:\d\d.*"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_SHORT_ENDS = re.compile(r"(\d\d)([-/. ])(\d\d?|[a-z]{3,})\2(\d\d)")
_SHORTEST_MONTH = 28
_QUARTER = re.compile(r"(\d{4})[- ]?q([1-4])")
_COUNT = re.compile(r"-?\d{1,20}([.,]\d+)?(e\+?\d\d?)?")
_FORMS = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})[-/.m](?P<month>\d\d?|[a-z]{3,})([-/.](?P<day>\d\d?))?",
        r"(?P<year>(19|20)\d\d)((?P<month>\d\d)((?P<day>\d\d)(t?(\d\d){2,3}z?)?)?)?",
        r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
        r"((?P<day>\d\d?)\.?[- /]?)?(?P<month>[a-z]{3,})\.?[- /]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
# The unit of a count shows in its size: under each bound, so many of it make a day.
_UNITS = ((1e5, 1), (4e10, 86_400), (4e13, 86_400e3), (4e16, 86_400e6), (4e19, 86_400e9))
_LEAST_DAYS = 7000
_NOT_A_DATE = "is not a date. Write it like 2024-01-31."
_ASK_ORIGIN = (
    "counts from a day that differs between programs. Say which with date_origin "
    f"(--date-origin): {', '.join(ORIGINS)} or a date."
)


class _Unclear(Exception):
    """The text is a date, but which one is for the user to say."""


def read_origin(origin: str | date) -> date:
    try:
        if isinstance(origin, str):
            return ORIGINS.get(origin.lower()) or date.fromisoformat(origin)
        return date(origin.year, origin.month, origin.day)
    except ValueError, AttributeError:
        raise InputError(
            f"date_origin must be {', '.join(ORIGINS)} or a date such as 1960-01-01; got "
            f"{origin!r}."
        ) from None


def read_days(column: Column, order: str | None, origin: date | None) -> tuple[Categories, bool]:
    """The rows' days, and whether any number was taken for a Unix time without being told."""
    found = _distinct_days(column)
    calendar = _Calendar(
        order or _order_of(list(filter(_has_open_order, map(str, found.levels)))),
        origin,
        column.day_zero,
    )

    def day_of(value: Any) -> date | None:
        try:
            return calendar.day(value)
        except (_Unclear, ValueError, OverflowError) as error:
            reason = str(error) if isinstance(error, _Unclear) else _NOT_A_DATE
            row = found.first_row(found.levels.index(value))
            raise column.refusal(BadValue(row, reason)) from None

    return found.renamed(day_of), calendar.assumed_unix


def evident_order(chunks: Iterable[Column]) -> str | None:
    """The order of day, month and year, reading only as far as it takes to tell."""
    seen: dict[str, None] = {}
    for found in map(_distinct_days, chunks):
        texts = dict.fromkeys(filter(_has_open_order, map(str, found.levels)))
        if found.levels and not (texts or seen):
            break
        seen |= texts
        if not _fit_year_first(seen) and (order := _day_or_month_first(seen)):
            return order
    return _order_of(seen)


def _has_open_order(text: str) -> bool:
    return bool(_YEAR_LAST.fullmatch(text) or _SHORT_ENDS.fullmatch(text))


def _order_of(texts: Collection[str]) -> str | None:
    order = _day_or_month_first(texts)
    if not (texts and _fit_year_first(texts)):
        return order
    if _may_start_with_year(texts):
        return _YEAR_AT_EITHER_END
    # This is settled too, so that no part of the column is asked about by itself.
    is_day_first = all(text[2] == "." or text[3].isalpha() for text in texts)
    return order or ("dmy" if is_day_first else None)


def _may_start_with_year(texts: Collection[str]) -> bool:
    firsts, lasts = {int(text[:2]) for text in texts}, {int(text[-2:]) for text in texts}
    this_year = date.today().year % 100
    are_odd_years = min(lasts) < min(firsts) or max(lasts) > this_year
    fill_a_month = len(firsts) < _SHORTEST_MONTH <= len(lasts)
    return (max(firsts) <= this_year and are_odd_years) or fill_a_month


def _fit_year_first(texts: Iterable[str]) -> bool:
    return all(
        (match := _SHORT_ENDS.fullmatch(text))
        and 1 <= int(match[4]) <= 31
        and (match[3].isalpha() or int(match[3]) <= 12)
        for text in texts
    )


def _day_or_month_first(texts: Iterable[str]) -> str | None:
    for match in filter(None, map(_YEAR_LAST.fullmatch, texts)):
        first, second = int(match[1]), int(match[3])
        if min(first, second) <= 12 < max(first, second):
            return "dmy" if first > second else "mdy"
    return None


def _distinct_days(column: Column) -> Categories:
    """Timestamps are nearly all distinct until their time of day is gone."""
    values = column.values
    if not isinstance(values, np.ndarray):
        from calibrant.columns.arrow import replaced

        values = replaced(values, _TIME_OF_DAY, r"\1")
    elif values.dtype.kind == "M":
        values = values.astype("datetime64[D]")
    return column._replace(values=values).categories().renamed(_day_or_text)


def _day_or_text(value: Any) -> date | str | None:
    value = (
        value.item() if isinstance(value, np.datetime64) else getattr(value, "start_time", value)
    )
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    text = fold(re.sub(_TIME_OF_DAY, r"\1", spell(value)))
    return None if re.fullmatch(f"{NO_VALUE}|nat|none", text) else text


@dataclass
class _Calendar:
    """`origin` is the user's word on what numbers count from; `day_zero`, the file's own."""

    order: str | None
    origin: date | None
    day_zero: date | None
    assumed_unix: bool = field(default=False, init=False)

    def day(self, text: date | str) -> date:
        if isinstance(text, date):
            return text
        if self.order in ("ymd", _YEAR_AT_EITHER_END) and _has_open_order(text):
            return self._year_first(text)
        if match := _YEAR_LAST.fullmatch(text):
            return self._year_last(*match.groups())
        if match := _QUARTER.fullmatch(text):
            return date(int(match[1]), 3 * int(match[2]) - 2, 1)
        if re.fullmatch(r"(19|20)\d\d[.,]\d", text) and not self.origin:  # 2025.10, as a number
            raise _Unclear("may be a month, a quarter or a part of a year. Write it like 2025-10.")
        is_count = _COUNT.fullmatch(text)
        for form in () if is_count and self.origin else _FORMS:
            if match := form.fullmatch(text):
                day = match.groupdict().get("day") or "1"
                return _date(match["year"], match["month"] or "1", day)
        if not is_count:
            raise ValueError(text)
        return self._counted(float(text.replace(",", ".")))

    def _year_first(self, text: str) -> date:
        if self.order == _YEAR_AT_EITHER_END:
            raise _Unclear(
                "may have its year first or last. Say which with date_order (--date-order): "
                "ymd, dmy or mdy."
            )
        if not (match := _SHORT_ENDS.fullmatch(text)):
            raise _Unclear("is not a date in the column's order, ymd.")
        return _date(match[1], match[3], match[4])

    def _year_last(self, first: str, mark: str, second: str, year: str) -> date:
        if not self.order and mark != "." and int(first) != int(second):
            if max(int(first), int(second)) > 12:
                raise ValueError(first, second)
            raise _Unclear(
                "may have the day or the month first. Say which with date_order "
                "(--date-order): dmy or mdy."
            )
        month, day = (first, second) if self.order == "mdy" else (second, first)
        if self.order and int(month) > 12:
            raise _Unclear(f"is not a date in the column's order, {self.order}.")
        return _date(year, month, day)

    def _counted(self, count: float) -> date:
        per_day = next((per_day for bound, per_day in _UNITS if abs(count) < bound), 1)
        elapsed = timedelta(days=count // per_day)
        if self.origin and (per_day == 1 or elapsed.days >= _LEAST_DAYS):
            return self.origin + elapsed
        if elapsed.days < _LEAST_DAYS:
            raise ValueError(count)
        if per_day == 1 and self.day_zero:
            return self.day_zero + elapsed
        # SAS and Stata count from 1960, so their recent times would lie in the future.
        if per_day == 1 or ORIGINS["unix"] + elapsed > date.today() + timedelta(days=1):
            raise _Unclear(_ASK_ORIGIN)
        self.assumed_unix = True
        return ORIGINS["unix"] + elapsed


def _date(year: str, month: str, day: str) -> date:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(month))
    return date(century + int(year), next(named, None) or int(month), int(day))
