"""The `auto` and `spline` maps: many small Bayesian models, averaged by their evidence.

Picking one calibrator by cross-validation is noisy. Here each candidate is shrunk toward the
scores as they are, and weighs in by its prior times its Laplace evidence. The average is then made
strictly increasing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from calibrant.evidence.memo import once
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import LogitCurveMap
from calibrant.policy.scales import Floats, logit, margins, sigmoid, softplus
from calibrant.stats.recalibration.axis import Axis, axis_of, tamed
from calibrant.stats.recalibration.isotonic import rising_fit
from calibrant.stats.recalibration.logistic import deviance, fit_logistic

# The least rise of the log-odds from the lowest score to the highest; it keeps the ranking.
_LEAST_RISE = 0.01


@dataclass(frozen=True, eq=False)
class _Candidate:
    """Log-odds = offset + terms, each term scaled to have a standard normal coefficient."""

    prior: float
    offset: Floats
    terms: list[Floats]


@once
def fit_auto(tally: Tally) -> LogitCurveMap:
    return _fit("auto", tally, with_lines=True)


def fit_spline(tally: Tally) -> LogitCurveMap:
    return _fit("spline", tally, with_lines=False)


def _fit(method: str, tally: Tally, with_lines: bool) -> LogitCurveMap:
    axis = axis_of(tally)
    knots = _knots(axis, margins(np.array([tally.cuts[0], tally.scores[-1]]), tally.scale))
    points = _Points(axis, np.concatenate([axis.positions, knots]))
    families = [points.splines(), *([points.lines()] if with_lines else [])]
    fits = [_fit_family(list(family), points) for family in families]
    evidence, curves = (np.concatenate(parts) for parts in zip(*fits, strict=True))
    shares, curves = np.exp(evidence - evidence.max()), np.clip(curves, -200, 200)
    log_odds = np.log((shares @ sigmoid(curves)) / (shares @ sigmoid(-curves)))
    return LogitCurveMap(method, tally.scale, knots, _strictly_rising(tamed(log_odds), axis, knots))


def _knots(axis: Axis, ends: Floats) -> Floats:
    """Evenly spaced along the blended axis, out to the extreme scores and any 0 or 1."""
    positions = axis.positions
    count = int(np.clip(len(positions) / 2, 40, 160))
    if len(positions) > count:
        along = axis.blend(positions)
        spaced = np.linspace(along[0], along[-1], count)
        positions = positions[np.minimum(np.searchsorted(along, spaced), len(along) - 1)]
    beside_ends = axis.positions[[min(1, len(axis.positions) - 1), max(len(axis.positions) - 2, 0)]]
    return np.unique(np.concatenate([positions, ends, beside_ends]))


class _Points:
    """The candidates, written out at the cells and then at the knots."""

    def __init__(self, axis: Axis, margin: Floats) -> None:
        cells = axis.cells
        self.axis, self.margin = axis, margin
        self.events, self.weights = cells.events / cells.unit, cells.weights / cells.unit
        self.rate = float((self.events.sum() + 0.5) / (self.weights.sum() + 1))
        self.one = np.ones(len(margin))
        self.face = None if cells.scale == "raw" else tamed(axis.held(margin))
        self.standard = axis.standard(margin)
        self.normal_rank = scipy.special.ndtri(np.clip(axis.rank(margin), 1e-4, 1 - 1e-4))
        # A score of exactly 0 or 1 says little about how near to certain it really is.
        certain = (margin < axis.limits[0], margin > axis.limits[1])
        self.certain = [1.5 * rows for rows in certain if rows.any()]

    def centred(self, term: Floats) -> Floats:
        """Less its mean where the information is, so that it leaves the overall level alone."""
        assert self.face is not None
        forecast = sigmoid(self.face[: len(self.weights)])
        information = self.weights * (forecast * (1 - forecast) + 1e-12)
        centred: Floats = term - term[: len(information)] @ information / information.sum()
        return centred

    def unrelated(self, prior: float, *terms: Floats) -> _Candidate:
        """A candidate that takes only the order of the scores on trust."""
        return _Candidate(prior, self.one * logit(self.rate), [2 * self.one, *terms])

    def lines(self) -> Iterator[_Candidate]:
        yield self.unrelated(0.02, 2 * self.standard)
        yield self.unrelated(0.01, 2 * self.normal_rank)
        yield self.unrelated(0.01, 2 * self.standard, np.hypot(1, self.standard) - 1.3)
        if self.face is None:
            return
        face, one, tilt = self.face, self.one, self.centred(self.face)
        high, low = softplus(face), softplus(-face)
        yield _Candidate(0.3, face, [])
        yield _Candidate(0.12, face, [0.7 * one])
        yield _Candidate(0.02, face, [2.5 * one])
        yield _Candidate(0.1, face, [0.4 * face])
        yield _Candidate(0.04, face, [0.4 * tilt])
        yield _Candidate(0.1, face, [0.7 * one, 0.4 * tilt])
        yield _Candidate(0.03, face, [0.5 * low])
        yield _Candidate(0.03, face, [0.5 * high])
        yield _Candidate(0.04, face, [0.4 * low, 0.4 * high])
        yield _Candidate(0.04, face, [one, 0.5 * self.centred(low), 0.5 * self.centred(high)])
        # Label noise and unforeseeable events put a floor under the risk, and may cap it too.
        for share in (0.08, 0.16, 0.3, 0.5):
            floor, gap = share * self.rate, share * (1 - self.rate)
            for below, above in ((floor, 0), (0, gap), (min(floor, gap),) * 2):
                risk, rest = (
                    sigmoid(face) * (1 - below - above),
                    sigmoid(-face) * (1 - below - above),
                )
                bounded = np.log((below + risk) / (above + rest))
                # How the log-odds move as the bounds grow, so the share between these is fitted.
                growth = (below - sigmoid(face) * (below + above)) / (
                    (below + risk) * (above + rest)
                )
                yield _Candidate(0.008, bounded, [0.3 * growth])
                yield _Candidate(
                    0.003, bounded, [0.3 * growth, 0.5 * one, 0.3 * self.centred(bounded)]
                )

    def splines(self) -> Iterator[_Candidate]:
        """A line plus cosines whose sizes fall off: penalised splines of several stiffnesses."""
        rarer = self.weights.sum() * min(self.rate, 1 - self.rate)
        orders = np.arange(1, int(np.clip(2 * rarer ** (1 / 3), 12, 40)) + 1)
        waves = np.cos(np.pi * orders[:, None] * self.axis.blend(self.margin))

        def wiggles(size: float, corner: float) -> Floats:
            sizes = 1 / (1 + (orders / corner) ** 4) ** 0.5
            scaled: Floats = waves * (size * np.sqrt(2) * sizes / np.linalg.norm(sizes))[:, None]
            return scaled

        for size, corner in ((0.15, 3), (0.5, 2), (0.25, 7), (1.2, 3)):
            yield self.unrelated(0.008, 1.5 * self.normal_rank, *wiggles(size, corner))
        yield self.unrelated(0.008, 2 * self.standard, *wiggles(0.25, 3))
        if self.face is None:
            return
        line = [0.7 * self.one, 0.3 * self.centred(self.face)]
        for size, corner in ((0.12, 3), (0.35, 2), (0.12, 8), (0.35, 6)):
            yield _Candidate(0.025, self.face, [*line, *wiggles(size, corner)])
        # Few rows cannot rule waves out, and a threshold that ignores one pays dearly.
        for prior, size, corner in ((0.05, 0.15, 6), (0.35, 0.4, 5), (0.1, 0.3, 10)):
            yield _Candidate(prior, self.face, [*wiggles(size, corner)])


def _fit_family(candidates: list[_Candidate], points: _Points) -> tuple[Floats, Floats]:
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
    forecast = sigmoid(log_odds)
    information = (np.diff(bounds) / cells.total + 1e-9) * (forecast * (1 - forecast) + 1e-9)
    return rising_fit(log_odds - ramp, information) + ramp
