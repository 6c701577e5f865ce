"""How well scores rank: the AUC's noise without resampling, and average precision."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, ratio
from calibrant.policy.scales import logit, sigmoid
from calibrant.stats import scores


def auc_error(evidence: Evidence) -> float:
    """DeLong's standard error, or its counterpart under weights and clusters."""
    if not evidence.cells.has_both_outcomes:
        return math.nan
    return float(evidence.error_of_sum(*scores.auc_influence(evidence.cells)))


def on_logits(evidence: Evidence, share: float, error: float) -> Estimate:
    """The interval of a quantity between 0 and 1, from its standard error."""
    if not 0 < share < 1:
        return evidence.without_interval(share, evidence.shortage or "it is at its limit")
    log_odds = evidence.around(float(logit(share)), error / (share * (1 - share)))
    return replace(log_odds.through(lambda each: float(sigmoid(each))), value=share)


def auc_estimate(evidence: Evidence) -> Estimate:
    return on_logits(evidence, float(scores.roc_auc(evidence.tally)), auc_error(evidence))


def precisions(tally: Tally) -> Any:
    """The share of events among the rows from each cell up."""
    events, weights = (np.cumsum(w[..., ::-1], axis=-1) for w in (tally.events, tally.weights))
    return ratio(events, weights)[..., ::-1]


def average_precision(tally: Tally) -> Any:
    """The precision at each event's score, averaged over the events."""
    mean = ratio(np.vecdot(tally.events, np.nan_to_num(precisions(tally))), tally.total_events)
    return np.minimum(mean, 1)


def average_precision_interval(evidence: Evidence, value: float) -> Estimate:
    """A row moves the precision at every event that scores no higher than it."""
    cells = evidence.cells
    precision, flagged = precisions(cells), np.cumsum(cells.weights[::-1])[::-1]
    pull = cells.events / flagged
    of_events = precision - average_precision(cells) + np.cumsum(pull * (1 - precision))
    error = evidence.error_of_sum(of_events, -np.cumsum(pull * precision)) / cells.total_events
    return on_logits(evidence, value, error)
