"""Columns of features. Text is read as numbers or dates where that is what it spells."""

import re
from collections.abc import Sequence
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
from calibrant.policy.features import MISSING_TEXT, Feature, Kind
from calibrant.policy.labels import TRUTH, fold
from calibrant.policy.names import find_column

MAX_FEATURES = 1000
_GLANCED_ROWS = 200
# A column of more values than this, nearly all of them numbers, holds no names but mistakes.
_MOST_CODES = 100
_NEARLY_ALL = 0.9
_PADDED_CODE = re.compile(r"0\d{2,}")
_NUMBER = re.compile(r"[-+−(]?[$€£¥]? ?-?([\d.,][\d.,'’ ]*(e[+-]?\d+)?|inf(inity)?) ?[%$€£¥)-]?")
_DATE = re.compile(
    r"(\d{4}|\d\d?)([-/. ])(\d\d?|[a-z]{3,9})\2(\d{4}|\d\d?)([t ,:].*)?|\d{4}-(0[1-9]|1[0-2])"
)


def read_features(columns: Sequence[Column], conventions: Conventions) -> dict[str, Feature]:
    """A policy's features are read as in its fit, and those called categorical as names."""
    names = [str(column.name) for column in columns]
    policy = conventions.repairing
    kinds: dict[str, Kind] = dict(policy.repair.kinds) if policy and policy.repair else {}
    for name in conventions.categorical:
        kinds[names[find_column(name, names, "features")]] = "name"
    return {
        name: read_feature(column, conventions, kinds.get(name))
        for name, column in zip(names, columns, strict=True)
    }


def read_feature(column: Column, conventions: Conventions, kind: Kind | None = None) -> Feature:
    """Without a `kind`, the values decide."""
    values = column.values
    if isinstance(values, np.ndarray):
        require_one_a_row(column, values)
    if kind is None and column.is_categorical:
        kind = "name"
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiubmM":
        feature = Feature.of(values)
        return Feature("name", feature.read_as("name", column.title)) if kind == "name" else feature
    if kind:
        return _read_as(kind, column, conventions)
    glance = column.take(np.arange(min(column.size, _GLANCED_ROWS)))
    try:
        return _read_as(_kind_of(glance) or _kind_of(column) or "number", column, conventions)
    except InputError as error:
        levels = column.categories().levels
        are_mixed = len(set(map(_spelled_kind, levels)) - {None}) > 1
        if _kind_of(column) == "name" or (are_mixed and len(levels) <= _MOST_CODES):
            return _read_as("name", column, conventions)
        raise InputError(
            f"{error} Leave such cells empty, or call the feature categorical (--categorical)."
        ) from None


def _read_as(kind: Kind, column: Column, conventions: Conventions) -> Feature:
    if kind == "date":
        days, _ = read_days(column, conventions.date_order, conventions.date_origin)
        return Feature.of(np.array([*days.levels, None], "datetime64[D]")[days.codes])
    if kind == "name":
        return Feature("name", read_names(column))
    try:
        return Feature.of(read_numbers(column, conventions.decimal))
    except InputError:
        if not set(map(fold, map(str, column.categories().levels))) <= set(TRUTH):
            raise
    return Feature("number", Feature("name", read_names(column)).read_as("number", column.title))


def _kind_of(column: Column) -> Kind | None:
    levels = column.categories().levels
    if not (kinds := list(filter(None, map(_spelled_kind, levels)))):
        return None
    if any(isinstance(level, str) and _PADDED_CODE.fullmatch(level) for level in levels):
        return "name"
    common: Kind = "date" if kinds.count("date") > kinds.count("number") else "number"
    return common if kinds.count(common) >= _NEARLY_ALL * len(kinds) else "name"


def _spelled_kind(value: Any) -> Kind | None:
    if not isinstance(value, str):
        is_number = isinstance(value, Number) and not isinstance(value, bool)
        return "number" if is_number else "date" if isinstance(value, date) else "name"
    if re.fullmatch(MISSING_TEXT, text := fold(value)):
        return None
    return "date" if _DATE.fullmatch(text) else "number" if _NUMBER.fullmatch(text) else "name"
