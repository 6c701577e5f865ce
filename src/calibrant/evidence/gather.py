"""Passes over the rows: from any source of chunks to evidence.

One pass counts tallies, which is all that independent rows need. Clusters take a second, once the
cells are known. What each chunk yields adds up, so chunks can be read anywhere, in any order.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from calibrant.evidence.buckets import ClusterRoster, count_table
from calibrant.evidence.counting import count, count_pooled
from calibrant.evidence.grids import adaptive_edges, coarse, quantile_cuts, streaming_edges
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.sample import Sample, one_non_event, require_rows
from calibrant.evidence.source import Source, require_few_parts
from calibrant.evidence.tally import Tally, ratio, run_sums, stacked
from calibrant.policy.scales import Floats

Split = Callable[[Sample], Mapping[Hashable, Sample]]
_STREAMED_RESOLUTION = 4096


@dataclass(frozen=True)
class Request:
    """What the statistics to come will need of the evidence.

    `edges` are scores that no cell may straddle, and `more_edges` finds further ones in the
    tally. `means` are kept exact when a stream's tally is pooled.
    """

    resampling: Resampling = field(default_factory=Resampling)
    edges: Floats = field(default_factory=lambda: np.empty(0))
    more_edges: Callable[[Tally], Floats] | None = None
    means: Mapping[str, Callable[[Sample], float]] = field(default_factory=dict)
    resolution: int = 0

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

    def merged(self, other: "_Summary", grid: Floats) -> "_Summary":
        roster = self.roster + other.roster if self.roster and other.roster else None
        return _Summary(stacked([self.tally, other.tally], grid), self.sums + other.sums, roster)


def whole(sample: Sample) -> dict[Hashable, Sample]:
    return {None: sample}


def gather(source: Source, request: Request) -> Evidence:
    return gather_parts(source, request, whole)[None]


def gather_parts(source: Source, request: Request, split: Split) -> dict[Hashable, Evidence]:
    """The evidence of each part that `split` divides a chunk into."""
    grid = _shared_grid(source, request, split) if source.streams else None
    means = request.means if source.streams else {}
    summaries: dict[Hashable, _Summary] = {}
    dropped, non_events = 0, set()
    for parts, gone, non_event in source.map_chunks(partial(_summarise, split, grid, means)):
        dropped += gone
        non_events.add(non_event)
        for key, part in parts.items():
            known = summaries.get(key)
            summaries[key] = part if known is None or grid is None else known.merged(part, grid)
        require_few_parts(len(summaries))
    one_non_event(non_events)
    require_rows(len(summaries), dropped)

    found = {
        key: Evidence(
            summary.tally,
            request.cells(summary.tally),
            request.resampling,
            roster=summary.roster,
            exact=dict(zip(means, summary.sums / summary.tally.total, strict=True)),
            dropped=dropped,
            streamed=source.streams,
        )
        for key, summary in summaries.items()
    }
    layouts = {
        key: (found[key].cells.cuts, summary.roster)
        for key, summary in summaries.items()
        if summary.roster
    }
    tables: dict[Hashable, Floats] = {}
    if layouts:
        seed = request.resampling.random_state
        for chunk_tables in source.map_chunks(partial(_tabulate, split, layouts, seed)):
            tables |= {key: tables.get(key, 0) + table for key, table in chunk_tables.items()}
    return found | {key: with_clusters(found[key], table) for key, table in tables.items()}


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


def _shared_grid(source: Source, request: Request, split: Split) -> Floats:
    """One grid for every chunk: fine where the first chunk lies, and never coarse elsewhere."""
    parts = list(split(source.first_chunk()).values())
    pilot = [count(part) for part in parts if len(part)]
    resolution = max(_STREAMED_RESOLUTION // max(len(parts), 1), 256)
    edges = [request.edges, streaming_edges(parts[0].scale if parts else "raw", resolution)]
    if pilot:
        edges.append(adaptive_edges(stacked(pilot), resolution))
    return np.unique(np.concatenate(edges))


def _summarise(
    split: Split, grid: Floats | None, means: Mapping[str, Callable[[Sample], float]], chunk: Sample
) -> tuple[dict[Hashable, _Summary], int, Hashable]:
    summaries = {}
    for key, part in split(chunk).items():
        if len(part):
            tally = count(part) if grid is None else count_pooled(part, grid)
            summaries[key] = _Summary(
                tally,
                np.array([mean(part) * tally.total for mean in means.values()]),
                None if part.clusters is None else ClusterRoster.of(part.clusters),
            )
    return summaries, chunk.dropped, chunk.non_event


def _tabulate(
    split: Split, layouts: Mapping[Hashable, tuple[Floats, ClusterRoster]], seed: int, chunk: Sample
) -> dict[Hashable, Floats]:
    tables = {}
    for key, part in split(chunk).items():
        if len(part) and part.clusters is not None:
            cuts, roster = layouts[key]
            tables[key] = count_table(part, cuts, roster.buckets(part.clusters, seed), roster.size)
    return tables
