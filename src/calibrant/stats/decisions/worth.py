"""The worth of decisions: rates at a threshold, net benefit, and cost across cost ratios."""

import math
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.grids import quantile_cuts, round_probabilities, scores_at
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, as_probabilities, ratio
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.confusion import Confusion, confusion
from calibrant.stats.rates import wilson
from calibrant.stats.recalibration.isotonic import isotonic_steps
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


def net_benefit(counts: Confusion, risks: Floats, harm: float = 0.0) -> Any:
    """True positives a row, less false ones at the odds of the risk (Vickers and Elkin 2006)."""
    odds = np.where(risks < 1, ratio(risks, 1 - risks), np.nan)
    return (counts.tp - counts.fp * odds) / counts.total - harm


@once
def risk_thresholds(tally: Tally) -> Floats:
    """Round risks that cover the forecasts: 1% to 99%, or a tenth of that for rare events."""
    below = tally.events_below + tally.non_events_below
    top = np.append(quantile_cuts(tally, below, np.array([0.995])), tally.scores[-1])[:1]
    highest = max(float(as_probabilities(top, tally.scale)[0]), 2 * event_rate(tally), 1e-12)
    return round_probabilities(int(np.clip(np.floor(-np.log10(highest)), 0, 3)))


def decision_curve(evidence: Evidence, risks: Floats, harm: float = 0.0) -> dict[str, Any]:
    """Net benefit when the scores are taken at face value, with a pointwise band."""
    tally, cells = evidence.tally, evidence.cells
    thresholds = scores_at(risks, tally.scale)
    benefit = net_benefit(confusion(tally, thresholds), risks, harm)
    flagged = (cells.cuts >= cells.form.cuts(thresholds)[:, None]) / cells.total
    odds = np.where(risks < 1, ratio(risks, 1 - risks), 0)[:, None]
    # Where hardly a row is flagged, allow for one more of each outcome.
    one_row, errors = tally.row_unit / cells.total, evidence.error_of_sum(flagged, -odds * flagged)
    critical = math.nan if evidence.shortage else evidence.critical_value()
    return {
        "thresholds": risks,
        "net_benefit": benefit,
        "low": benefit - critical * np.hypot(errors, one_row * np.hypot(1, odds[:, 0])),
        "high": benefit + critical * np.hypot(errors, one_row),
        "treat_all": net_benefit(confusion(tally, -np.inf), risks),
        "treat_none": np.zeros(len(risks)),
        "confidence": evidence.confidence,
        "reason": evidence.shortage,
    }


def cost_curve(
    tally: Tally, threshold: float | None, map_in_use: CalibrationMap | None
) -> dict[str, Any]:
    """Cost a row, in false alarms, as the price of a miss runs through ratios around the odds."""
    odds = np.clip(ratio(tally.total_non_events, tally.total_events), 1e-6, 1e6)
    centre = round(20 * math.log10(odds))
    ratios = np.array(
        [float(f"{10 ** (step / 20):.2g}") for step in range(centre - 30, centre + 31)]
    )

    def cost(counts: Confusion, price: Floats = ratios) -> Any:
        return (counts.fp + price * counts.fn) / counts.total

    curves = {
        "ratios": ratios,
        "best": cost(confusion(isotonic_steps(tally)), ratios[:, None]).min(axis=1),
        "no_model": np.minimum(cost(confusion(tally, -np.inf)), cost(confusion(tally, np.inf))),
        "face_value": None,
        "current": None if threshold is None else cost(confusion(tally, threshold)),
    }
    if map_in_use or tally.scale != "raw":
        risks = 1 / (1 + ratios)
        cuts = map_in_use.lowest_scores(risks) if map_in_use else scores_at(risks, tally.scale)
        curves["face_value"] = cost(confusion(tally, cuts))
    return curves
