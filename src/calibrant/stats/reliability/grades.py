"""Backtests of a rating grade's PD, with or without a common risk factor."""

from typing import Literal

import numpy as np
import scipy

from calibrant.stats.rates import at_least, at_most
from calibrant.stats.reliability.economy import rates_by_economy
from calibrant.stats.reliability.significance import SMALLEST_P
from calibrant.stats.roots import root

Light = Literal["green", "amber", "red", "grey"]
AMBER_BELOW, RED_BELOW = 0.05, 0.01
# Green must mean something: odds that are this many times too low would mostly have failed.
_GROSS_ERROR, _FEWEST_ROWS = 10, 30


def jeffreys_test(defaults: float, rows: float, pd: float, correlation: float = 0.0) -> float:
    """One-sided p-value against "the PD is too low": the Jeffreys posterior's mass below it."""
    rates, shares = rates_by_economy(pd, correlation)
    return float(scipy.special.betainc(defaults + 0.5, rows - defaults + 0.5, rates) @ shares)


def binomial_test(defaults: float, rows: float, pd: float, correlation: float = 0.0) -> float:
    """One-sided exact p-value: the chance of at least this many defaults."""
    rates, shares = rates_by_economy(pd, correlation)
    return float(at_least(defaults, rows, rates) @ shares)


def traffic_light(p_value: float, can_fail: bool) -> Light:
    if p_value < AMBER_BELOW:
        return "red" if p_value < RED_BELOW else "amber"
    return "green" if can_fail else "grey"


def can_fail(rows: float, pd: float) -> bool:
    """Whether so many rows would show a PD that is grossly too low."""
    gross = pd * _GROSS_ERROR / (1 - pd + pd * _GROSS_ERROR)
    median = np.ceil(np.nan_to_num(scipy.special.bdtrik(0.5, rows, gross)))
    return rows >= _FEWEST_ROWS and jeffreys_test(float(median), rows, pd) < AMBER_BELOW


def most_prudent_pd(defaults: float, rows: float, confidence: float, correlation: float) -> float:
    """The PD at which so few defaults have a chance of 1 - confidence (Pluto and Tasche 2005)."""
    if defaults >= rows:
        return 1.0
    if not correlation:
        return float(scipy.special.betaincinv(defaults + 1, rows - defaults, confidence))

    def excess(probit: float) -> float:
        rates, shares = rates_by_economy(float(scipy.special.ndtr(probit)), correlation)
        return float(at_most(defaults, rows, rates) @ shares) - (1 - confidence)

    is_certain = excess(8) > 0
    return 1.0 if is_certain else float(scipy.special.ndtr(root(excess, -9, 8, 1e-12)))


def limit_test(
    defaults: float, rows: float, limits: tuple[float, float], correlation: float
) -> float:
    """The p-value that the grade's true PD is within these limits."""
    least, most = limits
    too_low = binomial_test(defaults, rows, most, correlation)
    too_high = binomial_test(rows - defaults, rows, 1 - least, correlation)
    return max(min(too_low, too_high), SMALLEST_P)
