"""Each feature as a few bins, whose edges are numbers that a person would choose."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.evidence.sample import Sample
from calibrant.policy.categories import Categories
from calibrant.policy.features import Feature, Kind, by_key, name_key
from calibrant.policy.rules import Condition, Mask, as_compared
from calibrant.policy.scales import Floats

_BINS = 100
_MOST_NAMES = 250
_ROWS_FOR_EDGES = 50_000
# Denser at the ends, where small slices lie.
_SHARES = np.sin(np.linspace(0, np.pi / 2, _BINS + 1)) ** 2


@dataclass(frozen=True, eq=False)
class Binned:
    """Bin 0 has the missing values, and bins 1 to `size` the others. Rare names come after them.

    A bin of numbers starts at one of the `edges` and has a middle value among the `centres`. It
    is `single` if that is the only one, and is whole.
    """

    name: str
    kind: Kind
    codes: NDArray[np.uint8]
    edges: Floats
    centres: Floats
    single: Mask
    names: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.names) or len(self.centres)

    def condition(self, bins: Mask) -> Condition:
        places = np.flatnonzero(bins[1 : self.size + 1])
        if self.kind == "name" or bins[0]:
            names = tuple(sorted(self.names[at] for at in places))
            return Condition(self.name, self.kind, names=names, missing=bool(bins[0]))
        first, last = places[[0, -1]]
        if first == last and self.single[first] and self.size > 1:
            only = float(self.centres[first])
            return Condition(self.name, self.kind, only, only)
        ends = [None, *self.edges.tolist(), None]
        return Condition(self.name, self.kind, ends[first], ends[last + 1])


def binned(name: str, feature: Feature, rows: Sample) -> Binned:
    if feature.kind == "name":
        return _of_names(name, feature.values, rows.counts)
    values, is_missing = feature.values, np.isnan(feature.values)
    ordered = np.sort(values)[: len(values) - np.count_nonzero(is_missing)]
    ordered = ordered[:: len(ordered) // _ROWS_FOR_EDGES + 1].astype(np.float64)
    edges = _edges(ordered)
    cuts = np.array([as_compared(edge) for edge in edges.tolist()])
    bounds, kept = np.unique(np.append(0, np.searchsorted(ordered, cuts)), return_index=True)
    bounds, kept = bounds[bounds < len(ordered)], kept[bounds < len(ordered)][1:] - 1
    ends = np.append(bounds, len(ordered))[1:] - 1
    codes = _places(cuts[kept], values)
    codes[is_missing] = 0
    single = (ordered[bounds] == ordered[ends]) & (ordered[ends] % 1 == 0) & (ends > bounds)
    return Binned(name, feature.kind, codes, edges[kept], ordered[(bounds + ends) // 2], single)


def _places(cuts: Floats, values: Floats) -> NDArray[np.uint8]:
    """A comparison with each cut takes less time than a search among so few."""
    codes, reached = np.ones(len(values), np.uint8), np.empty(len(values), np.bool_)
    values = np.ascontiguousarray(values, np.float64)
    for cut in cuts:
        codes += np.greater_equal(values, cut, out=reached).view(np.uint8)
    return codes


def _edges(ordered: Floats) -> Floats:
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= _BINS:
        return np.array(
            [float(f"{each:.7g}") if each % 1 else each for each in distinct[1:].tolist()]
        )
    marks, times = np.unique(
        ordered[(_SHARES * (len(ordered) - 1)).astype(int)], return_counts=True
    )
    # A value that many rows share, such as 0, has a bin to itself.
    heavy = np.searchsorted(distinct, marks[(times > 2) & (marks < marks[-1])])
    marks = np.unique([*marks, *distinct[heavy + 1], *distinct[np.maximum(heavy - 1, 0)]]).tolist()
    return np.array(list(map(_plainest, marks[:-1], marks[1:], strict=True)))


def _plainest(low: float, high: float) -> float:
    """The number of fewest digits that is above `low` and not above `high`."""
    if low < 0 <= high:
        return 0.0
    start = math.ceil(math.log10(high - low)) + 2
    for exponent in range(start, start - 4, -1):
        for digit in (10, 5):
            step = digit * 10.0 ** (exponent - 1)
            if low < (plain := float(f"{math.floor(high / step) * digit}e{exponent - 1}")) <= high:
                return plain
    return high


def _of_names(name: str, values: Categories, counts: Floats | None) -> Binned:
    """The commonest names, each in its commonest spelling."""
    rows = np.bincount(values.codes + 1, counts, len(values.levels) + 1)[1:]
    used = sorted((-rows[at], values.levels[at]) for at in np.flatnonzero(rows))
    totals, spelling = Counter[str](), dict[str, str]()
    for size, text in used:
        totals[key := name_key(text)] -= int(size)
        spelling.setdefault(key, text)
    keys = [key for key, _ in totals.most_common(_MOST_NAMES)]
    places: Any = {key: place for place, key in enumerate([None, *keys])}
    codes, nothing = by_key(values, places, len(places)).astype(np.uint8), np.empty(0)
    names = tuple(spelling[key] for key in keys)
    return Binned(name, "name", codes, nothing, nothing, nothing > 0, names)
