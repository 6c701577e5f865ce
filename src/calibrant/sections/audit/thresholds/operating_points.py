"""What each of many round thresholds would do, which a page lets the reader explore."""

import math
from bisect import bisect_left
from functools import partial

import numpy as np

import calibrant as cb
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats
from calibrant.records import Curve
from calibrant.report.blocks import Blocks, ThresholdExplorer
from calibrant.report.drawing.axes import Axis
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import HEIGHT, Cursor, Line, Panel, Panels
from calibrant.report.drawing.styles import MAIN, SECOND
from calibrant.report.wording import flagging
from calibrant.sections.audit.axes import score_axis
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.words import THRESHOLDS
from calibrant.sections.section import Section
from calibrant.stats.decisions.confusion import confusion
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.reliability.curve import risks_at


class OperatingPoints(Curve, Section):
    """At each threshold, the `risk` measured there and the confusion counts."""

    thresholds: Floats
    risk: Floats
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    def view(self, audit: cb.Audit, /) -> Blocks:
        if not (best := audit.best_threshold):
            return
        caption, draw = flagging(audit.data.reverse), partial(self._draw, audit)
        chart = Chart("operating_points", THRESHOLDS, "Recall and precision", caption, draw)
        yield chart
        maps, risks = audit.recalibration, {}
        for each in maps.methods:
            if each.method == "auto" or (each.method == "none" and maps.baseline != "event_rate"):
                known = dict(zip(maps.grid, each.curve, strict=True))
                name = "map in use" if audit.map_in_use else "face value"
                key, name = ("fitted", "auto map") if each.method == "auto" else ("stated", name)
                risks[key] = name, [known.get(at, each.at_threshold) for at in self.thresholds]
        risks["measured"] = "as measured", list(self.risk)

        price = _opening_price(audit)
        ratios = sorted({*audit.cost_curve.ratios, price})
        # With no threshold to open at, NaN sorts before them all.
        opening = (audit.threshold or best.smooth.threshold).value
        series = {name: each for name, each in vars(self).items() if name != "risk"}
        start = min(bisect_left(list(self.thresholds), opening), len(self.thresholds) - 1)
        reverse, chosen = audit.data.reverse, ratios.index(price)
        yield ThresholdExplorer(chart, series, risks, reverse, ratios, chosen, start)

    def _draw(self, audit: cb.Audit, width: float) -> Panels:
        x = score_axis(audit, "Threshold", self.thresholds)
        panel = Panel(x, Axis("Rate", 0, 1.01, percent=True), width, HEIGHT)
        for name, wrong, style in (("recall", self.fn, MAIN), ("precision", self.fp, SECOND)):
            panel.add(Line(self.thresholds, ratio(self.tp, self.tp + wrong), style, name))
        panel.add(Cursor(self.thresholds))
        return [[panel]]


def _opening_price(audit: cb.Audit) -> float:
    """Without stated costs, the explorer opens near the ratio that the threshold implies."""
    if isinstance(goal := audit.best_threshold.objective, Cost):
        return goal.net[1] / goal.net[0]
    ratios = audit.cost_curve.ratios
    implied = (audit.threshold or audit.best_threshold.smooth).cost_ratio.value
    nearest = np.argmin(abs(ratios - implied)) if math.isfinite(implied) else len(ratios) // 2
    return float(ratios[nearest])


def find_points(study: BinaryStudy) -> OperatingPoints:
    evidence, current = study.split.evidence, study.plan.goal.current
    is_finite = current is not None and math.isfinite(current)
    thresholds = np.union1d(study.grid, [current]) if is_finite else study.grid
    cuts = evidence.tally.form.mirrored(thresholds)
    counts = confusion(evidence.tally, cuts).stated()
    return OperatingPoints(thresholds, risks_at(evidence, cuts), *counts)
