"""From rows to their tally, by sorting numbers that carry their own baggage.

An argsort costs several times as much as a sort. So whatever must travel with a score, its
outcome or its row number, is packed into the low bits of the score itself.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.evidence.sample import Sample, require_rows
from calibrant.evidence.tally import Indices, Tally, run_sums
from calibrant.policy.scales import Floats

_PACKING_PAYS_FROM = 4096


def count(sample: Sample) -> Tally:
    require_rows(len(sample), sample.dropped)
    mass = sample.mass
    if mass is None:
        return _count_unweighted(sample)
    order = sorting_order(sample.scores)
    scores, is_event, mass = sample.scores[order], sample.events[order], mass[order]
    events = mass * is_event
    tally = Tally(scores, scores, events, mass - events, sample.scale)
    if sample.weights is not None:
        moments = np.empty((4, len(scores)))
        counts: Any = 1.0 if sample.counts is None else sample.counts[order]
        weights = mass if sample.counts is None else sample.weights[order]
        np.multiply(is_event, counts, out=moments[0])
        np.subtract(counts, moments[0], out=moments[1])
        np.multiply(tally.events, weights, out=moments[2])
        np.multiply(tally.non_events, weights, out=moments[3])
        tally = replace(tally, moments=moments)
    return tally.with_ties_merged()


def _count_unweighted(sample: Sample) -> Tally:
    scores, is_event = sample.scores, sample.events
    if sample.scale == "probability":
        return _count_magnitudes(scores, is_event, sample)
    negative = scores < 0
    below, above = np.flatnonzero(negative), np.flatnonzero(~negative)
    low = _count_magnitudes(scores[below], is_event[below], sample).take(slice(None, None, -1))
    high = _count_magnitudes(scores[above], is_event[above], sample)
    ordered = np.concatenate([-low.scores, high.scores])
    events = np.concatenate([low.events, high.events])
    non_events = np.concatenate([low.non_events, high.non_events])
    return Tally(ordered, ordered, events, non_events, sample.scale)


def _count_magnitudes(scores: Floats, is_event: NDArray[np.bool_], sample: Sample) -> Tally:
    """Tally |score|: shifting the sign bit out makes room for the outcome."""
    keys = scores.view(np.uint64) << np.uint64(1)
    keys |= is_event
    keys.sort()
    events = (keys.astype(np.uint8) & 1).astype(np.float64)
    keys >>= np.uint64(1)
    ordered = keys.view(np.float64)
    changes = ordered[1:] != ordered[:-1]
    if changes.all():
        return Tally(ordered, ordered, events, 1 - events, sample.scale)
    bounds = np.flatnonzero(np.concatenate([[True], changes, [True]]))
    distinct, events = ordered[bounds[:-1]], run_sums(events, bounds[:-1])
    return Tally(distinct, distinct, events, np.diff(bounds) - events, sample.scale)


def sorting_order(scores: Floats) -> Indices:
    """An argsort: sort on the scores' leading bits, then mend the few that these misplace."""
    if len(scores) < _PACKING_PAYS_FROM:
        return np.argsort(scores)
    row_bits = np.int64((1 << len(scores).bit_length()) - 1)
    keys = scores.view(np.int64) & ~row_bits
    keys |= np.arange(len(scores))
    keys.view(np.float64).sort()
    order: Indices = keys & row_bits
    keys &= ~row_bits
    leading = keys.view(np.float64)
    shared = leading[1:] == leading[:-1]
    suspects = np.flatnonzero(np.append(shared, False) | np.append(False, shared))
    rows = order[suspects]
    order[suspects] = rows[np.argsort(scores[rows], kind="stable")]
    return order
