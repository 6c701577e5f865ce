"""Which batches a history takes, and which it refuses, so that no outcome is counted twice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from calibrant.errors import InputError, quoted
from calibrant.sections.monitor.history import Entry, History

MAX_BATCHES = 2000
MAX_SEGMENTS = 200


def extended(history: History, new: Sequence[Entry], may_repeat: bool) -> History:
    """Of a replayed file, the periods that are known as they stand are passed over."""
    entries = {entry.name: entry for entry in history}
    twins = {(entry.digest, entry.has_outcomes): entry.name for entry in history}
    period, taken = next((entry.period for entry in history if entry.period), None), 0
    for given in new:
        entry = given if given.is_named else replace(given, name=_name_for(given, entries))
        if _is_known(entry, earlier := entries.get(entry.name)):
            continue
        twin = twins.setdefault((entry.digest, entry.has_outcomes), entry.name)
        if twin != entry.name and not (may_repeat or (entry.may_recur and entry.is_named)):
            rows = f"The rows of {quoted(entry.name)}" if entry.period else "These rows"
            raise InputError(
                f"{rows} were given before, as batch {quoted(twin)}. If other rows really came "
                "out the same, say so with identical=True (--identical)."
            )
        _require_alike(entry, next(iter(entries.values()), entry), period)
        order = earlier.order if earlier else len(entries)
        entries.pop(entry.name, None)  # outcomes are tested in the order in which they come
        entries[entry.name], taken = replace(entry, order=order), taken + 1
    if not taken:
        which = f"Batch {quoted(new[0].name)} was" if len(new) == 1 else "All of these batches were"
        raise InputError(f"{which} given before.")
    _require_few(len(entries), "batches", MAX_BATCHES)
    segments = {sums.key for entry in entries.values() for sums in entry.segments}
    _require_few(len(segments), "segments", MAX_SEGMENTS)
    return tuple(sorted(entries.values(), key=lambda entry: not entry.has_outcomes))


def joined(stored: History, own: History) -> History:
    """A file's batches, and then those of `own` that it lacks. Each side took its own already."""

    def identity(entry: Entry) -> tuple[str, str, bool]:
        return entry.name * entry.is_named, entry.digest, entry.has_outcomes

    known = set(map(identity, stored))
    if known <= set(map(identity, own)):
        return own
    known |= {(e.name * e.is_named, e.score_digest, False) for e in stored}
    judged = {entry.name for entry in stored if entry.has_outcomes and entry.is_named}
    fresh = [
        e for e in own if identity(e) not in known and (e.has_outcomes or e.name not in judged)
    ]
    had_twins = len({entry.digest for entry in own}) < len(own)
    return extended(stored, fresh, had_twins) if fresh else stored


def _name_for(entry: Entry, entries: Mapping[str, Entry]) -> str:
    """That of the batch whose scores wait for these outcomes, or else the next number."""
    waiting = (each for each in entries.values() if entry.has_outcomes > each.has_outcomes)
    awaited = (each.name for each in waiting if each.score_digest == entry.score_digest)
    numbered = (f"batch {number}" for number in count(len(entries) + 1))
    return next(awaited, None) or next(name for name in numbered if name not in entries)


def _is_known(entry: Entry, earlier: Entry | None) -> bool:
    if earlier is None or entry.has_outcomes > earlier.has_outcomes:
        return False
    if entry.digest == earlier.digest or entry.has_outcomes < earlier.has_outcomes:
        return True
    if not entry.has_outcomes:
        return False  # nothing was tested on its scores, so they may be replaced
    raise InputError(
        f"Batch {quoted(entry.name)} was given before, with other rows. A batch is judged once, so "
        "give further rows under a name of their own (--name)."
    )


def _require_alike(entry: Entry, first: Entry, period: str | None) -> None:
    if entry.policy != first.policy:
        unlike = (
            f"watches {f'policy {first.policy}' if first.policy else 'scores without a policy'}"
        )
    elif bool(entry.segments) != bool(first.segments):
        unlike = f"has {'segments' if first.segments else 'no segments'} (by, --by)"
    elif period and entry.period not in (None, period):
        unlike = f"has a batch for each {period} (period, --period)"
    else:
        return
    raise InputError(f"This monitor {unlike}. Keep to that, or start another monitor.")


def _require_few(found: int, what: str, most: int) -> None:
    if found > most:
        raise InputError(f"A monitor takes up to {most:,} {what}, and this would make {found:,}.")
