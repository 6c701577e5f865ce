"""Binned and smoothed calibration errors, with intervals that stay valid at zero.

An error is a sum of absolute residuals, so noise can only add to it on average. Its upper bound
is therefore the plain one; its lower bound takes off all that noise might have added.
"""

import math
from typing import Any

import numpy as np
import scipy

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, ratio, run_sums
from calibrant.policy.scales import Floats
from calibrant.stats.rates import wilson
from calibrant.stats.reliability.bins import Binning, Bins, residuals

MESH = 2048


def ece(tally: Tally, binning: Binning) -> Any:
    return np.abs(residuals(tally, binning.edges(tally))).sum(axis=-1) / tally.total


def bin_gaps(tally: Tally, binning: Binning) -> tuple[Floats, Floats]:
    """Event rate less mean score in each bin, and the bin's share of the weight."""
    edges = binning.edges(tally)
    weights = run_sums(tally.weights, tally.starts(edges))
    return residuals(tally, edges) / weights, weights / tally.total


def maximum_error(tally: Tally, binning: Binning) -> float:
    return float(np.abs(bin_gaps(tally, binning)[0]).max())


def debiased_ece(tally: Tally, binning: Binning) -> float:
    """The root mean squared gap, less each bin's sampling variance (Kumar, Liang and Ma 2019)."""
    gaps, shares = bin_gaps(tally, binning)
    bins = tally.pooled(binning.edges(tally))
    rates = bins.events / bins.weights
    rows = bins.weights**2 / bins.squares.sum(axis=0) / tally.design_effect
    # A bin of one row has no variance to take off, so it cannot count.
    excess = np.where(rows > 1 + 1e-9, gaps**2 - ratio(rates * (1 - rates), rows - 1), 0)
    return math.sqrt(max(float(shares @ excess), 0))


def error_of_ece(bins: Bins) -> float:
    return _error_of_signed(
        bins.evidence, np.where(bins.residuals < 0, -1.0, 1.0)[bins.bin_of_cell]
    )


def _error_of_signed(evidence: Evidence, signs: Floats) -> float:
    """The standard error of the residuals' mean, with these signs or all alike."""
    loadings, cells = np.stack([signs, np.ones(len(signs))]), evidence.cells
    return float(evidence.error_of_residuals(loadings, cells.probabilities).max() / cells.total)


def gap_variances(bins: Bins) -> Floats:
    """Of each bin's residual, by its forecast or by its event rate, whichever gives more."""
    spreads = np.maximum(bins.forecasts * (1 - bins.forecasts), bins.rates * (1 - bins.rates))
    variances: Floats = np.maximum(spreads, 1e-100) * bins.weights**2 / bins.null_rows
    return variances


def chi_square_bound(bins: Bins, level: float) -> float:
    """An upper bound on the ECE that, unlike the plain one, does not count noise as error.

    It bounds the bins' squared standard gaps by the noncentral chi-square, and the sum of absolute
    gaps by Cauchy-Schwarz. That is tight when gaps are small, and needs independent bins.
    """
    variances = gap_variances(bins)
    statistic = float(ratio(bins.residuals**2, variances).sum())
    if bins.evidence.cluster_table is not None or statistic > 50 * len(bins):
        return math.inf
    # A fit that is better than chance allows is luck, and earns no tighter bound.
    noncentrality = scipy.special.chndtrinc(max(statistic, len(bins) - 1), len(bins), 1 - level)
    return math.sqrt(noncentrality * variances.sum()) / float(bins.weights.sum())


def absolute_sum_interval(
    evidence: Evidence, value: float, error: float, by_bucket: Floats
) -> Estimate:
    """Bounds on a sum of absolute residuals, from each bucket's share of each residual."""
    table = evidence.buckets
    deviations = evidence.resampled_mean(by_bucket) - by_bucket.sum(axis=0) / table.total.sum()
    level = (1 + evidence.confidence) / 2
    noise = np.quantile(np.abs(deviations).sum(axis=1), level) * evidence.widening
    high = value + evidence.critical_value() * error
    return evidence.between(value, max(value - noise, 0), min(high, 1), "noise-corrected bounds")


def ece_interval(evidence: Evidence, value: float, binning: Binning) -> Estimate:
    bins = Bins(evidence, binning.edges(evidence.tally))
    by_bucket = bins.sums(evidence.buckets.events - evidence.buckets.expected)
    return absolute_sum_interval(evidence, value, error_of_ece(bins), by_bucket)


