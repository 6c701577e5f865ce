"""The smooth calibration curve: the event rate near each score, measured with little assumed.

It is a local quadratic logistic regression, started from the `auto` map. Unlike that map it is
not shrunk toward the scores and need not rise, so its band keeps its coverage when they are wrong.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats, logit, margins, sigmoid
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.recalibration.axis import axis_of
from calibrant.stats.recalibration.jumps import find_jumps
from calibrant.stats.recalibration.logistic import fit_logistic

METHOD = "local logistic regression"
# Prior spreads, in log-odds across a window, of its level, slope and bend around the pilot map.
_PRIOR = np.array([10.0, 1.0, 0.7])
_MIN_LOCAL_EVENTS = 3
# Of the whole axis. Beyond this a window's bias would outgrow what its band allows for.
_WIDEST = 0.2


@dataclass(frozen=True, eq=False)
class LocalFit:
    """At each score: the log-odds, each coarse cell's pull on them, and the error by the model."""

    log_odds: Floats
    pulls: Floats
    modelled_errors: Floats
    prior_errors: Floats
    nearby_events: Floats


def fit_locally(tally: Tally, scores: Floats) -> LocalFit:
    axis, pilot = axis_of(tally), fit_auto(tally)
    cells = axis.cells
    unit = tally.row_unit
    events, weights = cells.events / unit, cells.weights / unit
    offset = pilot.log_odds(cells.scores)
    variance = sigmoid(offset) * sigmoid(-offset)

    distance = axis.blend(axis.positions) - axis.blend(margins(scores, tally.scale))[:, None]
    distance /= _half_widths(np.abs(distance), weights * variance)[:, None]
    closeness = np.maximum(1 - np.abs(distance) * distance * distance, 0)
    kernel = closeness * closeness * closeness
    distance = np.clip(distance, -1, 1)
    features = np.stack([np.ones_like(distance), distance, distance**2], axis=1) * _PRIOR[:, None]
    fit = fit_logistic(features, offset, kernel * events, kernel * weights, ridge=1, tolerance=0.02)

    level = np.linalg.inv(fit.hessian)[:, 0] * _PRIOR[0]
    pulls = np.einsum("gt,gtc->gc", level, features) * kernel
    fitted = sigmoid(fit.log_odds)
    return LocalFit(
        pilot.log_odds(scores) + fit.coefficients[:, 0] * _PRIOR[0],
        pulls / unit,
        np.sqrt((pulls**2 * fitted * (1 - fitted)) @ weights),
        np.linalg.norm(level, axis=1),
        np.minimum(kernel @ events, kernel @ (weights - events)),
    )


def _half_widths(distance: Floats, information: Floats) -> Floats:
    """Windows that hold ever more information, yet an ever smaller share, as the data grow."""
    total = information.sum()
    wanted = min(total**0.84, 0.45 * total)
    nearest = np.argsort(distance, axis=1, kind="stable")
    last = (np.cumsum(information[nearest], axis=1) < wanted).sum(axis=1, keepdims=True)
    reach = np.take_along_axis(distance, np.take_along_axis(nearest, last, 1), 1)[:, 0]
    nearest_cell = distance.min(axis=1)
    widths: Floats = 1.2 * np.maximum(np.minimum(reach, _WIDEST), nearest_cell) + 1e-9
    return widths


@once
def _fit_at_cells(tally: Tally) -> LocalFit:
    return fit_locally(tally, axis_of(tally).cells.scores)


@dataclass(frozen=True, eq=False)
class Band:
    """Log-odds at some scores, with pointwise bounds that are honest where `supported`."""

    scores: Floats
    log_odds: Floats
    low: Floats
    high: Floats
    supported: NDArray[np.bool_]


def band_at(evidence: Evidence, scores: Floats) -> Band:
    return _band(evidence, scores, fit_locally(evidence.tally, scores))


@once
def band(evidence: Evidence) -> Band:
    """The curve at the coarse cells."""
    tally = evidence.tally
    return _band(evidence, axis_of(tally).cells.scores, _fit_at_cells(tally))


def _band(evidence: Evidence, scores: Floats, fit: LocalFit) -> Band:
    tally = evidence.tally
    coarse_cell = np.searchsorted(axis_of(tally).cells.cuts, evidence.cells.cuts, "right") - 1
    fitted = sigmoid(_fit_at_cells(tally).log_odds)[coarse_cell]
    robust = evidence.error_of_residuals(fit.pulls[:, coarse_cell], fitted)
    errors = np.hypot(np.maximum(robust, fit.modelled_errors), fit.prior_errors)
    reach = evidence.critical_value() * errors
    supported = _is_supported(tally, scores, fit)
    return Band(scores, fit.log_odds, fit.log_odds - reach, fit.log_odds + reach, supported)


def _is_supported(tally: Tally, scores: Floats, fit: LocalFit) -> NDArray[np.bool_]:
    inside = (scores >= tally.cuts[0]) & (scores <= tally.scores[-1])
    return np.asarray(inside & (fit.nearby_events >= _MIN_LOCAL_EVENTS))


def risk_at(evidence: Evidence, score: float) -> Estimate:
    """g(score): the event rate among rows that score just this."""
    tally = evidence.tally
    if not tally.has_both_outcomes:
        return evidence.without_interval(np.nan, "only one outcome occurs")
    if not tally.cuts[0] <= score <= tally.scores[-1]:
        return evidence.without_interval(np.nan, "the threshold is outside the range of the scores")
    local = band_at(evidence, np.array([score]))
    ends = np.array([local.low[0], local.high[0]])
    # A smooth curve cuts the corners of a jump, which the map knows of.
    mapped = logit(fit_auto(tally).evaluate(np.array([score])))[0]
    if not ends[0] <= mapped <= ends[1] and len(find_jumps(tally)):
        ends = np.sort(np.append(ends, ends - local.log_odds[0] + mapped))[[0, -1]]
    value, low, high = sigmoid([local.log_odds[0], *ends])
    if not (evidence.shortage or local.supported[0]):
        return evidence.without_interval(value, "too few events near the threshold")
    return evidence.between(value, low, high, METHOD)


def risks_at(evidence: Evidence, scores: Floats) -> Floats:
    """The values alone, at many scores; NaN where there are too few events to go by."""
    tally = evidence.tally
    fit = fit_locally(tally, scores)
    return np.where(_is_supported(tally, scores, fit), sigmoid(fit.log_odds), np.nan)


def implied_cost_ratio(risk: Estimate) -> Estimate:
    """c_FN / c_FP = (1 - g) / g: the costs at which a row of this risk is a toss-up."""
    return risk.through(lambda probability: (1 - probability) / probability)
