"""The candidates that `auto` averages: a few families, each for one way in which scores go wrong.

A family's prior weight is shared equally by its members. Its members differ in which terms they
have and in how large those may be, so the evidence settles both.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import scipy

from calibrant.policy.scales import Floats, logit, margins, sigmoid, softplus
from calibrant.stats.recalibration import jumps
from calibrant.stats.recalibration.axis import Axis, tamed

# Prior spreads, in log-odds: of a usual shift, of a change in slope, and of a term that is free.
_SHIFT, _SLOPE, _FREE = 0.7, 0.4, 2.0
_WAVE_SIZES = (0.15, 0.4)
# Waves are free up to about this many half turns along the scores, and are damped beyond.
_WAVE_ORDERS = (3, 7)
_MOST_TIES = 30


class Candidate(NamedTuple):
    """Log-odds = offset + terms, each term scaled to have a standard normal coefficient."""

    offset: Floats
    terms: list[Floats]
    prior: float = 1.0


class Points:
    """The cells and then the knots, at which the candidates are written out."""

    def __init__(self, axis: Axis, knots: Floats, jumps_at: Floats, place_prior: float) -> None:
        cells = axis.cells
        self.margin = margin = np.concatenate([axis.positions, knots])
        self.axis, self.place_prior, self.one = axis, place_prior, np.ones(len(margin))
        self.events, self.weights = cells.events / cells.unit, cells.weights / cells.unit
        self.rate = float((self.events.sum() + 0.5) / (self.weights.sum() + 1))
        self.face = tamed(axis.held(margin))
        self.standard = axis.standard(margin)
        self.normal_rank = scipy.special.ndtri(np.clip(axis.rank(margin), 1e-4, 1 - 1e-4))
        self.steps = [jumps.SPREAD * (margin >= at) for at in margins(jumps_at, cells.scale)]
        # A score of exactly 0 or 1 says little about how near to certain it really is.
        certain = (margin < axis.limits[0], margin > axis.limits[1])
        self.certain = [1.5 * rows for rows in certain if rows.any()]
        rarer = self.weights.sum() * min(self.rate, 1 - self.rate)
        self._orders = np.arange(1, int(np.clip(2 * rarer ** (1 / 3), 12, 40)) + 1)
        self._waves = np.cos(np.pi * self._orders[:, None] * axis.blend(margin))

    def centred(self, term: Floats) -> Floats:
        """Less its mean where the information is, so that it leaves the overall level alone."""
        forecast = sigmoid(self.face[: len(self.weights)])
        information = self.weights * (forecast * (1 - forecast) + 1e-12)
        centred: Floats = term - term[: len(information)] @ information / information.sum()
        return centred

    def wiggles(self, size: float, order: float) -> Floats:
        """Cosines whose sizes fall off, which make a penalised spline."""
        sizes = 1 / (1 + (self._orders / order) ** 4) ** 0.5
        scaled: Floats = self._waves * (size * np.sqrt(2) * sizes / np.linalg.norm(sizes))[:, None]
        return scaled

    def by_order(self, *terms: Floats, prior: float = 1.0) -> Candidate:
        """A candidate that takes only the order of the scores on trust."""
        return Candidate(self.one * logit(self.rate), [_FREE * self.one, *terms], prior)


def _as_they_are(at: Points) -> Iterator[Candidate]:
    """Many models are right, and any fit would only add noise to them."""
    yield Candidate(at.face, [])


def _lines(at: Points) -> Iterator[Candidate]:
    """A change of prevalence shifts the log-odds, and overfitting stretches them."""
    shift, tilt = _SHIFT * at.one, _SLOPE * at.centred(at.face)
    for terms in ([shift], [_FREE * at.one], [_SLOPE * at.face], [tilt], [shift, tilt]):
        yield Candidate(at.face, terms)


def _bends(at: Points) -> Iterator[Candidate]:
    """Class weights and focal losses stretch one end and not the other, as a beta map does."""
    low, high = _SLOPE * softplus(-at.face), _SLOPE * softplus(at.face)
    for terms in ([low], [high], [low, high], [_SHIFT * at.one, *map(at.centred, (low, high))]):
        yield Candidate(at.face, terms)


def _bounds(at: Points) -> Iterator[Candidate]:
    """Label noise and unforeseeable events put a floor under the risk, and may cap it too."""
    up, down = sigmoid(at.face), sigmoid(-at.face)
    for share in (0.08, 0.16, 0.3, 0.5):
        floor, gap = share * at.rate, share * (1 - at.rate)
        for below, above in ((floor, 0), (0, gap), (min(floor, gap),) * 2):
            risk, rest = below + up * (1 - below - above), above + down * (1 - below - above)
            # How the log-odds move as the bounds grow, so that shares between these are fitted.
            growth = 0.3 * (below - up * (below + above)) / (risk * rest)
            bounded = np.log(risk / rest)
            yield Candidate(bounded, [growth])
            yield Candidate(bounded, [growth, _SHIFT * at.one, _SLOPE * at.centred(bounded)])


def _waves(at: Points) -> Iterator[Candidate]:
    """Few rows cannot rule waves out, and a threshold that ignores one pays dearly."""
    for size in _WAVE_SIZES:
        for order in _WAVE_ORDERS:
            yield Candidate(at.face, [*at.wiggles(size, order)])


def _waves_on_a_line(at: Points) -> Iterator[Candidate]:
    line = [_SHIFT * at.one, _SLOPE * at.centred(at.face)]
    return (each._replace(terms=line + each.terms) for each in _waves(at))


def _lines_by_order(at: Points) -> Iterator[Candidate]:
    """Raw scores, and those of naive Bayes or a margin, are far from any probability."""
    yield at.by_order(_FREE * at.standard)
    yield at.by_order(_FREE * at.normal_rank)
    yield at.by_order(_FREE * at.standard, np.hypot(1, at.standard) - 1.3)


def _waves_by_order(at: Points) -> Iterator[Candidate]:
    yield at.by_order(_FREE * at.standard, *at.wiggles(_WAVE_SIZES[0], _WAVE_ORDERS[0]))
    for size, order in zip((*_WAVE_SIZES, _WAVE_SIZES[1], 1.2), (3, 3, 7, 3), strict=True):
        yield at.by_order(_FREE * at.normal_rank, *at.wiggles(size, order))


def _jumps(at: Points) -> Iterator[Candidate]:
    """Trees and rules make the risk jump. Between its jumps it may be flat, rise or wave."""
    line = _FREE * at.standard
    for count in range(1, len(at.steps) + 1):
        for between in ([], [line], [line, *at.wiggles(_WAVE_SIZES[0], _WAVE_ORDERS[0])[:8]]):
            prior = len(at.steps) * at.place_prior**count
            yield at.by_order(*between, *at.steps[:count], prior=prior)


def _ties(at: Points) -> Iterator[Candidate]:
    """A grade, or the score that a rule hands out, can be wrong all by itself."""
    cells = at.axis.cells
    heavy = np.flatnonzero((cells.scores == cells.cuts) & (cells.rows.sum(axis=0) >= 30))
    heavy = heavy[np.argsort(-cells.weights[heavy], kind="stable")[:_MOST_TIES]]
    own = at.margin == at.axis.positions[heavy, None]
    for size in (0.25, 1.0) if len(heavy) else ():
        yield at.by_order(_FREE * at.standard, *(size * own))


class Family(NamedTuple):
    """`auto` has them all. `spline` has the `smooth` ones, and raw scores those `by_order`."""

    prior: float
    members: Callable[[Points], Iterator[Candidate]]
    smooth: bool = False
    by_order: bool = False


FAMILIES = (
    Family(0.3, _as_they_are),
    Family(0.4, _lines),
    Family(0.15, _bends),
    Family(0.15, _bounds),
    Family(0.5, _waves, smooth=True),
    Family(0.1, _waves_on_a_line, smooth=True),
    Family(0.04, _lines_by_order, by_order=True),
    Family(0.04, _waves_by_order, smooth=True, by_order=True),
    Family(0.1, _jumps, by_order=True),
    Family(0.1, _ties, by_order=True),
)
