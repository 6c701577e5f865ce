"""Each row's influence on an AUC, from its place among the rows of the other outcome."""

import numpy as np

from calibrant.cores import BLOCK_ROWS
from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import Tally
from calibrant.policy.ruler import Ruler
from calibrant.policy.scales import Floats
from calibrant.stats import scores


class Placements:
    """All that a block of rows needs to know of the tally that they are in."""

    def __init__(self, tally: Tally) -> None:
        lookups, tally = max(len(tally), BLOCK_ROWS), _around_the_rarer(tally)
        self.auc = float(scores.roc_auc(tally))
        self._ruler = Ruler(tally.cuts[1:], tally.cuts, lookups)
        # A cell's event lies beside its non-event, so that one read from memory has both.
        self._influences = np.zeros((len(tally), 2))
        if tally.has_both_outcomes:
            np.stack(scores.auc_influence(tally)[::-1], axis=1, out=self._influences)
        self._influences *= tally.total

    def influences(self, rows: Sample) -> Floats:
        return self._influences.take(2 * self._ruler.places(rows.scores) + rows.events)


def _around_the_rarer(tally: Tally) -> Tally:
    """Only one outcome needs an order. Other rows lie at one of its scores, or between two."""
    is_held = min(tally.events > 0, tally.non_events > 0, key=np.count_nonzero)
    return tally.pooled_from(np.flatnonzero(is_held | np.append(True, is_held[:-1])))
