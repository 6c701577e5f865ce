"""The findings on calibration maps, and their view."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from functools import partial
from typing import Self

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record, Table, Tabulated, sparse
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Line, Panel, Panels, Point, in_rows
from calibrant.report.drawing.styles import MAIN, OBSERVED, REFERENCE
from calibrant.report.numbers import DASH, number
from calibrant.report.wording import plural, some_of
from calibrant.sections.audit.axes import risk_axis, score_axis
from calibrant.sections.audit.cautions import NO_ADVICE
from calibrant.sections.audit.words import RECALIBRATION
from calibrant.sections.section import Section

_COLUMNS = {
    "brier": ("Brier", 6),
    "log_loss": ("log loss", 6),
    "ece": ("ECE", 6),
    "roc_auc": ("AUC", 6),
    "mean_score": ("mean", 6),
    "error_rate": ("errors", 4),
    "at_threshold": ("g(t)", 6),
    "cost_ratio": ("ratio", 3),
}
MAPS = {
    "auto": "averages several fitted curves",
    "platt": "fits a straight line in the log-odds",
    "isotonic": "fits rising steps",
}
CLASS_MAPS = {
    "auto": "rescales the logits as far as the data support",
    "temperature": "divides all the logits by one number",
}
_FITS_THE_ECONOMY = "A map fits the economy that these rows met, and not the long run."
_CAPTION = (
    "The probability that each map gives a score. The further a map lies from the dashed line, "
    "the more it would change."
)


class Gain(Record):
    """What a map saves out of sample, over no map."""

    log_loss: Estimate
    brier: Estimate | Absent = sparse()


class MapRow(Record, kw_only=True):
    """One map's metrics out of sample, its `curve` on the grid, and its effect at the threshold."""

    _named_by = "method"
    method: str
    brier: float
    log_loss: float
    ece: float
    log_loss_clipped: float = math.nan
    mean_score: float = math.nan
    roc_auc: float = math.nan
    error_rate: float = math.nan
    gain: Gain | Absent = None
    note: str | None = None
    curve: Floats | Absent = sparse()
    slope: float | Absent = sparse()
    intercept: float | Absent = sparse()
    at_threshold: float = math.nan
    cost_ratio: float = math.nan
    decisions_changed: int | None = None


