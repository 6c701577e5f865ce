"""For two classes: each candidate map against no map, and the map in use against face value."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add, sub
from typing import NamedTuple

import numpy as np

from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import through
from calibrant.evidence.tally import Tally, stacked
from calibrant.policy.maps import CalibrationMap, LogisticMap
from calibrant.policy.scales import Floats
from calibrant.records import Table
from calibrant.report.wording import figure, with_interval
from calibrant.sections.audit.parts.subgroups import Key, SubgroupTests
from calibrant.sections.audit.recalibration.parts import (
    GROUPINGS,
    NOTHING_TO_MEND,
    AfterMap,
    after_map,
)
from calibrant.sections.audit.recalibration.section import MAPS, Gain, MapRow, Recalibration
from calibrant.sections.audit.study import BinaryStudy
from calibrant.stats import scores
from calibrant.stats.held_out import Maps, event_rate_map
from calibrant.stats.recalibration.calibrators import CALIBRATORS, face_value
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.reliability.calibration_error import ece

CANDIDATES = ("auto", "platt", "isotonic")


class _Measured(NamedTuple):
    brier: float
    log_loss: float
    log_loss_clipped: float
    mean_score: float
    ece: float
    roc_auc: float


def find_recalibration(study: BinaryStudy) -> Recalibration:
    validation, split = _MapValidation(study), study.split
    rows = [validation.row("none", validation.baseline, validation.exact)]
    rows += [] if split.obstacle else map(validation.candidate, CANDIDATES)
    shown = [row for row in rows[1:] if row.gain.brier.low > 0 or row.gain.log_loss.low > 0]
    # The averaged map goes first unless another is clearly better: choosing by a hair is noise.
    first = (shown or rows)[0]
    best = next((row for row in shown if row.gain.log_loss.value > first.gain.log_loss.high), first)
    left = validation.after_map(best.method)
    effect = None if best.method == "none" else validation.effect(best)
    return Recalibration(
        effect=effect,
        unmended=left.unmended,
        error_left=left.share,
        recommended=best.method,
        sentence=f"Recalibrate with {effect}" if effect else validation.no_gain(rows),
        judged_by=study.judged_by,
        clip=scores.CLIP,
        methods=Table(rows),
        baseline=validation.baseline.method,
        reason=split.obstacle,
        grid=study.grid,
    )


@dataclass(frozen=True, eq=False)
class _MapValidation:
    """The `baseline` to beat is the map in use, face value or, for raw scores, the event rate."""

    study: BinaryStudy

    @cached_property
    def baseline(self) -> CalibrationMap:
        tally = self.study.split.training.tally
        if not self.study.has_probabilities:
            return event_rate_map(tally)
        return self.study.plan.map_in_use or face_value(tally.scale)

    @cached_property
    def _baselines(self) -> Maps:
        if not self.study.has_probabilities:
            return self.study.split.fit(event_rate_map)
        return [self.baseline] * len(self.study.split.judged_on)

    @cached_property
    def exact(self) -> _Measured:
        tally = self.study.split.evidence.tally
        is_as_given = self.study.plan.map_in_use is None and tally.scale == "probability"
        return self._measure([tally if is_as_given else _mapped(tally, self.baseline)])

    @cached_property
    def _on_folds(self) -> _Measured:
        if not self.study.split.is_cross_fitted:
            return self.exact
        return self._measure(
            list(map(_mapped, self.study.split.judged_on, self._baselines, strict=True))
        )

    def candidate(self, name: str) -> MapRow:
        split, before = self.study.split, self._on_folds
        maps = split.fit(CALIBRATORS[name])
        after = self._measure(list(map(_mapped, split.judged_on, maps, strict=True)))
        change = _Measured(*map(sub, after, before, strict=True))
        # Folds are counted on cells. Their change from the baseline is what carries over exactly.
        loss = after.log_loss + (self.exact.log_loss_clipped - before.log_loss_clipped)
        measured = _Measured(*map(add, self.exact, change, strict=True))._replace(
            ece=after.ece, log_loss=loss
        )
        gain = Gain(
            split.gain(scores.clipped_log_loss, maps, self._baselines, -change.log_loss_clipped),
            split.gain(scores.brier, maps, self._baselines, -change.brier),
        )
        return replace(self.row(name, CALIBRATORS[name](split.training.tally), measured), gain=gain)

    def _measure(self, folds: list[Tally]) -> _Measured:
        together = folds[0] if len(folds) == 1 else stacked(folds)
        # Each fold has its own map, so only ranks within a fold mean anything.
        ranked = [fold for fold in folds if fold.has_both_outcomes]
        pairs = [fold.total_events * fold.total_non_events for fold in ranked]
        areas = [scores.roc_auc(fold) for fold in ranked]
        is_unclipped = scores.CLIP <= together.scores[0] <= together.scores[-1] <= 1 - scores.CLIP
        return _Measured(
            float(scores.brier(together)),
            float(scores.log_loss(together)),
            float((scores.log_loss if is_unclipped else scores.clipped_log_loss)(together)),
            float(scores.mean_score(together)),
            float(ece(together, Binning(self.study.plan.n_bins))),
            float(np.average(areas, weights=pairs)) if ranked else math.nan,
        )

    def row(self, name: str, fitted: CalibrationMap, measured: _Measured) -> MapRow:
        study = self.study
        curve = fitted.evaluate(study.split.evidence.tally.form.mirrored(study.grid))
        row = MapRow(method=name, **measured._asdict(), note=fitted.note, curve=curve)
        if isinstance(fitted, LogisticMap) and name != "none":
            row = replace(row, slope=fitted.slope, intercept=fitted.intercept)
        if study.cut is None or math.isinf(study.cut):
            return row
        at, changed = np.array([study.cut]), None
        if study.has_probabilities:
            changed = 0 if name == "none" else self._changed(fitted, at)
        risk = float(fitted.evaluate(at)[0])
        ratio = (1 - risk) / risk if risk else math.inf
        return replace(row, at_threshold=risk, cost_ratio=ratio, decisions_changed=changed)

    def after_map(self, method: str) -> AfterMap:
        study = self.study
        if method == "none" or not study.families:
            return NOTHING_TO_MEND
        fitted, tests = CALIBRATORS[method](study.split.training.tally), SubgroupTests(study)

        def remapped(noun: str) -> Iterable[tuple[Key, Evidence]]:
            if study.plan.map_in_use:  # its parts have lost the scores that the new map takes
                return tests.of(through(study.scores, fitted), GROUPINGS[noun]).items()
            parts = tests.groups(GROUPINGS[noun]).items()
            return ((key, part.rescored(fitted.evaluate(part.cells.scores))) for key, part in parts)

        return after_map(study, remapped)

    def _changed(self, fitted: CalibrationMap, threshold: Floats) -> int:
        """Rows decided otherwise if today's cut-off in probability were applied after the map."""
        moved = fitted.lowest_scores(self.baseline.evaluate(threshold))
        tally = self.study.split.evidence.tally
        low, high = np.sort(tally.first_at_or_above(np.append(threshold, moved)))
        return int(tally.take(slice(low, high)).rows.sum())

    def no_gain(self, rows: list[MapRow]) -> str:
        if obstacle := self.study.split.obstacle:
            return f"No gain from recalibration can be shown: {obstacle}."
        hope = max(row.gain.log_loss.high for row in rows[1:])
        share = 100 * max(hope, 0) / self.exact.log_loss_clipped
        keep = "No recalibration" if self.study.has_probabilities else "The event rate does as well"
        return (
            f"{keep}: no map shows a gain out of sample, and none of them saves over "
            f"{figure(share, 2)}% of the log loss."
        )

    def effect(self, best: MapRow) -> str:
        is_raw, exact = not self.study.has_probabilities, self.exact
        title, gain, whole = "log loss", best.gain.log_loss, exact.log_loss_clipped
        if not gain.low > 0:
            title, gain, whole = "Brier score", best.gain.brier, exact.brier
        sentence = (
            f"{best.method}, a map that {MAPS[best.method]}: out of sample "
            f"it saves {with_interval(gain, 2)} in {title}, or "
            f"{figure(100 * (gain.value / whole), 2)}%"
        )
        if (changed := best.decisions_changed) is None:
            return sentence + (" over the event rate alone." if is_raw else ".")
        return f"{sentence}, and with the same cut-off it changes {changed:,} decisions."


def _mapped(tally: Tally, fitted: CalibrationMap) -> Tally:
    plain = tally if tally.moments is None else replace(tally, moments=None)
    return plain.rescored(fitted.evaluate(tally.scores), "probability")
