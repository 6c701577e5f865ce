"""The best threshold for the goal, and whether moving there is more than noise."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Literal, Self

import numpy as np

import calibrant as cb
from calibrant.evidence.memo import once
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Curve, Record
from calibrant.report.blocks import Answer, Blocks, Method, Shown
from calibrant.report.drawing.axes import spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import HEIGHT, Line, Panel, Panels, Point, Shade, Whisker
from calibrant.report.drawing.styles import MAIN, OBSERVED, SECOND
from calibrant.report.numbers import capitalized, number, span, with_span
from calibrant.report.wording import (
    flagging,
    interval_note,
    some_of,
    spelled_out,
    with_interval,
)
from calibrant.sections.audit.axes import score_axis
from calibrant.sections.audit.cautions import NO_ADVICE
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.thresholds.current import effects, threshold_table
from calibrant.sections.audit.words import THRESHOLDS
from calibrant.sections.section import Section
from calibrant.stats.decisions.choice import Choice, Regret, ThresholdChoice
from calibrant.stats.decisions.confusion import confusion
from calibrant.stats.decisions.goal import chooser
from calibrant.stats.decisions.objectives import Constraint, FBeta, Objective
from calibrant.stats.decisions.thresholds import expected_tally


class ObjectiveCurve(Curve):
    """The objective at each threshold, as `observed` and as `expected` under the map."""

    thresholds: Floats
    observed: Floats
    expected: Floats


class BestThreshold(Record, Section):
    """The choice by each method. With a threshold in use, `regret` is what keeping it gives up.

    F1 `is_default` when no goal was stated. A report then gives no advice from it.
    """

    sentence: str
    objective: Objective
    chosen_on: Literal["these rows", "validation"]
    smooth: Choice
    empirical: Choice
    half_best_f1: float
    regret: Regret | Absent
    curve: ObjectiveCurve
    is_default: bool = False

    def concluded(self, audit: cb.Audit, /) -> Self:
        if audit.cautions.has("wrong_direction"):
            return replace(self, sentence=NO_ADVICE)
        if audit.policy_effect and audit.policy_effect.target_rate:
            said = "That is at the event rate of these rows, and not at the target rate."
            return replace(self, sentence=f"{self.sentence} {said}")
        return self

    def view(self, audit: cb.Audit, /) -> Blocks:
        goal, is_validated = self.objective, self.chosen_on == "validation"
        asked, shown = "Move it?" if audit.threshold else "Threshold", Shown.ALWAYS
        if audit.policy_effect and audit.policy_effect.gain and not audit.threshold:
            asked = "One cut"
        if self.is_default:
            asked, shown = "For F1", Shown.FULL
        yield Answer(asked, self.sentence, shown=shown)
        caption = (
            f"As observed on {'the validation' if is_validated else 'these'} rows, and as expected "
            f"under the calibration map. The bar is the {audit.settings.level} interval of the "
            "best threshold; any in the near-optimal range gives up at most 1% of the objective."
        )
        caption += " No goal was given, so this is no advice." * self.is_default
        if limits := [limit.phrase for limit in goal.limits]:
            caption += f" Only thresholds with {some_of(limits)} are candidates."
        title = f"{capitalized(goal.title)} against the threshold"
        yield Chart("objective", THRESHOLDS, title, caption, partial(self._draw, audit), True)
        found = [c for c in (self.smooth, self.empirical) if not math.isnan(c.threshold.value)]
        title = "Thresholds" + ", chosen on the validation rows" * is_validated
        rows, notes = list(map(_row, found)), list(map(self._note, found))
        notes += ["No goal was given, so these are for F1, which knows no costs."] * self.is_default
        yield threshold_table(audit.threshold, title, rows, notes)
        yield Method(
            "Thresholds",
            f"{flagging(audit.data.reverse)} The smooth choice optimises the objective as expected "
            "under a calibration map; the empirical choice optimises it as observed, which is "
            "noisier. Where the event's probability is p, a threshold implies that a miss costs "
            "(1 − p) / p false alarms.",
        )
        yield Method("Objective", spelled_out(goal.to_dict() | {"within": limits or None}))

    def _note(self, choice: Choice) -> str:
        goal, digits = self.objective, 6 if abs(choice.in_sample) < 1 else 3
        facts = [f"{goal.title} {number(choice.in_sample, digits)} where chosen"]
        if not math.isnan(choice.out_of_sample.value):
            facts.append(f"{with_span(choice.out_of_sample, 3)} out of sample")
        for limit in goal.limits:
            if rate := choice.limited_rates.get(limit.rate, choice.constrained_rate):
                facts.append(f"{limit.rate_title} {with_span(rate, 3)}")
        if not math.isnan(choice.median):
            facts.append(f"median {number(choice.median, 3)}")
        if choice is self.empirical and not math.isnan(self.half_best_f1):
            facts.append(f"F1*/2 {number(self.half_best_f1, 3)}")
        return f"{choice.method.capitalize()}: {', '.join(facts)}."

    def _draw(self, audit: cb.Audit, width: float) -> Panels:
        curve, best, goal = self.curve, self.smooth.threshold, self.objective
        x = score_axis(audit, "Threshold", curve.thresholds)
        shown = x.along([*curve.thresholds] * 2, [*curve.observed, *curve.expected])
        better = "higher" if goal.higher_is_better else "lower"
        y = spanning(f"{capitalized(goal.title)} ({better} is better)", shown)
        # The interval gets a lane of its own, on the side where the optimum is.
        lane = (y.high - y.low) / 14
        if goal.higher_is_better:
            y, bar = replace(y, high=y.high + lane), y.high + lane / 3
        else:
            y, bar = replace(y, low=y.low - lane), y.low - lane / 3
        panel, label = Panel(x, y, width, HEIGHT), f"best, {best.value}"
        panel.add(
            Line(curve.thresholds, curve.expected, MAIN, "expected"),
            Line(curve.thresholds, curve.observed, OBSERVED._replace(dash="2 2"), "observed"),
            Shade(*self.smooth.near_optimal, MAIN, "near-optimal"),
            Whisker([best.low, best.high], [bar, bar], OBSERVED, label),
            Point(best.value, bar, OBSERVED, label),
        )
        if current := audit.threshold:
            panel.upright(current.value, SECOND, f"in use, {current.value}")
        return [[panel]]


def _row(choice: Choice) -> list[str]:
    best = choice.threshold
    ranges = span(best.low, best.high, 3), span(*choice.near_optimal, 3)
    return [choice.method, str(best.value), *ranges, *effects(choice)]


@once
def choice_by(study: BinaryStudy) -> Callable[[str], ThresholdChoice]:
    request = study.plan.request(study.data.scale)
    return cache(chooser(study.plan.goal, study.split, request, study.scores, study.validation))


def find_best_threshold(study: BinaryStudy) -> BestThreshold | None:
    if not study.has_both_outcomes:
        return None
    goal, choose = study.plan.goal, choice_by(study)
    smooth, empirical = choose("smooth"), choose("empirical")
    objective, training = smooth.rule.objective, smooth.split.training
    grid = study.grid if goal.grid is None else goal.grid
    cuts = training.tally.form.mirrored(grid)
    cells = training.tally.pooled(np.concatenate([cuts, training.cells.cuts]))
    tallies = training.tally, expected_tally(training.tally, cells)
    return BestThreshold(
        sentence=_sentence(smooth),
        objective=objective,
        chosen_on="these rows" if study.split.is_cross_fitted else "validation",
        smooth=smooth.findings,
        empirical=empirical.findings,
        half_best_f1=empirical.in_sample / 2 if objective == FBeta(1.0) else math.nan,
        regret=smooth.regret,
        is_default=goal.is_default,
        curve=ObjectiveCurve(grid, *(objective.value(confusion(each, cuts)) for each in tallies)),
    )


def _sentence(choice: ThresholdChoice) -> str:
    objective, threshold, regret = choice.rule.objective, choice.threshold, choice.regret
    aim = objective.title
    if limits := objective.limits:
        kept = some_of([limit.phrase for limit in limits])
        kept += f" with {limits[0].assurance * 100:g}% assurance" if limits[0].assurance else ""
        aim = kept if isinstance(objective, Constraint) else f"{aim} with {kept}"
    if math.isnan(threshold.value):
        return f"No threshold gives {aim}."
    sentence = f"The best threshold for {aim} is {threshold.value!r} {interval_note(threshold)}"
    if math.isinf(threshold.value):
        flags_none = choice.rows.tally.form.mirrored(threshold.value) > 0
        sentence = f"For {aim} it is best to flag {'no' if flags_none else 'every'} row"
    if regret is None or math.isnan(regret.measured.value):
        return sentence + "."
    if regret.current == threshold.value:
        return f"{sentence}, which is the one in use."
    if regret.keeps_limit is False:
        which = "them all" if len(limits) > 1 else "that limit"
        return f"{sentence}; {regret.current!r} does not keep {which}."
    judged = "more than noise" if regret.distinguishable else "no clear gain"
    return (
        f"{sentence}; moving there from {regret.current!r} is {judged}: out of sample it gains "
        f"{with_interval(regret.measured, 2)} in {objective.title}."
    )
