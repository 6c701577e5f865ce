"""How wrong a model may be, and the tests that its level or its spread is more wrong than that.

Each p-value holds for every model within the limit, and not only for a perfect one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import Floats
from calibrant.stats.rates import binomial_z
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.calibration_error import error_of_ece, gap_variances


class Limits(NamedTuple):
    """All follow from the `tolerance`. If they are `one_sided`, only understated risk counts."""

    tolerance: float
    one_sided: bool = False

    @property
    def slopes(self) -> tuple[float, float]:
        least = 1 - self.tolerance
        return least, 1 / least if least else math.inf

    @property
    def odds(self) -> float:
        """By how many times the odds of a stretch may be off."""
        return 1 + 5 * self.tolerance

    @property
    def share(self) -> float:
        """A stretch that misplaces less than this share of the rarer outcome does not matter."""
        return self.tolerance / 20

    def level_rates(self, mean: float) -> tuple[float, float]:
        """The least and the greatest event rate that are within tolerance of this mean score."""
        t, shrunk = self.tolerance, max(1 - self.tolerance, 1e-9)
        return max(mean / (1 + t), (mean - t) / shrunk), min(mean / shrunk, (mean + t) / (1 + t))

    def stretch_rates(self, forecast: Any, share_of_rows: Any, rarer: float) -> tuple[Any, Any]:
        """The same for a stretch. `rarer` is the rarer outcome's rate among all the rows."""
        slack = self.share * rarer / share_of_rows
        lower = forecast / (forecast + (1 - forecast) * self.odds)
        higher = forecast * self.odds / (1 - forecast + forecast * self.odds)
        least, most = np.minimum(lower, forecast - slack), np.maximum(higher, forecast + slack)
        return np.maximum(least, 0) * (not self.one_sided), np.minimum(most, 1)


def upper_tail(evidence: Evidence, z: float) -> float:
    if evidence.cluster_table is None:
        return float(scipy.special.ndtr(-z))
    return float(scipy.special.stdtr(evidence.degrees_of_freedom, -z))


def total_p_value(evidence: Evidence, limits: Limits) -> float:
    """That the event rate is within tolerance of the mean score."""
    whole = Bins(evidence, np.empty(0))
    rows, rate, mean = whole.null_rows[0], whole.rates[0], whole.forecasts[0]
    least, most = limits.level_rates(mean)
    if rate > mean or limits.one_sided:
        return upper_tail(evidence, binomial_z(rate * rows, rows, most))
    return upper_tail(evidence, -binomial_z(rate * rows, rows, least))


def binned_p_value(bins: Bins, limits: Limits, rarer: float, widening: float) -> float:
    """That the bins' true gaps add up to no more than the tolerance.

    The statistic is the squared distance to the nearest such gaps. It has one degree of freedom,
    and one more for each gap that this closes (Cox and Shi 2023).
    """
    evidence, allowed = bins.evidence, limits.tolerance * rarer * bins.weights.sum()
    counted = bins.residuals > 0 if limits.one_sided else slice(None)
    sizes, variances = np.abs(bins.residuals[counted]), gap_variances(bins)[counted]
    if sizes.sum() <= allowed:
        return 1.0
    closing = np.append(0, np.sort(sizes / variances))
    left: Floats = np.maximum(sizes - closing[:, None] * variances, 0).sum(axis=1)
    moves = np.minimum(sizes, np.interp(allowed, left[::-1], closing[::-1]) * variances)
    freedom = 1 + int((moves == sizes).sum())
    statistic = float((moves**2 / variances).sum()) / widening**2
    if evidence.cluster_table is None:
        tail = scipy.special.chdtrc(freedom, statistic)
    else:  # clusters move the bins together
        together = (error_of_ece(bins) * bins.weights.sum()) ** 2 / gap_variances(bins).sum()
        scaled = statistic / max(together, 1) / freedom
        tail = scipy.special.fdtrc(freedom, evidence.degrees_of_freedom, scaled)
    return float(tail / 2 if freedom == 1 else tail)


def spread_p_value(evidence: Evidence, slope: Estimate, limits: Limits) -> float:
    """That the slope is within its limits. It errs both ways, so one side has no such limit."""
    if limits.one_sided or not slope.has_interval:
        return math.nan
    least, most = limits.slopes
    error = (slope.high - slope.value) / evidence.critical_value()
    z = max(least - slope.value, slope.value - most) / error if error else -math.inf
    return float(scipy.special.stdtr(evidence.degrees_of_freedom, -z))
