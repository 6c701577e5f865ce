"""Rates at a threshold with their intervals, and the risks at which decisions are weighed."""

import math
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.grids import quantile_cuts, round_probabilities
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, as_probabilities, ratio
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.confusion import RATES, Confusion, confusion
from calibrant.stats.rates import wilson
from calibrant.stats.scores import event_rate


def rate_estimate(
    evidence: Evidence, name: str, counts: Confusion, resampled: Confusion
) -> Estimate:
    """Wilson's interval, on as many rows as the resamples show the rate to be worth."""
    hits, rows = counts.parts(name)
    spread = 0.0
    if rows and (evidence.tally.moments is not None or evidence.cluster_table is not None):
        replicates = resampled.rate(name)
        spread = evidence.standard_error(replicates[~np.isnan(replicates)])
    return _wilson(evidence, hits, rows, spread)


def _wilson(evidence: Evidence, hits: float, rows: float, spread: float) -> Estimate:
    if rows == 0:
        return evidence.without_interval(math.nan, "no rows count toward it")
    value, effective = float(hits / rows), rows / evidence.tally.row_unit
    if spread > 1e-12:
        most = rows / evidence.everyone.tally.row_unit
        effective = min(most, value * (1 - value) / spread**2)
    low, high = wilson(value * effective, effective, evidence.critical_value())
    return evidence.between(value, low, high, "Wilson")


def rates_at(evidence: Evidence, cut: float) -> dict[str, Estimate]:
    """Each of `RATES`. That of alerts needs no outcomes, so censored rows count in it."""
    if evidence.cohort:
        found = {name: _censored_rate(evidence, name, cut) for name in RATES}
        return found | {"alert_rate": rates_at(evidence.all_decided, cut)["alert_rate"]}
    counts, resampled = confusion(evidence.tally, cut), resampled_confusion(evidence, cut)
    return {name: rate_estimate(evidence, name, counts, resampled) for name in RATES}


def _censored_rate(evidence: Evidence, name: str, cut: float) -> Estimate:
    """Resamples would take the weights as known."""
    hits, rows = confusion(evidence.tally, cut).parts(name)
    cells = evidence.cells
    flagged = 1.0 * (np.arange(len(cells)) >= cells.first_at_or_above(cut))
    none = 0 * flagged
    sides = Confusion(flagged, none, 1 - flagged, none), Confusion(none, flagged, none, 1 - flagged)
    gaps = (own - ratio(hits, rows) * every for own, every in (s.parts(name) for s in sides))
    return _wilson(evidence, hits, rows, ratio(evidence.error_of_sum(*gaps), rows))


def resampled_confusion(evidence: Evidence, thresholds: Any) -> Confusion:
    return Confusion(*map(evidence.resample, confusion(evidence.buckets, thresholds).counts))


@once
def risk_thresholds(tally: Tally) -> Floats:
    """Round risks that cover the forecasts: 1% to 99%, or a tenth of that for rare events."""
    below = tally.events_below + tally.non_events_below
    top = np.append(quantile_cuts(tally, below, np.array([0.995])), tally.scores[-1])[:1]
    highest = max(float(as_probabilities(top, tally.scale)[0]), 2 * event_rate(tally), 1e-12)
    return round_probabilities(int(np.clip(np.floor(-np.log10(highest)), 0, 3)))
