"""Columns of features. Text is read as numbers or dates where that is what it spells."""

import re
from datetime import date
from numbers import Number
from typing import Any

import numpy as np

from calibrant.columns.column import Column
from calibrant.columns.dates import read_days
from calibrant.columns.groups import read_names
from calibrant.columns.numbers import read_numbers, require_one_a_row
from calibrant.columns.roles import Conventions
from calibrant.errors import InputError
from calibrant.policy.features import Feature, Kind
from calibrant.policy.labels import NO_VALUE, fold

MAX_FEATURES = 1000
_GLANCED_ROWS = 200
# A column of more values than this, nearly all of them numbers, holds no names but mistakes.
_MOST_CODES = 100
_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?-?([\d.,][\d.,'’ ]*(e[+-]?\d+)?|inf(inity)?) ?[%$€£¥)-]?")
_DATE = re.compile(
    r"(\d{4}|\d\d?)([-/. ])(\d\d?|[a-z]{3,9})\2(\d{4}|\d\d?)([t ,:].*)?|\d{4}-(0[1-9]|1[0-2])"
)


def read_feature(column: Column, conventions: Conventions, kind: Kind | None = None) -> Feature:
    """Without a `kind`, the values decide."""
    values = column.values
    if isinstance(values, np.ndarray):
        require_one_a_row(column, values)
        if values.dtype.kind in "fiubmM":
            return Feature.of(values)
    seen = kind or _kind_of(column)
    if seen == "date":
        days, _ = read_days(column, conventions.date_order, conventions.date_origin)
        return Feature.of(np.array([*days.levels, None], "datetime64[D]")[days.codes])
    if seen == "number":
        try:
            return Feature.of(read_numbers(column, conventions.decimal))
        except InputError:
            levels = column.categories().levels
            if (
                kind
                or len(levels) > _MOST_CODES
                or set(map(_spelled_kind, levels)) <= {"number", None}
            ):
                raise
    return Feature("name", read_names(column))


def _kind_of(column: Column) -> Kind:
    glance = column.take(np.arange(min(column.size, _GLANCED_ROWS)))
    for part in (glance, column):
        if kinds := list(filter(None, map(_spelled_kind, part.categories().levels))):
            common: Kind = "date" if kinds.count("date") > kinds.count("number") else "number"
            return common if kinds.count(common) >= 0.9 * len(kinds) else "name"
    return "number"


def _spelled_kind(value: Any) -> Kind | None:
    if not isinstance(value, str):
        is_number = isinstance(value, Number) and not isinstance(value, bool)
        return "number" if is_number else "date" if isinstance(value, date) else "name"
    if re.fullmatch(f"{NO_VALUE}|none|nat", text := fold(value)):
        return None
    return "date" if _DATE.fullmatch(text) else "number" if _NUMBER.fullmatch(text) else "name"
