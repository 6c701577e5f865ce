"""From rows to the entries of a monitor's history."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence.digest import digest
from calibrant.evidence.gather import Division, Request, gather_each
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, by_group
from calibrant.policy.categories import MISSING_NAME, Categories, cross
from calibrant.records import Table
from calibrant.sections.monitor.history import ALL_ROWS, Entry, Sums
from calibrant.stats.watching.cells import EDGES, Cells

# With no more grades and events than this, two batches can come out the same by chance.
_SMALL_TABLE = 30


def entries_of(
    source: Source, name: str, period: str, policy: str | None
) -> tuple[list[Entry], list[str]]:
    """One for each period, or else one of this `name`; and notes on how the rows were read."""
    first, request = source.first_chunk(), Request(edges=EDGES)
    is_dated = "date" in first.groupings
    partitions = [_by_batch, _by_segment] if "by" in first.groupings else [_by_batch]
    found: list[dict[Any, Evidence]] = gather_each(
        source, [Division(request, partial(each, name)) for each in partitions]
    )
    wholes = found[0]
    if is_dated and MISSING_NAME in wholes:
        raise InputError(
            "Some rows have no date, so they belong to no batch. Fill in or drop them."
        )
    digests = Counter[tuple[Hashable, bool]]()
    for chunk in source.map_chunks(partial(_digests, name)):
        digests.update(chunk)
    segments: dict[Hashable, list[Sums]] = {batch: [] for batch in wholes}
    if "by" in first.groupings:
        for (batch, keys), part in sorted(found[1].items()):
            spelled = " / ".join(part.remarks.names("by", keys))
            spelled += " (the segment)" * (spelled == ALL_ROWS)
            segments[batch].append(_sums(spelled, " / ".join(keys), part))

    def entry(batch: str) -> Entry:
        whole, scores = _sums(ALL_ROWS, "", wholes[batch]), len(wholes[batch].tally)
        return Entry(
            name=batch,
            is_named=bool(batch),
            period=period if is_dated else None,
            policy=policy,
            has_outcomes=first.has_outcomes,
            digest=f"{digests[batch, True] % 2**64:016x}",
            score_digest=f"{digests[batch, False] % 2**64:016x}",
            may_recur=max(scores, whole.events) <= _SMALL_TABLE and whole.rows >= 3 * scores,
            whole=whole,
            segments=Table(segments[batch]),
        )

    return list(map(entry, sorted(wholes))), _notes(list(wholes.values()))


def _notes(batches: list[Evidence]) -> list[str]:
    remarks = batches[0].remarks
    notes = list(remarks.sentences())
    if remarks.dropped:
        notes.append(f"{remarks.dropped:,} more rows were dropped as missing.")
    if shortage := next(filter(None, (each.cluster_shortage for each in batches)), None):
        notes.append(f"A batch has {shortage}, so it counts for almost nothing.")
    return notes


def _sums(name: str, key: str, evidence: Evidence) -> Sums:
    events, others = evidence.tally.rows.sum(axis=1)
    return Sums(name, key, round(events + others), round(events), Cells.of(evidence))


def _by_batch(name: str, chunk: Sample) -> dict[Hashable, Sample]:
    if "date" not in chunk.groupings:
        return {name: chunk}
    return {key[0]: rows for key, rows in by_group("date", chunk).items()}  # type: ignore[index]


def _digests(name: str, chunk: Sample) -> dict[tuple[Hashable, bool], int]:
    """Of each batch, with its outcomes and without."""
    return {
        (batch, whole): digest(rows if whole else replace(rows, events=np.zeros_like(rows.events)))
        for batch, rows in _by_batch(name, chunk).items()
        for whole in (True, False)
    }


def _by_segment(name: str, chunk: Sample) -> dict[Hashable, Sample]:
    segments, dates = chunk.groupings["by"], chunk.groupings.get("date")
    batches = Categories(0 * segments.codes, (name,)) if dates is None else dates.renamed(min)
    return by_group("both", replace(chunk, groupings={"both": cross([batches, segments])}))
