"""Reading scores: the checks at the door of every map, policy and statistic."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import by_block
from calibrant.errors import InputError, listed
from calibrant.policy.forms import Precision
from calibrant.policy.scales import Floats, Scale

Locator = Callable[[int], str]
Numbers = NDArray[np.floating[Any]]  # in the precision that they came in

MAX_MAGNITUDE = 1e100
MAX_CLASSES = 2000
MAX_AMOUNT = 1e15
SPARK_VECTOR = frozenset(["size", "indices", "values"])
# A few float32 steps: how far arithmetic carries a probability outside [0, 1].
ROUNDING_SLACK = 1e-6
# Rows that miss 1 by more than the first are remarked on, and by more than the second refused,
# unless rounding each class to two, three or four decimals explains it.
_EXACT_SUM, CLOSE_SUM = 1e-4, 0.0101
ROUNDED_TO = (2, 3, 4)


def position(index: int) -> str:
    return f"position {index}"


def refuse_rows(
    bad: NDArray[np.bool_] | np.bool_, problem: str, where: Locator, advice: str = ""
) -> None:
    """Raise if any row is bad, with their count and the place of the first."""
    count = int(np.count_nonzero(bad))
    if count:
        place = where(int(np.argmax(bad)))
        rows = f"in 1 row, at {place}" if count == 1 else f"in {count:,} rows, first at {place}"
        raise InputError(f"{problem} {rows}. {advice}".strip())


def as_array(values: Any, name: str) -> NDArray[Any]:
    if hasattr(values, "to_list") and hasattr(getattr(values, "dtype", None), "to_schema"):
        # NumPy would lay the fields of a Polars struct side by side, without their names.
        return np.fromiter(values.to_list(), object, len(values))
    try:
        return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not a column of values: {error}") from None


def is_missing(value: object) -> bool:
    """None, NaN, NaT or pandas' NA, which refuses to be compared."""
    try:
        return value is None or bool(value != value)
    except TypeError, ArithmeticError:
        return True


