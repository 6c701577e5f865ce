"""From rows to their tally, by sorting numbers that carry their own baggage.

An argsort costs several times as much as a sort. So whatever must travel with a score, its
outcome or its row number, is packed into the low bits of the score itself.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.evidence.censoring.noise import censoring_sums
from calibrant.evidence.sample import Sample, known, require_rows
from calibrant.evidence.tally import Indices, Tally, run_means, run_starts, run_sums
from calibrant.policy.forms import PLAIN
from calibrant.policy.scales import Floats, Scale

_PACKING_PAYS_FROM = 4096


def count(sample: Sample) -> Tally:
    require_rows(len(sample), sample.dropped)
    if sample.counts is None and sample.weights is None and sample.uplifts is None:
        tally = _count_unweighted(sample)
    else:
        needed = Sample(sample.events, sample.scores, sample.scale, sample.counts, sample.weights)
        needed = known(replace(needed, uplifts=sample.uplifts))
        tally = unsorted_tally(needed.take(sorting_order(needed.scores))).with_ties_merged()
    return tally if sample.form is PLAIN else replace(tally, form=sample.form)


def count_pooled(sample: Sample, edges: Floats) -> Tally:
    """`count(sample).pooled(edges)`, where possible without building the exact tally first."""
    if sample.mass is not None or sample.scale != "probability":
        return count(sample).pooled(edges)
    ordered, is_event = _in_order(sample.scores, sample.events, sample.scale)
    starts = run_starts(ordered, sample.form.cuts(edges))
    sizes = np.diff(starts, append=len(ordered))
    events = np.add.reduceat(is_event, starts, dtype=np.float64)
    means = run_means(ordered, run_sums(ordered, starts) / sizes, starts)
    return Tally(means, ordered[starts], events, sizes - events, sample.scale, form=sample.form)


def unsorted_tally(sample: Sample) -> Tally:
    """A cell for each row, as they come. It serves only formulas that are sums over cells."""
    require_rows(len(sample), sample.dropped)
    mass, is_event = sample.mass, sample.events
    events = is_event.astype(np.float64) if mass is None else mass * is_event
    non_events, moments = (1 if mass is None else mass) - events, None
    if (weights := sample.weighting) is not None:
        counts: Any = 1.0 if sample.counts is None else sample.counts
        lines = [counts, counts * weights**2]
        lines += () if sample.uplifts is None else censoring_sums(sample)
        moments = np.empty((2 * len(lines), len(sample)))
        for line, of_events, of_others in zip(lines, moments[::2], moments[1::2], strict=True):
            np.multiply(is_event, line, out=of_events)
            np.subtract(line, of_events, out=of_others)
    return Tally(sample.scores, sample.scores, events, non_events, sample.scale, moments)


def _count_unweighted(sample: Sample) -> Tally:
    scores, is_event = sample.scores, sample.events
    if sample.scale == "probability":
        return _count_magnitudes(scores, is_event, sample.scale)
    negative = scores < 0
    below, above = np.flatnonzero(negative), np.flatnonzero(~negative)
    low = _count_magnitudes(scores[below], is_event[below], sample.scale).take(
        slice(None, None, -1)
    )
    high = _count_magnitudes(scores[above], is_event[above], sample.scale)
    ordered = np.concatenate([-low.scores, high.scores])
    events = np.concatenate([low.events, high.events])
    non_events = np.concatenate([low.non_events, high.non_events])
    return Tally(ordered, ordered, events, non_events, sample.scale)


def sorted_keys(scores: Floats, is_event: NDArray[np.bool_], scale: Scale) -> NDArray[np.uint64]:
    """|score| in order, non-events first: shifting the sign bit out makes room for the outcome."""
    keys = scores.view(np.uint64) << np.uint64(1)
    keys |= is_event
    # Floats sort faster, and the keys of probabilities are all valid ones.
    keys.view(np.float64 if scale == "probability" else np.uint64).sort()
    return keys


def outcomes_of(keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    lowest_bytes = keys.astype(np.uint8)
    lowest_bytes &= 1
    return lowest_bytes.view(np.bool_)


def _in_order(
    scores: Floats, is_event: NDArray[np.bool_], scale: Scale
) -> tuple[Floats, NDArray[np.bool_]]:
    keys = sorted_keys(scores, is_event, scale)
    is_event = outcomes_of(keys)
    keys >>= np.uint64(1)
    return keys.view(np.float64), is_event


def _count_magnitudes(scores: Floats, is_event: NDArray[np.bool_], scale: Scale) -> Tally:
    ordered, is_event = _in_order(scores, is_event, scale)
    is_last = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_last[:-1])
    if is_last.all():
        return Tally(
            ordered, ordered, is_event.astype(np.float64), (~is_event).astype(np.float64), scale
        )
    lasts = np.flatnonzero(is_last)
    events = _steps(np.cumsum(is_event, dtype=np.intp).take(lasts), 0)
    non_events, distinct = _steps(lasts, -1), ordered.take(lasts)
    non_events -= events
    return Tally(distinct, distinct, events, non_events, scale)


def _steps(running: Indices, start: int) -> Floats:
    steps = np.empty(len(running))
    steps[0] = running[0] - start
    np.subtract(running[1:], running[:-1], out=steps[1:])
    return steps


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
