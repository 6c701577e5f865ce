"""The one seam beside the tally: values that need no sorting, straight from the rows.

Each equals its metric's formula on the tally, which `tests/core/test_laws.py` holds it to. None
means that these rows must take the long way.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from calibrant.evidence.counting import outcomes_of, sorted_keys
from calibrant.evidence.sample import Sample, known, require_rows, unweighed
from calibrant.evidence.tally import as_probabilities, ratio
from calibrant.policy.scales import Floats
from calibrant.stats import scores
from calibrant.stats.reliability.calibration_error import MESH, at_own_bandwidth


def _mean_loss(score: scores.ProperScore, sample: Sample) -> float:
    require_rows(len(sample), sample.dropped)
    sample = known(sample)
    mass, total = sample.mass, 0.0
    for rows in scores.cache_sized(len(sample)):
        losses = score.loss(sample.scores[rows], sample.scale, sample.events[rows])
        total += losses.sum() if mass is None else np.einsum("i,i", losses, mass[rows])
    return float(total / (len(sample) if mass is None else mass.sum()))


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
    "log_loss": partial(_mean_loss, scores.log_loss),
    "mean_score": _mean_score,
}


def brier_skill(sample: Sample) -> float:
    mean, mass, events = MEANS["brier"](sample), sample.mass, sample.events
    found = np.count_nonzero(events) if mass is None else (mass * events).sum()
    return float(scores.skill(mean, found / (len(sample) if mass is None else mass.sum())))


def roc_auc(sample: Sample) -> float | None:
    """From the events' ranks, for unweighted probabilities."""
    if sample.mass is not None or sample.scale != "probability" or not len(sample):
        return None
    keys = sorted_keys(sample.scores, sample.events, sample.scale)
    ranks = np.flatnonzero(outcomes_of(keys))
    events = len(ranks)
    # An event sorts right after the non-events that it ties with, and their keys differ by one.
    own = keys.take(ranks)
    firsts = np.flatnonzero(keys.take(ranks - 1) == own - 1)
    tied_events = np.searchsorted(own, own[firsts], side="right") - firsts
    tied_others = ranks[firsts] - np.searchsorted(keys, own[firsts] - 1)
    beaten = int(ranks.sum()) - events * (events - 1) // 2 - int(tied_events @ tied_others) / 2
    return float(ratio(beaten, events * (len(keys) - events)))


def uniform_ece(n_bins: int, sample: Sample) -> float:
    return float(np.abs(_uniform_residuals(sample, n_bins)).sum())


def smooth_ece(sample: Sample) -> float:
    return at_own_bandwidth(_uniform_residuals(sample, MESH))


def _uniform_residuals(sample: Sample, n_bins: int) -> Floats:
    """Each uniform bin's residual over the total weight. Arithmetic finds the bin, with no sort."""
    require_rows(len(sample), sample.dropped)
    edges, mass = np.append(np.arange(n_bins) / n_bins, np.inf), sample.mass
    edges = sample.form.cuts(edges) if sample.scale == "probability" else edges
    sums = np.zeros(n_bins)
    for rows in scores.cache_sized(len(sample)):
        forecasts = as_probabilities(sample.scores[rows], sample.scale)
        # The nearest edge is the bin's own, or that of the one above it.
        places = (forecasts * n_bins + 0.5).astype(np.intp)
        places -= forecasts < edges.take(places)
        gaps = sample.events[rows] - forecasts
        sums += np.bincount(places, gaps if mass is None else gaps * mass[rows], n_bins)
    shares: Floats = sums / (len(sample) if mass is None else mass.sum())
    return shares