def perfect_model_ece(bins: Bins) -> float:
    """The mean ECE of outcomes drawn from these very scores, by de Moivre's mean deviation."""
    rows, forecasts = bins.null_rows, bins.forecasts
    rate = np.minimum(forecasts, 1 - forecasts)
    above = np.floor(rows * rate) + 1
    rest = np.maximum(rows - above + 1, 1e-9)
    log_ways = (
        scipy.special.gammaln(rows + 1) - scipy.special.gammaln(above) - scipy.special.gammaln(rest)
    )
    deviations = (
        2
        * np.exp(log_ways + scipy.special.xlogy(above, rate) + scipy.special.xlog1py(rest, -rate))
        / rows
    )
    return float(np.minimum(deviations, 2 * rate * (1 - rate)) @ bins.weights / bins.weights.sum())


def rate_bounds(bins: Bins, critical: float) -> tuple[Floats, Floats]:
    """Wilson bounds on each bin's event rate, which stay wide in a bin of one or two rows."""
    return wilson(bins.events / bins.units, bins.weights / bins.units, critical)


def gap_sizes(low: Floats, high: Floats, forecasts: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest distance from forecasts to rates within these bounds."""
    under, over = low - forecasts, forecasts - high
    return np.maximum(np.maximum(under, over), 0), -np.minimum(under, over)


def simultaneous_gaps(evidence: Evidence, binning: Binning) -> tuple[Floats, Floats, Floats]:
    """Bounds on all bins' absolute gaps at once, and the bins' shares of the weight."""
    bins = Bins(evidence, binning.edges(evidence.tally))
    critical = evidence.critical_value(1 - (1 - evidence.confidence) / (2 * len(bins)))
    low, high = wilson(bins.events / bins.units, bins.weights / bins.units, critical, 0.5)
    return *gap_sizes(low, high, bins.forecasts), bins.weights / bins.weights.sum()


def maximum_error_interval(evidence: Evidence, value: float, binning: Binning) -> Estimate:
    least, most, _ = simultaneous_gaps(evidence, binning)
    return evidence.between(value, least.max(), most.max(), "simultaneous bounds on the bins")


def debiased_ece_interval(evidence: Evidence, value: float, binning: Binning) -> Estimate:
    least, most, shares = simultaneous_gaps(evidence, binning)
    low, high = math.sqrt(shares @ least**2), math.sqrt(shares @ most**2)
    return evidence.between(value, low, high, "simultaneous bounds on the bins")


def _meshed(tally: Tally, mesh: int) -> Floats:
    """The residuals on an even mesh over [0, 1]."""
    places = np.arange(mesh) / mesh
    bounds = np.append(np.searchsorted(tally.probabilities, places), len(tally))
    occupied = np.diff(bounds) > 0
    meshed = np.zeros((*tally.events.shape[:-1], mesh))
    starts = bounds[:-1][occupied]
    meshed[..., occupied] = run_sums(tally.events, starts) - run_sums(tally.expected, starts)
    return meshed


def _spectrum(meshed: Floats) -> Any:
    """Mirrored at the ends, so that smoothing loses nothing over them."""
    return np.fft.rfft(np.concatenate([meshed, meshed[..., ::-1]], axis=-1))


def _smoothed(spectrum: Any, bandwidth: float) -> Floats:
    mesh = spectrum.shape[-1] - 1
    damping = np.exp(-np.minimum((np.pi * bandwidth * np.arange(mesh + 1)) ** 2 / 2, 700))
    return np.fft.irfft(spectrum * damping)[..., :mesh]


def smooth_ece(tally: Tally) -> float:
    """The kernel-smoothed error that equals its own bandwidth (Błasiok and Nakkiran 2023)."""
    return at_own_bandwidth(_meshed(tally, MESH) / tally.total)


def at_own_bandwidth(meshed: Floats) -> float:
    spectrum = _spectrum(meshed)

    def error(bandwidth: float) -> float:
        return float(np.abs(_smoothed(spectrum, bandwidth)).sum())

    # The error falls as the bandwidth grows, so the secant through two tries closes in fast.
    older, newer = 0.02, error(0.02)
    miss = newer - older
    for _ in range(50):
        if abs(newer - older) <= 1e-12 + 1e-5 * newer:
            break
        miss, earlier_miss = error(newer) - newer, miss
        slope = min((miss - earlier_miss) / (newer - older), -1)
        older, newer = newer, max(newer - miss / slope, 0)
    return newer


def smooth_ece_interval(evidence: Evidence, value: float) -> Estimate:
    cells = evidence.cells
    mesh = int(np.clip(2 ** np.ceil(-np.log2(value + 1e-12)), 64, MESH))
    by_bucket = _smoothed(_spectrum(_meshed(evidence.buckets, mesh)), value)
    signs = _smoothed(_spectrum(np.sign(by_bucket.sum(axis=0))), value)
    at_cells = np.interp(cells.probabilities * mesh - 0.5, np.arange(mesh), signs)
    sizes = np.abs(by_bucket).sum(axis=0)
    by_bucket = by_bucket[:, sizes >= 1e-4 * sizes.max()]
    return absolute_sum_interval(evidence, value, _error_of_signed(evidence, at_cells), by_bucket)
