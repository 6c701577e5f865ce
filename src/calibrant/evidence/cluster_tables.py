"""The pass that clusters need once the cells are known, which fills each part's bucket table."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence.buckets import ClusterRoster, TableEntries, table_entries
from calibrant.evidence.grids import quantile_cuts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Partition
from calibrant.evidence.tally import ratio, run_sums
from calibrant.policy.scales import Floats

MAX_TABLE_ENTRIES = 2**29
_Layouts = Mapping[Hashable, tuple[Floats, ClusterRoster]]


class ClusterTables[Rows]:
    def __init__(
        self, partition: Partition[Rows], parts: Mapping[Hashable, Evidence], seed: int
    ) -> None:
        layouts = {
            key: (each.cells.cuts, each.roster) for key, each in parts.items() if each.roster
        }
        shapes = {key: (roster.size, 2, len(cuts)) for key, (cuts, roster) in layouts.items()}
        if sum(map(math.prod, shapes.values())) > MAX_TABLE_ENTRIES:
            raise InputError(
                f"Under clusters, {len(shapes):,} parts of this size would take over "
                f"{MAX_TABLE_ENTRIES * 8 >> 30} GB. Judge fewer segments, periods or grades at a "
                "time."
            )
        self.of_chunk, self._parts = partial(_tabulate, partition, layouts, seed), parts
        self._tables = {key: np.zeros(shape) for key, shape in shapes.items()}

    def add(self, found: Mapping[Hashable, TableEntries], /) -> None:
        for key, entries in found.items():
            entries.add_to(self._tables[key].ravel())

    def attached(self) -> dict[Hashable, Evidence]:
        return {key: _with_table(part, self._tables.pop(key)) for key, part in self._parts.items()}


def _tabulate[Rows](
    partition: Partition[Rows], layouts: _Layouts, seed: int, chunk: Rows
) -> dict[Hashable, TableEntries]:
    entries = {}
    for key, part in partition(chunk).items():
        if len(part) and part.clusters is not None:
            cuts, roster = layouts[key]
            buckets = roster.buckets(part.clusters, seed)
            entries[key] = table_entries(part, cuts, buckets, roster.size)
    return entries


def _with_table(evidence: Evidence, table: Floats) -> Evidence:
    """It also notes how much information the clustering costs."""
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
