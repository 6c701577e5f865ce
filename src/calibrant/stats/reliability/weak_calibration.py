"""The calibration intercept and slope (Cox 1958), with sandwich intervals."""

import math

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats, sigmoid
from calibrant.stats.recalibration.parametric import (
    best_line,
    condensed,
    is_separated,
    regress,
    uncertain_cells,
)


def intercept(tally: Tally) -> float:
    """Fitted with the slope fixed at 1. Scores of exactly 0 or 1 have no logit and take no part."""
    cells = uncertain_cells(tally)
    if not cells.has_both_outcomes:
        return math.nan
    return regress(condensed(cells), lambda _: [], offset=True)[1]


@once
def _joint_fit(tally: Tally) -> tuple[float, float]:
    cells = uncertain_cells(tally)
    flipped = cells.reweighted(cells.non_events, cells.events)
    if len(cells) < 2 or is_separated(cells) or is_separated(flipped):
        return math.nan, math.nan
    return best_line(condensed(cells))


def slope(tally: Tally) -> float:
    """From the joint, unpenalised fit."""
    return _joint_fit(tally)[0]


def intercept_interval(evidence: Evidence, value: float) -> Estimate:
    logits = evidence.cells.margins
    return _sandwich(evidence, value, np.ones((1, len(logits))), logits + value)


def slope_interval(evidence: Evidence, value: float) -> Estimate:
    logits = evidence.cells.margins
    features = np.stack([logits, np.ones(len(logits))])
    return _sandwich(evidence, value, features, value * logits + _joint_fit(evidence.tally)[1])


def _sandwich(evidence: Evidence, value: float, features: Floats, log_odds: Floats) -> Estimate:
    """The interval of the first coefficient; never narrower than the model's own."""
    cells, tally = evidence.cells, evidence.tally
    takes_part = np.isfinite(cells.logits)
    features, fitted = features * takes_part, sigmoid(log_odds)
    inverse = np.linalg.pinv((features * (cells.weights * fitted * (1 - fitted))) @ features.T)
    loadings = inverse[0] @ features
    robust = evidence.error_of_residuals(loadings, fitted)
    saved = evidence.saving(loadings * (1 - fitted), -loadings * fitted)
    modelled = math.sqrt(max(inverse[0, 0] * tally.row_unit - saved, 0))
    estimate = evidence.around(value, max(robust, modelled))
    left_out = int(cells.rows[:, ~takes_part].sum())
    if left_out and estimate.has_interval:
        note = f"fitted without {left_out:,} rows whose score is exactly 0 or 1"
        return Estimate(value, estimate.low, estimate.high, estimate.confidence, "sandwich", note)
    return estimate
