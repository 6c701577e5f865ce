"""What the threshold in use does, and the cost ratio that it implies."""

import math
from collections.abc import Sequence

import numpy as np

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.tally import ratio
from calibrant.records import Record
from calibrant.report.blocks import Answer, Blocks, Shown, TextTable
from calibrant.report.numbers import DASH, count, number
from calibrant.report.wording import figure, interval_note
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.words import THRESHOLDS
from calibrant.sections.section import Section
from calibrant.stats.decisions.choice import Choice
from calibrant.stats.decisions.confusion import ConfusionMatrix, confusion
from calibrant.stats.decisions.unbeaten import unbeaten_cost_ratios
from calibrant.stats.decisions.worth import rates_at, resampled_confusion
from calibrant.stats.recalibration.calibrators import face_value
from calibrant.stats.reliability import curve

_HEADER = ["threshold", "", "interval", "near-optimal", "TP", "FP", "FN", "TN", "cost ratio"]
_GLOSSARY = (
    "TP and FP are the events and non-events flagged; FN and TN, those not flagged. The cost "
    "ratio is the cost of a miss, in false alarms, at which a threshold would be the cheapest."
)


class Threshold(Record, Section, kw_only=True):
    """The threshold in use. `probability` is the event rate measured at it.

    `cost_ratio` is the cost of a miss, in false alarms, under which it would be the cheapest.
    No other threshold is shown to be cheaper under any cost from `suits_from` to `suits_to`.
    """

    value: float
    sentence: str
    confusion: ConfusionMatrix
    recall: Estimate
    precision: Estimate
    specificity: Estimate
    alert_rate: Estimate
    f1: Estimate
    probability: Estimate
    cost_ratio: Estimate
    face_value_cost_ratio: float
    suits_from: float = math.nan
    suits_to: float = math.nan

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Threshold", self.sentence)
        if not audit.best_threshold:
            yield threshold_table(self)

    def short_view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Threshold", self.sentence)
        yield threshold_table(self)


def threshold_table(
    current: Threshold | None,
    title: str = "Thresholds",
    rows: Sequence[list[str]] = (),
    notes: Sequence[str] = (),
) -> TextTable:
    """The threshold in use, if there is one, above these others."""
    if current:
        rows = [["current", str(current.value), DASH, DASH, *effects(current)], *rows]
        recall, precision = (number(rate.value, 3) for rate in (current.recall, current.precision))
        rates = f"recall {recall}, precision {precision}"
        notes = [f"At {current.value}: F1 {number(current.f1.value, 7)}, {rates}.", *notes]
    return TextTable(THRESHOLDS, title, [_HEADER, *rows], notes, (0, 1), Shown.IN_DETAIL, _GLOSSARY)


def effects(of: Threshold | Choice) -> list[str]:
    return [*map(count, vars(of.confusion).values()), number(of.cost_ratio.value, 2)]


def _suits(least: float, most: float) -> str:
    if least > most:
        return "Whatever a miss costs, another threshold is shown to be cheaper."
    costs = f"from {figure(least, 2)} to {figure(most, 2)}"
    if math.isinf(most):
        costs = f"at least {figure(least, 2)}"
    return f"It suits you if a miss costs {costs}, as no other is then shown to be cheaper."


def find_threshold(study: BinaryStudy) -> Threshold | None:
    if (threshold := study.plan.goal.current) is None:
        return None
    evidence, at_face = study.split.evidence, math.nan
    cut = evidence.tally.form.cut(threshold)
    counts, resampled = confusion(evidence.tally, cut), resampled_confusion(evidence, cut)
    risk = curve.risk_at(evidence, cut)
    cost_ratio = curve.implied_cost_ratio(risk)
    if study.has_probabilities and math.isfinite(threshold):
        in_use = study.plan.map_in_use or face_value(evidence.tally.scale)
        stated = float(in_use.evaluate(np.array([study.cut]))[0])
        at_face = float(ratio(1 - stated, stated))

    face = "" if math.isnan(at_face) else f"; at face value, {figure(at_face)}"
    if math.isnan(risk.value):
        sentence = f"The cost ratio at {threshold!r} cannot be measured, as {risk.reason}{face}."
    else:
        sentence = (
            f"A threshold of {threshold!r} treats a miss as worth {figure(cost_ratio.value)} "
            f"false alarms as measured {interval_note(cost_ratio)}{face}."
        )
    least, most = (math.nan,) * 2 if evidence.shortage else unbeaten_cost_ratios(evidence, cut)
    if study.plan.goal.is_default and not evidence.shortage:
        sentence += f" {_suits(least, most)}"
    if study.plan.asset_correlation:
        sentence += " What is measured holds for the economy that these rows met."
    return Threshold(
        value=threshold,
        sentence=sentence,
        confusion=ConfusionMatrix(*counts.stated()),
        **rates_at(evidence, cut),
        f1=evidence.estimate(float(counts.f_score()), resampled.f_score(), "logit"),
        probability=risk,
        cost_ratio=cost_ratio,
        face_value_cost_ratio=at_face,
        suits_from=least,
        suits_to=most,
    )
