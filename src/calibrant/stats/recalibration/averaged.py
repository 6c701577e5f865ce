"""The `auto` and `spline` maps: many small Bayesian models, averaged by their evidence.

Picking one calibrator by cross-validation is noisy. Here each candidate is shrunk toward the
scores as they are, and weighs in by its prior times its Laplace evidence. The average is then made
strictly increasing.
"""

import numpy as np

from calibrant.evidence.memo import once
from calibrant.evidence.tally import Tally, run_sums
from calibrant.policy.maps import LogitCurveMap
from calibrant.policy.scales import Floats, margins, sigmoid
from calibrant.stats.recalibration.axis import Axis, axis_of, axis_on, tamed
from calibrant.stats.recalibration.families import FAMILIES, Candidate, Points
from calibrant.stats.recalibration.isotonic import block_bounds
from calibrant.stats.recalibration.jumps import find_jumps, place_prior
from calibrant.stats.recalibration.logistic import deviance, fit_logistic

# The least rise of the log-odds from the lowest score to the highest; it keeps the ranking.
_LEAST_RISE = 0.01
# Candidates are fitted in two batches, so that those with few terms are not padded to many.
_FEW_TERMS = 4


@once
def fit_auto(tally: Tally) -> LogitCurveMap:
    return _fit("auto", tally, find_jumps(tally))


def fit_spline(tally: Tally) -> LogitCurveMap:
    return _fit("spline", tally, np.empty(0))


def _fit(method: str, tally: Tally, jumps: Floats) -> LogitCurveMap:
    axis = axis_of(tally)
    if len(jumps):
        axis = axis_on(tally.pooled(np.append(axis.cells.cuts, jumps)), axis.limits)
    # A jump has a knot at the score on each side of it.
    beside = tally.scores[np.searchsorted(tally.cuts, jumps) - 1]
    marked = np.concatenate([[tally.cuts[0], tally.scores[-1]], jumps, beside])
    knots = _knots(axis, margins(marked, tally.scale))
    points, candidates = Points(axis, knots, jumps, place_prior(tally)), list[Candidate]()
    for family in FAMILIES:
        if (family.smooth or method == "auto") and (family.by_order or tally.scale != "raw"):
            members = list(family.members(points))
            candidates += [m._replace(prior=m.prior * family.prior / len(members)) for m in members]
    batches = ([c for c in candidates if (len(c.terms) > _FEW_TERMS) == many] for many in (0, 1))
    fits = [_fit_batch(batch, points) for batch in batches if batch]
    evidence, curves = (np.concatenate(parts) for parts in zip(*fits, strict=True))
    shares, curves = np.exp(evidence - evidence.max()), np.clip(curves, -200, 200)
    log_odds = np.log((shares @ sigmoid(curves)) / (shares @ sigmoid(-curves)))
    return LogitCurveMap(method, tally.scale, knots, _strictly_rising(tamed(log_odds), axis, knots))


def _knots(axis: Axis, ends: Floats) -> Floats:
    """Evenly spaced along the blended axis, out to the extreme scores and any 0 or 1."""
    positions = axis.positions
    count = int(np.clip(len(positions) / 2, 40, 160))
    tied = positions[
        (axis.cells.scores == axis.cells.cuts) & (axis.cells.weights > axis.cells.total / 200)
    ]
    if len(positions) > count:
        along = axis.blend(positions)
        spaced = np.linspace(along[0], along[-1], count)
        positions = positions[np.minimum(np.searchsorted(along, spaced), len(along) - 1)]
    beside_ends = axis.positions[[min(1, len(axis.positions) - 1), max(len(axis.positions) - 2, 0)]]
    return np.unique(np.concatenate([positions, tied[: 2 * count], ends, beside_ends]))


def _fit_batch(candidates: list[Candidate], points: Points) -> tuple[Floats, Floats]:
    """Each candidate's log posterior weight, and its log-odds at the knots."""
    size = max(len(candidate.terms) for candidate in candidates) + len(points.certain)
    features = np.zeros((len(candidates), size, len(points.margin)))
    for terms, candidate in zip(features, candidates, strict=True):
        for line, term in zip(terms, [*points.certain, *candidate.terms], strict=False):
            line[:] = term
    offsets = np.array([candidate.offset for candidate in candidates])
    cells = len(points.weights)
    fit = fit_logistic(
        np.ascontiguousarray(features[..., :cells]),
        offsets[:, :cells],
        points.events,
        points.weights,
        ridge=1.0,
        tolerance=0.02,
    )
    evidence = (
        np.log([candidate.prior for candidate in candidates])
        - deviance(fit.log_odds, points.events, points.weights)
        - np.vecdot(fit.coefficients, fit.coefficients) / 2
        - np.linalg.slogdet(fit.hessian)[1] / 2
    )
    curves = offsets[:, cells:] + np.einsum("mt,mtk->mk", fit.coefficients, features[..., cells:])
    return evidence, curves


def _strictly_rising(log_odds: Floats, axis: Axis, knots: Floats) -> Floats:
    if len(knots) == 1:
        return log_odds
    ramp = _LEAST_RISE * (axis.blend(knots) + np.linspace(0, 1, len(knots))) / 2
    cells = axis.cells
    rows_below = np.interp(knots, axis.positions, np.cumsum(cells.weights) - cells.weights / 2)
    bounds = np.concatenate([[0], (rows_below[1:] + rows_below[:-1]) / 2, [cells.total]])
    # Where the fit falls, it is the probabilities that are pooled, which keeps their mean.
    rows = np.diff(bounds) / cells.total + 1e-9
    events, others = rows * sigmoid(log_odds - ramp), rows * sigmoid(ramp - log_odds)
    blocks = block_bounds(events, rows)
    pooled = np.log(run_sums(events, blocks[:-1]) / run_sums(others, blocks[:-1]))
    rising: Floats = np.maximum.accumulate(pooled).repeat(np.diff(blocks)) + ramp
    return rising
