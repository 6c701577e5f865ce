"""Passes over the rows: from any source of chunks to evidence.

One pass counts tallies, which is all that independent rows need. Clusters take a second, once the
cells are known, and so does a stream whose first chunk misled the grid. What each chunk yields adds
up, so chunks can be read anywhere, in any order.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence.buckets import ClusterRoster, TableEntries, table_entries
from calibrant.evidence.cells import added_up, count_pooled
from calibrant.evidence.counting import count
from calibrant.evidence.digest import digest
from calibrant.evidence.grids import adaptive_edges, coarse, quantile_cuts
from calibrant.evidence.pooling import Grid, glimpse
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.sample import Sample, concatenate, known, require_rows, unweighed
from calibrant.evidence.source import Source, require_few_parts, viewed
from calibrant.evidence.tally import Tally, ratio, run_sums
from calibrant.policy.scales import Floats

Partition = Callable[[Sample], Mapping[Hashable, Sample]]
Layouts = Mapping[Hashable, tuple[Floats, ClusterRoster]]
Means = Mapping[str, Callable[[Sample], float]]
MAX_TABLE_ENTRIES = 2**29
_MERGED_AT_ONCE = 8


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
    means: Means = field(default_factory=dict)
    resolution: int = 0
    digests: bool = False

    def cells(self, tally: Tally) -> Tally:
        edges = [coarse(tally).cuts, self.edges]
        if self.resolution:
            edges.append(adaptive_edges(tally, self.resolution))
        if self.more_edges:
            edges.append(self.more_edges(tally))
        return tally.pooled(np.concatenate(edges))


@dataclass(frozen=True, eq=False)
class _Summary:
    tally: Tally
    sums: Floats
    roster: ClusterRoster | None


def _merged(parts: Sequence[_Summary], grid: Grid | None) -> _Summary:
    if grid is None or len(parts) == 1:
        return parts[0]
    rosters = [part.roster for part in parts if part.roster]
    return _Summary(
        added_up([part.tally for part in parts], grid.edges),
        np.sum([part.sums for part in parts], axis=0),
        reduce(operator.add, rosters) if rosters else None,
    )


class _Pass(NamedTuple):
    """What one chunk, or all of them, yields."""

    summaries: dict[Hashable, _Summary]
    remarks: Remarks
    glimpses: list[Sample]


def whole(sample: Sample) -> dict[Hashable, Sample]:
    return {None: sample}


def gather(source: Source, request: Request) -> Evidence:
    return gather_parts(source, request, whole)[None]


def gather_parts(
    source: Source, request: Request, partition: Partition
) -> dict[Hashable, Evidence]:
    """The evidence of each part that `partition` divides a chunk into."""
    if source.first_chunk().uplifts is None:
        return _gathered(source, request, partition)
    cohorts = _gathered(viewed(source, unweighed), request, partition)
    found = _gathered(viewed(source, known), request, partition)
    return {key: replace(part, cohort=cohorts[key]) for key, part in found.items()}


def _gathered(source: Source, request: Request, partition: Partition) -> dict[Hashable, Evidence]:
    grid = None
    if source.streams:
        grid = Grid.around(list(partition(source.first_chunk()).values()), request.edges)
    summaries, remarks, glimpses = _pass_over(source, request, partition, grid)
    if grid and grid.is_too_coarse_for([summary.tally for summary in summaries.values()]):
        summaries, remarks, _ = _pass_over(source, request, partition, grid.refined(glimpses))
    means = request.means if source.streams else {}

    found = {
        key: Evidence(
            summary.tally,
            request.cells(summary.tally),
            request.resampling,
            roster=summary.roster,
            exact=dict(zip(means, summary.sums / summary.tally.total, strict=True)),
            remarks=remarks,
            streamed=source.streams,
            follow_up=source.first_chunk().follow_up,
        )
        for key, summary in summaries.items()
    }
    layouts = {
        key: (found[key].cells.cuts, summary.roster)
        for key, summary in summaries.items()
        if summary.roster
    }
    if layouts:
        tables = _cluster_tables(source, partition, layouts, request.resampling.random_state)
        for key in layouts:
            found[key] = with_clusters(found[key], tables.pop(key))
    return found


def _cluster_tables(
    source: Source, partition: Partition, layouts: Layouts, seed: int
) -> dict[Hashable, Floats]:
    shapes = {key: (roster.size, 2, len(cuts)) for key, (cuts, roster) in layouts.items()}
    if sum(map(math.prod, shapes.values())) > MAX_TABLE_ENTRIES:
        raise InputError(
            f"Under clusters, {len(shapes):,} parts of this size would take over "
            f"{MAX_TABLE_ENTRIES * 8 >> 30} GB. Judge fewer segments, periods or grades at a time."
        )
    tables = {key: np.zeros(shape) for key, shape in shapes.items()}
    for chunk_entries in source.map_chunks(partial(_tabulate, partition, layouts, seed)):
        for key, entries in chunk_entries.items():
            entries.add_to(tables[key].ravel())
    return tables


def with_clusters(evidence: Evidence, table: Floats) -> Evidence:
    """Attach a bucket table, and note how much information the clustering costs."""
    cells = evidence.cells
    table = table[table.sum(axis=(1, 2)) > 0]
    buckets = cells.reweighted(table[:, 0], table[:, 1])
    tenths = quantile_cuts(cells, cells.events_below, np.arange(1, 10) / 10)
    starts = cells.starts(tenths)
    rates = run_sums(cells.events, starts) / run_sums(cells.weights, starts)
    residuals = buckets.total_events - run_sums(buckets.weights, starts) @ rates
    squares = run_sums(cells.squares, starts)
    independent = squares[0] @ (1 - rates) ** 2 + squares[1] @ rates**2
    clustered = residuals @ residuals * len(table) / max(len(table) - 1, 1)
    effect = float(np.fmax(ratio(clustered, independent), 1)) if independent else 1.0
    return replace(
        evidence,
        tally=replace(evidence.tally, design_effect=effect),
        cells=replace(cells, design_effect=effect),
        cluster_table=buckets,
    )


def _pass_over(source: Source, request: Request, partition: Partition, grid: Grid | None) -> _Pass:
    waiting: dict[Hashable, list[_Summary]] = defaultdict(list)
    remarks, glimpses = NO_REMARKS, []
    for chunk in source.map_chunks(
        partial(_summarise, partition, grid, request.means, request.digests)
    ):
        remarks += chunk.remarks
        glimpses += chunk.glimpses
        for key, part in chunk.summaries.items():
            waiting[key].append(part)
            if len(waiting[key]) == _MERGED_AT_ONCE:
                waiting[key] = [_merged(waiting[key], grid)]
        require_few_parts(len(waiting))
    require_rows(len(waiting), remarks.dropped)
    return _Pass({key: _merged(parts, grid) for key, parts in waiting.items()}, remarks, glimpses)


def _summarise(
    partition: Partition, grid: Grid | None, means: Means, digests: bool, chunk: Sample
) -> _Pass:
    parts = {key: part for key, part in partition(chunk).items() if len(part)}
    summaries = {}
    for key, part in parts.items():
        tally = count(part) if grid is None else count_pooled(part, grid.edges)
        summaries[key] = _Summary(
            tally,
            np.array([mean(part) * tally.total for mean in means.values()] if grid else []),
            None if part.clusters is None else ClusterRoster.of(part.clusters),
        )
    remarks = replace(chunk.remarks, digest=digest(chunk)) if digests else chunk.remarks
    glimpses = [glimpse(part, len(parts)) for part in parts.values()] if grid else []
    return _Pass(summaries, remarks, glimpses and [concatenate(glimpses)])


def _tabulate(
    partition: Partition, layouts: Layouts, seed: int, chunk: Sample
) -> dict[Hashable, TableEntries]:
    entries = {}
    for key, part in partition(chunk).items():
        if len(part) and part.clusters is not None:
            cuts, roster = layouts[key]
            entries[key] = table_entries(
                part, cuts, roster.buckets(part.clusters, seed), roster.size
            )
    return entries


def tally_of(source: Source) -> Tally:
    """The tally alone, knowing what its clusters cost if it has any."""
    rows = source.first_chunk()
    is_plain = rows.clusters is None and not source.streams
    return count(rows) if is_plain else gather(source, Request()).tally
