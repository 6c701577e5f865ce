"""From rows to their exact tally."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import by_block
from calibrant.evidence.censoring.noise import censoring_sums
from calibrant.evidence.sample import Sample, known, require_rows
from calibrant.evidence.sorting import outcomes_of, sorted_keys, sorting_order
from calibrant.evidence.tally import Indices, Tally
from calibrant.policy.forms import PLAIN
from calibrant.policy.scales import Floats, Scale


def count(sample: Sample) -> Tally:
    require_rows(len(sample), sample.dropped)
    if sample.counts is None and sample.weights is None and sample.uplifts is None:
        tally = _count_unweighted(sample)
    else:
        needed = Sample(sample.events, sample.scores, sample.scale, sample.counts, sample.weights)
        tally = _count_weighted(known(replace(needed, uplifts=sample.uplifts)))
    return tally if sample.form is PLAIN else replace(tally, form=sample.form)


def moment_lines(sample: Sample) -> list[Floats | None]:
    """What each row adds to a tally's `moments`, where None is one for each."""
    if (weights := sample.weighting) is None:
        return []
    squares = weights * weights
    lines = [sample.counts, squares if sample.counts is None else sample.counts * squares]
    return lines if sample.uplifts is None else [*lines, *censoring_sums(sample)]


def _count_weighted(sample: Sample) -> Tally:
    require_rows(len(sample))
    order, scores = sorting_order(sample.scores), np.empty(len(sample))
    table = np.empty((2 + 2 * len(moment_lines(sample.take(slice(0)))), len(sample)))

    def fill(cells: slice) -> None:
        rows = sample.take(order[cells])
        scores[cells], lines = rows.scores, [rows.mass, *moment_lines(rows)]
        for line, of_events, of_others in zip(lines, table[::2], table[1::2], strict=True):
            own = 1.0 if line is None else line
            np.multiply(rows.events, own, out=of_events[cells])
            np.subtract(own, of_events[cells], out=of_others[cells])

    by_block(fill, len(sample))
    moments = table[2:] if len(table) > 2 else None
    return Tally(scores, scores, table[0], table[1], sample.scale, moments).with_ties_merged()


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
