"""Calibration over time: when it broke, and whether a shift alone would mend it."""

from collections.abc import Collection, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy

import calibrant as cb
from calibrant.evidence.memo import once, remembered
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source, only_groups, through, viewed
from calibrant.evidence.tally import running_total
from calibrant.policy.categories import MISSING_NAME
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record, Table
from calibrant.report.blocks import EVIDENCE, Answer, Blocks, Shown, TextTable
from calibrant.report.drawing.axes import slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panel, Panels, Point, Shade, Whisker
from calibrant.report.drawing.styles import BY_STATUS, MAIN, REFERENCE, Style
from calibrant.report.numbers import count, with_span
from calibrant.report.wording import left_out
from calibrant.sections.audit.economies import all_rows
from calibrant.sections.audit.parts import charts, section, sentences
from calibrant.sections.audit.parts.subgroups import Part, SubgroupTests
from calibrant.sections.audit.study import Study
from calibrant.sections.audit.verdict.rule import Status, significance_for
from calibrant.sections.audit.verdict.sentences import fault, in_full
from calibrant.stats.recalibration.parametric import fit_shift
from calibrant.stats.reliability.bins import adaptive_bins

_TOPIC = "Has calibration held over time?"
_MOST_PERIODS = 120
_BROKEN = Style("#e3b48f")


class Shift(Record):
    """Whether this shift of their log-odds `mends` the broken periods; None if unsure."""

    log_odds: float
    mends: bool | None
    status_after: Status
    sentence: str


class Periods(section.Parts):
    """A row for each `period`, in order. Calibration is broken from `broke_at` on."""

    period: str
    broke_at: str | None
    shift: Shift | Absent

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Over time", self.sentence)
        shown = self.rows[-_MOST_PERIODS:]
        caption = (
            f"Above 1 the scores are too low. Lines are {audit.settings.level} intervals. A ratio "
            "of 1 can hide errors that cancel, which the verdicts look for too."
        ) + left_out(shown, self.rows, "latest")
        draw = partial(self._draw, shown)
        yield from self._in_turn(
            audit,
            Chart("periods", _TOPIC, "Calibration over time", caption, draw, is_wide=True),
            charts.diagrams("periods", _TOPIC, self.period, self.rows, audit.settings.level),
        )
        yield self._table(_TOPIC, "period", self.period, keep="last")
        if any(part.gini and part.gini.has_interval for part in shown):
            yield from self._ranking(shown, audit.settings.level)

    def _ranking(self, shown: Sequence[Part], level: str) -> Blocks:
        caption = f"Gini is 2 AUC - 1: 0 is chance, and 1 perfect. Lines are {level} intervals."
        draw = partial(_draw_ginis, shown)
        yield Chart("gini_over_time", _TOPIC, "Ranking over time", caption, draw, is_wide=True)
        rows = [[part.name, count(part.events), with_span(part.gini, 3)] for part in self]
        title, header = (
            f"Gini by {self.period}, with {level} intervals",
            ["period", "events", "Gini"],
        )
        yield TextTable(EVIDENCE, title, [header, *rows], shown=Shown.IN_DETAIL, keep="last")

    def _draw(self, parts: Sequence[Part], width: float) -> Panels:
        names = [part.name for part in parts]
        panel = Panel(slots(names), charts.ratio_axis(parts), width, 200)
        panel.level(1, REFERENCE)
        if self.broke_at in names:
            label = f"miscalibrated, taken together, from {self.broke_at}"
            panel.add(Shade(names.index(self.broke_at) - 0.5, panel.x.high, _BROKEN, label))
        radius = min(max(panel.span / len(parts) / 3, 2), 4.5)
        for place, part in enumerate(parts):
            ratio, style = part.observed_expected, BY_STATUS[part.status]
            panel.add(Whisker([place, place], [ratio.low, ratio.high], style._replace(width=1.2)))
            tip = charts.ratio_tip(part)
            panel.add(Point(place, ratio.value, style, part.status, radius, tip))
        return [[panel]]


def _draw_ginis(parts: Sequence[Part], width: float) -> Panels:
    ginis = [part.gini for part in parts]
    y = spanning("Gini", [end for gini in ginis for end in (gini.value, gini.low, gini.high)])
    panel = Panel(slots([part.name for part in parts]), y, width, 160)
    for place, (part, gini) in enumerate(zip(parts, ginis, strict=True)):
        panel.add(Whisker([place, place], [gini.low, gini.high], MAIN._replace(width=1.2)))
        panel.add(Point(place, gini.value, MAIN, "", 3, f"{part.name}: {with_span(gini, 3)}"))
    return [[panel]]


