"""What a monitor keeps of a batch: its sums in fixed, narrow ranges of probability."""

from collections.abc import Sequence

import numpy as np
import scipy

from calibrant.evidence.cells import added_up
from calibrant.evidence.census import Shares
from calibrant.evidence.resampling import Evidence, kish
from calibrant.evidence.tally import Indices, Tally, ratio
from calibrant.policy.scales import Floats, sigmoid
from calibrant.records import Absent, Curve, sparse

EDGES = sigmoid(np.arange(-60, 61) / 5)
SIZE = len(EDGES) + 1
_FAR_OUT = 0.999
# Without it, heavy weights raised 5% false alarms at the edge of the tolerance.
_MARGIN = 1.3
_WIDE_RANGES = (0.2, 0.5, 0.8, 0.95)


class Cells(Curve):
    """For each range that has rows: their mean probability, their weight, and that of their events.

    Under weights or clusters, `units` is the weight that tells as much as one plain row.
    """

    scores: Floats
    weights: Floats
    events: Floats
    units: Floats | Absent = sparse()

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = np.array([self.scores, self.weights, self.events, self._units])
        if not ((columns >= 0).all() and (self.scores <= 1).all() and columns[[1, 3]].all()):
            raise ValueError("These are not the sums of any rows.")

    @staticmethod
    def of(evidence: Evidence) -> Cells:
        cells, clusters = evidence.tally.pooled(EDGES), evidence.cluster_table
        if cells.moments is None and clusters is None:
            return Cells(cells.scores, cells.weights, cells.events)
        units = _units(cells)
        if clusters is not None:
            # Few clusters tell their own variance poorly, most of all as far out as an alarm is.
            # Their totals are skewed too, which is allowed for by halving the degrees of freedom.
            freedom = max((kish(clusters.total) - 1) / 2, 1)
            units *= (scipy.special.stdtrit(freedom, _FAR_OUT) / scipy.special.ndtri(_FAR_OUT)) ** 2
        return Cells(cells.scores, cells.weights, cells.events, units)

    @property
    def _units(self) -> Floats:
        return np.ones(len(self.scores)) if self.units is None else self.units

    @property
    def places(self) -> Indices:
        return np.searchsorted(EDGES, self.scores, side="right")

    @property
    def plain(self) -> Tally:
        """So many plain, independent rows as would tell as much."""
        events, rows = self.events / self._units, self.weights / self._units
        return Tally(self.scores, self.scores, events, np.maximum(rows - events, 0), "probability")

    def shares(self, starts: Indices) -> Shares:
        """Of the wider ranges that begin at these places."""
        wider, tally = np.searchsorted(starts, self.places, side="right") - 1, self.plain
        lines = tally.weights, self.weights, self.weights * self._units, self.weights * self.scores
        rows, weights, squares, scores = np.array(
            [np.bincount(wider, each, len(starts)) for each in lines], float
        )
        return Shares(rows, weights, squares, scores, np.empty(0), Evidence(tally, tally))

    def tenths(self) -> Indices:
        """The places at which ten ranges of about equal weight begin."""
        below = (np.cumsum(self.weights) - self.weights / 2) / self.weights.sum()
        firsts = np.unique((10 * below).astype(int), return_index=True)[1]
        return np.append(0, self.places[firsts[1:]])


def _units(cells: Tally) -> Floats:
    """Taken from many rows, since discounting a range for its own heavy event would bias it."""
    usual = ratio(cells.squares.sum(axis=1), [cells.total_events, cells.total_non_events])
    of_events, of_others = np.where(np.isnan(usual), np.nanmax(usual), usual)
    # Weights may also go with the score, which the non-events of a few wide ranges show.
    rows = cells.rows.sum(axis=0)
    wide = np.searchsorted(_WIDE_RANGES, (np.cumsum(rows) - rows / 2) / rows.sum())
    local = ratio(np.bincount(wide, cells.squares[1]), np.bincount(wide, cells.non_events))
    units: Floats = of_events + cells.scores * (of_others - of_events)
    # Uneven weights make the events' own unit noisy, and a margin allows for that.
    unevenness = np.fmax(ratio(cells.rows[0].sum(), cells.effective_counts[0]), 1)
    units *= np.fmax(local[wide] / of_others, 1) * min(unevenness, _MARGIN) * cells.design_effect
    return units


def together(batches: Sequence[Cells]) -> Tally:
    return added_up([each.plain for each in batches], EDGES)
