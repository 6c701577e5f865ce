"""Cost a row, in false alarms, as the price of a miss runs through ratios around the odds."""

import math
from typing import Any

import numpy as np

from calibrant.evidence.grids import scores_at
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Curve
from calibrant.report.blocks import Blocks
from calibrant.report.drawing.axes import spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import HEIGHT, Line, Panel, Panels
from calibrant.report.drawing.styles import MAIN, REFERENCE, SECOND, THIRD
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.words import THRESHOLDS
from calibrant.sections.section import Section
from calibrant.stats.decisions.confusion import Confusion, confusion
from calibrant.stats.recalibration.isotonic import isotonic_steps


class CostCurve(Curve, Section):
    """At each cost ratio, the cost of four rules. Raw scores have no `face_value`."""

    ratios: Floats
    best: Floats
    no_model: Floats
    face_value: Floats | Absent
    current: Floats | Absent

    def view(self, report: object, /) -> Blocks:
        caption = (
            "Lower is better. No model means the cheaper of flagging all and flagging none. The "
            "best threshold is picked in hindsight for each ratio, which flatters it."
        )
        yield Chart("cost_curve", THRESHOLDS, "Cost curve", caption, self._draw)

    def _draw(self, width: float) -> Panels:
        x = spanning("Cost of a miss, in false alarms (log axis)", self.ratios, "log")
        y = spanning("Cost a row, in false alarms", [0, 1.25 * max(self.no_model)])
        panel = Panel(x, y, width, HEIGHT)
        rules = [
            (self.no_model, REFERENCE, "no model"),
            (self.best, MAIN, "best threshold"),
            (self.face_value, THIRD, "scores as probabilities"),
            (self.current, SECOND, "threshold in use"),
        ]
        panel.add(*(Line(self.ratios, *rule) for rule in rules if rule[0] is not None))
        return [[panel]]


def find_cost_curve(study: BinaryStudy) -> CostCurve | None:
    if not study.has_both_outcomes:
        return None
    tally, in_use, at_face = study.split.evidence.tally, study.plan.map_in_use, None
    odds = np.clip(ratio(tally.total_non_events, tally.total_events), 1e-6, 1e6)
    centre = round(20 * math.log10(odds))
    ratios = np.array([float(f"{10 ** ((centre + step) / 20):.2g}") for step in range(-30, 31)])

    def cost(counts: Confusion, price: Floats = ratios) -> Any:
        return (counts.fp + price * counts.fn) / counts.total

    if study.has_probabilities:
        risks = 1 / (1 + ratios)
        cuts = in_use.lowest_scores(risks) if in_use else scores_at(risks, tally.scale)
        at_face = cost(confusion(tally, cuts))
    return CostCurve(
        ratios=ratios,
        best=cost(confusion(isotonic_steps(tally)), ratios[:, None]).min(axis=1),
        no_model=np.minimum(cost(confusion(tally, -np.inf)), cost(confusion(tally, np.inf))),
        face_value=at_face,
        current=None if study.cut is None else cost(confusion(tally, study.cut)),
    )
