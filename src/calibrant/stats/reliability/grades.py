"""Backtests of a rating grade's PD, with or without a common risk factor."""

from typing import Literal

import scipy

from calibrant.stats.rates import at_least
from calibrant.stats.reliability.economy import rates_by_economy
from calibrant.stats.reliability.significance import SMALLEST_P

Light = Literal["green", "amber", "red"]
AMBER_BELOW, RED_BELOW = 0.05, 0.01


def jeffreys_test(defaults: float, rows: float, pd: float, correlation: float = 0.0) -> float:
    """One-sided p-value against "the PD is too low": the Jeffreys posterior's mass below it."""
    rates, shares = rates_by_economy(pd, correlation)
    return float(scipy.special.betainc(defaults + 0.5, rows - defaults + 0.5, rates) @ shares)


def binomial_test(defaults: float, rows: float, pd: float, correlation: float = 0.0) -> float:
    """One-sided exact p-value: the chance of at least this many defaults."""
    rates, shares = rates_by_economy(pd, correlation)
    return float(at_least(defaults, rows, rates) @ shares)


def traffic_light(p_value: float) -> Light:
    return "red" if p_value < RED_BELOW else "amber" if p_value < AMBER_BELOW else "green"


def limit_test(
    defaults: float, rows: float, limits: tuple[float, float], correlation: float
) -> float:
    """The p-value that the grade's true PD is within these limits."""
    least, most = limits
    too_low = binomial_test(defaults, rows, most, correlation)
    too_high = binomial_test(rows - defaults, rows, 1 - least, correlation)
    return max(min(too_low, too_high), SMALLEST_P)
