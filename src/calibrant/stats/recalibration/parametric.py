"""Calibration maps with one to three parameters, fitted by maximum likelihood."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.evidence.memo import once
from calibrant.evidence.tally import Tally, run_sums
from calibrant.policy.maps import BetaMap, LogisticMap
from calibrant.policy.scales import Floats, logit, softplus
from calibrant.stats.recalibration.logistic import deviance, fit_logistic

Terms = Callable[[Floats], list[Floats]]

_SEPARATED = (
    "The scores separate the outcomes, so no finite maximum-likelihood fit exists; this one is "
    "fitted to Platt's smoothed targets."
)
_FLAT = "The scores do not rise with the outcome, and a map never decreases, so this one is flat."
_RUNS = 4096
_NO_LIMITS = (-math.inf, math.inf)


def margin_limits(tally: Tally) -> tuple[float, float]:
    """Stand-ins for the infinite logits of scores of exactly 0 and 1: one past the others."""
    if tally.scale != "probability" or (tally.scores[0] > 0 and tally.scores[-1] < 1):
        return _NO_LIMITS
    inner = uncertain_cells(tally).scores
    lowest, highest = logit(inner[[0, -1]]) if len(inner) else (0.0, 0.0)
    floor = min(lowest - 1, -3.0) if tally.scores[0] == 0 else -math.inf
    ceiling = max(highest + 1, 3.0) if tally.scores[-1] == 1 else math.inf
    return float(floor), float(ceiling)


@once
def uncertain_cells(tally: Tally) -> Tally:
    """The tally without its scores of exactly 0 or 1."""
    if tally.scale != "probability" or (tally.scores[0] > 0 and tally.scores[-1] < 1):
        return tally
    return tally.take(slice(int(tally.scores[0] == 0), len(tally) - int(tally.scores[-1] == 1)))


def is_separated(tally: Tally) -> bool:
    """No non-event scores above any event."""
    if not tally.has_both_outcomes:
        return True
    lowest_event = int(np.argmax(tally.events > 0))
    return len(tally) > 1 and not tally.non_events[lowest_event + 1 :].any()


def _targets(tally: Tally, is_bounded: bool) -> Tally:
    """The points to fit. Platt's targets add one row of each outcome to each class."""
    points = condensed(tally)
    if is_bounded:
        return points
    events, non_events = tally.effective_counts
    hits = points.events * (events + 1) / (events + 2) + points.non_events / (non_events + 2)
    return points.reweighted(hits, points.weights - hits)


