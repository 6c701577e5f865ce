"""Finding many scores' places among sorted edges, by arithmetic and a table.

A binary search takes a dozen steps that each wait for the last. Here a score's leading bits
name a slot, the table says how many edges lie in earlier slots, and a comparison or two settles
the rest. The answer is exact wherever the scores lie, and only its speed depends on that.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibrant.cores import by_block
from calibrant.policy.scales import Floats

Places = NDArray[np.intp]
_TABLE_PAYS_FROM = 4096
_GLIMPSED = 1024
_SLOTS_AN_EDGE = 6
_FEWEST_SLOTS = 1 << 12
_WIDEST = 1e150
_STEPS = 3


def locate(edges: ArrayLike, scores: NDArray[Any]) -> Places:
    """How many edges are at or below each score. No score is NaN."""
    edges = np.asarray(edges, np.float64)
    if np.ndim(scores) != 1 or len(scores) < max(_TABLE_PAYS_FROM, len(edges) // 4):
        return np.searchsorted(edges, scores, "right")
    ruler, places = Ruler(edges, scores), np.empty(len(scores), np.intp)
    by_block(lambda rows: ruler.places(scores[rows], places[rows]), len(scores))
    return places


class Ruler:
    """Its slots are finest where `typical` scores lie, and no more than there will be `lookups`."""

    def __init__(self, edges: Floats, typical: Floats, lookups: int | None = None) -> None:
        self._edges = edges
        self._next = np.append(edges, np.nan)  # no score reaches NaN
        seen = typical[:: len(typical) // _GLIMPSED + 1].astype(np.float64).clip(-_WIDEST, _WIDEST)
        low, high = float(seen.min()), float(seen.max())
        self._ends: tuple[float, float] | None
        if low >= 0 and high <= 1:
            uncertain = (seen > 0) & (seen < 1)
            low, high = seen.min(where=uncertain, initial=0.5), seen.max(where=uncertain, initial=0)
            high = max(low, high)
            self._ends = (0.0, 1.0) if np.mean(seen > 0.95) > 0.1 else None
        else:
            span = max(high - low, 1e-9 * abs(high), 1 / _WIDEST)
            self._ends = 0.0 if low > 0 else low - span, high + span
        first, last = self._bits(np.array([low, high])).tolist()
        slots = min(max(_SLOTS_AN_EDGE * len(edges), _FEWEST_SLOTS), lookups or len(typical))
        self._shift = max(((last - first) // slots).bit_length(), 1)
        # One more slot at each end takes all that lies beyond.
        self._first = max((first >> self._shift) - 1, 0)
        size = (last >> self._shift) - self._first + 2
        in_each = np.bincount(self._slots(edges).clip(0, size - 1), minlength=size)
        self._before = np.zeros(size, np.intp)
        np.cumsum(in_each[:-1], out=self._before[1:])

    def _bits(self, scores: Floats) -> NDArray[np.int64]:
        """Of the odds between two ends, or if few crowd toward 1, of probabilities themselves.

        Each step keeps the order, and so do the bits of a float that is not negative.
        """
        if self._ends is None:
            return np.asarray(scores, np.float64).view(np.int64)
        floor, ceiling = self._ends
        odds: Floats = scores.clip(floor, ceiling, dtype=np.float64)
        rest = ceiling - odds
        odds += 0.0 - floor  # which also turns -0.0 into 0.0
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            odds /= rest
        return odds.view(np.int64)

    def _slots(self, scores: Floats) -> NDArray[np.int64]:
        slots = self._bits(scores) >> self._shift
        slots -= self._first
        return slots

    def roughly(self, scores: Floats, out: Places | None = None) -> Places:
        """A few may fall short of their places, but a higher score never gets a lower one."""
        return self._before.take(self._slots(scores), out=out, mode="clip")

    def places(self, scores: Floats, out: Places | None = None) -> Places:
        places = self.roughly(scores, out)
        places += self._next.take(places, mode="clip") <= scores
        rows = np.flatnonzero(self._next.take(places, mode="clip") <= scores)
        for _ in range(_STEPS):
            if not len(rows):
                return places
            places[rows] = further = places.take(rows) + 1
            rows = rows.compress(self._next.take(further) <= scores.take(rows))
        places[rows] = self._edges.searchsorted(scores.take(rows), "right")
        return places
