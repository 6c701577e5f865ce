"""Dividing rows at random into those that are searched and those that are held out."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample, concatenate, without_weightless
from calibrant.evidence.source import Source
from calibrant.policy.features import Feature, Features, name_key

_SEARCHED = 2 / 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Split:
    """This `share` of the rows is searched. A third of any clusters is held out whole."""

    share: float
    seed: int
    roster: ClusterRoster | None = None

    @staticmethod
    def of(evidence: Evidence, most: int) -> Split:
        """At `most` about so many rows are searched."""
        share = min(_SEARCHED, most / evidence.everyone.cells.rows.sum())
        return Split(share, evidence.resampling.random_state, evidence.roster)

    def sample(self, source: Source) -> Sample:
        """The rows to search, in memory."""
        return concatenate(list(source.map_chunks(self._searched)))

    def _searched(self, chunk: Sample) -> Sample:
        rows = self._sides(chunk)[0]
        return replace(rows, features=rows.features and rows.features.copied())

    def held_out(self, chunk: Sample) -> Sample:
        if self.roster is not None:
            return chunk.take(np.flatnonzero(self._in_held_clusters(chunk)))
        return self._sides(chunk)[1]

    def _in_held_clusters(self, chunk: Sample) -> Any:
        assert self.roster is not None
        assert chunk.clusters is not None
        return self.roster.buckets(chunk.clusters, self.seed) % 3 == 0

    def _sides(self, chunk: Sample) -> tuple[Sample, Sample]:
        """The rows are put in an order of their own first, so that the user's cannot matter."""
        share = self.share
        if self.roster is not None:
            chunk, share = (
                chunk.take(np.flatnonzero(~self._in_held_clusters(chunk))),
                share / _SEARCHED,
            )
        keys = _keys(chunk)
        order, random = np.argsort(keys), np.random.default_rng([self.seed, int(keys.sum())])
        if chunk.counts is None:
            is_searched = random.random(len(chunk)) < share
            return chunk.take(np.sort(order[is_searched])), chunk.take(np.sort(order[~is_searched]))
        drawn = np.empty(len(chunk))
        drawn[order] = random.binomial(chunk.counts[order].astype(np.int64), share)
        first, second = (replace(chunk, counts=each) for each in (drawn, chunk.counts - drawn))
        return without_weightless(first), without_weightless(second)


def _keys(rows: Sample) -> Any:
    """A hash of each row that is the same in any precision and any order of the columns."""
    keys = rows.events.astype(np.uint64)
    features: Features = rows.features or {}
    for feature in (Feature("number", rows.scores), *(features[name] for name in sorted(features))):
        keys *= _ODD
        if feature.kind == "name":
            texts = (name_key(each).encode(errors="replace") for each in feature.values.levels)
            keys += np.array([*map(zlib.crc32, texts), 0], np.uint32)[feature.values.codes]
        else:
            with np.errstate(over="ignore"):
                keys += np.fmax(feature.values.astype(np.float32) + 0, -np.inf).view(np.uint32)
    return keys * _ODD
