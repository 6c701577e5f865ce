"""Choosing a threshold: where it goes, how sure that is, and which others do nearly as well."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.grids import coarse
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.confusion import Confusion, all_cuts, confusion, confusion_from
from calibrant.stats.decisions.limits import LimitCheck
from calibrant.stats.decisions.objectives import Constraint, Objective, Tradeoff
from calibrant.stats.decisions.round_cuts import plainest_score_at
from calibrant.stats.decisions.unbeaten import unbeaten_thresholds
from calibrant.stats.recalibration.averaged import fit_auto

METHODS = ("smooth", "empirical")
NEAR_OPTIMAL = 0.01


def expected_tally(tally: Tally, cells: Tally) -> Tally:
    """`cells` with the outcomes that the tally's calibration map expects of them."""
    events = cells.weights * fit_auto(tally).evaluate(cells.scores)
    return cells.reweighted(events, cells.weights - events)


@dataclass(frozen=True, eq=False)
class Rule:
    """A way from a tally to a threshold, among the ascending `grid` if there is one.

    It has a check for each of the objective's limits.
    """

    objective: Objective
    method: str = "smooth"
    grid: Floats | None = None
    checks: tuple[LimitCheck, ...] = ()

    @property
    def cuts_at_a_row(self) -> bool:
        """Whether its choice is one of the scores, even where no limit binds."""
        is_smooth = self.method == "smooth" and isinstance(self.objective, Tradeoff)
        return self.grid is None and not is_smooth

    def candidates(self, tally: Tally) -> Floats:
        return all_cuts(tally) if self.grid is None else self.grid

    def counts(self, tally: Tally, cells: Tally) -> Confusion:
        """The counts that this rule goes by, at each candidate on `cells`."""
        seen = expected_tally(tally, cells) if self.method == "smooth" else cells
        return confusion(seen, self.grid)

    def holds(self, tally: Tally, cuts: Floats | None = None) -> Any:
        """At which of these thresholds, or else of its candidates, all the limits are kept."""
        cuts = self.grid if cuts is None else cuts
        return reduce(and_, (check.holds(tally, cuts) for check in self.checks), True)

    def choose(self, tally: Tally) -> float:
        """NaN if no threshold keeps the limits."""
        objective, holds = self.objective, self.holds(tally)
        if isinstance(objective, Constraint):
            index = objective.loosest(self._as_expected_too(objective, tally, holds))
            return math.nan if index is None else float(self.candidates(tally)[index])
        if isinstance(objective, Tradeoff) and self.grid is None:
            free = self._unlimited(objective, tally)
            if not self.checks or holds[tally.first_at_or_above(free)]:
                return free
        merits = np.where(holds, objective.merit(self.counts(tally, tally)), np.nan)
        if np.isnan(merits).all():
            return math.nan
        return float(self.candidates(tally)[np.nanargmax(merits)])

    def _as_expected_too(self, limit: Constraint, tally: Tally, holds: Any) -> Any:
        """A smooth choice keeps its limit under the map too, if the other limits leave room."""
        if self.method != "smooth" or limit.assurance is not None or self.checks[0].cohort:
            return holds
        both = holds & limit.is_kept(self.counts(tally, tally))
        return both if both.any() or not limit.within else holds

    def _unlimited(self, objective: Tradeoff, tally: Tally) -> float:
        if self.method == "smooth":
            return plainest_score_at(tally, self.break_even(tally))
        # Flagging non-events alone never helps, so the best cut is at an event, or above all.
        cells = np.append(np.flatnonzero(tally.events > 0), len(tally))
        best = cells[np.argmax(objective.merit(confusion_from(tally, cells)))]
        return float(tally.cuts[best]) if best < len(tally) else math.inf

    def for_rows(self, evidence: Evidence) -> Rule:
        return replace(self, checks=tuple(each.for_rows(evidence) for each in self.checks))

    def break_even(self, tally: Tally) -> float:
        assert isinstance(self.objective, Tradeoff)
        counts = confusion(expected_tally(tally, coarse(tally)))
        return self.objective.break_even(counts[np.argmax(self.objective.merit(counts))])

    def estimate(self, evidence: Evidence, value: float, optima: Callable[[], Floats]) -> Estimate:
        """The interval around the chosen `value`. `optima` gives the `replicates`, if needed."""
        if math.isnan(value):
            return evidence.without_interval(value, "no threshold keeps the limit")
        if evidence.shortage:
            return evidence.without_interval(value)
        ends, method = self._free_interval(evidence, value, optima)
        # The best threshold is the free one, held within the edge of each limit.
        for check in self.checks[isinstance(self.objective, Constraint) :]:
            hold = np.minimum if check.limit.rate == "recall" else np.maximum
            ends = hold(ends, check.edge(evidence, self.grid))
        return evidence.between(value, ends[0], ends[1], method)

    def _free_interval(
        self, evidence: Evidence, value: float, optima: Callable[[], Floats]
    ) -> tuple[Any, str]:
        if isinstance(self.objective, Constraint):
            return self.checks[0].edge(evidence, self.grid), "inverted Wilson interval"
        is_on_grid = self.method == "empirical" and self.grid is not None
        if is_on_grid or not isinstance(self.objective, Tradeoff):
            interval = evidence.percentile(value, optima())
            return (interval.low, interval.high), interval.method
        risk, method = self.break_even(evidence.tally), "thresholds that none is shown to beat"
        low, high = unbeaten_thresholds(evidence, risk, self.cuts_at_a_row)
        if self.grid is None:
            return (low, high), method
        around = np.searchsorted(self.grid, low, "right") - 1, np.searchsorted(self.grid, high)
        return self.grid.take(around, mode="clip"), method

    def replicates(self, evidence: Evidence) -> Floats:
        """The empirical optimum in each resample, without the limits."""
        batches = evidence.replicates_between(self.candidates(evidence.cells))
        return np.concatenate(list(map(self._optima, batches)))

    def _optima(self, table: Tally) -> Floats:
        merits = self.objective.merit(confusion(table, self.grid))
        is_undefined = np.isnan(merits)
        best = self.candidates(table)[np.argmax(np.where(is_undefined, -np.inf, merits), axis=-1)]
        found: Floats = np.where(is_undefined.all(axis=-1), np.nan, best)
        return found

    def near_optimal(self, evidence: Evidence, threshold: float) -> tuple[float, float]:
        """The lowest and highest thresholds whose objective is within 1% of the chosen one's."""
        tally = evidence.tally
        cells = evidence.cells if self.method == "smooth" else tally
        candidates = self.candidates(cells)
        merits = self.objective.merit(self.counts(tally, cells))
        chosen = merits[min(np.searchsorted(candidates, threshold), len(merits) - 1)]
        near = (merits >= chosen - NEAR_OPTIMAL * abs(chosen)) & self.holds(cells)
        span = np.append(candidates[near], threshold)
        return float(span.min()), float(span.max())
