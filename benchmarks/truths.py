"""The population values of what an audit estimates, worked out without Calibrant."""

from functools import cache

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import brentq, isotonic_regression, minimize
from scipy.special import expit, logit, xlogy


def _brier(forecasts, risks):
    return np.mean(risks * (1 - forecasts) ** 2 + (1 - risks) * forecasts**2)


def _log_loss(forecasts, risks):
    return -np.mean(xlogy(risks, forecasts) + xlogy(1 - risks, 1 - forecasts))


def _smooth_ece(scores, gaps):
    mesh = np.bincount((scores * 1000).astype(int), gaps, 1000) / len(gaps)
    points = (np.arange(1000) + 0.5) / 1000

    def error(width):
        images = (points, -points, 2 - points)
        kernel = sum(np.exp(-(((points[:, None] - image) / width) ** 2) / 2) for image in images)
        return np.abs(kernel / kernel.sum(axis=0) @ mesh).sum()

    return brentq(lambda width: error(width) - width, 1e-5, 1) if error(1e-5) > 1e-5 else 0.0


def _loess_gaps(scores, risks):
    """What R's default loess tends to: its vertices are then the ends and the octiles."""
    vertices, knots = np.quantile(scores, np.linspace(0, 1, 9)), []
    vertices[[0, -1]] += np.ptp(scores) * np.array([-0.005, 0.005])
    for vertex in vertices:
        distances = np.abs(scores - vertex)
        kernel = np.maximum(1 - (distances / np.quantile(distances, 0.75)) ** 3, 0) ** 3
        knots.append(np.polyfit(scores - vertex, risks, 2, w=np.sqrt(kernel))[:0:-1])
    return np.abs(CubicHermiteSpline(vertices, *np.transpose(knots))(scores) - scores)


def auc(risks):
    """For a population in order of score."""
    below = np.cumsum(1 - risks) - (1 - risks) / 2
    return risks @ below / (risks.sum() * (1 - risks).sum())


@cache
def metrics(world):
    scores, risks, rate = world.scores, world.risks, world.rate
    gaps, logits, monotone = risks - scores, logit(scores), isotonic_regression(risks).x
    bins = np.minimum((scores * 10).astype(int), 9)
    sums, sizes = np.bincount(bins, gaps), np.maximum(np.bincount(bins), 1)
    line = minimize(
        lambda b: _log_loss(expit(b[0] + b[1] * logits), risks) / rate, [0, 1], tol=1e-9
    )
    loess_gaps = _loess_gaps(scores, risks)
    values = {
        "brier": _brier(scores, risks),
        "log_loss": _log_loss(scores, risks),
        "brier_skill": 1 - _brier(scores, risks) / _brier(rate, risks),
        "roc_auc": auc(risks),
        "gini": 2 * auc(risks) - 1,
        "ks": np.max(np.cumsum((1 - risks) / (1 - risks).sum() - risks / risks.sum())),
        "mean_score": scores.mean(),
        "event_rate": rate,
        "observed_expected": rate / scores.mean(),
        "intercept": brentq(lambda shift: expit(logits + shift).mean() - rate, -5, 5),
        "slope": line.x[1],
        "ece": np.abs(sums).sum() / len(gaps),
        "ece_quantile": np.abs(gaps.reshape(10, -1).mean(axis=1)).mean(),
        "debiased_ece": np.sqrt((sums**2 / sizes).sum() / len(gaps)),
        "smooth_ece": _smooth_ece(scores, gaps),
        "ici": loess_gaps.mean(),
        "e50": np.quantile(loess_gaps, 0.5),
        "e90": np.quantile(loess_gaps, 0.9),
    }
    for prefix, score in (("", _brier), ("log_loss_", _log_loss)):
        values[f"{prefix}mcb"] = score(scores, risks) - score(monotone, risks)
        values[f"{prefix}dsc"] = score(rate, risks) - score(monotone, risks)
        values[f"{prefix}unc"] = score(rate, risks)
    return values


@cache
def best_f1_threshold(world):
    return world.best(world.f1)[0]
