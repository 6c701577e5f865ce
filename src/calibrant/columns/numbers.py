"""Columns of numbers: scores, weights, counts and costs."""

from collections.abc import Sequence

import numpy as np

from calibrant.columns.column import BadValue, Column
from calibrant.errors import InputError
from calibrant.policy.scales import Floats
from calibrant.policy.scores import (
    Numbers,
    as_numbers,
    checked_amounts,
    holds_many,
    is_missing,
    refuse_rows,
)


def read_numbers(column: Column, decimal: str | None = None) -> Numbers:
    """NaN where one is missing. A column of lists gives a row of numbers for each."""
    values = column.values
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "fiub" or values.ndim > 1:
            return as_numbers(values, column.title, column.where)
        cells = values.tolist()
        if not any(isinstance(cell, str) for cell in cells):
            return as_numbers(values, column.title, column.where)
    # Arrow is slow to import, and only text needs it.
    from calibrant.columns import arrow, number_text

    try:
        if isinstance(values, np.ndarray):
            values = arrow.from_strings([_as_text(cell, decimal) for cell in cells])
        parsed = number_text.parse_numbers(values, decimal=decimal, usual=column.decimal)
    except BadValue as bad:
        raise column.refusal(bad) from None
    return as_numbers(parsed, column.title, column.where)


def _as_text(cell: object, decimal: str | None) -> str | None:
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if holds_many(cell):
        return str(cell)
    return None if is_missing(cell) else str(cell).replace(".", decimal or ".")


def read_table(columns: Sequence[Column], decimal: str | None) -> Numbers:
    """One column's numbers, or several side by side."""
    if len(columns) == 1:
        return read_numbers(columns[0], decimal)
    numbers = [read_numbers(column, decimal) for column in columns]
    for column, values in zip(columns, numbers, strict=True):
        require_one_a_row(column, values)
    return np.stack(numbers).T


def require_one_a_row(column: Column, values: Numbers) -> None:
    if values.ndim != 1:
        raise InputError(f"{column.title} must be one number a row; got shape {values.shape}.")


def read_amounts(column: Column, decimal: str | None, whole: bool = False) -> Floats:
    """Weights, counts or costs: one finite, non-negative number a row."""
    amounts = read_numbers(column, decimal).astype(np.float64, copy=False)
    name, where = column.title, column.where
    require_one_a_row(column, amounts)
    checked_amounts(amounts, name, where)
    if whole:
        advice = "For weights that are not numbers of rows, use sample_weight (--weight)."
        refuse_rows(amounts != np.rint(amounts), f"{name} is not a whole number", where, advice)
    return amounts
