"""A chosen threshold with all that can be said of it, each part computed when first asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from calibrant.documents import Document
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.forms import ScoreForm
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Keyed, Record
from calibrant.stats.decisions.confusion import Confusion, ConfusionMatrix, confusion
from calibrant.stats.decisions.objectives import Constraint, Tradeoff
from calibrant.stats.decisions.thresholds import Rule, expected_tally
from calibrant.stats.decisions.worth import rate_estimate
from calibrant.stats.held_out import HoldOut
from calibrant.stats.reliability import curve


class Choice(Record):
    """A `ThresholdChoice` with every part worked out. All are undefined if no threshold exists."""

    method: str
    threshold: Estimate
    median: float = math.nan
    near_optimal: tuple[float, float] = (math.nan, math.nan)
    in_sample: float = math.nan
    out_of_sample: Estimate = Estimate(math.nan)
    constrained_rate: Estimate | Absent = None
    cost_ratio: Estimate = Estimate(math.nan)
    confusion: ConfusionMatrix | Absent = None
    limited_rates: Mapping[str, Estimate] = field(default_factory=dict)


_PARTS = tuple(item.name for item in fields(Choice))[1:]


class Regret(Keyed):
    """What staying at the `current` threshold gives up, in the objective's own units.

    It is `expected` under the calibration map, and `measured` out of sample.
    """

    current: float
    objective_now: float
    expected: float
    measured: Estimate
    distinguishable: bool
    keeps_limit: bool | None


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdChoice:
    """Flag a row when its score is at least `threshold.value`, or with `reverse` at most."""

    rule: Rule
    # The rows as the objective weighs them, and as they are. They differ under costs by row.
    split: HoldOut
    rows: Evidence
    current: float | None = None
    is_default: bool = False  # no goal was stated

    @cached_property
    def _form(self) -> ScoreForm:
        return self.split.training.tally.form

    @cached_property
    def value(self) -> float:
        """The threshold alone; NaN if none keeps a constraint."""
        rule, tally = self.rule, self.split.training.tally
        found = rule.choose(tally)
        is_held_at_a_row = rule.checks and rule.grid is None and found in tally.cuts
        if rule.cuts_at_a_row or is_held_at_a_row:
            return self._form.reaching(found)
        return self._stated(found)

    @property
    def _cut(self) -> float:
        return self._form.cut(self.value)

    def _stated(self, cut: float) -> float:
        return float(self._form.stated(cut))

    def _around_value(self, cuts: tuple[float, float]) -> tuple[float, float]:
        """A range of rising cuts in the user's terms. An end at the choice is spelled as it is."""
        low, high = sorted(self.value if cut == self._cut else self._stated(cut) for cut in cuts)
        return min(low, self.value), max(high, self.value)

    @cached_property
    def threshold(self) -> Estimate:
        """The threshold, with its interval."""
        rising = self.rule.estimate(self.split.training, self._cut, lambda: self._optima)
        low, high = self._around_value((rising.low, rising.high))
        return replace(rising, value=self.value, low=low, high=high)

    @cached_property
    def _optima(self) -> Floats:
        return self.rule.replicates(self.split.training)

    @cached_property
    def median(self) -> float:
        """The median of the empirical optimum over resamples; NaN for other rules."""
        is_argmax = self.rule.method == "empirical" and isinstance(self.rule.objective, Tradeoff)
        if not is_argmax or self.rule.checks or self.split.training.shortage:
            return math.nan
        return self._stated(np.nanquantile(self._optima, 0.5, method="inverted_cdf"))

    @cached_property
    def near_optimal(self) -> tuple[float, float]:
        """The range of thresholds that give up at most 1% of the objective."""
        return self._around_value(self.rule.near_optimal(self.split.training, self._cut))

    @cached_property
    def confusion(self) -> ConfusionMatrix:
        """What the threshold does on these rows."""
        return ConfusionMatrix(
            *confusion(self.rows.tally, self._form.mirrored(self.value)).stated()
        )

    @cached_property
    def cost_ratio(self) -> Estimate:
        """The c_FN / c_FP under which this threshold would be the cheapest."""
        return curve.implied_cost_ratio(
            curve.risk_at(self.rows, self.rows.tally.form.cut(self.value))
        )

    @cached_property
    def in_sample(self) -> float:
        """The objective on the rows that chose the threshold, which flatter it."""
        counts = confusion(self.split.training.tally, self._cut)
        return float(self.rule.objective.value(counts))

    @cached_property
    def out_of_sample(self) -> Estimate:
        """The objective of this way of choosing, on rows that had no part in the choice."""
        evidence, objective = self.split.evidence, self.rule.objective
        if self.split.obstacle:
            return evidence.without_interval(math.nan, self.split.obstacle)
        counts, resampled = self._held_out
        value = float(objective.value(counts))
        replicates = objective.value(resampled)
        return evidence.estimate(
            value,
            replicates + value - ratio(np.nansum(replicates), np.isfinite(replicates).sum()),
            objective.transform,
        )

    @cached_property
    def constrained_rate(self) -> Estimate | Absent:
        """Under a constraint, the rate that it limits, out of sample."""
        objective = self.rule.objective
        return self.limited_rates.get(objective.rate) if isinstance(objective, Constraint) else None

    @cached_property
    def limited_rates(self) -> Mapping[str, Estimate]:
        """The same for each of the limits, by the name of its rate."""
        rates = () if self.split.obstacle else (limit.rate for limit in self.rule.objective.limits)
        return {rate: rate_estimate(self.split.evidence, rate, *self._held_out) for rate in rates}

    @cached_property
    def _held_out(self) -> tuple[Confusion, Confusion]:
        split = self.split
        chosen = [self.rule.choose(tally) for tally in split.fitted_on]
        return self._judged(np.nan_to_num(chosen, nan=np.inf, posinf=np.inf, neginf=-np.inf))

    def _judged(self, by_fold: Any) -> tuple[Confusion, Confusion]:
        """The counts when each fold is cut at its own threshold, and the same in each resample."""
        split, evidence = self.split, self.split.evidence
        counts = reduce(add, map(confusion, split.judged_on, by_fold, strict=True))
        buckets = np.arange(len(split.fold_of_bucket))
        by_bucket = np.array(confusion(evidence.buckets, by_fold).counts)
        return counts, Confusion(
            *evidence.resample(by_bucket[:, buckets, split.fold_of_bucket].T).T
        )

    @cached_property
    def regret(self) -> Regret | Absent:
        """What staying at the current threshold gives up, in the objective's own units."""
        split, objective = self.split, self.rule.objective
        if self.current is None or math.isnan(self.value):
            return None
        evidence, training, current = (
            split.evidence,
            split.training,
            self._form.mirrored(self.current),
        )
        expected = confusion(expected_tally(training.tally, training.cells), [self._cut, current])
        best, kept = objective.merit(expected)
        if split.obstacle:
            measured = evidence.without_interval(math.nan, split.obstacle)
        else:
            measured = self._gain_from_moving(current)
        return Regret(
            current=self.current,
            objective_now=float(objective.value(confusion(evidence.tally, current))),
            expected=max(float(best - kept), 0.0),
            measured=measured,
            distinguishable=measured.low > 0,
            keeps_limit=self._keeps_limit(current),
        )

    def _keeps_limit(self, threshold: float) -> bool | None:
        if not self.rule.checks:
            return None
        return bool(self.rule.holds(self.rows.tally, np.array([threshold]))[0])

    def _gain_from_moving(self, current: float) -> Estimate:
        evidence, merit = self.split.evidence, self.rule.objective.merit
        moved, moved_resampled = self._held_out
        kept, kept_resampled = self._judged(np.full(len(self.split.judged_on), current))
        gains = merit(moved_resampled) - merit(kept_resampled)
        # Few rows lie between close thresholds, and resampling cannot show the ones not seen.
        unit = evidence.tally.row_unit
        unseen = [
            merit(kept + Confusion(*unit * np.array(step))) - merit(kept)
            for step in ((1, 0, -1, 0), (0, 1, 0, -1))
        ]
        error = math.hypot(evidence.standard_error(gains[~np.isnan(gains)]), *unseen)
        return evidence.around(float(merit(moved) - merit(kept)), error, "paired bootstrap")

    @cached_property
    def findings(self) -> Choice:
        """Every part, as a frozen record."""
        parts = _PARTS[:1] if math.isnan(self.value) else _PARTS
        return Choice(self.rule.method, **{name: getattr(self, name) for name in parts})

    def to_dict(self) -> Document:
        return self.findings.to_dict()

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the answers, and not the rows that they came from."""
        kept = (*_PARTS, "value", "regret", "findings", "rule", "current", "is_default", "_form")
        return {name: getattr(self, name) for name in kept}

    def __repr__(self) -> str:
        objective, (low, high) = self.rule.objective, self.near_optimal
        lines = {
            "interval": self.threshold,
            "near-optimal": f"{low:.6g} to {high:.6g}",
            "out of sample": f"{objective.title} {self.out_of_sample}",
            **{rate.replace("_", " "): each for rate, each in self.limited_rates.items()},
            "cost ratio": self.cost_ratio,
            "gain by moving": self.regret and self.regret.measured,
        }
        side = ", flagging at or below it" if self._form.reverse else ""
        goal = (
            objective.named_in_full
            + " (the default: give costs to choose by them)" * self.is_default
        )
        heading = f"Threshold {self.value!r} for {goal}, {self.rule.method}{side}"
        return "\n".join([heading, *(f"  {key:<16}{text}" for key, text in lines.items() if text)])
