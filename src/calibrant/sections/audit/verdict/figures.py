"""The figures that a verdict rests on."""

import math
from typing import Literal

import numpy as np

from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio, running_total
from calibrant.records import Absent, Record
from calibrant.stats import scores
from calibrant.stats.reliability import calibration_error as errors
from calibrant.stats.reliability.bins import Bins, adaptive_bins
from calibrant.stats.reliability.grades import p_value_under_economy
from calibrant.stats.reliability.significance import calibration_test

Pattern = Literal["too_high", "too_low", "too_extreme", "too_timid", "uneven"]


class Miscalibration(Record, kw_only=True):
    """Errors are relative: divided by `rarer_rate`, the rate of the rarer outcome.

    Raw scores have none of these figures.
    """

    relative_error: float = math.nan
    noise_level: float = math.nan
    margin: float = math.nan
    upper_bound: float = math.nan
    p_value: float = math.nan
    pattern: Pattern | Absent = None
    rarer_rate: float = math.nan
    mean_score: float = math.nan
    event_rate: float = math.nan
    rows: int = 0
    n_bins: int = 0
    reason: str | None = None

    @property
    def size(self) -> float:
        """The best guess at the true error: noise and error add roughly in squares."""
        return math.sqrt(max(self.relative_error**2 - self.noise_level**2, 0))


def measure(
    evidence: Evidence, correlation: float = 0.0, level: float | None = None
) -> Miscalibration:
    """`correlation` is the asset correlation, and `level` the upper bound's confidence."""
    tally, cells, bins = evidence.tally, evidence.cells, adaptive_bins(evidence)
    rate, mean = float(scores.event_rate(tally)), float(bins.expected.sum() / tally.total)
    rows = int(cells.rows.sum())
    rarer = min(rate, 1 - rate) or max(min(mean, 1 - mean), 0.5 / rows)
    error = float(np.abs(bins.residuals).sum() / tally.total) / rarer

    # The denominator is estimated too: fewer events than usual raise the ratio twice over.
    signs = np.where(bins.residuals < 0, -1.0, 1.0)[bins.bin_of_cell]
    on_events = signs * (1 - cells.probabilities) - error * (1 if rate < 0.5 else -1)
    with_rate = evidence.error_of_sum(on_events, -signs * cells.probabilities) / cells.total
    plain_error, level = errors.error_of_ece(bins), level or evidence.confidence
    widening = max(float(np.nan_to_num(ratio(with_rate, plain_error), posinf=1)), 1)
    margin = evidence.critical_value(level) * plain_error * widening / rarer
    bound = error + margin
    if len(bins) > 2 and level >= 0.9:
        bound = min(bound, errors.chi_square_bound(bins, level) * widening / rarer)
    if correlation:
        p_value = p_value_under_economy(evidence, correlation)
    else:
        p_value = calibration_test(evidence).p_value
    return Miscalibration(
        relative_error=error,
        noise_level=errors.perfect_model_ece(bins) / rarer,
        margin=margin,
        upper_bound=math.nan if evidence.shortage else bound,
        p_value=math.nan if evidence.cluster_shortage else p_value,
        pattern=_pattern(bins),
        rarer_rate=rarer,
        mean_score=mean,
        event_rate=rate,
        rows=rows,
        n_bins=len(bins),
        reason=evidence.cluster_shortage or evidence.shortage,
    )


def _pattern(bins: Bins) -> Pattern:
    """The simplest description that accounts for most of the error."""
    below = running_total(bins.residuals)
    in_all = np.abs(bins.residuals).sum()
    if abs(below[-1]) >= 0.8 * in_all:
        return "too_low" if below[-1] > 0 else "too_high"
    low_less_high = ratio(2 * below - below[-1], in_all)
    best = low_less_high[np.argmax(np.abs(low_less_high))]
    return "uneven" if abs(best) < 0.8 else "too_extreme" if best > 0 else "too_timid"