def as_numbers(values: Any, name: str, where: Locator = position) -> Numbers:
    """Floats of the same shape, with NaN where one is missing. A list in a cell becomes a row."""
    array = as_array(values, name)
    kind = array.dtype.kind
    if kind not in "fiubOUST":
        raise InputError(f"{name} must hold real numbers; got values of type {array.dtype}.")
    if kind in "fiub":
        is_narrow = kind == "f" and array.itemsize < 8
        numbers = array.astype(array.dtype.type if is_narrow else np.float64, copy=False)
        return numbers.filled(np.nan) if isinstance(numbers, np.ma.MaskedArray) else numbers
    cells = array.ravel().tolist()
    if array.ndim == 1 and any(map(holds_many, cells)):
        return _stacked(cells, name, where)
    is_narrow = {type(cell) for cell in cells if not is_missing(cell)} == {np.float32}
    numbers = np.empty(array.shape, np.float32 if is_narrow else np.float64)
    for index, value in enumerate(cells):
        try:
            numbers.flat[index] = np.nan if is_missing(value) else float(value)
        except ValueError, TypeError, OverflowError:
            place = where(index * len(array) // array.size if array.ndim else 0)
            raise InputError(f"{name} must hold numbers; got {value!r} at {place}.") from None
    return numbers


def as_floats(values: Any, name: str) -> Floats:
    return as_numbers(values, name).astype(np.float64, copy=False)


def holds_many(cell: object) -> bool:
    return hasattr(cell, "__len__") and not isinstance(cell, str | bytes)


def _stacked(cells: list[Any], name: str, where: Locator) -> Numbers:
    rows = {at: _as_row(cell, name) for at, cell in enumerate(cells) if holds_many(cell)}
    first = next(iter(rows.values()))
    widest = np.result_type(*{row.dtype for row in rows.values()})
    numbers = np.full((len(cells), first.size), np.nan, widest)
    for at, cell in enumerate(cells):
        if at in rows and rows[at].shape == (first.size,):
            numbers[at] = rows[at]
        elif at in rows or not is_missing(cell):
            raise InputError(f"{name} must hold {first.size} numbers a row; see {where(at)}.")
    return numbers


def _as_row(cell: Any, name: str) -> Numbers:
    """A list, or a vector of Spark ML as Parquet stores it: dense, or sparse with its indices."""
    if not isinstance(cell, Mapping):
        return as_numbers(cell, name)
    try:
        values = as_numbers(cell["values"], name)
        if cell["indices"] is None:
            return values
        dense = np.zeros(min(int(cell["size"]), MAX_CLASSES + 1))
        dense[np.asarray(cell["indices"], np.intp)] = values
    except LookupError, TypeError, ValueError:
        raise InputError(
            f"{name} holds records, with the fields {listed(cell, 6)}. Give each as a column."
        ) from None
    return dense


def event_scores(
    scores: Numbers, scale: Scale, name: str, column: int = 1
) -> tuple[Floats, Precision]:
    """One score a row, also of a two-column `predict_proba` result or a pair of logits."""
    if scores.ndim > 2 or (scores.ndim == 2 and scores.shape[1] not in (1, 2)):
        raise InputError(
            f"{name} must be one score a row, or two columns as from predict_proba; got shape "
            f"{scores.shape}."
        )
    if scores.ndim == 2:
        if scores.shape[1] == 2 and scale != "probability":
            with np.errstate(invalid="ignore", over="ignore"):
                return np.subtract(*scores.T[[column, 1 - column]], dtype=np.float64), np.float64
        scores = scores[:, min(column, scores.shape[1] - 1)]
    return scores.astype(np.float64, order="C", copy=False), scores.dtype.type


def count_rounded_rows(scores: Numbers, name: str, where: Locator) -> int:
    """The rows of probabilities whose sum rounding has moved off 1. Worse ones are refused."""
    with np.errstate(invalid="ignore", over="ignore"):
        excess = scores.sum(axis=1, dtype=np.float64) - 1
    bad = np.abs(excess) > CLOSE_SUM
    for decimals in ROUNDED_TO if bad.any() else ():
        rows, half_step = scores[bad].clip(-1, 2), 0.5 / 10**decimals
        is_rounded = (np.abs(rows - rows.round(decimals)) < ROUNDING_SLACK).all(axis=1)
        # Any class can have been rounded down, but only one above zero can have been rounded up.
        classes = np.where(excess[bad] > 0, (rows > 0).sum(axis=1), rows.shape[1])
        is_near = np.abs(excess[bad]) <= classes * half_step + ROUNDING_SLACK
        bad[bad] = ~(is_rounded & is_near & rows.any(axis=1))
    if scores.shape[1] == 2:
        problem, advice = f"The two columns of {name} do not", "Pass the event's column alone."
    else:
        problem, advice = (
            f"{name} does not",
            "Give every class a column, or set the scale to 'logit'.",
        )
    refuse_rows(bad, f"{problem} add up to 1", where, advice)
    return int(np.count_nonzero(np.abs(excess) > _EXACT_SUM))


def _are_within(values: Floats, low: float, high: float) -> bool:
    """NaN is not."""

    def holds(rows: Any) -> bool:
        return bool(values[rows].min() >= low and values[rows].max() <= high)

    return not values.size or (all(by_block(holds, len(values))) if values.ndim else holds(()))


def checked_amounts(amounts: Floats, name: str, where: Locator) -> Floats:
    """Weights, counts or costs."""
    if not _are_within(amounts, 0, MAX_AMOUNT):
        refuse_rows(np.isnan(amounts), f"{name} is missing (NaN)", where)
        refuse_rows(amounts < 0, f"{name} is negative", where)
        refuse_rows(amounts > MAX_AMOUNT, f"{name} is above {MAX_AMOUNT:g}", where)
    return amounts


def score_range(scale: Scale) -> tuple[float, float]:
    return (0.0, 1.0) if scale == "probability" else (-MAX_MAGNITUDE, MAX_MAGNITUDE)


def checked_scores(scores: Floats, scale: Scale, name: str, where: Locator = position) -> Floats:
    """The very same array, unless rounding has left probabilities just outside [0, 1]."""
    low, high = score_range(scale)
    if _are_within(scores, low, high):
        return scores
    by_row = scores.reshape(len(np.atleast_1d(scores)), -1)
    refuse_rows(np.isnan(by_row).any(axis=1), f"{name} is missing (NaN)", where)
    outside = (by_row < low - ROUNDING_SLACK) | (by_row > high + ROUNDING_SLACK)
    example, bad = float(by_row.flat[np.argmax(outside)]), outside.any(axis=1)
    if scale != "probability":
        refuse_rows(bad, f"{name} is infinite or beyond ±{high:g} ({example!r})", where)
    refuse_rows(
        bad,
        f"{name} is outside [0, 1] ({example!r})",
        where,
        "If these are not probabilities, set the scale to 'logit' or 'raw'; divide percentages "
        "by 100.",
    )
    return np.asarray(scores.clip(low, high))
