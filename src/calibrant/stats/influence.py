"""Standard errors from each row's influence, which can allow for estimated weights."""

import math
from dataclasses import replace

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.stats import scores


def on_logs(evidence: Evidence, value: float, error_of_log: float) -> Estimate:
    if not value > 0:
        return evidence.without_interval(value, evidence.shortage or "it is at its limit")
    return replace(evidence.around(math.log(value), error_of_log).through(math.exp), value=value)


def loss_interval(score: scores.ProperScore, evidence: Evidence, value: float) -> Estimate:
    cells = evidence.cells
    # The loss is finite, so no row incurs an infinite one.
    losses = np.nan_to_num(score.losses(cells.scores, cells.scale), posinf=0)
    return on_logs(evidence, value, ratio(evidence.error_of_sum(*losses), cells.total * value))


def skill_interval(evidence: Evidence, value: float) -> Estimate:
    cells, rate = evidence.cells, float(scores.event_rate(evidence.tally))
    on_events, on_others = scores.brier.losses(cells.scores, cells.scale)
    error = evidence.error_of_sum(on_events - (1 - value) * (1 - 2 * rate), on_others)
    return evidence.around(value, error / (cells.total * rate * (1 - rate)))


def mean_score(evidence: Evidence) -> float:
    """Of all the rows, the censored ones too."""
    everyone = evidence.everyone
    return float(everyone.exact.get("mean_score") or scores.mean_score(everyone.tally))


def observed_expected(evidence: Evidence) -> float:
    return float(ratio(scores.event_rate(evidence.tally), mean_score(evidence)))


def ratio_error(evidence: Evidence) -> float:
    """The standard error of the logarithm of observed over expected events."""
    cells, ones = evidence.cells, np.ones(len(evidence.cells))
    expected = observed_expected(evidence) * cells.probabilities
    variance = evidence.error_of_residuals(ones, expected) ** 2
    if evidence.cohort:  # censoring hides outcomes, but no score
        of_outcomes = evidence.added_by_censoring(ones, 0 * ones)
        of_residuals = evidence.added_by_censoring(1 - expected, -expected)
        variance = max(variance + of_outcomes - of_residuals, of_outcomes)
    return float(math.sqrt(variance) / cells.total_events)


def ratio_estimate(evidence: Evidence) -> Estimate:
    value = observed_expected(evidence)
    if evidence.shortage or not math.isfinite(value):
        return evidence.without_interval(value, evidence.shortage or "every score is 0")
    return on_logs(evidence, value, ratio_error(evidence))
