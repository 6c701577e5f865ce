"""The figures that a verdict rests on: its level, its spread and its worst stretch."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio, running_total
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record, Table
from calibrant.stats import influence, scores
from calibrant.stats.metrics import UNBINNED
from calibrant.stats.rates import critical_normal, wilson
from calibrant.stats.reliability import calibration_error as errors
from calibrant.stats.reliability.bins import Bins, adaptive_bins
from calibrant.stats.reliability.economy import Economy
from calibrant.stats.reliability.limits import Limits, binned_p_value, spread_p_value, total_p_value
from calibrant.stats.reliability.significance import SMALLEST_P, calibration_test
from calibrant.stats.reliability.stretches import Scan, Stretch

Pattern = Literal["too_high", "too_low", "too_extreme", "too_timid", "uneven"]
Check = Literal["level", "spread", "stretch"]
MIN_ROWS = 30
_RARE = 0.02


class Miscalibration(Record, kw_only=True):
    """Errors are relative: divided by `rarer_rate`, the rate of the rarer outcome.

    `p_value` tests perfect calibration. `level_p`, `spread_p` and `stretch_p` each test a limit,
    and `limits_p` all three. `stretch` is the one that is nearest to failing, and `surest` the one
    that is most surely off at all. Raw scores have none of these figures.
    """

    relative_error: float = math.nan
    noise_level: float = math.nan
    margin: float = math.nan
    upper_bound: float = math.nan
    economy_margin: float = 0.0
    p_value: float = math.nan
    level_p: float = math.nan
    spread_p: float = math.nan
    stretch_p: float = math.nan
    limits_p: float = math.nan
    slope: Estimate | Absent = None
    stretch: Stretch | Absent = None
    surest: Stretch | Absent = None
    tails: Table[Stretch] = Table()
    pattern: Pattern | Absent = None
    rarer_rate: float = math.nan
    mean_score: float = math.nan
    event_rate: float = math.nan
    rows: int = 0
    weighted: bool = False
    n_bins: int = 0
    reason: str | None = None

    @property
    def size(self) -> float:
        """The best guess at the true error: noise and error add roughly in squares."""
        return math.sqrt(max(self.relative_error**2 - self.noise_level**2, 0))

    @property
    def misplaced(self) -> float:
        """That error as a number of events. Weights are scaled to add up to the rows."""
        return self.size * self.rarer_rate * self.rows

    @property
    def is_rare(self) -> bool:
        """Whether an even axis would press all the rows into one of its ends."""
        return any(rate < _RARE for rate in (self.rarer_rate, self.mean_score, 1 - self.mean_score))

    def p_values(self) -> dict[Check, float]:
        """Of the checks that could be made."""
        every: dict[Check, float] = {
            "level": self.level_p,
            "spread": self.spread_p,
            "stretch": self.stretch_p,
        }
        return {check: p for check, p in every.items() if not math.isnan(p)}


def measure(
    evidence: Evidence, limits: Limits, level: float | None = None, edges: Floats | None = None
) -> Miscalibration:
    """`level` is the upper bound's confidence. The rows from each of `edges` up are a stretch."""
    level = level or evidence.confidence
    found = _level(evidence, limits, level)
    if not evidence.asset_correlation:
        return _with_shape(found, evidence, limits, np.empty(0) if edges is None else edges)
    economy = Economy(evidence)
    likeliest = economy.likeliest()
    shape = _level(likeliest, limits, level)
    bound, margin = economy.errors(level, limits.one_sided)
    found = replace(
        found,
        upper_bound=shape.upper_bound + bound,
        economy_margin=margin,
        p_value=min(4 * economy.total_p_value(Limits(0)), 2 * shape.p_value, 1),
        level_p=min(2 * economy.total_p_value(limits), 2 * shape.level_p, 1),
    )
    return _with_shape(found, likeliest, limits, np.empty(0))


