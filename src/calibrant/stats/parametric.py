"""Calibration maps with one to three parameters, fitted by maximum likelihood."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from calibrant.evidence.grids import adaptive_edges
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import BetaMap, LogisticMap
from calibrant.policy.scales import Floats, logit, softplus
from calibrant.stats.logistic import deviance, fit_logistic

Terms = Callable[[Floats], list[Floats]]

_SEPARATED = (
    "The scores separate the outcomes, so no finite maximum-likelihood fit exists; this one is "
    "fitted to Platt's smoothed targets."
)
_FLAT = "The scores do not rise with the outcome, and a map never decreases, so this one is flat."
_ROUGH_FIT_FROM = 8192


def margin_limits(tally: Tally) -> tuple[float, float]:
    """Stand-ins for the infinite logits of scores of exactly 0 and 1: one past the others."""
    if tally.scale != "probability" or (tally.scores[0] > 0 and tally.scores[-1] < 1):
        return -math.inf, math.inf
    inner = uncertain_cells(tally).scores
    lowest, highest = logit(inner[[0, -1]]) if len(inner) else (0.0, 0.0)
    floor = min(lowest - 1, -3.0) if tally.scores[0] == 0 else -math.inf
    ceiling = max(highest + 1, 3.0) if tally.scores[-1] == 1 else math.inf
    return float(floor), float(ceiling)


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


def smoothed(tally: Tally) -> Tally:
    """Platt's targets: as if one more row of each outcome had been seen in each class."""
    events, non_events = tally.effective_counts
    hits = tally.events * (events + 1) / (events + 2) + tally.non_events / (non_events + 2)
    return tally.reweighted(hits, tally.weights - hits)


def regress(
    tally: Tally,
    terms: Terms,
    *,
    constant: bool = True,
    offset: bool = False,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> tuple[Floats, float]:
    """Coefficients of the terms, and the constant, in a logistic regression on the margins.

    A large tally is fitted on pooled cells first, which leaves about one step for the exact one.
    """
    rough = tally.pooled(adaptive_edges(tally, 1024)) if len(tally) > _ROUGH_FIT_FROM else tally
    pilot = np.array(terms(np.clip(rough.margins, *limits))).reshape(-1, len(rough))
    shares = rough.weights / rough.total
    centres = pilot @ shares if constant else np.zeros(len(pilot))
    spreads = np.sqrt((pilot - centres[:, None]) ** 2 @ shares)
    spreads[spreads <= 1e-14 * np.abs(centres)] = np.inf

    fitted = None
    for cells in (rough,) if rough is tally else (rough, tally):
        held = cells.margins if limits == (-math.inf, math.inf) else np.clip(cells.margins, *limits)
        features = np.ones((len(pilot) + constant, len(cells)))
        for line, term, centre, spread in zip(
            features, terms(held), centres, spreads, strict=False
        ):
            np.multiply(term - centre, 1 / spread, out=line)
        fitted = fit_logistic(
            features,
            held if offset else 0.0,
            cells.events,
            cells.weights,
            start=fitted,
            tolerance=1e-5 if fitted is None else 2e-4,
        ).coefficients
    assert fitted is not None
    slopes = fitted[: len(pilot)] / spreads
    return slopes, float(fitted[-1] - slopes @ centres) if constant else 0.0


def fit_shift(tally: Tally) -> LogisticMap:
    limits, bounded = margin_limits(tally), tally.has_both_outcomes
    target = tally if bounded else smoothed(tally)
    _, intercept = regress(target, lambda _: [], offset=True, limits=limits)
    note = None if bounded else _SEPARATED
    return LogisticMap("shift", tally.scale, 1.0, intercept, *limits, note=note)


def fit_temperature(tally: Tally) -> LogisticMap:
    limits = margin_limits(tally)
    held = np.clip(tally.margins, *limits)
    flat = LogisticMap("temperature", tally.scale, 0.0, 0.0, note=_FLAT)
    if held @ (tally.events - tally.non_events) <= 0:
        return flat
    bounded = tally.events[held < 0].any() or tally.non_events[held > 0].any()
    target = tally if bounded else smoothed(tally)
    (slope,), _ = regress(target, lambda margin: [margin], constant=False, limits=limits)
    note = None if bounded else _SEPARATED
    return LogisticMap("temperature", tally.scale, max(float(slope), 0.0), 0.0, *limits, note=note)


def fit_platt(tally: Tally) -> LogisticMap:
    """Logistic regression on the logit (Platt 1999), so it can leave good probabilities alone."""
    limits, separated = margin_limits(tally), is_separated(tally)
    target = smoothed(tally) if separated else tally
    flat = LogisticMap("platt", tally.scale, 0.0, _base_log_odds(target), note=_FLAT)
    if not _rises(target, limits):
        return replace(flat, note=_SEPARATED) if separated else flat
    (slope,), intercept = regress(target, lambda margin: [margin], limits=limits)
    note = _SEPARATED if separated else None
    return LogisticMap("platt", tally.scale, max(float(slope), 0.0), intercept, *limits, note=note)


def fit_beta(tally: Tally) -> BetaMap:
    """Beta calibration (Kull, Silva Filho and Flach 2017), with both exponents non-negative."""
    limits, separated = margin_limits(tally), is_separated(tally)
    target = smoothed(tally) if separated else tally
    note = _SEPARATED if separated else None
    fits = [BetaMap("beta", tally.scale, 0.0, 0.0, _base_log_odds(target), note=note or _FLAT)]
    for free in ((0, 1), (0,), (1,)):

        def terms(margin: Floats, free: tuple[int, ...] = free) -> list[Floats]:
            minus_log_rest = softplus(margin)
            return [(margin - minus_log_rest, minus_log_rest)[index] for index in free]

        exponents = np.zeros(2)
        exponents[list(free)], constant = regress(target, terms, limits=limits)
        if exponents.min() >= 0:
            a, b = exponents.tolist()
            fits.append(BetaMap("beta", tally.scale, a, b, constant, *limits, note=note))
            if len(free) == 2:
                return fits[-1]
    return min(
        fits, key=lambda g: deviance(g.log_odds(tally.scores), target.events, target.weights)
    )


def _base_log_odds(tally: Tally) -> float:
    return math.log(tally.total_events / tally.total_non_events)


def _rises(tally: Tally, limits: tuple[float, float]) -> bool:
    """Whether the best slope is positive: events have the higher mean margin."""
    held = np.clip(tally.margins, *limits)
    lead = (
        held @ tally.events / tally.total_events - held @ tally.non_events / tally.total_non_events
    )
    return bool(held[0] < held[-1] and lead > 0)
