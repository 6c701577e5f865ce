"""The rows counted by any key, such as a range of scores or a grade, and their shares' noise."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.evidence.tally import ratio
from calibrant.policy.categories import Categories
from calibrant.policy.scales import Floats

Classify = Callable[[Sample], Categories]
# A key's sums are its rows, weight, squared weights and weighted scores, then its weight by bucket.
_BUCKETS_FROM = 4


class Population(NamedTuple):
    """Rows with the scores that they came with, and their evidence.

    Where some are censored, the outcomes are those of the rows as `weighed`.
    """

    source: Source
    evidence: Evidence
    weighed: Evidence | None = None

    @property
    def outcomes(self) -> Evidence:
        return self.weighed or self.evidence

    @property
    def has_grades(self) -> bool:
        return "grade" in self.source.first_chunk().groupings


@dataclass(frozen=True, eq=False)
class Census:
    sums: Mapping[Hashable, Floats]
    evidence: Evidence

    def of(self, keys: Sequence[Hashable]) -> Shares:
        """How the rows that have these keys divide among them."""
        nothing = np.zeros_like(next(iter(self.sums.values())))
        table = np.array([self.sums.get(key, nothing) for key in keys]).T
        rows, weights, squares, scores = table[:_BUCKETS_FROM]
        return Shares(rows, weights, squares, scores, table[_BUCKETS_FROM:], self.evidence)


@dataclass(frozen=True, eq=False)
class Shares:
    rows: Floats
    weights: Floats
    squares: Floats
    scores: Floats
    buckets: Floats
    evidence: Evidence

    @cached_property
    def values(self) -> Floats:
        shares: Floats = np.nan_to_num(ratio(self.weights, self.weights.sum()))
        return shares

    @property
    def effective_rows(self) -> float:
        return float(np.nan_to_num(ratio(self.weights.sum() ** 2, self.squares.sum())))

    @cached_property
    def covariance(self) -> Floats:
        """Clusters are taken to tell no more of a share than independent rows would."""
        shares, total = self.values, self.weights.sum() or 1
        crossed = np.outer(self.squares, shares)
        sums = np.diag(self.squares) - crossed - crossed.T
        sums += self.squares.sum() * np.outer(shares, shares)
        if len(self.buckets):
            gaps = self.buckets - np.outer(self.buckets.sum(axis=1), shares)
            clustered = gaps.T @ gaps * self.evidence.inflation**2
            sums = max(sums, clustered, key=np.trace)
        covariance: Floats = sums / total**2
        return covariance


def take_census(source: Source, evidence: Evidence, classify: Classify) -> Census:
    sums: dict[Hashable, Floats] = {}
    counting = partial(_count, classify, evidence.roster, evidence.resampling.random_state)
    for chunk in source.map_chunks(counting):
        for key, own in chunk.items():
            sums[key] = sums.get(key, 0) + own
    return Census(sums, evidence)


def _count(
    classify: Classify, roster: ClusterRoster | None, seed: int, chunk: Sample
) -> dict[Hashable, Floats]:
    keys, mass = classify(chunk), chunk.mass
    squares = mass if mass is None or (weights := chunk.weighting) is None else mass * weights
    scores = chunk.scores if mass is None else chunk.scores * mass
    size = len(keys.levels)
    lines = [np.bincount(keys.codes, each, size) for each in (chunk.counts, mass, squares, scores)]
    if roster is not None and chunk.clusters is not None:
        places = roster.buckets(chunk.clusters, seed) * size + keys.codes
        lines += list(np.bincount(places, mass, roster.size * size).reshape(roster.size, size))
    table = np.array(lines, np.float64).T
    return {key: sums for key, sums in zip(keys.levels, table, strict=True) if sums[0]}
