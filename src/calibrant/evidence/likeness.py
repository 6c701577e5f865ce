"""How alike the rows of one cluster are, where they also share a score.

A sandwich estimate misses this where few clusters hold a range of scores: one cluster cannot differ
from itself, and a few may well all come out alike.
"""

from typing import NamedTuple

import numpy as np

from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats


class Likeness(NamedTuple):
    """The `pairs` of rows in each cell that share a cluster, and the `correlation` of a pair."""

    pairs: Floats
    correlation: float


@once
def likeness(evidence: Evidence) -> Likeness:
    """From how much less often such rows disagree than the rows of different clusters do."""
    cells, table = evidence.cells, evidence.buckets
    squared = (table.weights**2).sum(axis=0)
    disagreeing = (table.events * table.non_events).sum(axis=0)
    pairs, across = np.maximum(squared - cells.squares.sum(axis=0), 0), cells.weights**2 - squared
    usual = np.where(
        across > 1e-9 * squared,
        ratio(cells.events * cells.non_events - disagreeing, across),
        cells.total_events * cells.total_non_events / cells.total**2,
    )
    correlation = 1 - ratio(disagreeing.sum(), pairs @ np.nan_to_num(usual))
    return Likeness(pairs, float(np.clip(np.nan_to_num(correlation, nan=1), 0, 1)))
