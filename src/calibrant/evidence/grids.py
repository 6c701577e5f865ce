"""Where to cut the score axis into cells: edges, always on the scores' own scale."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from calibrant.evidence.memo import once
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import IdentityMap
from calibrant.policy.scales import Floats, Scale, sigmoid

_SMALLEST_POSITIVE = np.nextafter(0.0, 1.0)


def scores_at(probabilities: ArrayLike, scale: Scale) -> Floats:
    """The lowest scores that, at face value, reach these probabilities."""
    wanted = np.asarray(probabilities, dtype=np.float64)
    return wanted if scale == "probability" else IdentityMap("none", scale).lowest_scores(wanted)


def quantile_cuts(tally: Tally, below: Floats, shares: Floats) -> Floats:
    """Cuts with these shares of a running total `below` them, as nearly as ties allow."""
    wanted = shares * below[-1]
    after = np.clip(np.searchsorted(below, wanted), 1, len(tally))
    nearest = after - (wanted - below[after - 1] < below[after] - wanted)
    cuts: Floats = tally.cuts[nearest[nearest < len(tally)]]
    return cuts


def adaptive_edges(tally: Tally, resolution: int) -> Floats:
    """Edges for about three times `resolution` cells, each too narrow for its inside to matter.

    Quantiles of each outcome, denser at the ends, follow the data wherever they lie. Steps in
    the logit keep the log loss smooth within a cell, and certain forecasts get cells to themselves.
    """
    if len(tally) <= resolution:
        return tally.cuts
    shares = np.sin(np.linspace(0, np.pi / 2, resolution + 1)[1:-1]) ** 2
    edges = [
        quantile_cuts(tally, below, shares)
        for below in (tally.events_below, tally.non_events_below)
    ]
    return np.concatenate([*edges, _logit_steps(tally.scale, resolution)])


@lru_cache(maxsize=32)
def _logit_steps(scale: Scale, resolution: int) -> Floats:
    steps = 4 * np.sinh(np.linspace(-3, 3, 2 * resolution + 1))
    steps = np.concatenate([-40 * 2.0 ** np.arange(1, 5), steps, 40 * 2.0 ** np.arange(1, 5)])
    if scale == "probability":
        return np.append(sigmoid(steps), [_SMALLEST_POSITIVE, 1.0])
    return steps if scale == "logit" else np.empty(0)


def streaming_edges(scale: Scale, resolution: int) -> Floats:
    """Edges that need no sight of the data: logit steps, and every short decimal."""
    digits = 3 if resolution > 1000 else 2
    leading = np.arange(10 ** (digits - 1), 10**digits)
    fractions = np.concatenate([leading / 10.0 ** (digits + decade) for decade in range(6)])
    if scale == "probability":
        return np.concatenate([fractions, _logit_steps(scale, 2 * resolution)])
    sizes = np.concatenate([fractions, *(leading * 10.0**up / 100 for up in range(10))])
    steps = _logit_steps("logit", 2 * resolution)
    on_scale = [scores_at(round_probabilities(decade), "logit") for decade in range(4)]
    return np.concatenate([-sizes, [0], sizes, steps, *on_scale])


@once
def coarse(tally: Tally) -> Tally:
    """The cells that smooth curves are fitted on; more rows can resolve, and get, finer ones."""
    rarer = min(tally.effective_counts)
    return tally.pooled(adaptive_edges(tally, int(np.clip(4 * rarer ** (1 / 4), 32, 256))))


def round_probabilities(decade: int) -> Floats:
    """99 evenly spaced probabilities below 10 ** -decade, each exactly as it is typed."""
    return np.arange(1, 100) / 10.0 ** (decade + 2)


def round_numbers(low: float, high: float, most: int) -> Floats:
    """Up to about `most` evenly spaced round numbers that span [low, high]."""
    span = max(high - low, 1e-9 * max(abs(low), abs(high)), 1e-12)
    exponent = int(np.floor(np.log10(span / most)))
    step = next(size for size in (1, 2, 5, 10) if span / (size * 10.0**exponent) <= most)
    size = step * 10.0**exponent
    multiples = range(int(np.floor(low / size)), int(np.ceil(high / size)) + 1)
    return np.array([float(f"{multiple * step}e{exponent}") for multiple in multiples])


def display_thresholds(tally: Tally) -> Floats:
    """Round thresholds across the user's scores, so that a stored curve shows no row's own."""
    return np.unique(tally.form.stated(_round_cuts(tally)))


def _round_cuts(tally: Tally) -> Floats:
    below = tally.events_below + tally.non_events_below
    inner = np.append(quantile_cuts(tally, below, np.array([0.001, 0.999])), tally.cuts[-1])
    low, high = inner[0], inner[1 % len(inner)]
    if tally.scale != "probability":
        spans = ((tally.cuts[0], tally.cuts[-1]), (low, high))
        return np.unique(np.concatenate([round_numbers(*span, 100) for span in spans]))
    even = round_numbers(0, tally.cuts[-1], 100)
    # Rare events' scores crowd into the first even steps, so spread those on a log scale too.
    crowded = np.geomspace(max(low, 1e-7), 10 * even[min(1, len(even) - 1)] + 1e-7, 50)
    small = [float(f"{score:.2g}") for score in crowded if low < score < min(high, 0.1)]
    return np.unique(np.concatenate([even, round_numbers(low, high, 50), small]))
