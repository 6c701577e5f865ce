"""A seam beside the tally: values that need no sorting, straight from the rows.

Each equals its metric's formula on the tally, which `tests/core/test_laws.py` holds it to. None
means that these rows must take the long way.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.cores import by_block
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample, known, require_rows, unweighed
from calibrant.evidence.tally import Tally, as_probabilities, ratio, weighted_sum
from calibrant.policy.scales import Floats
from calibrant.stats import scores
from calibrant.stats.reliability.calibration_error import MESH, at_own_bandwidth
from calibrant.stats.reliability.significance import Significance, spiegelhalter_from

_FACTORS = 8


def _mean(total: Callable[[slice, Floats | None], float], sample: Sample) -> float:
    """From the `total` of each block of rows, under their weights."""
    require_rows(len(sample), sample.dropped)
    mass = sample.mass

    def sums(rows: slice) -> tuple[float, float]:
        own = None if mass is None else mass[rows]
        return total(rows, own), len(sample.scores[rows]) if own is None else own.sum()

    totals, weights = zip(*by_block(sums, len(sample)), strict=True)
    return float(sum(totals) / sum(weights))


def _mean_loss(score: scores.ProperScore, sample: Sample) -> float:
    def total(rows: slice, mass: Floats | None) -> float:
        return weighted_sum(
            score.loss(sample.scores[rows], sample.scale, sample.events[rows]), mass
        )

    sample = known(sample)
    return _mean(total, sample)


def _mean_log_loss(sample: Sample) -> float:
    def total(rows: slice, _: Floats | None) -> float:
        likely = scores.likelihoods(sample.scores[rows], sample.events[rows])
        # One logarithm serves several rows, unless their product would underflow.
        if len(likely) % _FACTORS == 0 and likely.min() > 1e-300 ** (1 / _FACTORS):
            likely = likely.reshape(_FACTORS, -1).prod(axis=0)
        return weighted_sum(scores.surprise_at(likely), None)

    is_plain = sample.scale == "probability" and sample.mass is None
    return _mean(total, sample) if is_plain else _mean_loss(scores.log_loss, sample)


def _mean_score(sample: Sample) -> float:
    return float(np.average(as_probabilities(sample.scores, sample.scale), weights=sample.mass))


def mean_score(sample: Sample) -> float:
    require_rows(len(sample), sample.dropped)
    return _mean_score(unweighed(sample))


def observed_expected(sample: Sample) -> float:
    expected = mean_score(sample)
    return float(ratio(np.average(sample.events, weights=sample.mass), expected))


# A stream's tally is pooled, so these are summed from each chunk's own rows instead.
MEANS: dict[str, Callable[[Sample], float]] = {
    "brier": partial(_mean_loss, scores.brier),
    "log_loss": _mean_log_loss,
    "mean_score": _mean_score,
}


def brier_skill(sample: Sample) -> float:
    def events(rows: slice, mass: Floats | None) -> float:
        own = sample.events[rows]
        return (
            int(np.count_nonzero(own))
            if mass is None
            else weighted_sum(own.astype(np.float64), mass)
        )

    rate = _mean(events, sample) if not sample.events.all() else 1.0
    return float(scores.skill(MEANS["brier"](sample), rate))


def spiegelhalter(sample: Sample) -> Significance:
    """Of independent rows, none of them censored."""
    require_rows(len(sample), sample.dropped)

    def sums(rows: slice) -> list[float]:
        block = sample.take(rows)
        forecasts, events = as_probabilities(block.scores, block.scale), block.events.astype(float)
        loadings, mass = 1 - 2 * forecasts, block.mass
        terms, spreads = (events - forecasts) * loadings, (1 - forecasts) * forecasts
        spreads *= loadings
        spreads *= loadings
        found = [weighted_sum(terms, mass), weighted_sum(spreads, mass)]
        if (weights := block.weights) is None or mass is None:
            return found
        squares, others = mass * weights, 1 - events
        found += [weighted_sum(terms, squares), weighted_sum(terms * terms, squares)]
        return found + [
            weighted_sum(each, line) for line in (mass, squares) for each in (events, others)
        ]

    excess, variance, *more = np.sum(by_block(sums, len(sample)), axis=0)
    one = np.ones(1)
    whole, robust = Tally(one, one, one, one, "probability"), 0.0
    if more:
        crossed, squared, events, others, *squares = more
        moments = np.array([np.nan, np.nan, *squares])[:, None]
        whole = replace(whole, events=events * one, non_events=others * one, moments=moments)
        mean = excess / whole.total
        robust = math.sqrt(max(squared - 2 * mean * crossed + mean**2 * sum(squares), 0))
    evidence = Evidence(whole, whole)
    return spiegelhalter_from(evidence, excess, variance, robust * evidence.inflation)


def uniform_ece(n_bins: int, sample: Sample) -> float:
    return float(np.abs(_shares(uniform_residuals(sample, n_bins), sample)).sum())


def smooth_ece(sample: Sample) -> float:
    return at_own_bandwidth(_shares(uniform_residuals(sample, MESH), sample))


def _shares(sums: Floats, sample: Sample) -> Floats:
    require_rows(len(sample), sample.dropped)
    return sums / (len(sample) if (mass := sample.mass) is None else float(mass.sum()))


def uniform_residuals(sample: Sample, n_bins: int) -> Floats:
    """Observed less forecast events in each bin. Arithmetic finds the bin, with no sort."""
    edges, mass = np.append(np.arange(n_bins) / n_bins, np.inf), sample.mass
    edges = sample.form.cuts(edges) if sample.scale == "probability" else edges

    def residuals(rows: slice) -> Any:
        forecasts = as_probabilities(sample.scores[rows], sample.scale)
        # The nearest edge is the bin's own, or that of the one above it.
        places = (forecasts * n_bins + 0.5).astype(np.intp)
        places -= forecasts < edges.take(places)
        gaps = sample.events[rows] - forecasts
        return np.bincount(places, gaps if mass is None else gaps * mass[rows], n_bins)

    sums: Floats = sum(by_block(residuals, len(sample)), np.zeros(n_bins))
    return sums
