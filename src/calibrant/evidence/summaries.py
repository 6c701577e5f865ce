"""The first pass over the rows, which counts the tally of each part."""

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, Protocol

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.cells import added_up, count_pooled
from calibrant.evidence.counting import count
from calibrant.evidence.digest import digest
from calibrant.evidence.pooling import Grid, glimpse
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.evidence.sample import Sample, concatenate, require_rows
from calibrant.evidence.source import Partition, require_few_parts
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats

ExactMeans = Mapping[str, Callable[[Sample], float]]
_MERGED_AT_ONCE = 8


class Remarked(Protocol):
    @property
    def remarks(self) -> Remarks: ...


class Summary(NamedTuple):
    tally: Tally
    sums: Floats
    roster: ClusterRoster | None


class _OfChunk(NamedTuple):
    summaries: dict[Hashable, Summary]
    remarks: Remarks
    glimpses: list[Sample]


class Summaries[Rows: Remarked]:
    """A stream's are pooled on a `grid`. Rows in memory have none, and are one chunk."""

    def __init__(
        self, partition: Partition[Rows], grid: Grid | None, means: ExactMeans, digests: bool
    ) -> None:
        self.of_chunk = partial(_summarise, partition, grid, means, digests)
        self.remarks, self._grid = NO_REMARKS, grid
        self._waiting: dict[Hashable, list[Summary]] = defaultdict(list)
        self._glimpses: list[Sample] = []

    def add(self, found: _OfChunk, /) -> None:
        self.remarks += found.remarks
        self._glimpses += found.glimpses
        for key, part in found.summaries.items():
            self._waiting[key].append(part)
            if len(self._waiting[key]) == _MERGED_AT_ONCE:
                self._merge(key)
        require_few_parts(len(self._waiting))

    def by_part(self) -> dict[Hashable, Summary]:
        require_rows(len(self._waiting), self.remarks.dropped)
        return {key: self._merge(key) for key in self._waiting}

    def finer_grid(self) -> Grid | None:
        """If the first chunk misled, one on which to count again."""
        tallies = [summary.tally for summary in self.by_part().values()]
        if self._grid and self._grid.is_too_coarse_for(tallies):
            return self._grid.refined(self._glimpses)
        return None

    def _merge(self, key: Hashable) -> Summary:
        parts = self._waiting[key]
        if self._grid and len(parts) > 1:
            rosters = [part.roster for part in parts if part.roster]
            merged = Summary(
                added_up([part.tally for part in parts], self._grid.edges),
                np.sum([part.sums for part in parts], axis=0),
                reduce(operator.add, rosters) if rosters else None,
            )
            parts[:] = [merged]
        return parts[0]


def _summarise[Rows: Remarked](
    partition: Partition[Rows], grid: Grid | None, means: ExactMeans, digests: bool, chunk: Rows
) -> _OfChunk:
    parts = {key: part for key, part in partition(chunk).items() if len(part)}
    summaries = {}
    for key, part in parts.items():
        tally = count(part) if grid is None else count_pooled(part, grid.edges)
        summaries[key] = Summary(
            tally,
            np.array([mean(part) * tally.total for mean in means.values()]),
            None if part.clusters is None else ClusterRoster.of(part.clusters),
        )
    remarks = chunk.remarks
    if digests:
        remarks = replace(remarks, digest=sum(map(digest, parts.values())))
    glimpses = [glimpse(part, len(parts)) for part in parts.values()] if grid else []
    return _OfChunk(summaries, remarks, glimpses and [concatenate(glimpses)])
