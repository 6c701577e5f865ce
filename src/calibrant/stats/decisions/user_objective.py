"""A user's own function of the confusion counts, as an objective."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from calibrant.errors import InputError
from calibrant.stats.decisions.confusion import Confusion

_COUNTS = ("tp", "fp", "fn", "tn")
_SHAPE = "The objective must be a function of tp, fp, fn and tn that returns one number"


def of_counts(function: Callable[..., Any]) -> Callable[[Confusion], Any]:
    """It is called by the names of its arguments, so that their order cannot be mistaken."""
    try:
        parameters = inspect.signature(function).parameters
    except TypeError, ValueError:
        raise InputError(f"{_SHAPE}.") from None
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    wanted = [name for name in _COUNTS if takes_all or name in parameters]
    try:
        inspect.signature(function).bind(**dict.fromkeys(wanted))
    except TypeError:
        wanted = []
    if not wanted:
        raise InputError(f"{_SHAPE}; this one takes ({', '.join(parameters)}).")

    def one_by_one(*counts: float) -> float:
        try:
            value = function(**dict(zip(wanted, counts, strict=True)))
        except (ZeroDivisionError, ValueError) as error:
            if isinstance(error, ValueError) and all(counts):
                raise
            return np.nan  # as NumPy would give, where a rate is undefined
        if not isinstance(value, int | float | np.number):
            raise InputError(f"{_SHAPE}; got {type(value).__name__}.")
        return float(value) if math.isfinite(value) else np.nan

    def value(counts: Confusion) -> Any:
        given = [np.asarray(getattr(counts, name), np.float64) for name in wanted]
        with np.errstate(all="ignore"):
            return np.vectorize(one_by_one, otypes=[float])(*given)[()]

    return value