@once
def condensed(tally: Tally) -> Tally:
    """Points to regress on: the held margins, or a few thousand of them if there are many.

    Narrow runs of each outcome are replaced by their mean. That keeps the sufficient statistics of
    a line exact, and moves a fitted coefficient by less than 1e-7.
    """
    limits = margin_limits(tally)
    held = tally.margins if limits == _NO_LIMITS else np.clip(tally.margins, *limits)
    if len(tally) <= 4 * _RUNS:
        return Tally(held, held, tally.events, tally.non_events, "raw")
    steps = np.append(np.linspace(held[0], held[-1], _RUNS), np.sinh(np.linspace(-3, 3, _RUNS)) * 4)
    starts = np.union1d(np.arange(0, len(held), len(held) // _RUNS), np.searchsorted(held, steps))
    starts = starts[starts < len(held)]
    weights = np.array([run_sums(each, starts) for each in (tally.events, tally.non_events)])
    sums = np.array([run_sums(each * held, starts) for each in (tally.events, tally.non_events)])
    means, is_event = (
        (sums / np.where(weights > 0, weights, 1)).ravel(),
        np.repeat([1, 0], len(starts)),
    )
    points = Tally(
        means, means, weights.ravel() * is_event, weights.ravel() * (1 - is_event), "raw"
    )
    order = np.argsort(means)
    return points.take(order[points.weights[order] > 0])


def regress(
    points: Tally, terms: Terms, *, constant: bool = True, offset: bool = False
) -> tuple[Floats, float]:
    """The terms' coefficients, and the constant, of a logistic regression on condensed points."""
    features = np.array(terms(points.scores)).reshape(-1, len(points))
    shares = points.weights / points.total
    centres = features @ shares if constant else np.zeros(len(features))
    features -= centres[:, None]
    spreads = np.sqrt(features**2 @ shares)
    spreads[spreads <= 1e-14 * np.abs(centres)] = np.inf
    features = np.vstack([features / spreads[:, None], np.ones((int(constant), len(points)))])
    start = np.zeros(len(features))
    if constant and not offset:
        start[-1] = _base_log_odds(points)
    fitted = fit_logistic(
        features, points.scores if offset else 0.0, points.events, points.weights, start=start
    ).coefficients
    slopes = fitted[: len(spreads)] / spreads
    return slopes, float(fitted[-1] - slopes @ centres) if constant else 0.0


@once
def best_line(points: Tally) -> tuple[float, float]:
    (slope,), intercept = regress(points, lambda margin: [margin])
    return float(slope), intercept


def fit_shift(tally: Tally) -> LogisticMap:
    _, intercept = regress(_targets(tally, tally.has_both_outcomes), lambda _: [], offset=True)
    note = None if tally.has_both_outcomes else _SEPARATED
    return LogisticMap("shift", tally.scale, 1.0, intercept, *margin_limits(tally), note=note)


def fit_temperature(tally: Tally) -> LogisticMap:
    points = condensed(tally)
    if points.scores @ (points.events - points.non_events) <= 0:
        return LogisticMap("temperature", tally.scale, 0.0, 0.0, note=_FLAT)
    is_bounded = (
        points.events[points.scores < 0].any() or points.non_events[points.scores > 0].any()
    )
    (slope,), _ = regress(
        _targets(tally, bool(is_bounded)), lambda margin: [margin], constant=False
    )
    note = None if is_bounded else _SEPARATED
    limits = margin_limits(tally)
    return LogisticMap("temperature", tally.scale, max(float(slope), 0.0), 0.0, *limits, note=note)


def fit_platt(tally: Tally) -> LogisticMap:
    """Logistic regression on the logit (Platt 1999), so it can leave good probabilities alone."""
    note = _SEPARATED if is_separated(tally) else None
    points = _targets(tally, note is None)
    # The best slope is positive exactly when events have the higher mean margin.
    lead = points.scores @ (
        points.events / points.total_events - points.non_events / points.total_non_events
    )
    if lead <= 0 or len(tally) == 1 or not tally.has_both_outcomes:
        return LogisticMap("platt", tally.scale, 0.0, _base_log_odds(points), note=note or _FLAT)
    slope, intercept = best_line(points)
    return LogisticMap(
        "platt", tally.scale, max(slope, 0.0), intercept, *margin_limits(tally), note=note
    )


def fit_beta(tally: Tally) -> BetaMap:
    """Beta calibration (Kull, Silva Filho and Flach 2017), with both exponents non-negative."""
    note = _SEPARATED if is_separated(tally) else None
    points, limits = _targets(tally, note is None), margin_limits(tally)
    fits = [BetaMap("beta", tally.scale, 0.0, 0.0, _base_log_odds(points), note=note or _FLAT)]
    for free in ([0, 1], [0], [1]):
        exponents = np.zeros(2)
        exponents[free], constant = regress(points, partial(_beta_terms, free))
        if exponents.min() >= 0:
            a, b = exponents.tolist()
            fits.append(BetaMap("beta", tally.scale, a, b, constant, *limits, note=note))
            if len(free) == 2:
                return fits[-1]

    def misfit(fit: BetaMap) -> float:
        log_odds = replace(fit, scale="logit").log_odds(points.scores)
        return float(deviance(log_odds, points.events, points.weights))

    return min(fits, key=misfit)


def _beta_terms(free: list[int], margin: Floats) -> list[Floats]:
    """Of ln p and -ln(1 - p), those whose exponents are free."""
    minus_log_rest = softplus(margin)
    return [(margin - minus_log_rest, minus_log_rest)[index] for index in free]


def _base_log_odds(tally: Tally) -> float:
    return math.log(tally.total_events / tally.total_non_events)
