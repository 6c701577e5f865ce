"""Choosing a threshold: where it goes, how sure that is, and which others do nearly as well."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.grids import coarse
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally, ratio
from calibrant.policy.scales import Floats, logit, margins
from calibrant.stats.decisions.confusion import Confusion, all_cuts, confusion
from calibrant.stats.decisions.objectives import Constraint, Objective, Tradeoff
from calibrant.stats.rates import critical_normal, wilson
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.reliability.runs import Runs, of_every_length

METHODS = ("smooth", "empirical")
NEAR_OPTIMAL = 0.01
# The rivals on one side of a threshold overlap so much as to count as about this many.
_LOOKS = 6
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
    cluster_effect: float = 1.0  # on the variance of a constraint's rate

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
            holds = self.holds(objective, tally)
            if self.method == "smooth" and objective.assurance is None:
                holds &= objective.is_kept(self.counts(tally, tally))
            index = objective.loosest(holds)
            return math.nan if index is None else float(self.candidates(tally)[index])
        if self.method == "smooth" and self.grid is None:
            return _plainest_score_at(tally, self.break_even(tally))
        if self.grid is None:
            # Flagging non-events alone never helps, so the best cut is at an event, or above all.
            cuts = np.append(tally.cuts[tally.events > 0], np.inf)
            return float(cuts[np.argmax(objective.merit(confusion(tally, cuts)))])
        return float(self.grid[np.argmax(objective.merit(self.counts(tally, tally)))])

    def holds(self, limit: Constraint, tally: Tally, cuts: Floats | None = None) -> Any:
        """At which of these thresholds, or else of its candidates, the limit is kept."""
        cuts = self.grid if cuts is None else cuts
        if limit.assurance is None:
            return limit.is_kept(confusion(tally, cuts))
        return limit.assured(*self._effective(limit, tally, cuts))

    def _effective(self, limit: Constraint, tally: Tally, cuts: Floats | None) -> tuple[Any, Any]:
        """The rate's numerator and denominator, as so many plain rows as vary as much."""
        hits, rows = confusion(tally, cuts).parts(limit.rate)
        unit = self.cluster_effect
        if tally.moments is not None:
            of_hits, of_all = confusion(tally.reweighted(*tally.squares), cuts).parts(limit.rate)
            # A side with few rows may lack the heavy ones, so it counts as at least the usual.
            usual, rate = ratio(of_all, rows), ratio(hits, rows)
            sides = np.fmax(ratio(of_hits, hits), usual), ratio(of_all - of_hits, rows - hits)
            unit *= np.fmax((1 - rate) * sides[0] + rate * np.fmax(sides[1], usual), 1e-300)
        return hits / unit, rows / unit

    def under_clusters(self, evidence: Evidence) -> "Rule":
        """Knowing what the clusters cost a constraint's rate, near where its limit is met."""
        limit, cells = self.objective, evidence.cells
        if evidence.cluster_table is None or not isinstance(limit, Constraint):
            return self
        kept = limit.loosest(limit.is_kept(confusion(cells)))
        if kept is None:
            return replace(self, cluster_effect=cells.design_effect)
        cut = all_cuts(cells)[kept : kept + 1]
        hits, rows = (each[:, 0] for each in confusion(evidence.buckets, cut).parts(limit.rate))
        rate, (_, plain_rows) = hits.sum() / rows.sum(), self._effective(limit, cells, cut)
        variance = ((hits - rate * rows) ** 2).sum() * (evidence.inflation / rows.sum()) ** 2
        effect = np.fmax(ratio(variance * plain_rows[0], rate * (1 - rate)), 1)
        # Few clusters tell their own variance poorly, which Student's t allows for.
        level = max(limit.assurance or 0.5, 0.6)
        widening = evidence.critical_value(level) / critical_normal(2 * level - 1)
        return replace(self, cluster_effect=float(np.nan_to_num(effect, posinf=1)) * widening**2)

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
        if self.method == "smooth" or self.grid is None:
            return self._unbeaten(evidence, value)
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
            near &= self.holds(self.objective, cells)
        span = np.append(candidates[near], threshold)
        return float(span.min()), float(span.max())

    def _unbeaten(self, evidence: Evidence, value: float) -> Estimate:
        """The thresholds that no other is shown to beat, which assumes nothing of the risk's shape.

        Raising a threshold over a run of scores gains if the run's event rate is below the
        break-even risk, and lowering it gains if that is above.
        """
        cells = evidence.cells
        risk = float(np.clip(self.break_even(evidence.tally), 1e-15, 1 - 1e-15))
        first, last, _ = of_every_length(len(cells), len(cells))
        runs = Runs(evidence, cells, np.arange(len(cells)), first, last)
        side = np.where(runs.rates > risk, 1, -1)
        # Uncorrected for the search, since the span of the unbeaten is generous as it is.
        beaten = np.where(side > 0, last, first)[
            runs.beyond(risk, side) > evidence.critical_value()
        ]
        lowest, highest = map(int, np.setdiff1d(np.arange(len(cells) + 1), beaten)[[0, -1]])
        # The best cut may lie within the cell on either side, or anywhere up to a tied score.
        cuts, is_pooled = all_cuts(cells), np.append(cells.scores > cells.cuts, False)
        low = cuts[lowest - 1] if lowest else 0.0 if cells.scale == "probability" else -math.inf
        if lowest and not is_pooled[lowest - 1]:
            is_tie = self.cuts_at_a_row and cells.rows[:, lowest - 1].sum() > 1
            low = cuts[lowest] if is_tie else math.nextafter(low, math.inf)
        high = cuts[highest + is_pooled[highest]]
        low, high = _readable(float(low), float(high))
        if self.grid is not None:
            around = np.searchsorted(self.grid, low, "right") - 1, np.searchsorted(self.grid, high)
            low, high = self.grid.take(around, mode="clip")
        return evidence.between(value, low, high, "thresholds that none is shown to beat")

    def _constrained_interval(
        self, evidence: Evidence, limit: Constraint, value: float
    ) -> Estimate:
        """From where the limit is surely kept to where it is surely broken."""
        tally, candidates = evidence.tally, self.candidates(evidence.tally)
        hits, rows = self._effective(limit, tally, self.grid)
        least, most = limit.slack_bounds(hits, rows, evidence.critical_value())
        sure, possible = limit.loosest(least >= 0), limit.loosest(most >= 0)
        strictest = 0 if limit.rate == "recall" else len(candidates) - 1
        ends = sorted(strictest if index is None else index for index in (sure, possible))
        # The limit is met somewhere between two neighbouring scores.
        low, high = candidates[np.clip([ends[0] - 1, ends[1] + 1], 0, len(candidates) - 1)]
        return evidence.between(value, low, high, "inverted Wilson interval")


