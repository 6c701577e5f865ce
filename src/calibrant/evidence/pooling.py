"""The grid on which a stream's chunks are pooled, so that their tallies stay small and add up."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibrant.evidence.counting import count
from calibrant.evidence.grids import adaptive_edges, streaming_edges
from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import Tally, stacked
from calibrant.policy.scales import Floats

_RESOLUTION = 4096
_GLIMPSED_ROWS = 4096
# A cell of unlike scores may hold this many times the share that the resolution aims at.
_CROWDING = 8


@dataclass(frozen=True, eq=False)
class Grid:
    edges: Floats
    resolution: int

    @staticmethod
    def around(first_parts: Sequence[Sample], fixed: Floats) -> Grid:
        """Fine where the first chunk lies, and at every short decimal elsewhere."""
        resolution = max(_RESOLUTION // max(len(first_parts), 1), 256)
        scale = first_parts[0].scale if first_parts else "raw"
        blind = Grid(np.append(fixed, streaming_edges(scale, resolution)), resolution)
        return blind.refined([part for part in first_parts if len(part)])

    def refined(self, pilots: Sequence[Sample]) -> Grid:
        tallies = [
            count(replace(rows, counts=rows.mass, weights=None, uplifts=None)) for rows in pilots
        ]
        finer = adaptive_edges(stacked(tallies), self.resolution) if tallies else np.empty(0)
        return Grid(np.union1d(self.edges, finer), self.resolution)

    def is_too_coarse_for(self, pooled: Collection[Tally]) -> bool:
        """As when the rows are sorted, so that the first chunk showed only one end of them."""
        total = sum(tally.total for tally in pooled)
        mixed = (tally.weights[tally.scores != tally.cuts].max(initial=0) for tally in pooled)
        return bool(max(mixed) > total * _CROWDING / self.resolution)


def glimpse(rows: Sample, parts: int) -> Sample:
    """A few evenly spaced rows that stand for all of these, from which to refine a grid."""
    stride = max(len(rows) * parts // _GLIMPSED_ROWS, 1)
    every, mass = slice(None, None, stride), rows.mass
    scores = rows.scores[every].copy()
    weights = np.full(len(scores), float(stride)) * (1 if mass is None else mass[every])
    return Sample(rows.events[every].copy(), scores, rows.scale, counts=weights)
