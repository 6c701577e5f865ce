"""The evidence behind the verdict: metrics, the reliability table, tests and curves."""

import math
from collections.abc import Callable

import numpy as np

from calibrant.documents import Document
from calibrant.evidence.grids import quantile_cuts, round_numbers, scores_at
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import Tally, as_probabilities
from calibrant.policy.scales import Floats, logit, sigmoid
from calibrant.stats import scores
from calibrant.stats.metrics import Metric, catalogue
from calibrant.stats.rates import critical_normal
from calibrant.stats.recalibration.isotonic import fit_isotonic
from calibrant.stats.reliability import curve, significance
from calibrant.stats.reliability.bins import Binning, Bins, adaptive_bins
from calibrant.stats.reliability.calibration_error import perfect_model_ece, rate_bounds
from calibrant.stats.reliability.corp import consistency_band

# A stream's tally is pooled, so these are summed from each chunk's own rows instead.
EXACT_MEANS: dict[str, Callable[[Sample], float]] = {
    "brier": scores.brier.over_rows,
    "log_loss": scores.log_loss.over_rows,
    "mean_score": scores.mean_score_over_rows,
}


def metric_findings(evidence: Evidence, n_bins: int) -> Document:
    is_raw = evidence.tally.scale == "raw"

    def measure(name: str, metric: Metric) -> Document:
        if is_raw and metric.needs_probabilities:
            estimate = evidence.without_interval(math.nan, "raw scores are not probabilities")
        else:
            estimate = metric.estimate(evidence, evidence.exact.get(name))
        return estimate.to_dict() | {"title": metric.title}

    found = {name: measure(name, metric) for name, metric in catalogue(n_bins).items()}
    if is_raw:
        return found
    for name, strategy in (("ece", "uniform"), ("ece_quantile", "quantile")):
        found[name]["perfect_model"] = perfect_model_ece(_bins(evidence, n_bins, strategy))
    found["ece"]["percentile"] = catalogue(n_bins)["ece"].percentile(evidence)
    wrong = scores.certain_and_wrong(evidence.tally)
    if wrong:
        clipped = float(scores.clipped_log_loss(evidence.tally))
        found["log_loss"] |= {"certain_and_wrong": wrong, "clipped": clipped, "clip": scores.CLIP}
    return found


def _bins(evidence: Evidence, n_bins: int, strategy: str) -> Bins:
    return Bins(evidence, Binning(n_bins, strategy).edges(evidence.tally))


def table_findings(evidence: Evidence, n_bins: int) -> Document:
    uniform = _bins(evidence, n_bins, "uniform")
    places = np.searchsorted(evidence.tally.form.cuts(uniform.edges), uniform.cuts, side="right")
    rows = bin_rows(uniform)
    for row, place in zip(rows, places.tolist(), strict=True):
        row |= {"from": place / n_bins, "to": (place + 1) / n_bins}
    quantile = _bins(evidence, n_bins, "quantile")
    return {
        "bins": rows,
        "quantile_bins": bin_rows(quantile),
        "verdict_bins": bin_rows(adaptive_bins(evidence)),
        "tests": {
            "calibration": significance.calibration_test(evidence),
            "spiegelhalter": significance.spiegelhalter(evidence),
            "hosmer_lemeshow": significance.hosmer_lemeshow(quantile),
        },
    }


def bin_rows(bins: Bins) -> list[Document]:
    evidence = bins.evidence
    is_clustered = evidence.cluster_table is not None
    critical = evidence.critical_value() if is_clustered else critical_normal(evidence.confidence)
    low, high = rate_bounds(bins, math.nan if evidence.cluster_shortage else critical)
    columns = {
        "count": bins.rows.sum(axis=0).astype(np.int64),
        "weight": bins.weights,
        "mean_score": bins.forecasts,
        "event_rate": bins.rates,
        "low": low,
        "high": high,
        "z": significance.standard_gaps(bins),
    }
    lines = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, line, strict=True)) for line in lines]


def curve_findings(evidence: Evidence) -> Document:
    """Curves on a grid of probabilities, even both as they are and as logits."""
    tally = evidence.tally
    grid = _probability_grid(tally)
    at = np.clip(scores_at(grid, tally.scale), tally.cuts[0], tally.scores[-1])
    band = curve.band(evidence)
    is_supported = np.interp(at, band.scores, band.supported) > 0.5

    def along(log_odds: Floats) -> Floats:
        return sigmoid(np.interp(at, band.scores, log_odds))

    shown = is_supported & (evidence.shortage is None)
    low, high = consistency_band(evidence, at)
    lowest, highest = logit(grid[[0, -1]])
    return {
        "smooth": {
            "scores": grid,
            "values": along(band.log_odds),
            "low": np.where(shown, along(band.low), np.nan),
            "high": np.where(shown, along(band.high), np.nan),
            "method": f"{curve.METHOD}, pointwise band",
            "confidence": evidence.confidence,
        },
        "isotonic": {
            "scores": grid,
            "values": fit_isotonic(tally).evaluate(at),
            "low": low,
            "high": high,
            "method": "CORP, pointwise consistency band under calibration",
            "confidence": evidence.confidence,
        },
        "histogram": _histogram(tally, round_numbers(0, grid[-1], 50)),
        "logit_histogram": _histogram(tally, sigmoid(round_numbers(lowest, highest, 50))),
    }


def _probability_grid(tally: Tally) -> Floats:
    below = tally.events_below + tally.non_events_below
    ends = np.append(quantile_cuts(tally, below, np.array([2e-4, 1 - 2e-4])), tally.scores[-1])[:2]
    low, high = np.clip(as_probabilities(ends, tally.scale)[[0, -1]], 1e-6, 1 - 1e-4)
    spaced = np.append(
        np.linspace(low, high, 60), sigmoid(np.linspace(logit(low), logit(high), 60))
    )
    rounded = [float(f"{min(p, 1 - p):.2g}") for p in spaced]
    return np.unique(np.where(spaced < 0.5, rounded, np.round(1 - np.array(rounded), 8)))


def _histogram(tally: Tally, edges: Floats) -> Document:
    """The outer bins take in whatever lies beyond the edges."""
    edges = edges if len(edges) > 1 else np.append(edges, edges[0] + 1e-9)
    inner = np.searchsorted(tally.probabilities, edges[1:-1])
    bounds = np.concatenate([[0], inner, [len(tally)]])
    return {
        "edges": edges,
        "events": np.diff(tally.events_below[bounds]),
        "non_events": np.diff(tally.non_events_below[bounds]),
    }
