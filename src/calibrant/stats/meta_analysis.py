"""Estimates from several centres, pooled under random effects."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from calibrant.policy.scales import Floats
from calibrant.stats.reliability.significance import SMALLEST_P
from calibrant.stats.roots import root

FEWEST = 3


class Pool(NamedTuple):
    """The `mean`, the range predicted for a new centre, and the variance between centres."""

    mean: float
    low: float
    high: float
    new_low: float
    new_high: float
    tau_squared: float
    i_squared: float
    q: float
    q_p_value: float


def pool(values: Floats, variances: Floats, confidence: float, least_error: float = 0) -> Pool:
    """By REML, with Hartung and Knapp's interval, and a prediction from t on k - 2 degrees."""
    k, between = len(values), _between(values, variances)
    weights = 1 / (variances + between)
    mean = float(np.average(values, weights=weights))
    scatter = weights @ (values - mean) ** 2 / (k - 1)
    error = max(math.sqrt(scatter / weights.sum()), least_error)
    of_mean, of_new = scipy.special.stdtrit([k - 1, k - 2], (1 + confidence) / 2)
    # Centres that happen to agree must not make a new one surer than their own noise allows.
    reach, room = of_mean * error, of_new * math.sqrt(between + max(error**2, 1 / weights.sum()))
    fixed = 1 / variances
    q = float(fixed @ (values - np.average(values, weights=fixed)) ** 2)
    typical = (k - 1) * fixed.sum() / (fixed.sum() ** 2 - fixed @ fixed)
    return Pool(
        *(mean, mean - reach, mean + reach, mean - room, mean + room),
        tau_squared=between,
        i_squared=between / (between + typical),
        q=q,
        q_p_value=max(float(scipy.special.chdtrc(k - 1, q)), SMALLEST_P),
    )


def _between(values: Floats, variances: Floats) -> float:
    """Where the slope of the restricted likelihood is zero."""

    def slope(between: float) -> float:
        weights = 1 / (variances + between)
        gaps = values - np.average(values, weights=weights)
        return float(weights**2 @ gaps**2 - weights.sum() + weights @ weights / weights.sum())

    if slope(0) <= 0:
        return 0.0
    most = 4 * float(np.ptp(values) ** 2 + variances.max())
    return root(slope, 0, most, 1e-14)
