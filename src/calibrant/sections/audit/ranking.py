"""The ROC curve, and precision against recall."""

from functools import partial

import numpy as np

import calibrant as cb
from calibrant.evidence.grids import coarse
from calibrant.policy.scales import Floats
from calibrant.records import Curve
from calibrant.report.blocks import Blocks
from calibrant.report.drawing.axes import Axis, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import HEIGHT, Line, Panel, Panels
from calibrant.report.drawing.styles import MAIN, REFERENCE
from calibrant.report.numbers import with_span
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.words import RANKING
from calibrant.sections.section import Section
from calibrant.stats.ranking import precisions

_RECALL = Axis("Recall: the share of events flagged", 0, 1.01, percent=True)


class Ranking(Curve, Section):
    """The rates at up to a few hundred thresholds, from the one that flags least."""

    recall: Floats
    precision: Floats
    false_alarm_rate: Floats

    def view(self, audit: cb.Audit, /) -> Blocks:
        auc, precision = (with_span(audit.metrics[k], 3) for k in ("roc_auc", "average_precision"))
        caption = f"The area under it, the AUC, is {auc}."
        yield Chart("roc", RANKING, "ROC curve", caption, self._draw_roc)
        caption = f"The area under it, the average precision, is {precision}."
        draw = partial(self._draw_precision, audit.metrics["event_rate"].value)
        yield Chart("precision_recall", RANKING, "Precision against recall", caption, draw)

    def _draw_roc(self, width: float) -> Panels:
        panel = Panel(_RECALL.titled("The share of non-events flagged"), _RECALL, width, HEIGHT)
        panel.diagonal(REFERENCE, "chance")
        panel.add(Line([0, *self.false_alarm_rate], [0, *self.recall], MAIN, "model"))
        return [[panel]]

    def _draw_precision(self, event_rate: float, width: float) -> Panels:
        y = spanning("Precision: the share of flags that are events", [0, *self.precision])
        panel = Panel(_RECALL, Axis(y.title, 0, y.high, percent=True), width, HEIGHT)
        panel.level(event_rate, REFERENCE, "chance")
        steps = np.append(0, np.repeat(self.recall, 2)[:-1]), np.repeat(self.precision, 2)
        panel.add(Line(*steps, MAIN, "model"))
        return [[panel]]


def find_ranking(study: BinaryStudy) -> Ranking | None:
    if not (cells := coarse(study.evidence.tally)).has_both_outcomes:
        return None
    recall, false_alarms = (np.cumsum(w[::-1]) / w.sum() for w in (cells.events, cells.non_events))
    return Ranking(recall.clip(0, 1), precisions(cells)[::-1], false_alarms.clip(0, 1))
