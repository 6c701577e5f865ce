"""Rates at a threshold with their intervals, and the risks at which decisions are weighed."""

import math
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.grids import quantile_cuts, round_probabilities
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, as_probabilities
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.confusion import Confusion, confusion
from calibrant.stats.rates import wilson
from calibrant.stats.scores import event_rate


def rate_estimate(
    evidence: Evidence, name: str, counts: Confusion, resampled: Confusion
) -> Estimate:
    """Wilson's interval, on as many rows as the resamples show the rate to be worth."""
    hits, rows = counts.parts(name)
    if rows == 0:
        return evidence.without_interval(math.nan, "no rows count toward it")
    value, tally = float(hits / rows), evidence.tally
    effective = rows / tally.row_unit
    if tally.moments is not None or evidence.cluster_table is not None:
        replicates = resampled.rate(name)
        spread = evidence.standard_error(replicates[~np.isnan(replicates)])
        effective = min(effective, value * (1 - value) / spread**2) if spread > 1e-12 else effective
    low, high = wilson(value * effective, effective, evidence.critical_value())
    return evidence.between(value, low, high, "Wilson")


def resampled_confusion(evidence: Evidence, thresholds: Any) -> Confusion:
    return Confusion(*map(evidence.resample, confusion(evidence.buckets, thresholds).counts))


@once
def risk_thresholds(tally: Tally) -> Floats:
    """Round risks that cover the forecasts: 1% to 99%, or a tenth of that for rare events."""
    below = tally.events_below + tally.non_events_below
    top = np.append(quantile_cuts(tally, below, np.array([0.995])), tally.scores[-1])[:1]
    highest = max(float(as_probabilities(top, tally.scale)[0]), 2 * event_rate(tally), 1e-12)
    return round_probabilities(int(np.clip(np.floor(-np.log10(highest)), 0, 3)))
