"""Tests of the hypothesis that the scores are the true probabilities."""

import math

import numpy as np
import scipy

from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats
from calibrant.records import Record
from calibrant.stats.rates import at_least, at_most, binomial_z
from calibrant.stats.reliability.bins import Bins, adaptive_bins

# Tails below this underflow; a p-value is never reported as exactly zero.
SMALLEST_P = 1e-300


class Significance(Record):
    """The result of a test. Both numbers are NaN where it is undefined, and `reason` says why."""

    statistic: float
    p_value: float
    method: str
    degrees_of_freedom: float | None = None
    reason: str | None = None

    def __post_init__(self) -> None:
        p_value = float(np.clip(self.p_value, SMALLEST_P, 1))
        vars(self).update(statistic=float(self.statistic), p_value=p_value)


def standard_gaps(bins: Bins) -> Floats:
    """Each bin's gap as a standard normal deviate, were the scores calibrated."""
    deviates: Floats = binomial_z(bins.rates * bins.null_rows, bins.null_rows, bins.forecasts)
    return deviates


@once
def calibration_test(evidence: Evidence) -> Significance:
    """Squared gaps cannot cancel. Look in one bin, in three and in all, and pay for three looks."""
    finest = adaptive_bins(evidence)
    looks = {1, min(3, len(finest)), len(finest)}
    coarser = (
        finest.cuts[np.rint(np.arange(size) * len(finest) / size).astype(int)]
        for size in looks - {len(finest)}
    )
    least = min(binned_p_value(bins) for bins in (finest, *(Bins(evidence, e) for e in coarser)))
    deviates = standard_gaps(finest)
    method = "chi-square of binomial gaps, at up to three resolutions"
    return Significance(float(deviates @ deviates), len(looks) * least, method, len(finest))


def binned_p_value(bins: Bins) -> float:
    if len(bins) == 1 and bins.evidence.cluster_table is None:
        counts = bins.rates * bins.null_rows, bins.null_rows, bins.forecasts
        return float(2 * min(at_least(*counts)[0], at_most(*counts)[0]))
    deviates = standard_gaps(bins)
    return _chi_square_tail(float(deviates @ deviates), bins, len(bins))


def _chi_square_tail(statistic: float, bins: Bins, terms: int) -> float:
    """Clusters move bins together, which costs degrees of freedom (Rao and Scott 1984)."""
    evidence = bins.evidence
    if evidence.cluster_table is None:
        return float(scipy.special.chdtrc(terms, statistic))
    covariance = bins.bucket_residuals.T @ bins.bucket_residuals
    spreads = np.sqrt(np.diag(covariance))
    correlation = np.nan_to_num(ratio(covariance, np.outer(spreads, spreads)), posinf=0, neginf=0)
    freedom = terms**2 / max(float(np.sum(correlation**2)), terms)
    return float(
        scipy.special.fdtrc(freedom, freedom * evidence.degrees_of_freedom, statistic / terms)
    )


def hosmer_lemeshow(bins: Bins) -> Significance:
    """With as many degrees of freedom as bins: the scores were not fitted on these rows."""
    variances = bins.expected * (1 - bins.forecasts) * bins.units
    terms = np.where(bins.residuals == 0, 0, ratio(bins.residuals**2, variances))
    p_value = _chi_square_tail(terms.sum(), bins, len(bins))
    return Significance(terms.sum(), p_value, "Hosmer-Lemeshow, out of sample", len(bins))


def spiegelhalter(evidence: Evidence) -> Significance:
    """Whether the Brier score is what calibrated scores would give (Spiegelhalter 1986)."""
    tally, cells = evidence.tally, evidence.cells
    loadings = 1 - 2 * tally.probabilities
    excess = float(loadings @ (tally.events - tally.expected))
    variance = float((loadings * loadings) @ (tally.expected * (1 - tally.probabilities)))
    robust = evidence.error_of_residuals(1 - 2 * cells.probabilities, cells.probabilities)
    return spiegelhalter_from(evidence, excess, variance, robust)


def spiegelhalter_from(
    evidence: Evidence, excess: float, variance: float, robust_error: float
) -> Significance:
    """The robust error counts only under weights or clusters."""
    error, method = math.sqrt(variance * evidence.tally.row_unit), "Spiegelhalter's z"
    if error == 0:
        reason = "every score is 0, ½ or 1"
        return Significance(math.nan, math.nan, method, reason=reason)
    if evidence.tally.moments is None and evidence.cluster_table is None:
        return Significance(excess / error, math.erfc(abs(excess) / error / math.sqrt(2)), method)
    z = excess / max(error, robust_error)
    return Significance(
        z, 2 * float(scipy.special.stdtr(evidence.degrees_of_freedom, -abs(z))), method
    )


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjusted p-values: valid together, however the tests depend on each other."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
