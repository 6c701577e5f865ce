"""Choosing a threshold: where it goes, how sure that is, and which others do nearly as well."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.grids import coarse
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats, logit, margins, sigmoid
from calibrant.stats.decisions.confusion import Confusion, all_cuts, confusion
from calibrant.stats.decisions.objectives import Constraint, Objective, Tradeoff
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.reliability import curve

METHODS = ("smooth", "empirical")
NEAR_OPTIMAL = 0.01
_WIDE_GAP = 8.0  # in log-odds: from 2% to 98%


def expected_tally(tally: Tally, cells: Tally) -> Tally:
    """`cells` with the outcomes that the tally's calibration map expects of them."""
    events = cells.weights * fit_auto(tally).evaluate(cells.scores)
    return cells.reweighted(events, cells.weights - events)


@dataclass(frozen=True, eq=False)
class Rule:
    """A way from a tally to a threshold, among the ascending `grid` if there is one."""

    objective: Objective
    method: str = "smooth"
    grid: Floats | None = None

    @property
    def cuts_at_a_row(self) -> bool:
        """Whether its choice is one of the scores."""
        is_smooth = self.method == "smooth" and isinstance(self.objective, Tradeoff)
        return self.grid is None and not is_smooth

    def candidates(self, tally: Tally) -> Floats:
        return all_cuts(tally) if self.grid is None else self.grid

    def counts(self, tally: Tally, cells: Tally) -> Confusion:
        """The counts that this rule goes by, at each candidate on `cells`."""
        seen = expected_tally(tally, cells) if self.method == "smooth" else cells
        return confusion(seen, self.grid)

    def choose(self, tally: Tally) -> float:
        """NaN if no threshold keeps a constraint."""
        objective = self.objective
        if isinstance(objective, Constraint):
            holds = objective.holds(confusion(tally, self.grid), tally)
            if self.method == "smooth" and objective.assurance is None:
                holds &= objective.holds(self.counts(tally, tally), tally)
            index = objective.loosest(holds)
            return math.nan if index is None else float(self.candidates(tally)[index])
        if self.method == "smooth" and self.grid is None:
            return _plainest_score_at(tally, self.break_even(tally))
        if self.grid is None:
            # Flagging non-events alone never helps, so the best cut is at an event, or above all.
            cuts = np.append(tally.cuts[tally.events > 0], np.inf)
            return float(cuts[np.argmax(objective.merit(confusion(tally, cuts)))])
        return float(self.grid[np.argmax(objective.merit(self.counts(tally, tally)))])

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
        if isinstance(self.objective, Constraint):
            return self._constrained_interval(evidence, self.objective, value)
        if self.method == "smooth":
            return self._crossing_interval(evidence, value)
        interval = evidence.percentile(value, optima())
        return replace(interval, low=min(interval.low, value), high=max(interval.high, value))

    def replicates(self, evidence: Evidence) -> Floats:
        """The empirical optimum in each resample."""
        batches = evidence.replicates_between(self.candidates(evidence.cells))
        return np.concatenate(list(map(self._optima, batches)))

    def _optima(self, table: Tally) -> Floats:
        merits = self.objective.merit(confusion(table, self.grid))
        best = self.candidates(table)[np.argmax(merits, axis=-1)]
        return np.where(np.isnan(merits[:, 0]), np.nan, best)

    def near_optimal(self, evidence: Evidence, threshold: float) -> tuple[float, float]:
        """The lowest and highest thresholds whose objective is within 1% of the chosen one's."""
        tally = evidence.tally
        cells = evidence.cells if self.method == "smooth" else tally
        candidates = self.candidates(cells)
        merits = self.objective.merit(self.counts(tally, cells))
        chosen = merits[min(np.searchsorted(candidates, threshold), len(merits) - 1)]
        near = merits >= chosen - NEAR_OPTIMAL * abs(chosen)
        if isinstance(self.objective, Constraint):
            near &= self.objective.holds(confusion(cells, self.grid), cells)
        span = np.append(candidates[near], threshold)
        return float(span.min()), float(span.max())

    def _crossing_interval(self, evidence: Evidence, value: float) -> Estimate:
        """Out to where the calibration curve's band clears the break-even risk on each side."""
        tally, band = evidence.tally, curve.band(evidence)
        level = float(logit(self.break_even(tally)))
        along = margins(band.scores, tally.scale)
        start = float(margins(np.array([np.clip(value, *band.scores[[0, -1]])]), tally.scale)[0])
        low = _first_clearance(along[::-1], (level - band.high)[::-1], along[::-1] <= start)
        high = _first_clearance(along, band.low - level, along >= start)
        ends = np.array([-np.inf if low is None else low, np.inf if high is None else high])
        low, high = sigmoid(ends) if tally.scale == "probability" else ends
        low, high = (_wide_gap(tally, low) or (low,))[0], (_wide_gap(tally, high) or (high,))[-1]
        if math.isinf(value):
            high = math.inf
        if self.grid is not None:
            low = self.grid[max(np.searchsorted(self.grid, low, "right") - 1, 0)]
            high = self.grid[min(np.searchsorted(self.grid, high), len(self.grid) - 1)]
        return evidence.between(value, low, high, "inverted band of the calibration curve")

    def _constrained_interval(
        self, evidence: Evidence, limit: Constraint, value: float
    ) -> Estimate:
        """From where the limit is surely kept to where it is surely broken."""
        tally, candidates = evidence.tally, self.candidates(evidence.tally)
        counts = confusion(tally, self.grid)
        least, most = limit.slack_bounds(counts, tally, evidence.critical_value())
        sure, possible = limit.loosest(least >= 0), limit.loosest(most >= 0)
        strictest = 0 if limit.rate == "recall" else len(candidates) - 1
        ends = sorted(strictest if index is None else index for index in (sure, possible))
        # The limit is met somewhere between two neighbouring scores.
        low, high = candidates[np.clip([ends[0] - 1, ends[1] + 1], 0, len(candidates) - 1)]
        return evidence.between(value, low, high, "inverted Wilson interval")


