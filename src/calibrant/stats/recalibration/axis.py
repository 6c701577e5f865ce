"""Well-behaved coordinates along the scores, for curves to be fitted on."""

from dataclasses import dataclass

import numpy as np

from calibrant.evidence.grids import coarse
from calibrant.evidence.memo import once
from calibrant.evidence.tally import Tally, running_total
from calibrant.policy.scales import Floats, margins
from calibrant.stats.recalibration.parametric import margin_limits

_LINEAR_UP_TO = 20.0


def tamed(logits: Floats) -> Floats:
    """Logits as they are up to ±20, and growing only logarithmically beyond."""
    inner = np.clip(logits, -_LINEAR_UP_TO, _LINEAR_UP_TO)
    values: Floats = inner + np.copysign(np.log1p(np.abs(logits - inner)), logits)
    return values


@dataclass(frozen=True, eq=False)
class Axis:
    """Each method takes margins. `cells` are the coarse cells, and `positions` their margins."""

    cells: Tally
    positions: Floats
    ranks: Floats
    limits: tuple[float, float]
    centre: float
    spread: float

    def held(self, margin: Floats) -> Floats:
        return np.clip(margin, *self.limits)

    def standard(self, margin: Floats) -> Floats:
        """Margins centred and scaled, so that their units do not matter."""
        return tamed((self.held(margin) - self.centre) / self.spread)

    def rank(self, margin: Floats) -> Floats:
        """From 0 to 1 through the rows, the two outcomes counting equally."""
        return np.interp(margin, self.positions, self.ranks)

    def blend(self, margin: Floats) -> Floats:
        """From 0 to 1, half by rank and half by distance: fine where rows are, never blind."""
        distance = np.arcsinh(self.standard(margin) / 2)
        low, high = np.arcsinh(self.standard(self.positions[[0, -1]]) / 2)
        blended: Floats = (
            self.rank(margin) + np.clip((distance - low) / (high - low or 1), 0, 1)
        ) / 2
        return blended


@once
def axis_of(tally: Tally) -> Axis:
    return axis_on(coarse(tally), margin_limits(tally))


def axis_on(cells: Tally, limits: tuple[float, float]) -> Axis:
    positions = margins(cells.scores, cells.scale)
    shares = cells.weights / cells.total
    if cells.has_both_outcomes:
        shares = (cells.events / cells.total_events + cells.non_events / cells.total_non_events) / 2
    ranks = running_total(shares)[:-1] + shares / 2
    held = np.clip(positions, *limits)
    low, centre, high = np.interp([0.1, 0.5, 0.9], ranks, held)
    spread = (high - low) / 2.56 or held[-1] - held[0] or 1.0
    return Axis(cells, positions, ranks, limits, float(centre), max(float(spread), 1e-100))
