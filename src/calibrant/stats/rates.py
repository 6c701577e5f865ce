"""Intervals and tail probabilities for a share of rows, whose count may be an effective one."""

import math
from typing import Any

import numpy as np
import scipy

from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats, sigmoid
from calibrant.stats.roots import root

_FURTHEST_SHIFT = 800.0


def wilson(hits: Any, rows: Any, z: float, continuity: float = 0.0) -> tuple[Any, Any]:
    """Wilson's (1927) score interval; `continuity=0.5` makes it about as safe as the exact one."""

    def bound(shifted: Any, sign: int) -> Any:
        hits = np.clip(shifted, 0, rows)
        reach = z * np.sqrt(np.nan_to_num(ratio(hits * (rows - hits), rows)) + z * z / 4)
        return np.clip((hits + z * z / 2 + sign * reach) / (rows + z * z), 0, 1)

    low, high = bound(hits - continuity, -1), bound(hits + continuity, 1)
    return np.where(hits <= 0, 0.0, low), np.where(hits >= rows, 1.0, high)


def at_least(hits: Any, rows: Any, rate: Any) -> Any:
    """P(X >= hits) for a binomial X, continued smoothly between whole numbers."""
    tail = scipy.special.betainc(
        np.maximum(hits, 1e-300), np.maximum(rows - hits + 1, 1e-300), rate
    )
    return np.where(hits <= 0, 1.0, np.where(hits >= rows + 1, 0.0, tail))


def at_most(hits: Any, rows: Any, rate: Any) -> Any:
    return at_least(rows - hits, rows, 1 - rate)


def binomial_z(hits: Any, rows: Any, rate: Any) -> Any:
    """The normal deviate of a binomial count's mid-p value: sound however few the events."""
    above = (at_least(hits, rows, rate) + at_least(hits + 1, rows, rate)) / 2
    below = (at_most(hits, rows, rate) + at_most(hits - 1, rows, rate)) / 2
    return np.clip(
        np.where(above < below, -scipy.special.ndtri(above), scipy.special.ndtri(below)), -38, 38
    )


def critical_normal(confidence: float) -> float:
    """The z of a two-sided interval."""
    return float(scipy.special.ndtri((1 + confidence) / 2))


def shift_to_mean(log_odds: Floats, weights: Floats, mean: float) -> float:
    """What to add to the log-odds for this mean probability; NaN if certain forecasts forbid it."""

    def excess(shift: float) -> float:
        return float(weights @ sigmoid(log_odds + shift) / weights.sum() - mean)

    if not excess(-_FURTHEST_SHIFT) < 0 < excess(_FURTHEST_SHIFT):
        return math.nan
    return root(excess, -_FURTHEST_SHIFT, _FURTHEST_SHIFT, 1e-13)
