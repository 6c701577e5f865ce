"""Dealing independent units at random into buckets: a table of bucket x cell x outcome.

A resample is then a vector of multipliers on buckets, and its cost no longer depends on the
number of rows.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import Indices, Tally
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats

BUCKETS = 256
_SHUFFLE_UP_TO = 300_000


def _equal_units(cells: Tally) -> tuple[NDArray[np.int64], Floats]:
    """Each cell's events, then non-events, as so many equal rows of so much weight.

    Weighted rows become the number of equal ones that has the same sum and variance.
    """
    mass, squares = np.concatenate([cells.events, cells.non_events]), cells.squares.ravel()
    units = np.rint(np.divide(mass**2, squares, out=np.zeros_like(mass), where=squares > 0))
    units = np.maximum(units, mass > 0)
    return units.astype(np.int64), mass / np.maximum(units, 1)


def draw_rows(cells: Tally, n_resamples: int, seed: int) -> Tally:
    """The plain bootstrap of independent rows, which on few cells is as quick as any."""
    units, weights = _equal_units(cells)
    random = np.random.default_rng([seed, 0])
    table = random.multinomial(units.sum(), units / units.sum(), n_resamples) * weights
    return cells.reweighted(*np.split(table, 2, axis=1))


def deal_rows(cells: Tally, seed: int) -> Tally:
    """Deal independent rows straight from their tally, so their order cannot matter."""
    random = np.random.default_rng([seed, 1])
    units, weights = _equal_units(cells)
    total = int(units.sum())
    size = min(BUCKETS, total)
    if total <= _SHUFFLE_UP_TO:
        places = random.permutation(total) % size * len(units)
        places += np.repeat(np.arange(len(units)), units)
        dealt = np.bincount(places, minlength=size * len(units)).reshape(size, -1)
    else:
        dealt = random.multinomial(units, np.full(size, 1 / size)).T
    return cells.reweighted(*np.split(dealt * weights, 2, axis=1))


@dataclass(frozen=True, eq=False)
class ClusterRoster:
    """The clusters' keys in order, for as long as each can have a bucket to itself."""

    keys: NDArray[np.uint32]

    @staticmethod
    def of(clusters: NDArray[np.uint32]) -> ClusterRoster:
        glimpse = np.unique(clusters[: 16 * BUCKETS])
        return ClusterRoster(glimpse if len(glimpse) > BUCKETS else np.unique(clusters))

    def __add__(self, other: ClusterRoster) -> ClusterRoster:
        return ClusterRoster(np.union1d(self.keys, other.keys)[: BUCKETS + 1])

    @property
    def size(self) -> int:
        return min(len(self.keys), BUCKETS)

    def buckets(self, clusters: NDArray[np.uint32], seed: int) -> Indices:
        if len(self.keys) <= BUCKETS:
            shuffled = np.random.default_rng([seed, 2]).permutation(len(self.keys))
            return shuffled[locate(self.keys[1:], clusters)]
        # Multiply-shift hashing twice over: keys of neighbouring ids are far from random.
        odd = np.random.default_rng([seed, 2]).integers(2**64, size=2, dtype=np.uint64) | 1
        mixed = clusters * odd[0]
        mixed = (mixed ^ (mixed >> np.uint64(32))) * odd[1]
        buckets: Indices = (mixed >> np.uint64(40)).view(np.intp) & (BUCKETS - 1)
        return buckets


class TableEntries(NamedTuple):
    """What some rows add to a flat table of weights by bucket, outcome (events first) and cell."""

    places: Indices | slice
    weights: Floats | float

    def add_to(self, table: Floats) -> None:
        if isinstance(self.places, slice):
            table += self.weights
        else:
            np.add.at(table, self.places, self.weights)


def table_entries(sample: Sample, cuts: Floats, buckets: Indices, size: int) -> TableEntries:
    """An entry for each row, or the whole table where that is smaller."""
    cell = locate(cuts, sample.scores) - 1
    places, mass = (buckets * 2 + ~sample.events) * len(cuts) + cell, sample.mass
    if len(places) < (length := size * 2 * len(cuts)):
        return TableEntries(places, 1.0 if mass is None else mass)
    return TableEntries(slice(None), np.bincount(places, mass, length).astype(np.float64))


@lru_cache(maxsize=4)
def multipliers(size: int, n_resamples: int, seed: int) -> Floats:
    """How often each of `size` buckets is drawn in each bootstrap resample."""
    drawn = np.random.default_rng([seed, 3]).integers(size, size=(n_resamples, size))
    drawn += np.arange(n_resamples)[:, None] * size
    times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    frozen = times.astype(np.float64)
    frozen.flags.writeable = False
    return frozen
