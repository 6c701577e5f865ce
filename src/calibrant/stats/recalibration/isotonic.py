"""Isotonic regression on a tally, and the Venn-Abers predictor built on it."""

import numpy as np

from calibrant.evidence.memo import once
from calibrant.evidence.tally import Indices, Tally, run_sums, running_total
from calibrant.policy.maps import InterpolatedMap, VennAbersMap
from calibrant.policy.scales import Floats

_ROUNDS = 40
_LOOP_BELOW = 50


def rising_fits(rates: Floats, weights: Floats) -> Floats:
    """For each line of rates, the non-decreasing one nearest to it in weighted least squares."""
    every = np.tile(weights, len(rates))
    # Each line is lifted above the last, so that no step spans two.
    lifted = rates + 2 * np.arange(len(rates))[:, None]
    bounds = block_bounds(lifted.ravel() * every, every)
    means = run_sums(rates.ravel() * every, bounds[:-1]) / run_sums(every, bounds[:-1])
    return means.repeat(np.diff(bounds)).reshape(rates.shape)


def block_bounds(events: Floats, weights: Floats) -> Indices:
    """Where each step of the isotonic fit starts, and last, where they all end.

    Neighbours that fail to rise may be pooled in any order (Barlow and others 1972). So all such
    runs are pooled at once, in rounds. What few rounds cannot settle is pooled one by one.
    """
    starts, size = np.arange(len(events)), len(events)
    for _ in range(_ROUNDS):
        if len(starts) < _LOOP_BELOW:
            break
        rates = events / weights
        kept = np.flatnonzero(np.append(True, rates[1:] > rates[:-1]))
        if len(kept) == len(starts):
            return np.append(starts, size)
        starts, events, weights = starts[kept], run_sums(events, kept), run_sums(weights, kept)
    steps: list[tuple[int, float, float]] = []
    for start, hits, mass in zip(starts.tolist(), events.tolist(), weights.tolist(), strict=True):
        first, all_hits, all_mass = start, hits, mass
        while steps and steps[-1][1] / steps[-1][2] >= all_hits / all_mass:
            first, earlier_hits, earlier_mass = steps.pop()
            all_hits, all_mass = all_hits + earlier_hits, all_mass + earlier_mass
        steps.append((first, all_hits, all_mass))
    return np.array([*(step[0] for step in steps), size], np.intp)


@once
def step_bounds(tally: Tally) -> Indices:
    return block_bounds(tally.events, tally.weights)


@once
def isotonic_steps(tally: Tally) -> Tally:
    """The tally after isotonic recalibration: one cell a step, scored by its event rate."""
    starts = step_bounds(tally)[:-1]
    events, non_events = run_sums(tally.events, starts), run_sums(tally.non_events, starts)
    rates = np.maximum.accumulate(events / (events + non_events))
    return Tally(rates, rates, events, non_events, "probability")


def fit_isotonic(tally: Tally) -> InterpolatedMap:
    """Flat on each step, linear between steps, and held beyond the fitted range."""
    bounds = step_bounds(tally)
    ends = np.column_stack([bounds[:-1], bounds[1:] - 1]).ravel()
    cells, first = np.unique(ends, return_index=True)
    rates = isotonic_steps(tally).scores[first // 2]
    return InterpolatedMap("isotonic", tally.scale, tally.scores[cells], rates)


def fit_venn_abers(tally: Tally) -> VennAbersMap:
    """Isotonic fits with a new row added as a non-event and as an event (Vovk and Petej 2014)."""
    events, weights = tally.events / tally.unit, tally.weights / tally.unit
    upper = _with_one_more_event(events, weights)
    lower = 1 - _with_one_more_event((weights - events)[::-1], weights[::-1])[::-1]
    # A new score takes its lower value from the score below it, and its upper from the one above.
    lower_rises = np.flatnonzero(np.diff(lower, prepend=0) > 0)
    upper_rises = np.flatnonzero(np.diff(upper, append=1) > 0)
    just_above = np.nextafter(tally.scores[upper_rises], np.inf)
    starts = np.unique(np.concatenate([[-np.inf], tally.scores[lower_rises], just_above]))
    lowers = np.append(0, lower)[np.searchsorted(tally.scores, starts, side="right")]
    uppers = np.append(upper, 1)[np.searchsorted(tally.scores, starts, side="left")]
    return VennAbersMap("venn_abers", tally.scale, starts, np.minimum(lowers, uppers), uppers)


def _with_one_more_event(events: Floats, weights: Floats) -> Floats:
    """The isotonic fit at each cell, had that cell held one more event.

    The step that takes the event starts at some cell up to this one, and ends where a step of the
    plain fit does. So walk from each start to its flattest end, and keep the running maximum.
    """
    ends = block_bounds(events, weights)[1:]
    hits, mass = running_total(events), running_total(weights)

    def rate(start: Indices, end: Indices) -> Floats:
        rates: Floats = (hits[ends[end]] - hits[start] + 1) / (mass[ends[end]] - mass[start] + 1)
        return rates

    every = np.arange(len(events))
    end = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    rates = rate(every, end)
    walking = np.flatnonzero(end + 1 < len(ends))
    while len(walking):
        further = rate(walking, end[walking] + 1)
        flatter = further < rates[walking]
        walking = walking[flatter]
        rates[walking] = further[flatter]
        end[walking] += 1
        walking = walking[end[walking] + 1 < len(ends)]
    return np.clip(np.maximum.accumulate(rates), 0, 1)
