"""The decision curve: net benefit when the scores are taken at face value."""

import math
from functools import partial
from typing import Any

import numpy as np

import calibrant as cb
from calibrant.evidence.grids import scores_at
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats
from calibrant.records import Curve, Keyed
from calibrant.report.blocks import Blocks
from calibrant.report.drawing.axes import Axis, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import HEIGHT, Band, Line, Panel, Panels
from calibrant.report.drawing.styles import MAIN, REFERENCE, SECOND
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.words import THRESHOLDS
from calibrant.sections.section import Section
from calibrant.stats.decisions.confusion import Confusion, confusion
from calibrant.stats.decisions.worth import risk_thresholds


class DecisionCurve(Keyed, Curve, Section):
    """Net benefit at each risk threshold, with a pointwise band; also a dict of its fields."""

    thresholds: Floats
    net_benefit: Floats
    low: Floats
    high: Floats
    treat_all: Floats
    treat_none: Floats
    confidence: float
    reason: str | None

    def view(self, audit: cb.Audit, /) -> Blocks:
        caption = (
            "True positives a row, less false ones priced at the odds of the risk, with a "
            f"pointwise {audit.settings.level} band. The model is of use where it lies above both "
            "flagging all and flagging none."
        )
        if audit.best_threshold:
            draw = partial(self._draw, audit.verdict.is_rare)
            yield Chart("decision_curve", THRESHOLDS, "Decision curve", caption, draw)

    def _draw(self, is_rare: bool, width: float) -> Panels:
        risks = self.thresholds
        top = spanning("", [0, *self.net_benefit, *self.high, self.treat_all[0]]).high
        x = risk_axis("Risk at which to act", risks, is_rare)
        panel = Panel(x, Axis("Net benefit", -top / 5, top), width, HEIGHT)
        panel.add(
            Band(risks, self.low, self.high, MAIN, "model"),
            Line(risks, self.net_benefit, MAIN, "model"),
            Line(risks, self.treat_all, SECOND, "flag all"),
            Line(risks, self.treat_none, REFERENCE, "flag none"),
        )
        return [[panel]]


def find_decision_curve(study: BinaryStudy) -> DecisionCurve | None:
    if not study.has_probabilities:
        return None
    return decision_curve(study.evidence, risk_thresholds(study.evidence.tally))


def net_benefit(counts: Confusion, risks: Floats, harm: float = 0.0) -> Any:
    """True positives a row, less false ones at the odds of the risk (Vickers and Elkin 2006)."""
    odds = np.where(risks < 1, ratio(risks, 1 - risks), np.nan)
    return (counts.tp - counts.fp * odds) / counts.total - harm


def decision_curve(evidence: Evidence, risks: Floats, harm: float = 0.0) -> DecisionCurve:
    tally, cells = evidence.tally, evidence.cells
    thresholds = scores_at(risks, tally.scale)
    benefit = net_benefit(confusion(tally, thresholds), risks, harm)
    flagged = (cells.cuts >= cells.form.cuts(thresholds)[:, None]) / cells.total
    odds = np.where(risks < 1, ratio(risks, 1 - risks), 0)[:, None]
    # Where hardly a row is flagged, allow for one more of each outcome.
    one_row, errors = tally.row_unit / cells.total, evidence.error_of_sum(flagged, -odds * flagged)
    critical = math.nan if evidence.shortage else evidence.critical_value()
    return DecisionCurve(
        thresholds=risks,
        net_benefit=benefit,
        low=benefit - critical * np.hypot(errors, one_row * np.hypot(1, odds[:, 0])),
        high=benefit + critical * np.hypot(errors, one_row),
        treat_all=net_benefit(confusion(tally, -np.inf), risks),
        treat_none=np.zeros(len(risks)),
        confidence=evidence.confidence,
        reason=evidence.shortage,
    )
