"""Defaults that move together with the economy, a standard normal factor (Vasicek 2002)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats, logit, sigmoid
from calibrant.stats.rates import at_least, at_most
from calibrant.stats.reliability.limits import Limits
from calibrant.stats.reliability.significance import SMALLEST_P

_FACTORS = np.linspace(-7, 7, 2801)
_SHARES = np.exp(-(_FACTORS**2) / 2) / np.exp(-(_FACTORS**2) / 2).sum()
_NODES = _FACTORS[::20]


def conditional_pd(pd: Any, correlation: Any, factor: Any) -> Any:
    """The PD in a year whose economy is `factor` standard deviations bad."""
    shifted = scipy.special.ndtri(pd) + np.sqrt(correlation) * factor
    return scipy.special.ndtr(shifted / np.sqrt(1 - correlation))


def rates_by_economy(pd: float, correlation: float) -> tuple[Floats, Floats]:
    """The default rates that a PD can turn into, and the chance of each."""
    if correlation == 0:
        return np.array([pd]), np.ones(1)
    return conditional_pd(pd, correlation, _FACTORS), _SHARES


def pooled_correlation(correlation: float, pd: float, expected_by_period: Floats) -> float:
    """That of one economy which varies as much as the periods' own economies do together."""
    concentration = (expected_by_period**2).sum() / max(expected_by_period.sum() ** 2, 1e-300)
    if not (0 < pd < 1 and 0 < concentration < 1):
        return correlation
    tried = correlation * np.linspace(0, 1, 33) ** 2
    variances = (conditional_pd(pd, tried[:, None], _NODES) - pd) ** 2 @ _SHARES[::20]
    return float(np.interp(concentration * variances[-1], variances, tried))


class Economy:
    """A bad year is no error. The total is judged in all economies, the rest in the likeliest."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, cells = evidence, evidence.cells
        pds = conditional_pd(cells.probabilities, evidence.asset_correlation, _NODES[:, None])
        probits = scipy.special.ndtri(np.clip(pds @ cells.weights / cells.total, 1e-300, 1 - 1e-16))
        self._rates = scipy.special.ndtr(np.interp(_FACTORS, _NODES, probits))
        self._mean = float(np.clip(self._rates @ _SHARES, 1e-300, 1 - 1e-16))
        self._rows, self._defaults = cells.total / cells.unit, cells.total_events / cells.unit

    @property
    def luck(self) -> float:
        """The factor that explains the defaults. Half a default more keeps it finite."""
        rate = (self._defaults + 0.5) / (self._rows + 0.5 / self._mean)
        return float(np.interp(rate, self._rates, _FACTORS))

    def likeliest(self) -> Evidence:
        """The evidence, with the PDs of the economy that best explains its defaults."""
        if (evidence := self.evidence).levelled:
            return Economy(evidence.levelled).likeliest()
        factor = np.interp(self._defaults / self._rows, self._rates, _FACTORS)
        pds = conditional_pd(evidence.cells.probabilities, evidence.asset_correlation, factor)
        return replace(evidence.rescored(pds), asset_correlation=0)

    def _moved(self, rates: Any, long_run: float) -> Any:
        return sigmoid(logit(rates) + logit(long_run) - logit(self._mean))

    def total_p_value(self, limits: Limits) -> float:
        """That the long-run default rate is within tolerance of the mean PD."""
        least, most = (self._moved(self._rates, rate) for rate in limits.level_rates(self._mean))
        tails = [at_least(self._defaults, self._rows, most) @ _SHARES]
        tails += [] if limits.one_sided else [at_most(self._defaults, self._rows, least) @ _SHARES]
        return max(float(min(tails)), SMALLEST_P)

    def errors(self, level: float, one_sided: bool) -> tuple[float, float]:
        """An upper bound on the relative error of the mean PD, and the economy's own part in it."""
        z = float(scipy.special.ndtri(level))
        good, usual, bad = logit(np.interp([-z, 0, z], _FACTORS, self._rates))
        counts = np.array([self._defaults, self._rows - self._defaults]) + 0.5
        shift, noise = math.log(counts[0] / counts[1]) - usual, z * math.sqrt((1 / counts).sum())
        shifts = [shift + math.hypot(usual - good, noise), shift - math.hypot(bad - usual, noise)]
        rates = sigmoid(logit(self._mean) + np.array([*shifts, usual - good]))
        gaps = ratio(rates - self._mean, np.minimum(rates, 1 - rates))
        return float(max(gaps[0], 0 if one_sided else -gaps[1])), float(gaps[2])