def find_periods(study: Study) -> Periods | None:
    return judged_periods(study) if study.is_grouped("date") else None


@once
def judged_periods(study: Study) -> Periods:
    tests, period = SubgroupTests(study), study.plan.period
    groups, rows = tests.groups("date"), Table(tests.parts("date"))
    problem, broke_at, spell = sentences.problem_of(rows, period), None, None
    broken = [part.values for part in rows if part.status == "miscalibrated"]
    dated = [key for key in groups if key != (MISSING_NAME,)]
    if len(dated) > 1:
        start, p_of_change = _likeliest_change([groups[key] for key in dated], study.evidence)
        # The change was sought at every boundary, so its tests pay for them all.
        significance = tests.significance / (len(dated) - 1)
        is_steady = p_of_change > 0.05 / (len(dated) - 1)
        if (
            is_steady
            and (throughout := tests.judgement(_together(study, dated), significance)).failed
        ):
            broken, broke_at = dated, dated[0][0]
            spell = "from the start", throughout
        elif (since := tests.judgement(_together(study, dated[start:]), significance)).failed:
            before = tests.judgement(_together(study, dated[:start]), significance)
            broken = dated if before.failed else dated[start:]
            broke_at = broken[0][0]
            event = "was wrong from the start, changed" if before.failed else "broke"
            spell = f"calibration {event} in {dated[start][0]}, and since then", since
    failures = sentences.failures_of(rows, period, study.words)
    if spell:
        when, together = spell
        failures = f"{when} the scores are {in_full(together, study.words)}"
        others = [
            part
            for part in rows
            if part.direction != together.direction or part.values not in broken
        ]
        problem = f"{when} the scores are {fault([together])}"
        if apart := sentences.problem_of(others, period):
            problem, failures = f"{problem}; {apart}", f"{failures}; {apart}"
    shift = _mending(tests, broken) if broken else None
    sentence = sentences.summary(rows, period, failures)
    sentence += f" {shift.sentence}" if shift else ""
    return Periods(sentence, problem, rows, period, broke_at, shift)


def _span(study: Study, keys: Collection[Hashable]) -> Source:
    return viewed(study.rows_by("date"), partial(only_groups, "date", frozenset(keys)))


def _together(study: Study, keys: Collection[Hashable]) -> Evidence:
    """The evidence of these periods as one. The rows are read again only if it is not at hand."""
    tests = SubgroupTests(study)
    if study.rows_by("date") is study.rows and len(keys) == len(tests.groups("date")):
        return all_rows(study)
    return remembered(study, f"periods {keys}", lambda _: tests.evidence(_span(study, keys)))


def _likeliest_change(periods: list[Evidence], overall: Evidence) -> tuple[int, float]:
    """The boundary at which one set of gaps before, and another after, explains the most.

    With it comes the p-value of that gain over one set for all periods.
    """
    cuts = adaptive_bins(overall).cuts
    thirds = np.concatenate([[-np.inf], cuts[[len(cuts) // 3, 2 * len(cuts) // 3]], [np.inf]])
    before = np.cumsum([_gaps_and_variances(period, thirds) for period in periods], axis=0)

    def explained(sums: Floats) -> Any:
        gaps, variances = np.moveaxis(sums, -2, 0)
        return (gaps**2 / (variances + 1e-12 * overall.tally.total)).sum(axis=-1)

    gains = explained(before[:-1]) + explained(before[-1] - before[:-1]) - explained(before[-1])
    p_value = scipy.special.chdtrc(3, gains.max() / overall.tally.unit)
    return int(np.argmax(gains)) + 1, float(p_value)


def _gaps_and_variances(period: Evidence, edges: Floats) -> Any:
    cells = period.cells
    by_cell = [cells.events - cells.expected, cells.expected * (1 - cells.probabilities)]
    return np.diff(running_total(np.array(by_cell))[:, cells.first_at_or_above(edges)])


def _mending(tests: SubgroupTests, broken: Collection[Hashable]) -> Shift:
    study = tests.study
    shift = fit_shift(_together(study, broken).tally)
    shifted = tests.evidence(through(_span(study, broken), shift))
    after = tests.judgement(shifted, significance_for(study.evidence.confidence))
    status = after.status
    effect = "would mend it"
    if after.failed:
        effect = f"would not mend it: the scores would still be {fault([after])}"
    elif status == "inconclusive":
        effect = "may mend it: no error beyond the tolerance is shown after it"
    sentence = f"A shift of {shift.intercept:+.2f} in the log-odds {effect}."
    mends = None if status == "inconclusive" else status == "calibrated"
    return Shift(shift.intercept, mends, status, sentence)