def _level(evidence: Evidence, limits: Limits, level: float) -> Miscalibration:
    tally, cells, bins = evidence.tally, evidence.cells, adaptive_bins(evidence)
    rate, mean = float(scores.event_rate(tally)), float(bins.expected.sum() / tally.total)
    rows = int(evidence.everyone.cells.rows.sum())
    rarer = min(rate, 1 - rate) or max(min(mean, 1 - mean), 0.5 / rows)
    signs = np.where(bins.residuals < 0, 0.0 if limits.one_sided else -1.0, 1.0)
    error = float(signs @ bins.residuals / tally.total) / rarer

    # The denominator is estimated too: fewer events than usual raise the ratio twice over.
    signs = signs[bins.bin_of_cell]
    on_events = signs * (1 - cells.probabilities) - error * (1 if rate < 0.5 else -1)
    with_rate = evidence.error_of_sum(on_events, -signs * cells.probabilities) / cells.total
    plain_error = errors.error_of_ece(bins)
    widening = max(float(np.nan_to_num(ratio(with_rate, plain_error), posinf=1)), 1)
    margin = evidence.critical_value(level) * plain_error * widening / rarer
    bound = math.nan if evidence.shortage else error + margin
    if limits.one_sided and rows >= MIN_ROWS and not evidence.cluster_shortage:
        bound = float(np.fmin(bound, _understatement_bound(bins, level) / rarer))
    elif len(bins) > 2 and level >= 0.9 and not evidence.shortage:
        bound = min(bound, errors.chi_square_bound(bins, level) * widening / rarer)
    looks = total_p_value(evidence, limits), binned_p_value(bins, limits, rarer, widening)
    return Miscalibration(
        relative_error=error,
        noise_level=errors.perfect_model_ece(bins) / rarer / (1 + limits.one_sided),
        margin=margin,
        upper_bound=bound,
        p_value=calibration_test(evidence).p_value,
        level_p=min(2 * min(looks), 1),
        pattern="too_low" if limits.one_sided else _pattern(bins),
        rarer_rate=rarer,
        mean_score=influence.mean_score(evidence) if evidence.cohort else mean,
        event_rate=rate,
        rows=rows,
        weighted=cells.moments is not None,
        n_bins=len(bins),
        reason=evidence.cluster_shortage or evidence.shortage,
    )


def _understatement_bound(bins: Bins, level: float) -> float:
    """From each bin's own upper bound. It is 0 for cautious scores, however few the events."""
    critical = bins.evidence.critical_value(1 - (1 - level) / len(bins))
    if bins.evidence.cluster_table is None:
        critical = critical_normal(1 - 2 * (1 - level) / len(bins))
    _, high = wilson(bins.events / bins.units, bins.weights / bins.units, critical, 0.5)
    return float(np.maximum(high - bins.forecasts, 0) @ bins.weights / bins.weights.sum())


def _with_shape(
    found: Miscalibration, evidence: Evidence, limits: Limits, edges: Floats
) -> Miscalibration:
    if evidence.cluster_shortage:
        return replace(found, p_value=math.nan, level_p=math.nan)
    slope, scan = UNBINNED["slope"].estimate(evidence), Scan(evidence, edges)
    stretch, stretch_p = scan.against(limits, found.rarer_rate)
    found = replace(
        found,
        level_p=max(found.level_p, SMALLEST_P),
        spread_p=float(np.maximum(spread_p_value(evidence, slope, limits), SMALLEST_P)),
        stretch_p=max(stretch_p, SMALLEST_P),
        slope=slope,
        stretch=stretch,
        surest=scan.surest(limits.one_sided),
        tails=Table(scan.tails()),
    )
    p_values = found.p_values().values()
    return replace(found, limits_p=min(len(p_values) * min(p_values), 1))


def _pattern(bins: Bins) -> Pattern:
    """The simplest description that accounts for most of the error."""
    below = running_total(bins.residuals)
    in_all = np.abs(bins.residuals).sum()
    if abs(below[-1]) >= 0.8 * in_all:
        return "too_low" if below[-1] > 0 else "too_high"
    low_less_high = ratio(2 * below - below[-1], in_all)
    best = low_less_high[np.argmax(np.abs(low_less_high))]
    return "uneven" if abs(best) < 0.8 else "too_extreme" if best > 0 else "too_timid"
