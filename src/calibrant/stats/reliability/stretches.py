"""A scan of runs of neighbouring scores, for one whose event rate is far from its forecast."""

import math
from collections.abc import Callable

import numpy as np

from calibrant.evidence.grids import quantile_cuts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import as_probabilities
from calibrant.policy.scales import Floats
from calibrant.records import Record
from calibrant.stats.rates import wilson
from calibrant.stats.reliability.bins import information, variance_below
from calibrant.stats.reliability.limits import Limits, upper_tail
from calibrant.stats.reliability.runs import Runs, of_every_length

# The narrowest piece holds a thousandth of the variance, a fifth of the least stretch that counts.
_MOST_PIECES = 1000
# A run that is further inside its limit than this many errors is taken not to be at it.
_NEAR_LIMIT = -1.0
# A fall in the risk is named if it is this many errors, since it too has been searched for.
_SURE_FALL = 4.0
_TAILS = np.array([0.05, 0.95])


class Stretch(Record):
    """The rows whose probabilities are from `lowest` to `highest`.

    `forecast` is their mean probability, and `low` and `high` bound their `observed` event rate.
    That interval does not allow for the search. Risk `falls` if it is surely higher at some
    lower scores.
    """

    lowest: float
    highest: float
    rows: int
    forecast: float
    observed: float
    low: float
    high: float
    falls: bool


class Scan(Runs):
    """Runs of every length and place, with the two tails, and the rows from each of `edges` up."""

    def __init__(self, evidence: Evidence, edges: Floats) -> None:
        tally = evidence.tally
        below = tally.events_below + tally.non_events_below
        count = int(np.clip(information(tally) / 2, 8, _MOST_PIECES))
        by_variance = quantile_cuts(tally, variance_below(tally), np.arange(1, count) / count)
        # Certain forecasts have no variance, so the rows themselves are divided too.
        by_rows = quantile_cuts(tally, below, np.append(_TAILS, np.linspace(0, 1, count // 8 + 4)))
        ends = tally.cuts[[min(1, len(tally) - 1), -1]]
        starts = tally.starts(np.concatenate([by_variance, by_rows, ends, edges]))

        top, rows_below = len(starts), below[starts[1:] if len(starts) > 1 else starts]
        low, high = 1 + np.abs(rows_below - _TAILS[:, None] * below[-1]).argmin(axis=1)
        upper = np.append(high, np.searchsorted(starts, tally.first_at_or_above(edges))).clip(
            0, top - 1
        )
        first, last, shares = of_every_length(top, 4)
        first = np.concatenate([[0], upper, first])
        last = np.concatenate([[low], np.full(len(upper), top), last])
        super().__init__(evidence, tally, starts, first, last)
        self._shares = np.append(np.ones(len(upper) + 1), shares)
        self.forecasts = np.clip(self.sums(tally.expected) / self.weights, 0, 1)

    def _outside(self, least: Floats, most: Floats) -> Floats:
        is_high = (self.rates > self.forecasts) | (least <= 0)
        deviates = self.beyond(np.where(is_high, most, least), np.where(is_high, 1, -1))
        return np.where(is_high & (most >= 1), -np.inf, deviates)

    def against(self, limits: Limits, rarer: float) -> tuple[Stretch, float]:
        """The run that is most surely beyond its limit, and the p-value that none is.

        Bonferroni's correction counts only the runs that could be at their limit, and runs that
        overlap as one.
        """
        shares = self.weights / self.evidence.tally.total
        deviates = self._outside(*limits.stretch_rates(self.forecasts, shares, rarer))
        worst, searched = int(np.argmax(deviates)), self._shares[deviates > _NEAR_LIMIT].sum()
        p_value = max(searched, 1) * upper_tail(self.evidence, deviates[worst])
        return self._stretch(worst), min(p_value, 1)

    def surest(self, one_sided: bool) -> Stretch:
        """The run that is most surely off its forecast at all."""
        deviates = self._outside(self.forecasts * (not one_sided), self.forecasts)
        return self._stretch(int(np.argmax(deviates)))

    def tails(self) -> tuple[Stretch, ...]:
        """The lowest and the highest twentieth of the rows, or as nearly as ties allow."""
        return (self._stretch(0), self._stretch(1)) if len(self.starts) > 1 else ()

    def _stretch(self, run: int) -> Stretch:
        tally, rate, rows = self.evidence.tally, self.rates[run], self.observed_rows
        first, last = np.append(self.starts, len(tally))[[self.first[run], self.last[run]]]
        scores = np.array([tally.cuts[first], tally.scores[last - 1]])
        lowest, highest = as_probabilities(scores, tally.scale).tolist()
        low, high = wilson(rate * rows[run], rows[run], self.evidence.critical_value())
        size = self.rows[run]
        if self.evidence.cohort:
            ends = [
                scores[0] if first else -np.inf,
                tally.cuts[last] if last < len(tally) else np.inf,
            ]
            size = np.ptp(self.evidence.rows_below(np.array(ends)))
        lower = np.flatnonzero((self.last <= self.first[run]) & (self.rates > rate))
        pooled = (self.rates[lower] * rows[lower] + rate * rows[run]) / (rows[lower] + rows[run])
        errors = np.sqrt(pooled * (1 - pooled) * (1 / rows[lower] + 1 / rows[run]))
        return Stretch(
            lowest=_rounded(lowest, math.floor if lowest < highest else round),
            highest=_rounded(highest, math.ceil if lowest < highest else round),
            rows=round(size),
            forecast=self.forecasts[run],
            observed=rate,
            low=float(low),
            high=float(high),
            falls=(self.rates[lower] - rate > _SURE_FALL * errors).any(),
        )


def _rounded(probability: float, how: Callable[[float], int]) -> float:
    """To three digits, so that a result shows no row's own score."""
    if not 0 < probability < 1:
        return probability
    scale: int = 10 ** (
        2 - math.floor(math.log10(max(min(probability, 10 - 10 * probability), 1e-12)))
    )
    return how(round(probability * scale, 6)) / scale
