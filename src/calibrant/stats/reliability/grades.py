"""Backtests of a rating grade's PD, with or without a common risk factor."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import scipy

from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import Floats
from calibrant.stats.rates import at_least, at_most
from calibrant.stats.reliability.significance import SMALLEST_P, calibration_test

Light = Literal["green", "amber", "red"]
AMBER_BELOW, RED_BELOW = 0.05, 0.01
_FACTORS = np.linspace(-7, 7, 2801)
_FACTOR_SHARES = np.exp(-(_FACTORS**2) / 2) / np.exp(-(_FACTORS**2) / 2).sum()


def conditional_pd(pd: Any, correlation: float, factor: Any) -> Any:
    """The PD in a year whose economy is `factor` standard deviations bad (Vasicek 2002)."""
    return scipy.special.ndtr(
        (scipy.special.ndtri(pd) + np.sqrt(correlation) * factor) / np.sqrt(1 - correlation)
    )


def jeffreys_test(defaults: float, rows: float, pd: float, correlation: float = 0.0) -> float:
    """One-sided p-value against "the PD is too low": the Jeffreys posterior's mass below it."""
    rates, shares = _rates(pd, correlation)
    return float(scipy.special.betainc(defaults + 0.5, rows - defaults + 0.5, rates) @ shares)


def binomial_test(defaults: float, rows: float, pd: float, correlation: float = 0.0) -> float:
    """One-sided exact p-value: the chance of at least this many defaults."""
    rates, shares = _rates(pd, correlation)
    return float(at_least(defaults, rows, rates) @ shares)


def _rates(pd: float, correlation: float) -> tuple[Floats, Floats]:
    if correlation == 0:
        return np.array([pd]), np.ones(1)
    return conditional_pd(pd, correlation, _FACTORS), _FACTOR_SHARES


def traffic_light(p_value: float) -> Light:
    return "red" if p_value < RED_BELOW else "amber" if p_value < AMBER_BELOW else "green"


def _common_factor(evidence: Evidence, correlation: float) -> tuple[float, float]:
    """The economy that best explains the portfolio's defaults, and how unusual they are.

    The second number is a two-sided p-value for their total, over all economies.
    """
    cells = evidence.cells
    nodes = _FACTORS[::20]
    at_nodes = conditional_pd(cells.probabilities, correlation, nodes[:, None]) @ cells.weights
    probits = scipy.special.ndtri(np.clip(at_nodes / cells.total, 1e-300, 1 - 1e-16))
    rates = scipy.special.ndtr(np.interp(_FACTORS, nodes, probits))
    rows, defaults = cells.total / cells.unit, cells.total_events / cells.unit
    tails = [tail(defaults, rows, rates) @ _FACTOR_SHARES for tail in (at_least, at_most)]
    return float(np.interp(defaults / rows, rates, _FACTORS)), float(2 * min(tails))


def p_value_under_economy(evidence: Evidence, correlation: float) -> float:
    """A bad year is no error: test the level over all economies, and the shape in the likeliest."""
    factor, level = _common_factor(evidence, correlation)
    pds = conditional_pd(evidence.cells.probabilities, correlation, factor)
    cells = replace(evidence.cells, scores=pds, cuts=pds, scale="probability")
    table = evidence.cluster_table and cells.reweighted(
        evidence.buckets.events, evidence.buckets.non_events
    )
    shape = calibration_test(
        replace(evidence, tally=cells, cells=cells, cluster_table=table)
    ).p_value
    return min(2 * max(min(level, shape), SMALLEST_P), 1)
