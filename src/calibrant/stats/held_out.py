"""Judging a fitted thing on rows that it was not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.maps import CalibrationMap, LogisticMap
from calibrant.policy.scales import Floats, logit
from calibrant.stats import scores
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.recalibration.isotonic import fit_isotonic
from calibrant.stats.scores import ProperScore

Maps = Sequence[CalibrationMap]


@dataclass(frozen=True, eq=False)
class HoldOut:
    """Fit on `training` and judge on `evidence`; when they are one, cross-fit over its buckets."""

    evidence: Evidence
    training: Evidence

    @property
    def is_cross_fitted(self) -> bool:
        return self.training is self.evidence

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be fitted and judged, if that is so."""
        if self.is_cross_fitted or not self.training.shortage:
            return self.evidence.shortage
        return f"{self.training.shortage} in the validation rows"

    @cached_property
    def fold_of_bucket(self) -> Any:
        folds = self.evidence.fold_of_bucket
        return folds if self.is_cross_fitted else np.zeros_like(folds)

    @cached_property
    def _folds(self) -> list[Tally]:
        table = self.evidence.buckets
        members = (self.fold_of_bucket == fold for fold in np.unique(self.fold_of_bucket))
        return [table.reweighted(rows @ table.events, rows @ table.non_events) for rows in members]

    @cached_property
    def fitted_on(self) -> list[Tally]:
        if not self.is_cross_fitted:
            return [self.training.tally]
        return [self.evidence.cells.without(fold) for fold in self._folds]

    @cached_property
    def judged_on(self) -> list[Tally]:
        if not self.is_cross_fitted:
            return [self.evidence.tally]
        return [fold.take(fold.weights > 0) for fold in self._folds]

    def fit(self, calibrator: Callable[[Tally], CalibrationMap]) -> Maps:
        return [calibrator(tally) for tally in self.fitted_on]

    def bucket_sums(self, on_events: Floats, on_non_events: Floats) -> Floats:
        """Each bucket's total of values that are given by fold and cell."""
        table, folds = self.evidence.buckets, self.fold_of_bucket
        sums: Floats = np.vecdot(table.events, on_events[folds]) + np.vecdot(
            table.non_events, on_non_events[folds]
        )
        return sums

    def saved_by_bucket(self, score: ProperScore, maps: Maps, baseline: Maps) -> Floats:
        """The loss that `maps` save over `baseline` in each bucket."""
        cells = self.evidence.cells.scores
        ours, theirs = (
            np.array([score.losses(g.evaluate(cells), "probability") for g in each])
            for each in (maps, baseline)
        )
        return self.bucket_sums(*(theirs - ours).swapaxes(0, 1))

    def gain(
        self, score: ProperScore, maps: Maps, baseline: Maps, value: float | None = None
    ) -> Estimate:
        """The paired mean saving, which must be finite; `value` is the exact one, where known."""
        evidence = self.evidence
        saved = self.saved_by_bucket(score, maps, baseline)
        mean = saved.sum() / evidence.cells.total
        error = evidence.standard_error(evidence.resampled_mean(saved))
        return evidence.around(mean if value is None else value, error, "paired bootstrap")


@once
def cross_fitting(evidence: Evidence) -> HoldOut:
    return HoldOut(evidence, evidence)


def event_rate_map(tally: Tally) -> LogisticMap:
    """The forecast that ignores the scores."""
    rate = np.clip(scores.event_rate(tally), scores.CLIP, 1 - scores.CLIP)
    return LogisticMap("event_rate", tally.scale, 0.0, float(logit(rate)))


def best_saving_interval(
    evidence: Evidence, value: float, score: ProperScore, baseline: CalibrationMap
) -> Estimate:
    """Bounds on what the best monotone map saves over `baseline`: MCB, or DSC.

    The isotonic fit flatters this saving, so it bounds it only from above. Any map that is judged
    out of sample bounds it from below.
    """
    if evidence.shortage:
        return evidence.without_interval(value)
    split, cells = cross_fitting(evidence), evidence.cells
    finite = scores.clipped_log_loss if score is scores.log_loss else score
    baselines = [baseline] * len(split.fitted_on)
    best = fit_isotonic(cells).evaluate(cells.scores)
    savings = np.subtract(
        finite.losses(baseline.evaluate(cells.scores), "probability"),
        finite.losses(best, "probability"),
    )
    high = value + evidence.critical_value() * evidence.error_of_sum(*savings) / cells.total
    low = max(split.gain(finite, split.fit(fit_auto), baselines).low, 0)
    return evidence.between(value, low, high, "cross-fitted lower bound, sandwich upper bound")
