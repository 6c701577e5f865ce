"""Inverting a non-decreasing function exactly, to the last bit of a float."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calibrant.policy.scales import Floats


def first_reaching(
    rising: Callable[[Floats], Floats], values: ArrayLike, low: float, high: float
) -> Floats:
    """The least float from `low` to `high` at which each value is reached, or else infinity."""
    wanted = np.atleast_1d(np.asarray(values, dtype=np.float64))[:, None]
    # Floats in order are integers in order, so a 256-way search ends after 8 rounds.
    bottom, top = _flip_negatives(np.array([low, high]).view(np.int64))
    short = np.full(len(wanted), bottom - 1)
    for shift in range(56, -1, -8):
        strides = np.arange(1, 256, dtype=np.uint64) << np.uint64(shift)
        room = (top - short).view(np.uint64)[:, None]
        tried = short[:, None] + np.minimum(strides, room).view(np.int64)
        floats = _flip_negatives(np.maximum(tried, bottom)).view(np.float64)
        falls_short = rising(floats) < wanted
        short = np.where(falls_short, tried, short[:, None]).max(axis=1)
    lowest: Floats = _flip_negatives(np.minimum(short + 1, top)).view(np.float64)
    return np.where(short == top, np.inf, lowest)


def _flip_negatives(bits: Any) -> Any:
    """Turn the bits of floats into integers of the same order, or back."""
    return bits ^ ((bits >> 63) & np.int64(2**63 - 1))
