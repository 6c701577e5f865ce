"""What a monitor remembers: the sums of each batch and of its segments, and no rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from calibrant.errors import InputError, quoted
from calibrant.evidence.categories import MISSING_NAME, Categories, cross
from calibrant.evidence.digest import digest
from calibrant.evidence.gather import Request, gather_parts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, by_group
from calibrant.records import Absent, Record, sparse
from calibrant.stats.watching.cells import EDGES, Cells

MAX_BATCHES = 2000
MAX_SEGMENTS = 200


class Sums(Record):
    """Of a segment, or of a whole batch. `key` is the `name` as it is matched between batches."""

    name: str
    key: str
    rows: int
    events: int
    cells: Cells


class Entry(Record):
    """One batch. Its `digest` tells its rows from any others."""

    whole: Sums
    segments: tuple[Sums, ...]
    has_outcomes: bool
    digest: str
    policy: str | Absent = sparse()

    @property
    def name(self) -> str:
        return self.whole.name


History = tuple[Entry, ...]


def entries_of(source: Source, name: str, policy: str | None) -> tuple[list[Entry], list[str]]:
    """One for each period, or else one of this `name`; and notes on how the rows were read."""
    first, request = source.first_chunk(), Request(edges=EDGES)
    wholes = gather_parts(source, request, partial(_by_batch, name))
    if MISSING_NAME in wholes and "date" in first.groupings:
        raise InputError(
            "Some rows have no date, so they belong to no batch. Fill in or drop them."
        )
    digests = dict.fromkeys(wholes, 0)
    for chunk in source.map_chunks(partial(_digests, name)):
        for batch, own in chunk.items():
            digests[batch] = (digests[batch] + own) % 2**64
    segments: dict[Hashable, list[Sums]] = {batch: [] for batch in wholes}
    if "by" in first.groupings:
        parts: dict[Any, Evidence] = gather_parts(source, request, partial(_by_segment, name))
        for (batch, keys), part in sorted(parts.items()):
            spelled = " / ".join(part.remarks.names("by", keys))
            segments[batch].append(_sums(spelled, " / ".join(keys), part))
    entries = [
        Entry(
            _sums(batch, batch, wholes[batch]),
            tuple(segments[batch]),
            first.has_outcomes,
            f"{digests[batch]:016x}",
            policy,
        )
        for batch in sorted(map(str, wholes))
    ]
    remarks = next(iter(wholes.values())).remarks
    dropped = [f"{remarks.dropped:,} rows were dropped as missing."] * bool(remarks.dropped)
    return entries, [*remarks.sentences(), *dropped]


def _sums(name: str, key: str, evidence: Evidence) -> Sums:
    events, others = evidence.tally.rows.sum(axis=1)
    return Sums(name, key, round(events + others), round(events), Cells.of(evidence.tally))


def _by_batch(name: str, chunk: Sample) -> dict[Hashable, Sample]:
    if "date" not in chunk.groupings:
        return {name: chunk}
    return {key[0]: rows for key, rows in by_group("date", chunk).items()}  # type: ignore[index]


def _digests(name: str, chunk: Sample) -> dict[Hashable, int]:
    return {batch: digest(rows) for batch, rows in _by_batch(name, chunk).items() if len(rows)}


def _by_segment(name: str, chunk: Sample) -> dict[Hashable, Sample]:
    segments, dates = chunk.groupings["by"], chunk.groupings.get("date")
    batches = Categories(0 * segments.codes, (name,)) if dates is None else dates.renamed(min)
    return by_group("both", replace(chunk, groupings={"both": cross([batches, segments])}))


def extended(history: History, new: Sequence[Entry], may_repeat: bool) -> History:
    """Batches with outcomes come first, in the order of their arrival: that is what is tested.

    Of a replayed file, the periods that are known as they stand are passed over.
    """
    known = {entry.name: entry for entry in history}
    fresh = [entry for entry in new if not _is_known(entry, known.get(entry.name))]
    if not fresh:
        which = f"Batch {quoted(new[0].name)} was" if len(new) == 1 else "All of these batches were"
        raise InputError(f"{which} given before.")
    by_digest = {(entry.digest, entry.has_outcomes): entry.name for entry in history}
    for entry in fresh:
        twin = by_digest.get((entry.digest, entry.has_outcomes))
        if twin is not None and not may_repeat:
            raise InputError(
                f"These rows were given before, as batch {quoted(twin)}. If other rows really "
                "came out the same, say so with identical=True (--identical)."
            )
        _require_alike(entry, (*history, *fresh)[0])
    entries = (known | {entry.name: entry for entry in fresh}).values()
    arrivals = {entry.name for entry in fresh}
    _require_few(len(entries), "batches", MAX_BATCHES)
    _require_few(len({s.key for e in entries for s in e.segments}), "segments", MAX_SEGMENTS)
    return tuple(
        sorted(entries, key=lambda e: (not e.has_outcomes, e.has_outcomes and e.name in arrivals))
    )


def _is_known(entry: Entry, earlier: Entry | None) -> bool:
    if earlier is None or entry.has_outcomes > earlier.has_outcomes:
        return False
    if entry.digest != earlier.digest and entry.has_outcomes == earlier.has_outcomes:
        if not entry.has_outcomes:
            return False  # nothing was tested on its scores, so they may be replaced
        raise InputError(
            f"Batch {quoted(entry.name)} was given before, with other rows. A batch is judged "
            "once, so give further rows under a name of their own (--name)."
        )
    return True


def _require_alike(entry: Entry, first: Entry) -> None:
    if entry.policy != first.policy:
        of = f"policy {first.policy}" if first.policy else "scores without a policy"
        raise InputError(f"This monitor watches {of}. Give the same, or start another monitor.")
    if bool(entry.segments) != bool(first.segments):
        had = "have segments, so give" if first.segments else "have no segments, so leave out"
        raise InputError(f"This monitor's batches {had} by (--by), or start another monitor.")


def _require_few(found: int, what: str, most: int) -> None:
    if found > most:
        raise InputError(f"A monitor takes up to {most:,} {what}, and this would make {found:,}.")
