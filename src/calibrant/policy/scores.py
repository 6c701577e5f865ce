"""Reading scores: the one check at the door of every map, policy and statistic."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import InputError
from calibrant.policy.scales import Floats, Scale

Locator = Callable[[int], str]
MAX_MAGNITUDE = 1e100


def position(index: int) -> str:
    return f"position {index}"


def refuse_rows(bad: NDArray[np.bool_], problem: str, where: Locator, advice: str = "") -> None:
    """Raise if any row is bad, with their count and the place of the first."""
    count = int(np.count_nonzero(bad))
    if count:
        place = where(int(np.argmax(bad)))
        rows = f"in 1 row, at {place}" if count == 1 else f"in {count:,} rows, first at {place}"
        raise InputError(f"{problem} {rows}. {advice}".strip())


def as_array(values: Any, name: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    try:
        return np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not a column of values: {error}") from None


def is_missing(value: object) -> bool:
    """None, NaN, NaT or pandas' NA, which refuses to be compared."""
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def as_floats(values: Any, name: str) -> Floats:
    """Float64 numbers of the same shape, with NaN where a value is missing."""
    array = as_array(values, name)
    if array.dtype.kind in "fiub":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind not in "OUST":
        raise InputError(f"{name} must hold real numbers; got values of type {array.dtype}.")
    numbers = np.empty(array.shape)
    for index, value in enumerate(array.ravel().tolist()):
        try:
            numbers.flat[index] = np.nan if is_missing(value) else float(value)
        except (ValueError, TypeError, OverflowError):
            raise InputError(
                f"{name} must hold numbers; got {value!r} at {position(index)}."
            ) from None
    return numbers


def event_column(scores: Floats, scale: Scale, name: str, column: int = 1) -> Floats:
    """Reduce a two-column `predict_proba` result, or a pair of logits, to one score a row."""
    if scores.ndim < 2:
        return scores
    if scores.ndim > 2 or scores.shape[1] not in (1, 2):
        raise InputError(
            f"{name} must be one score a row, or two columns as from predict_proba; got shape "
            f"{scores.shape}."
        )
    if scores.shape[1] == 1:
        return scores[:, 0]
    if scale != "probability":
        return scores[:, column] - scores[:, 1 - column]
    refuse_rows(
        np.abs(scores[:, 0] + scores[:, 1] - 1) > 1e-3,
        f"The two columns of {name} do not add up to 1",
        position,
        "Pass the event's column alone.",
    )
    return np.ascontiguousarray(scores[:, column])


def score_range(scale: Scale) -> tuple[float, float]:
    return (0.0, 1.0) if scale == "probability" else (-MAX_MAGNITUDE, MAX_MAGNITUDE)


def check_scores(scores: Floats, scale: Scale, name: str, where: Locator = position) -> None:
    low, high = score_range(scale)
    if scores.size == 0 or (scores.min() >= low and scores.max() <= high):
        return
    flat = scores.ravel()
    refuse_rows(np.isnan(flat), f"{name} is missing (NaN)", where)
    outside = (flat < low) | (flat > high)
    example = float(flat[np.argmax(outside)])
    if scale != "probability":
        refuse_rows(outside, f"{name} is infinite or beyond ±{high:g} ({example!r})", where)
    refuse_rows(
        outside,
        f"{name} is outside [0, 1] ({example!r})",
        where,
        "If these are not probabilities, set the scale to 'logit' or 'raw'; divide percentages "
        "by 100.",
    )


def read_scores(values: Any, scale: Scale, name: str = "scores") -> Floats:
    scores = event_column(as_floats(values, name), scale, name)
    check_scores(scores, scale, name)
    return scores
