"""Proper scores, their decomposition, and measures of level and of ranking."""

from collections.abc import Callable
from typing import Any

import numpy as np

from calibrant.cores import by_block
from calibrant.evidence.memo import once, remembered
from calibrant.evidence.tally import Tally, as_probabilities, ratio
from calibrant.policy.scales import Floats, Scale, logit, softplus
from calibrant.stats.recalibration.isotonic import isotonic_steps

CLIP = 1e-6


class ProperScore:
    """`loss(scores, scale, is_event)` is the loss of each forecast."""

    def __init__(self, loss: Callable[[Floats, Scale, Any], Floats]) -> None:
        self.loss = loss

    def __call__(self, tally: Tally) -> Any:
        """The mean loss."""
        key = f"mean of {self.loss.__name__}"
        return remembered(tally, key, lambda _: self._total(tally) / tally.total)

    def _total(self, tally: Tally) -> Any:
        def of(cells: slice) -> Any:
            on_events, on_non_events = self.losses(tally.scores[cells], tally.scale)
            of_events = _charged(tally.events[..., cells], on_events)
            return of_events + _charged(tally.non_events[..., cells], on_non_events)

        return sum(by_block(of, len(tally)))

    def losses(self, scores: Floats, scale: Scale) -> tuple[Floats, Floats]:
        return self.loss(scores, scale, np.True_), self.loss(scores, scale, np.False_)

    def uncertainty(self, tally: Tally) -> Any:
        """UNC: the score of always forecasting the event rate."""
        rate = np.atleast_1d(event_rate(tally))
        on_events, on_non_events = self.losses(rate, "probability")
        with np.errstate(invalid="ignore"):
            mean = np.nan_to_num(rate * on_events + (1 - rate) * on_non_events)
        return mean.reshape(np.shape(tally.total))

    def miscalibration(self, tally: Tally) -> float:
        """MCB: what isotonic recalibration saves (Dimitriadis, Gneiting and Jordan 2021)."""
        return max(float(self(tally) - self(isotonic_steps(tally))), 0.0)

    def discrimination(self, tally: Tally) -> float:
        """DSC: what the recalibrated scores save over the event rate."""
        return max(float(self.uncertainty(tally) - self(isotonic_steps(tally))), 0.0)


def _charged(weights: Floats, losses: Floats) -> Any:
    """Weights times losses, where an infinite loss costs nothing if no row incurs it."""
    if losses[0] + losses[-1] < np.inf:
        return np.einsum("...i,i", weights, losses)
    infinite = np.isinf(losses)
    finite_part = weights @ np.where(infinite, 0, losses)
    return np.where(weights[..., infinite].any(axis=-1), np.inf, finite_part)


def _squared_error(scores: Floats, scale: Scale, is_event: Any) -> Floats:
    errors: Floats = as_probabilities(scores, scale) - is_event
    errors *= errors
    return errors


def _surprise(scores: Floats, scale: Scale, is_event: Any) -> Floats:
    if scale == "logit":
        return softplus(scores * (1 - 2.0 * is_event))
    return surprise_at(likelihoods(as_probabilities(scores, scale), is_event))


def likelihoods(probabilities: Floats, is_event: Any) -> Floats:
    """The probability that was given to what happened."""
    signed: Floats = probabilities - ~is_event
    return np.abs(signed, out=signed)


def surprise_at(likelihoods: Floats) -> Floats:
    """In place."""
    with np.errstate(divide="ignore"):
        np.log(likelihoods, out=likelihoods)
    return np.subtract(0, likelihoods, out=likelihoods)


def _clipped_surprise(scores: Floats, scale: Scale, is_event: Any) -> Floats:
    limits = np.array([CLIP, 1 - CLIP])
    low, high = logit(limits) if scale == "logit" else limits
    return _surprise(np.clip(scores, low, high), scale, is_event)


brier = ProperScore(_squared_error)
log_loss = ProperScore(_surprise)
clipped_log_loss = ProperScore(_clipped_surprise)


def skill(brier_score: Any, rate: Any) -> Any:
    """The share of the event rate's Brier score that is saved."""
    return np.where((rate > 0) & (rate < 1), 1 - ratio(brier_score, rate * (1 - rate)), np.nan)


def certain_and_wrong(tally: Tally) -> int:
    """Rows with a score of exactly 0 that are events, or of exactly 1 that are not."""
    if tally.scale != "probability" or (tally.scores[0] > 0 and tally.scores[-1] < 1):
        return 0
    ends = tally.take([0, -1])
    return int(ends.rows[0, 0] * (ends.scores[0] == 0) + ends.rows[1, 1] * (ends.scores[1] == 1))


def event_rate(tally: Tally) -> Any:
    return tally.total_events / tally.total


@once
def expected_events(tally: Tally) -> Any:
    return tally.events @ tally.probabilities + tally.non_events @ tally.probabilities


def mean_score(tally: Tally) -> Any:
    return expected_events(tally) / tally.total


def observed_expected(tally: Tally) -> Any:
    return ratio(tally.total_events, expected_events(tally))


@once
def roc_auc(tally: Tally) -> Any:
    """The chance that an event outscores a non-event, a tie counting half."""
    beaten = np.vecdot(tally.events, tally.non_events_below[..., :-1])
    pairs = tally.total_events * tally.total_non_events
    return np.minimum(ratio(beaten + np.vecdot(tally.events, tally.non_events) / 2, pairs), 1)


def gini(tally: Tally) -> Any:
    return 2 * roc_auc(tally) - 1


def placements(tally: Tally) -> tuple[Floats, Floats]:
    """The share of the other outcome that an event in each cell beats, or a non-event loses to."""
    beaten = tally.non_events_below[:-1] + tally.non_events / 2
    beating = tally.total_events - tally.events_below[:-1] - tally.events / 2
    return ratio(beaten, tally.total_non_events), ratio(beating, tally.total_events)


def auc_influence(tally: Tally) -> tuple[Floats, Floats]:
    """What one unit of event, or of non-event, in each cell adds to the AUC."""
    auc, (of_events, of_non_events) = roc_auc(tally), placements(tally)
    return (
        ratio(of_events - auc, tally.total_events),
        ratio(of_non_events - auc, tally.total_non_events),
    )


def delong_variance(tally: Tally) -> float:
    """DeLong, DeLong and Clarke-Pearson (1988), for independent rows."""
    parts = zip(auc_influence(tally), tally.squares, tally.effective_counts, strict=True)
    return float(sum(ratio(influence**2 @ squares * n, n - 1) for influence, squares, n in parts))


def separation(tally: Tally) -> Any:
    """The share of non-events below each cut, less that of events: Youden's J at that cut."""
    non_events = ratio(tally.non_events_below, np.asarray(tally.total_non_events)[..., None])
    return non_events - ratio(tally.events_below, np.asarray(tally.total_events)[..., None])


def may_hold_widest_gap(pooled: Tally) -> Any:
    """Were a cell's events all below its other rows, or all above them."""
    gaps = separation(pooled)
    highest = gaps[:-1] + ratio(pooled.non_events, pooled.total_non_events)
    lowest = gaps[:-1] - ratio(pooled.events, pooled.total_events)
    return np.maximum(highest, -lowest) > np.abs(gaps).max()


def kolmogorov_smirnov(tally: Tally) -> Any:
    gaps = separation(tally)
    return np.maximum(gaps.max(axis=-1), -gaps.min(axis=-1))
