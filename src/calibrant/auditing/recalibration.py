"""Would recalibration help? Each map is judged on rows it was not fitted on, against no map."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibrant.auditing.wording import figure, with_interval
from calibrant.documents import Document
from calibrant.evidence.resampling import FOLDS
from calibrant.evidence.tally import Tally, stacked
from calibrant.policy.maps import CalibrationMap, LogisticMap
from calibrant.policy.scales import Floats
from calibrant.stats import scores
from calibrant.stats.held_out import Maps, Split, event_rate_map
from calibrant.stats.recalibration.calibrators import CALIBRATORS, face_value
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.reliability.calibration_error import ece

CANDIDATES = ("auto", "platt", "isotonic")
_MEANS: dict[str, Callable[[Tally], float]] = {
    "brier": scores.brier,
    "log_loss": scores.log_loss,
    "log_loss_clipped": scores.clipped_log_loss,
    "mean_score": scores.mean_score,
}


@dataclass(frozen=True, eq=False)
class Contest:
    """`reading` is the map that the scores already go through, if any: the one to beat.

    `threshold` is among the rising scores, and `grid` among the user's own.
    """

    split: Split
    reading: CalibrationMap | None
    threshold: float | None
    n_bins: int
    grid: Floats

    @cached_property
    def _is_unread(self) -> bool:
        return self.reading is None and self.split.evidence.tally.scale == "raw"

    @cached_property
    def _baseline(self) -> CalibrationMap:
        tally = self.split.training.tally
        return self.reading or (
            event_rate_map(tally) if self._is_unread else face_value(tally.scale)
        )

    @cached_property
    def _baselines(self) -> Maps:
        if self._is_unread:
            return self.split.fit(event_rate_map)
        return [self._baseline] * len(self.split.judged_on)

    @cached_property
    def _exact(self) -> Document:
        tally = self.split.evidence.tally
        is_as_given = self.reading is None and tally.scale == "probability"
        return self._measure([tally if is_as_given else _mapped(tally, self._baseline)])

    @cached_property
    def _on_folds(self) -> Document:
        if not self.split.is_cross_fitted:
            return self._exact
        return self._measure(list(map(_mapped, self.split.judged_on, self._baselines)))

    def findings(self) -> Document:
        split = self.split
        rows: list[Document] = [self._row("none", self._baseline, self._exact) | {"gain": None}]
        if not split.obstacle:
            rows += [self._candidate(name) for name in CANDIDATES]
        shown = [row for row in rows[1:] if any(gain.low > 0 for gain in row["gain"].values())]
        # The averaged map goes first unless another is clearly better: choosing by a hair is noise.
        lead = shown[0]["gain"]["log_loss"].high if shown else math.inf
        best = next((row for row in shown if row["gain"]["log_loss"].value > lead), None)
        best = best or (shown[0] if shown else rows[0])
        return {
            "recommended": best["method"],
            "sentence": self._sentence(best, rows),
            "judged_by": f"{FOLDS}-fold cross-fitting" if split.is_cross_fitted else "validation",
            "baseline": self._baseline.method,
            "clip": scores.CLIP,
            "reason": split.obstacle,
            "methods": rows,
            "grid": self.grid,
        }

    def reading_findings(self) -> Document | None:
        """Whether the map that the scores go through does better than taking them at face value."""
        split, reading = self.split, self.reading
        if reading is None:
            return None
        plain = LogisticMap("face_value", reading.scale, 1.0, 0.0)
        gain = split.gain(scores.clipped_log_loss, self._baselines, [plain] * len(self._baselines))
        name = "The loss's link" if reading.method == "link" else f"The {reading.method} map"
        face = "face value" if reading.scale != "raw" else "a plain sigmoid"
        outcome = (
            "helps" if gain.low > 0 else "hurts" if gain.high < 0 else "makes no clear difference"
        )
        saved = f"against {face} it saves {with_interval(gain, 2)} in log loss"
        return {
            "method": reading.method,
            "helped": bool(gain.low > 0),
            "gain": gain,
            "sentence": f"{name} {outcome}: {saved}.",
        }

    def _candidate(self, name: str) -> Document:
        split = self.split
        maps = split.fit(CALIBRATORS[name])
        measured = self._measure(list(map(_mapped, split.judged_on, maps)))
        change = {key: measured[key] - self._on_folds[key] for key in measured}
        # Folds are counted on cells. Their change from the baseline is what carries over exactly.
        for key in ("brier", "log_loss_clipped", "mean_score", "roc_auc"):
            measured[key] = self._exact[key] + change[key]
        measured["log_loss"] += self._exact["log_loss_clipped"] - self._on_folds["log_loss_clipped"]
        gains = {
            "brier": split.gain(scores.brier, maps, self._baselines, -change["brier"]),
            "log_loss": split.gain(
                scores.clipped_log_loss, maps, self._baselines, -change["log_loss_clipped"]
            ),
        }
        return self._row(name, CALIBRATORS[name](split.training.tally), measured) | {"gain": gains}

    def _measure(self, folds: list[Tally]) -> Document:
        together = folds[0] if len(folds) == 1 else stacked(folds)
        # Each fold has its own map, so only ranks within a fold mean anything.
        ranked = [fold for fold in folds if fold.has_both_outcomes]
        pairs = [fold.total_events * fold.total_non_events for fold in ranked]
        areas = [scores.roc_auc(fold) for fold in ranked]
        is_unclipped = scores.CLIP <= together.scores[0] <= together.scores[-1] <= 1 - scores.CLIP
        means = _MEANS | ({"log_loss_clipped": scores.log_loss} if is_unclipped else {})
        return {name: float(mean(together)) for name, mean in means.items()} | {
            "ece": float(ece(together, Binning(self.n_bins))),
            "roc_auc": float(np.average(areas, weights=pairs)) if ranked else math.nan,
        }

    def _row(self, name: str, fitted: CalibrationMap, measured: Document) -> Document:
        curve = fitted.evaluate(self.split.evidence.tally.form.mirrored(self.grid))
        row = {"method": name, **measured, "note": fitted.note, "curve": curve}
        if isinstance(fitted, LogisticMap) and name != "none":
            row |= {"slope": fitted.slope, "intercept": fitted.intercept}
        row |= {"at_threshold": None, "cost_ratio": None, "decisions_changed": None}
        if self.threshold is None or math.isinf(self.threshold):
            return row
        at = np.array([self.threshold])
        risk = float(fitted.evaluate(at)[0])
        row |= {"at_threshold": risk, "cost_ratio": (1 - risk) / risk if risk else math.inf}
        if not self._is_unread:
            row["decisions_changed"] = 0 if name == "none" else self._changed(fitted, at)
        return row

    def _changed(self, fitted: CalibrationMap, threshold: Floats) -> int:
        """Rows decided otherwise if today's cut-off in probability were applied after the map."""
        moved = fitted.lowest_scores(self._baseline.evaluate(threshold))
        tally = self.split.evidence.tally
        low, high = np.sort(tally.first_at_or_above(np.append(threshold, moved)))
        return int(tally.take(slice(low, high)).rows.sum())

    def _sentence(self, best: Document, rows: list[Document]) -> str:
        if self.split.obstacle:
            return f"No gain from recalibration can be shown: {self.split.obstacle}."
        if best["method"] == "none":
            hope = max(row["gain"]["log_loss"].high for row in rows[1:])
            share = 100 * max(hope, 0) / self._exact["log_loss_clipped"]
            keep = "The event rate does as well" if self._is_unread else "No recalibration"
            return (
                f"{keep}: no map shows a gain out of sample, and none of them saves over "
                f"{figure(share, 2)}% of the log loss."
            )
        key = "log_loss" if best["gain"]["log_loss"].low > 0 else "brier"
        gain, changed = best["gain"][key], best["decisions_changed"]
        share = gain.value / self._exact["brier" if key == "brier" else "log_loss_clipped"]
        sentence = (
            f"Recalibrate with {best['method']}: out of sample it saves {with_interval(gain, 2)} "
            f"in {'Brier score' if key == 'brier' else 'log loss'}, or {figure(100 * share, 2)}%"
        )
        if changed is None:
            return sentence + (" over the event rate alone." if self._is_unread else ".")
        return f"{sentence}, and with the same cut-off it changes {changed:,} decisions."


def _mapped(tally: Tally, reading: CalibrationMap) -> Tally:
    plain = tally if tally.moments is None else replace(tally, moments=None)
    return plain.rescored(reading.evaluate(tally.scores), "probability")