def unbeaten_cost_ratios(evidence: Evidence, cut: float) -> tuple[float, float]:
    """The costs of a miss under which no other threshold is shown to beat this one.

    There are none if the first is the greater.
    """
    cells, place = evidence.cells, int(evidence.cells.first_at_or_above(np.array([cut]))[0])
    others = np.delete(np.arange(len(cells) + 1), place)
    ends = np.minimum(others, place), np.maximum(others, place)
    runs = Runs(evidence, cells, np.arange(len(cells)), *ends)
    rows = runs.observed_rows
    critical = evidence.critical_value(1 - (1 - evidence.confidence) / (2 * _LOOKS))
    low, high = wilson(runs.rates * rows, rows, critical, 0.5)
    risks = np.array([high[others > place].min(initial=1), low[others < place].max(initial=0)])
    least, most = ratio(1 - risks, risks).tolist()
    return least, most


def _readable(low: float, high: float) -> tuple[float, float]:
    """Rounded outward by under a fiftieth of their distance, so that they show no row's score."""
    size = high - low if math.isfinite(high - low) else min(abs(low), abs(high))
    if not 1e-300 < size < math.inf:
        return low, high
    digits = 3 - math.floor(math.log10(size))
    step = 10.0**-digits
    ends = ((low, math.floor), (high, math.ceil))
    low, high = (
        round(how(end / step) * step, digits) if math.isfinite(end) else end for end, how in ends
    )
    return low, high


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
