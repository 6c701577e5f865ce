"""From any source of chunks to evidence.

One pass counts tallies, which is all that independent rows need. Clusters take a second, once the
cells are known, and so does a stream whose first chunk misled the grid. What each chunk yields adds
up, so chunks can be read anywhere, in any order.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from calibrant.evidence.censoring.fates import FollowUp
from calibrant.evidence.cluster_tables import ClusterTables
from calibrant.evidence.counting import count
from calibrant.evidence.grids import adaptive_edges, coarse
from calibrant.evidence.passes import in_one_pass
from calibrant.evidence.pooling import Grid
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.sample import Sample, known, unweighed
from calibrant.evidence.source import Partition, Source, viewed
from calibrant.evidence.summaries import ExactMeans, Remarked, Summaries
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats

EvidenceByPart = dict[Hashable, Evidence]


@dataclass(frozen=True)
class Request:
    """What the statistics to come will need of the evidence.

    `edges` are scores that no cell may straddle, and `more_edges` finds further ones in the
    tally. `means` are kept exact when a stream's tally is pooled. With `digests`, the
    remarks get the rows' digest.
    """

    resampling: Resampling = field(default_factory=Resampling)
    edges: Floats = field(default_factory=lambda: np.empty(0))
    more_edges: Callable[[Tally], Floats] | None = None
    means: ExactMeans = field(default_factory=dict)
    resolution: int = 0
    digests: bool = False

    def cells(self, tally: Tally) -> Tally:
        edges = [coarse(tally).cuts, self.edges]
        if self.resolution:
            edges.append(adaptive_edges(tally, self.resolution))
        if self.more_edges:
            edges.append(self.more_edges(tally))
        return tally.pooled(np.concatenate(edges))


class Division[Rows = Sample](NamedTuple):
    """One way to divide the rows, and what is needed of each part."""

    request: Request
    partition: Partition[Rows]


def whole(sample: Sample) -> dict[Hashable, Sample]:
    return {None: sample}


def gather(source: Source, request: Request) -> Evidence:
    return gather_parts(source, request, whole)[None]


def gather_parts(source: Source, request: Request, partition: Partition[Sample]) -> EvidenceByPart:
    """The evidence of each part that `partition` divides a chunk into."""
    return gather_each(source, [Division(request, partition)])[0]


def gather_each(source: Source, divisions: Sequence[Division]) -> list[EvidenceByPart]:
    """The parts of each division, in as many passes as one would take."""
    first = source.first_chunk()
    if first.uplifts is None:
        return gather_from_any(source, divisions, first.follow_up)
    cohorts = gather_from_any(viewed(source, unweighed), divisions, first.follow_up)
    found = gather_from_any(viewed(source, known), divisions, first.follow_up)
    return [
        {key: replace(part, cohort=cohort[key]) for key, part in parts.items()}
        for parts, cohort in zip(found, cohorts, strict=True)
    ]


def gather_from_any[Rows: Remarked](
    source: Source[Rows], divisions: Sequence[Division[Rows]], follow_up: FollowUp | None = None
) -> list[EvidenceByPart]:
    """From rows of any kind that a partition makes binary ones of."""
    found = [
        _evidence(counted, division.request, source.streams, follow_up)
        for counted, division in zip(_counted(source, divisions), divisions, strict=True)
    ]
    if not any(part.roster for part in found[0].values()):
        return found
    tables = [
        ClusterTables(partition, parts, request.resampling.random_state)
        for parts, (request, partition) in zip(found, divisions, strict=True)
    ]
    in_one_pass(source, tables)
    return [each.attached() for each in tables]


def _counted[Rows: Remarked](
    source: Source[Rows], divisions: Sequence[Division[Rows]]
) -> list[Summaries[Rows]]:
    def counting(division: Division[Rows], grid: Grid | None = None) -> Summaries[Rows]:
        request, partition = division
        if source.streams and not grid:
            grid = Grid.around(list(partition(source.first_chunk()).values()), request.edges)
        return Summaries(partition, grid, request.means if grid else {}, request.digests)

    counts = list(map(counting, divisions))
    in_one_pass(source, counts)
    grids = [each.finer_grid() for each in counts]
    recounts = {at: counting(divisions[at], grid) for at, grid in enumerate(grids) if grid}
    in_one_pass(source, list(recounts.values()))
    return [recounts.get(at, each) for at, each in enumerate(counts)]


def _evidence[Rows: Remarked](
    counted: Summaries[Rows], request: Request, streamed: bool, follow_up: FollowUp | None
) -> EvidenceByPart:
    return {
        key: Evidence(
            tally,
            request.cells(tally),
            request.resampling,
            roster=roster,
            exact=dict(zip(request.means, sums / tally.total, strict=True)) if streamed else {},
            remarks=counted.remarks,
            streamed=streamed,
            follow_up=follow_up,
        )
        for key, (tally, sums, roster) in counted.by_part().items()
    }


def tally_of(source: Source) -> Tally:
    """The tally alone, knowing what its clusters cost if it has any."""
    rows = source.first_chunk()
    is_plain = rows.clusters is None and not source.streams
    return count(rows) if is_plain else gather(source, Request()).tally
