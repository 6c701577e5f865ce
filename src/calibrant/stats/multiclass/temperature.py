"""Temperature scaling (Guo, Pleiss, Sun and Weinberger 2017), by Halley's method in one unknown."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from calibrant.cores import blocks, side_by_side
from calibrant.evidence.memo import once
from calibrant.evidence.multiclass import BLOCK_VALUES, ClassSample
from calibrant.policy.multiclass import SoftmaxMap
from calibrant.policy.scales import Floats

_PILOT_ROWS = 2000
_SEPARATED = "Every row's top class is right, so this is fitted to slightly smoothed targets."


def sum_by_row_block(function: Callable[[slice], Floats], scores: Floats) -> Floats:
    """Added up as they come, since each may be larger than its rows."""
    every = blocks(len(scores), max(BLOCK_VALUES // scores.shape[1], 1))
    return reduce(np.add, side_by_side(function, every))


def _floor_of(sample: ClassSample) -> float:
    """A stand-in for the log of a probability of exactly 0: one below the least that is seen."""
    if sample.scale != "probability":
        return -math.inf
    least = sample.scores.min(where=sample.scores > 0, initial=1.0)
    return min(math.log(least) - 1, -3.0) if sample.scores.min() == 0 else -750.0


@once
def fit_temperature(sample: ClassSample) -> SoftmaxMap:
    floor = _floor_of(sample)
    logits = (
        sample.scores
        if sample.scale != "probability"
        else np.maximum(sample.log_probabilities, floor)
    )
    tops, shares = logits.max(axis=1), sample.mass / sample.mass.sum()
    targets = sample.of_truth(logits) - tops
    note = None
    if not targets.any():
        targets, note = (logits.mean(axis=1) - tops) / (len(sample) + 2), _SEPARATED

    stride = len(sample) // _PILOT_ROWS
    spread = float(np.mean(tops[:_PILOT_ROWS] - logits[:_PILOT_ROWS].mean(axis=1)))
    inverse = min(1.0, 10 / spread) if spread > 0.01 else 1 / (spread or 1)
    if stride > 3 and targets[::stride].any():
        few = slice(None, None, stride)
        pilot = _solve(
            logits[few], tops[few], shares[few] / shares[few].sum(), targets[few], inverse
        )
        inverse = pilot or inverse
    inverse = _solve(logits, tops, shares, targets, inverse)
    bias = np.zeros(len(sample.classes))
    return SoftmaxMap(
        "temperature", sample.scale, sample.classes, np.array(inverse), bias, floor, note
    )


def _solve(logits: Floats, tops: Floats, shares: Floats, targets: Floats, inverse: float) -> float:
    """The 1 / temperature at which the expected logit equals that of the true class, or else 0."""
    wanted, low, high = float(shares @ targets), 0.0, math.inf
    for _ in range(100):
        mean, variance, skew = _cumulants(logits, tops, shares, inverse)
        excess = mean - wanted
        low, high = (low, inverse) if excess > 0 else (inverse, high)
        newton = excess / variance if variance > 0 else math.copysign(math.inf, excess)
        bend = 1 - newton * skew / (2 * variance) if variance > 0 else 1.0
        following = inverse - (newton / bend if 0.5 < bend < 2 else newton)
        # Each step cubes the error, so a small one is the last that is needed.
        if abs(following - inverse) <= 1e-3 * inverse:
            return float(following)
        if not low < following < min(high, 8 * inverse):
            if low == 0 and shares @ (logits.mean(axis=1) - tops) >= wanted:
                return 0.0
            following = 8 * low if math.isinf(high) else math.sqrt(low * high) or high / 8
        inverse = following
    return float(inverse)


def _cumulants(logits: Floats, tops: Floats, shares: Floats, inverse: float) -> Floats:
    """The mean, variance and third cumulant of a row's logits under its own softmax, on average."""
    ones = np.ones(logits.shape[1])

    def of_block(rows: slice) -> Any:
        centred = logits[rows] - tops[rows, None]
        terms, moments = np.exp(inverse * centred), np.empty((4, len(centred)))
        for moment in moments:
            np.matmul(terms, ones, out=moment)
            terms *= centred
        first, second, third = moments[1:] / moments[0]
        variance = second - first * first
        return np.array([first, variance, third - first * (second + 2 * variance)]) @ shares[rows]

    return sum_by_row_block(of_block, logits)