def _first_clearance(along: Floats, clearance: Floats, beyond: Any) -> Any:
    """Where `clearance` turns positive for good, looking outward from where `beyond` begins."""
    cleared = np.flatnonzero((clearance > 0) & beyond)
    if not len(cleared):
        return None
    pair = [max(cleared[0] - 1, 0), cleared[0]]
    return np.interp(0, clearance[pair], along[pair]) if clearance[pair[0]] <= 0 else along[pair[0]]


def _plainest_score_at(tally: Tally, risk: float) -> float:
    """The shortest decimal at which the tally's map reaches `risk`, give or take 0.02%."""
    level = float(logit(np.clip(risk, 1e-15, 1 - 1e-15)))
    low, exact, high = fit_auto(tally).scores_at(level + np.array([-2e-4, 0, 2e-4])).tolist()
    # Far outside the scores, all that the map can say is to flag no row, or every one.
    lowest, highest = float(tally.cuts[0]), float(tally.scores[-1])
    is_probability = tally.scale == "probability"
    below, above = np.diff(margins(np.array([exact, lowest, highest, exact]), tally.scale))[::2]
    if exact > 2 * highest - lowest or (is_probability and (exact >= 1 or above > _WIDE_GAP)):
        return math.inf if exact > highest else highest
    if exact < 2 * lowest - highest or (is_probability and below > _WIDE_GAP):
        return 0.0 if is_probability else -math.inf
    if gap := _wide_gap(tally, exact):
        low, exact, high = math.nextafter(gap[0], 1), sum(gap) / 2, gap[1]
    rounded = (float(f"{exact:.{digits}g}") for digits in range(1, 18))
    return next((score for score in rounded if low <= score <= high), exact)


def _wide_gap(tally: Tally, score: float) -> tuple[float, float] | None:
    """The probabilities on either side of `score`, if they are as far apart as hard labels are.

    Where a map crosses such a gap is an artefact of the log-odds that stand in for 0 and 1.
    """
    above = int(np.searchsorted(tally.cuts, score))
    if tally.scale != "probability" or not 0 < above < len(tally):
        return None
    ends = np.array([tally.scores[above - 1], tally.cuts[above]])
    low, high = margins(ends, tally.scale)
    is_wide = high - low > _WIDE_GAP and ends[0] < score < ends[1]
    return (float(ends[0]), float(ends[1])) if is_wide else None