class Recalibration(Tabulated[MapRow], Section):
    """`methods` starts with "none", the `baseline` that the others must beat.

    `unmended` names the parts that would be wrong after the best map, by their kind, such as
    "segment". `error_left` is the share of those parts' error that it would leave, and `effect`
    says what it does.
    """

    recommended: str
    sentence: str
    judged_by: str
    clip: float
    methods: Table[MapRow]
    baseline: str | Absent = sparse()
    reason: str | None = None
    grid: Floats | Absent = sparse()
    unmended: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    error_left: float = math.nan
    effect: str | Absent = sparse()

    @property
    def rows(self) -> Table[MapRow]:
        return self.methods

    def concluded(self, audit: cb.Audit, /) -> Self:
        """It gives an order only where the verdict calls for one."""
        verdict = audit.verdict
        if audit.cautions.has("wrong_direction"):
            return replace(self, recommended="none", sentence=NO_ADVICE)
        if self.unmended:
            return self._no_cure(audit)
        if self.recommended == "none":
            if verdict != "miscalibrated" or not verdict.is_overruled or self.reason:
                return self
            said = "One map for all rows would not mend the parts: none shows a gain out of sample."
            return replace(self, sentence=said)
        if verdict.economy_margin and verdict.overall_status != "miscalibrated":
            said = "No recalibration: a map gains here, but over all rows no error is shown."
            return replace(self, recommended="none", sentence=f"{said} {_FITS_THE_ECONOMY}")
        if verdict.economy_margin:
            return replace(self, sentence=f"{self.sentence} {_FITS_THE_ECONOMY}")
        if verdict.leading_check == "stretch" and verdict.stretch.falls:
            said = "No map can mend a risk that falls. As a stopgap there is"
        elif audit.policy_effect and audit.policy_effect.target_rate:
            said = "It would undo the target rate. On these rows there is a gain from"
        elif verdict == "miscalibrated" or not audit.curves:
            return self
        elif verdict.one_sided:
            said = "It is optional, and would remove any margin of caution. There is a gain from"
        else:
            said = "It is optional. There is a gain from"
        return replace(self, sentence=f"{said} {self.effect}")

    def _no_cure(self, audit: cb.Audit) -> Self:
        """A map that mends most of a general error is still worth having."""
        kinds = self.unmended.items()
        parts = "; and in ".join(f"{plural(n, len(names))} {some_of(names)}" for n, names in kinds)
        said = f"One map cannot mend the parts: after the best one they would be off in {parts}."
        if audit.verdict.overall_status == "miscalibrated" and self.error_left < 0.5:
            return replace(self, sentence=f"{said} Most of the error goes with {self.effect}")
        return replace(self, recommended="none", sentence=said)

    def short_view(self, audit: cb.Audit, /) -> Blocks:
        if self.recommended != "none":
            yield Answer("Recalibrate?", self.sentence)

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Recalibrate?", self.sentence)
        if self.grid is not None and len(self.methods) > 1:
            draw = partial(self._draw, audit)
            yield Chart("maps", RECALIBRATION, "Calibration maps", _CAPTION, draw, is_wide=True)
        keys = [key for key in _COLUMNS if not math.isnan(getattr(self.methods[0], key))]
        rows = [["map", *(_COLUMNS[key][0] for key in keys), "log loss saved", "±"]]
        for each in self.methods:
            figures = (number(getattr(each, key), _COLUMNS[key][1]) for key in keys)
            gain = each.gain.log_loss if each.gain else Estimate(math.nan)
            saved = f"{gain.value:z.6f}", f"{gain.high - gain.value:.6f}"
            rows.append([each.method, *figures, *(saved if gain.has_interval else [DASH] * 2)])
        is_validated = self.judged_by == "validation"
        how = "fitted on the validation rows" if is_validated else f"by {self.judged_by}"
        does = CLASS_MAPS if audit.classes else MAPS
        glossary = "; ".join(f"{e.method} {does[e.method]}" for e in self if e.method in does)
        glossary = f"The map {glossary}. " * bool(glossary)
        glossary += "Log loss saved is the paired gain out of sample, with its margin of error."
        if "at_threshold" in keys:
            glossary += " g(t) is the probability at the threshold, and ratio its cost ratio."
        title = f"Recalibration, {how}"
        notes = [f"{said}."] if (said := "; ".join(self._notes(audit.data.reverse))) else []
        yield TextTable(RECALIBRATION, title, rows, notes, shown=Shown.IN_DETAIL, glossary=glossary)
        yield Method(
            "Recalibration",
            f"Each map is judged on rows that it was not fitted on ({how}). One is recommended "
            "only if the interval of its paired gain over changing nothing lies above zero.",
        )

    def _notes(self, reverse: bool) -> Iterator[str]:
        for each in self.methods[1:]:
            if each.slope is not None:
                slope = f"{each.slope:.6f}" + " as the score falls" * reverse
                yield f"{each.method}: slope {slope}, intercept {each.intercept:.6f}"
            if math.isinf(each.log_loss) and math.isfinite(clipped := each.log_loss_clipped):
                yield f"{each.method}: log loss {number(clipped, 6)} clipped at {self.clip:g}"

    def _draw(self, audit: cb.Audit, width: float) -> Panels:
        grid, (baseline, *candidates), data = self.grid, self.methods, audit.data
        # The bins are of probabilities, so they belong here only if the scores are those.
        has_bins = data.scale == "probability" and not (audit.map_in_use or data.reverse)
        bins = audit.verdict_bins if has_bins else ()
        x = score_axis(audit, "Score", [*grid, *(row.mean_score for row in bins)])
        values = [value for each in self.methods for value in x.along(grid, each.curve)]
        y = risk_axis("", [*values, *(row.event_rate for row in bins)], audit.verdict.is_rare)
        in_use = "map in use" if audit.map_in_use else "scores as they are"
        reference = "event rate alone" if self.baseline == "event_rate" else in_use
        columns, hollow = len(candidates) if width > 600 else 1, OBSERVED._replace(hollow=True)
        panels = []
        for each in candidates:
            title = each.method + " (recommended)" * (each.method == self.recommended)
            panel = Panel(x, y.titled(title), width / columns, 200 if columns > 1 else 170)
            panel.add(
                Line(grid, baseline.curve, REFERENCE, reference),
                Line(grid, each.curve, MAIN, "probability under the map"),
                *(
                    Point(b.mean_score, b.event_rate, hollow, "observed, in bins", 2.4)
                    for b in bins
                ),
            )
            panels.append(panel)
        return in_rows(panels, columns)
