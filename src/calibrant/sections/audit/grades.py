"""The backtest by rating grade that credit-risk validation asks for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import scipy

import calibrant as cb
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.records import Record, Table, Tabulated
from calibrant.report.blocks import EVIDENCE, LONG_TABLE, Answer, Blocks, TextTable
from calibrant.report.drawing.axes import slots
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panel, Panels, Point, Whisker
from calibrant.report.drawing.styles import BY_STATUS, MAIN
from calibrant.report.numbers import DASH, count, number, p_value, span
from calibrant.report.wording import left_out, rate_percent, some_of
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.parts.subgroups import SubgroupTests
from calibrant.sections.audit.study import Study
from calibrant.sections.audit.verdict.rule import SUGGESTIVE
from calibrant.sections.audit.words import PARTS
from calibrant.sections.section import Section
from calibrant.stats.reliability import grades
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.significance import SMALLEST_P, Significance, holm

Limit = Literal["within", "unsure", "beyond"]
_MOST_GRADES = 40
_HEADER = [
    "grade",
    "rows",
    "defaults",
    "PD",
    "rate",
    "interval",
    "Jeffreys p",
    "binomial p",
    "limit",
]


class Grade(Record):
    """`low` and `high` bound the default rate. A small p-value means that the PD is too low.

    `limit` says whether the rate is "within" the verdict's limit on a stretch, is shown to be
    "beyond" it, or is "unsure". `limit_p` tests that, and allows for the other grades.
    """

    _named_by = "grade"
    grade: str
    rows: int
    defaults: int
    effective_rows: float
    pd: float
    default_rate: float
    low: float
    high: float
    jeffreys_p: float
    jeffreys_light: grades.Light
    binomial_p: float
    binomial_light: grades.Light
    limit: Limit | None = None
    limit_p: float = math.nan


class Lights(Record):
    amber_below: float = grades.AMBER_BELOW
    red_below: float = grades.RED_BELOW


class Grades(Tabulated[Grade], Section):
    """A row for each grade, from the lowest PD up."""

    sentence: str
    asset_correlation: float
    hosmer_lemeshow: Significance
    rows: Table[Grade]
    sidedness: str = "one-sided: a small p-value means that the PD is too low"
    lights: Lights = Lights()
    problem: str | None = None

    def objection(self) -> str | None:
        return self.problem

    def doubt(self) -> str | None:
        suspect = [row for row in self if row.limit_p <= SUGGESTIVE]
        return _outcome(min(suspect, key=lambda row: row.limit_p)) if suspect else None

    def view(self, audit: "cb.Audit", /) -> Blocks:
        yield Answer("Grades", self.sentence)
        shown = self.rows[:_MOST_GRADES]
        caption = (
            f"Each grade's default rate, with a {audit.settings.level} interval, against its PD. "
            "The shape is the light of the Jeffreys test, which asks only whether the PD is too "
            "low."
        ) + left_out(shown, self.rows, "first")
        yield Chart("grades", PARTS, "Backtest of the grades", caption, partial(_draw, shown), True)
        rows = [
            [
                *(row.grade, count(row.rows), count(row.defaults)),
                *(number(row.pd), number(row.default_rate), span(row.low, row.high)),
                f"{p_value(row.jeffreys_p)} {row.jeffreys_light:<5}",
                f"{p_value(row.binomial_p)} {row.binomial_light:<5}",
                row.limit or DASH,
            ]
            for row in self.rows
        ]
        test, topic = self.hosmer_lemeshow, EVIDENCE if len(rows) >= LONG_TABLE else PARTS
        result = f"no p-value, as {test.reason}" if test.reason else f"p {p_value(test.p_value)}"
        statistic = number(test.statistic, 2)
        note = f"Hosmer-Lemeshow {statistic} on {test.degrees_of_freedom} df: {result}."
        title = "By grade; a small p means that the PD is too low"
        yield TextTable(topic, title, [_HEADER, *rows], [note])


def _draw(rows: Sequence[Grade], width: float) -> Panels:
    rates = [rate for row in rows for rate in (row.pd, row.default_rate, row.low, row.high)]
    y = risk_axis("Default rate", rates, is_logit=True)
    panel = Panel(slots([row.grade for row in rows], "Grade"), y, width, 230)
    for place, row in enumerate(rows):
        light = row.jeffreys_light
        tip = f"{row.grade}: PD {number(row.pd)}, rate {number(row.default_rate)}"
        panel.add(
            Whisker([place - 0.3, place + 0.3], [row.pd] * 2, MAIN, "PD"),
            Whisker([place, place], [row.low, row.high], BY_STATUS[light]),
            Point(place, row.default_rate, BY_STATUS[light], light, 4.5, tip),
        )
    return [[panel]]


def find_grades(study: Study) -> Grades | None:
    if not study.is_grouped("grade"):
        return None
    correlation, tests = study.plan.asset_correlation, SubgroupTests(study)
    rows = [_backtest(name, evidence, study) for (name,), evidence in tests.groups("grade").items()]
    adjusted = holm(np.array([row.limit_p for row in rows]))
    rows = [
        replace(row, limit_p=p, limit="beyond" if p <= tests.significance else row.limit)
        for row, p in zip(rows, adjusted, strict=True)
    ]
    rows.sort(key=lambda row: row.pd)
    lit = {hue: [r.grade for r in rows if r.jeffreys_light == hue] for hue in ("red", "amber")}
    signals = "; ".join(f"{light} in {some_of(names)}" for light, names in lit.items() if names)
    assumed = f"an asset correlation of {correlation:g}" if correlation else "no asset correlation"
    sentence = (
        f"Jeffreys test that a grade's PD is too low, with {assumed}: "
        f"{signals or f'green in all {len(rows)} grades'}."
    )
    test = _hosmer_lemeshow(rows, are_independent=not (correlation or study.data.clustered))
    problem = _problem(rows)
    return Grades(
        " ".join([sentence, *_meanings(rows, problem)]),
        correlation,
        test,
        Table(rows),
        problem=problem,
    )


def _problem(rows: Sequence[Grade]) -> str | None:
    if not (failed := [row for row in rows if row.limit == "beyond"]):
        return None
    worst = min(failed, key=lambda row: row.limit_p)
    others = [row.grade for row in failed if row is not worst]
    also = f", and {some_of(others)} also fail{'s' * (len(others) == 1)}" if others else ""
    return _outcome(worst) + also


def _outcome(row: Grade) -> str:
    return (
        f"in grade {row.grade} the PD of {rate_percent(row.pd)} is too "
        f"{'low' if row.default_rate > row.pd else 'high'}, as {row.rows:,} rows defaulted at "
        f"{rate_percent(row.default_rate)}"
    )


def _meanings(rows: Sequence[Grade], problem: str | None) -> Iterator[str]:
    """A light says only that a PD is surely too low, and not that it is so by much."""
    if problem:
        yield f"Beyond the verdict's limit: {problem}."
    for limit, said in (
        ("within", "Significant but within tolerance"),
        ("unsure", "Not shown to be beyond tolerance"),
    ):
        if names := [
            row.grade for row in rows if row.jeffreys_light != "green" and row.limit == limit
        ]:
            yield f"{said}: {some_of(names)}."


def _backtest(name: str, evidence: Evidence, study: Study) -> Grade:
    grade, correlation = Bins(evidence, np.empty(0)), evidence.asset_correlation
    effective, rate, pd = (
        float(values[0]) for values in (grade.weights / grade.units, grade.rates, grade.forecasts)
    )
    defaults, tail = rate * effective, (1 - evidence.confidence) / 2
    shape = defaults + 0.5, effective - defaults + 0.5
    low, high = scipy.special.betaincinv(*shape, [tail, 1 - tail])
    jeffreys, binomial = (
        min(max(test(defaults, effective, pd, correlation), SMALLEST_P), 1)
        for test in (grades.jeffreys_test, grades.binomial_test)
    )
    every = study.evidence.cells
    rarer = min(every.total_events, every.total_non_events) / every.total
    least, most = study.plan.limits.stretch_rates(pd, evidence.cells.total / every.total, rarer)
    is_testable = not evidence.cluster_shortage
    return Grade(
        limit="within" if least <= rate <= most else "unsure",
        limit_p=grades.limit_test(defaults, effective, (least, most), correlation)
        if is_testable
        else 1.0,
        grade=name,
        rows=int(grade.rows.sum()),
        defaults=int(grade.rows[0, 0]),
        effective_rows=effective,
        pd=pd,
        default_rate=rate,
        low=low if rate else 0.0,
        high=high if rate < 1 else 1.0,
        jeffreys_p=jeffreys,
        jeffreys_light=grades.traffic_light(jeffreys),
        binomial_p=binomial,
        binomial_light=grades.traffic_light(binomial),
    )


def _hosmer_lemeshow(rows: Sequence[Grade], are_independent: bool) -> Significance:
    method = "Hosmer-Lemeshow over grades, out of sample"
    size, rate, pd = np.array([(row.effective_rows, row.default_rate, row.pd) for row in rows]).T
    statistic = np.where(rate == pd, 0, ratio(size * (rate - pd) ** 2, pd * (1 - pd))).sum()
    if not are_independent:
        reason = "it takes the grades to be independent; the verdict's test does not"
        return Significance(statistic, math.nan, method, len(rows), reason)
    return Significance(statistic, scipy.special.chdtrc(len(rows), statistic), method, len(rows))
