"""Weighted logistic regression by Newton's method, for many small models at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calibrant.policy.scales import Floats, sigmoid, softplus

_MAX_STEPS = 100
_LONGEST_STRIDE = 30.0


@dataclass(frozen=True, eq=False)
class LogisticFit:
    coefficients: Floats
    log_odds: Floats
    hessian: Floats


def deviance(log_odds: Floats, events: Floats, weights: Floats) -> Any:
    """The negative log likelihood."""
    return np.vecdot(softplus(log_odds), weights) - np.vecdot(log_odds, events)


def fit_logistic(
    features: Floats,
    offset: Floats | float,
    events: Floats,
    weights: Floats,
    *,
    ridge: float = 0.0,
    start: Floats | None = None,
    tolerance: float = 1e-5,
) -> LogisticFit:
    """Fit log-odds = offset + coefficients @ features, with features shaped (..., terms, cells).

    `ridge` is the precision of a normal prior on each coefficient. The fit ends with the first
    step that moves no log-odds by `tolerance`, which leaves an error of about its square.
    """
    coefficients = np.zeros(features.shape[:-1]) if start is None else start
    log_odds = offset + _combine(coefficients, features)
    # A trace of curvature keeps the step finite when every forecast has saturated.
    prior = np.eye(features.shape[-2]) * max(ridge, 1e-14 * float(np.sum(weights)))

    def penalised(at: Floats, log_odds: Floats) -> Any:
        return deviance(log_odds, events, weights) + ridge / 2 * np.vecdot(at, at)

    for _ in range(_MAX_STEPS):
        fitted = sigmoid(log_odds)
        expected = weights * fitted
        gradient = np.vecdot(features, (events - expected)[..., None, :]) - ridge * coefficients
        hessian = (features * (expected * (1 - fitted))[..., None, :]) @ features.mT + prior
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        change = _combine(step, features)
        stride = np.maximum(change.max(axis=-1), -change.min(axis=-1))
        # A step that moves no log-odds by more than 1 always descends; longer ones are checked.
        if stride.max() > 1:
            longest = np.maximum(np.abs(log_odds).max(axis=-1), _LONGEST_STRIDE)
            share = np.minimum(1, longest / np.maximum(stride, 1))[..., None]
            before = penalised(coefficients, log_odds)
            for _ in range(40):
                after = penalised(coefficients + share * step, log_odds + share * change)
                overshoots = (after > before)[..., None] & (share * stride[..., None] > 1)
                if not overshoots.any():
                    break
                share = np.where(overshoots, share / 3, share)
            step, change = share * step, share * change
        coefficients, log_odds = coefficients + step, log_odds + change
        if stride.max() < tolerance:
            break
    return LogisticFit(coefficients, log_odds, hessian)


def _combine(coefficients: Floats, features: Floats) -> Floats:
    log_odds: Floats = (coefficients[..., None, :] @ features)[..., 0, :]
    return log_odds
