"""ICI, E50 and E90 (Austin and Steyerberg 2019): the gaps from scores to their loess curve."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.memo import remembered
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Indices, Tally, running_total
from calibrant.policy.scales import Floats
from calibrant.stats.reliability.calibration_error import gap_sizes
from calibrant.stats.reliability.loess import (
    Loess,
    Ranking,
    joined,
    loess_curve,
    ranked,
    run_weights,
)

# The curve's noise is resampled in this many equal shares of the rows.
_STRATA = 50


def mean_gap(tally: Tally) -> float:
    curve = loess_curve(tally)
    return curve.mean_size if curve else math.nan


def gap_quantile(tally: Tally, share: float) -> float:
    curve = loess_curve(tally)
    if curve is None:
        return math.nan
    rank = curve.ranked_sizes.rank_of(share)
    if curve.starts is None:
        return curve.ranked_sizes.between(rank)
    return _sizes_around(rank, tally, curve, curve.starts).between(rank)


def _sizes_around(rank: float, tally: Tally, curve: Loess, starts: Indices) -> Ranking:
    """Rank the cells of just those runs whose gaps could hold this rank or the next."""
    scores, stops = tally.probabilities, np.append(starts[1:], len(tally))
    weights = run_weights(tally, starts).sum(axis=0)
    ends = curve.gaps(scores[np.array([starts, stops - 1])])
    least, most = gap_sizes(ends.min(axis=0), ends.max(axis=0), np.zeros(len(starts)))
    floor = ranked(least, weights, curve.unit).at(math.floor(rank))
    ceiling = ranked(most, weights, curve.unit).at(math.floor(rank) + 1)
    doubtful = (most >= floor) & (least <= ceiling)
    cells = np.concatenate(list(map(np.arange, starts[doubtful], stops[doubtful], strict=True)))
    sizes = np.abs(curve.gaps(scores[cells]))
    own_weights = tally.events[cells] + tally.non_events[cells]
    return ranked(sizes, own_weights, curve.unit, skipped=weights[most < floor].sum())


@dataclass(frozen=True, eq=False)
class _Noise:
    """Absolute values in equal strata of the rows, in rising order on the last axis.

    `gaps` are those seen. In each resample, `errors` are the curve's, and `moved` are the gaps
    with those errors added.
    """

    gaps: Floats
    errors: Floats
    moved: Floats


def _shares_below(weights: Floats, shares: Floats) -> Floats:
    """How much of each cell lies within each of these lowest shares of the weight."""
    below = running_total(weights)
    within: Floats = np.clip((shares[:, None] * below[-1] - below[:-1]) / weights, 0, 1)
    return within


def _noise(curve: Loess, evidence: Evidence) -> _Noise:
    """The knots are linear in the outcomes, so a resample needs no new fit."""
    cells, table = evidence.cells, evidence.buckets
    scores = cells.probabilities
    local = [parabola.pulls_and_fit(scores) for parabola in curve.parabolas]
    pulls = np.concatenate([pull for pull, _ in local])
    expected = np.concatenate([pull * fitted for pull, fitted in local])
    by_bucket = table.events @ pulls.T - table.weights @ expected.T
    by_bucket -= np.outer(table.total / cells.total, by_bucket.sum(axis=0))

    strata = np.diff(_shares_below(cells.weights, np.linspace(0, 1, _STRATA + 1)), axis=0)
    strata *= cells.weights * (_STRATA / cells.total)
    each_knot = np.eye(len(pulls)).reshape(len(pulls), -1, 2)
    to_strata = joined(curve.vertices, each_knot, scores) @ strata.T
    errors = evidence.resample(by_bucket) @ to_strata

    # Where no events fell the residuals show no noise, so make up what the scores forecast.
    forecast = (to_strata.T @ pulls) ** 2 @ (cells.weights * scores * (1 - scores))
    shortfall = np.maximum(forecast * cells.row_unit - errors.var(axis=0), 0)
    deviates = scipy.special.ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    errors += deviates[:, None] * np.sqrt(shortfall)
    gaps = strata @ curve.gaps(scores)
    return _Noise(*(np.sort(np.abs(each)) for each in (gaps, errors, gaps + errors)))


def _interval(
    curve: Loess, evidence: Evidence, value: float, summary: Floats, luck: tuple[float, float]
) -> Estimate:
    """`summary` weighs the ordered strata; the `luck` of the scores reaches so far down and up."""
    noise = remembered(evidence, f"{__name__}.noise", partial(_noise, curve))
    level = (1 + evidence.confidence) / 2
    moves = (noise.moved - noise.gaps) @ summary
    # Near zero, absolute values fold noise away, so the noise's own size must count as a move.
    shifts = np.quantile([moves, -moves, noise.errors @ summary], level, axis=1)
    reach = shifts.max() * evidence.widening
    low, high = value - math.hypot(reach, luck[0]), value + math.hypot(reach, luck[1])
    return evidence.between(value, max(low, 0), high, "noise-corrected bounds")


def mean_gap_interval(evidence: Evidence, value: float) -> Estimate:
    curve, cells = loess_curve(evidence.tally), evidence.cells
    if curve is None or evidence.shortage:
        return evidence.without_interval(value)
    sizes = np.abs(curve.gaps(cells.probabilities))
    reach = evidence.critical_value() * evidence.error_of_sum(sizes, sizes) / cells.total
    return _interval(curve, evidence, value, np.full(_STRATA, 1 / _STRATA), (reach, reach))


def gap_quantile_interval(evidence: Evidence, value: float, share: float) -> Estimate:
    """The luck of the scores moves the share of rows below the quantile."""
    curve, cells = loess_curve(evidence.tally), evidence.cells
    if curve is None or evidence.shortage:
        return evidence.without_interval(value)
    order, is_below = np.argsort(np.abs(curve.gaps(cells.probabilities))), np.empty(len(cells))
    is_below[order] = _shares_below(cells.weights[order], np.array([share]))[0]
    reach = evidence.critical_value() * evidence.error_of_sum(is_below, is_below) / cells.total
    sizes = curve.ranked_sizes
    low, middle, high = (sizes.between(sizes.rank_of(share + by)) for by in (-reach, 0, reach))
    summary = np.maximum(1 - np.abs(np.arange(_STRATA) + 0.5 - share * _STRATA), 0)
    return _interval(curve, evidence, value, summary, (middle - low, high - middle))
