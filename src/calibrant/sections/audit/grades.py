"""The backtest by rating grade that credit-risk validation asks for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy

import calibrant as cb
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.records import Absent, Record, Table, Tabulated, sparse
from calibrant.report.blocks import Answer, Blocks, Shown, TextTable
from calibrant.report.drawing.axes import slots
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panel, Panels, Point, Whisker
from calibrant.report.drawing.styles import BY_STATUS, MAIN
from calibrant.report.numbers import DASH, count, number, p_value, span
from calibrant.report.wording import amount, left_out, plural, rate_percent, some_of
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.economies import all_rows
from calibrant.sections.audit.parts.sentences import already_over
from calibrant.sections.audit.parts.subgroups import SubgroupTests
from calibrant.sections.audit.study import Study, Unjudged
from calibrant.sections.audit.verdict.rule import SUGGESTIVE
from calibrant.sections.audit.verdict.sentences import DIRECTIONS
from calibrant.sections.section import Section
from calibrant.stats import influence
from calibrant.stats.reliability import grades
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.significance import SMALLEST_P, Significance, holm

Limit = Literal["within", "unsure", "beyond"]
_MOST_GRADES = 40
_TOPIC = "Is each grade's PD right?"
_HEADER = ["grade", "rows", "defaults", "PD", "rate", "Jeffreys", "", "binomial", "", "limit"]
_GLOSSARY = (
    "A light is amber below 0.05 and red below 0.01. It is grey where the rows are too few to show "
    "even a PD that is ten times too low. Limit says whether the rate is within the verdict's "
    "limit on a stretch."
)
# Among more defaults than this, the bound is little more than the default rate of the worse grades.
_LOW_DEFAULT = 50


class Grade(Record):
    """`low` and `high` bound the default rate. A small p-value means that the PD is too low.

    `limit` says whether the rate is "within" the verdict's limit on a stretch, is shown to be
    "beyond" it, or is "unsure". `limit_p` tests that, and allows for the other grades.
    `prudent_pd` is Pluto and Tasche's upper bound, from this grade and all worse ones. A grade that
    is too young to judge has only its `reason`.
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
    prudent_pd: float = math.nan
    reason: str | Absent = sparse()

    @property
    def direction(self) -> Literal["too_low", "too_high"]:
        """On which side of the default rate the PD lies."""
        return "too_low" if self.default_rate > self.pd else "too_high"


class Lights(Record):
    amber_below: float = grades.AMBER_BELOW
    red_below: float = grades.RED_BELOW


class Grades(Tabulated[Grade], Section):
    """A row for each grade, from the lowest PD up, and the same backtest of the `portfolio`."""

    sentence: str
    asset_correlation: float
    hosmer_lemeshow: Significance
    rows: Table[Grade]
    sidedness: str = "one-sided: a small p-value means that the PD is too low"
    lights: Lights = Lights()
    problem: str | None = None
    portfolio: Grade | Absent = None

    def objection(self) -> str | None:
        return self.problem

    def doubt(self) -> str | None:
        if over := [row.grade for row in self if row.reason and row.limit]:
            return already_over(over)
        suspect = [row for row in self if row.limit_p <= SUGGESTIVE]
        return _outcome(min(suspect, key=lambda row: row.limit_p)) if suspect else None

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Grades", self.sentence)
        shown = self.rows[:_MOST_GRADES]
        caption = (
            f"Each grade's default rate, with a {audit.settings.level} interval, against its PD. "
            "The shape is the light of the Jeffreys test, which asks only whether the PD is too "
            "low."
        ) + left_out(shown, self.rows, "first")
        leads, draw = audit.verdict.is_overruled and bool(self.problem), partial(_draw, shown)
        yield Chart("grades", _TOPIC, "Backtest of the grades", caption, draw, True, leads)
        rows = [
            [
                *(row.grade, count(row.rows), count(row.defaults), number(row.pd)),
                DASH if row.reason else f"{number(row.default_rate)} ({span(row.low, row.high)})",
                *(p_value(row.jeffreys_p), row.jeffreys_light),
                *(p_value(row.binomial_p), row.binomial_light),
                row.limit or DASH,
            ]
            for row in filter(None, (*self.rows, self.portfolio))
        ]
        test = self.hosmer_lemeshow
        result = f"no p-value, as {test.reason}" if test.reason else f"p {p_value(test.p_value)}"
        statistic = number(test.statistic, 2)
        note = f"Hosmer-Lemeshow {statistic} on {test.degrees_of_freedom} df: {result}."
        title = "By grade; a small p-value in either test means that the PD is too low"
        yield TextTable(_TOPIC, title, [_HEADER, *rows], [note], (0, 6, 8, 9), glossary=_GLOSSARY)
        yield from self._prudent(audit.settings.level)

    short_view = view

    def _prudent(self, level: str) -> Blocks:
        rows = [
            [
                row.grade,
                count(row.rows),
                count(row.defaults),
                number(row.pd),
                number(row.prudent_pd),
            ]
            for place, row in enumerate(self)
            if sum(worse.defaults for worse in self[place:]) < _LOW_DEFAULT
            and not math.isnan(row.prudent_pd)
        ]
        note = "Each is an upper bound from the grade and all worse ones (Pluto and Tasche)."
        if rows:
            title = f"Most prudent PDs of the grades with few defaults, at {level}"
            header = ["grade", "rows", "defaults", "PD", "most prudent PD"]
            yield TextTable(_TOPIC, title, [header, *rows], [note], shown=Shown.IN_DETAIL)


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
    return judged_grades(study) if study.is_grouped("grade") else None


@once
def judged_grades(study: Study) -> Grades:
    correlation, tests = study.plan.asset_correlation, SubgroupTests(study)
    rows = [_backtest(name, evidence, study) for (name,), evidence in tests.groups("grade").items()]
    adjusted = holm(np.array([row.limit_p for row in rows]))
    rows = [
        replace(row, limit_p=p, limit="beyond" if p <= tests.significance else row.limit)
        for row, p in zip(rows, adjusted, strict=True)
    ]
    rows.sort(key=lambda row: row.pd)
    portfolio = whole_portfolio(study)
    rows = _with_prudent_pds(rows, portfolio, all_rows(study))
    sentence = " ".join([_lights(rows, portfolio, correlation), *_meanings(rows)])
    test = _hosmer_lemeshow(rows, are_independent=not (correlation or study.data.clustered))
    problem = _problem(rows)
    young = [_untested(name, part) for (name,), part in study.unjudged("grade").items()]
    sentence += f" Too young to judge: {some_of([row.grade for row in young])}." if young else ""
    rows = sorted([*rows, *young], key=lambda row: row.pd)
    return Grades(sentence, correlation, test, Table(rows), problem=problem, portfolio=portfolio)


def _untested(name: str, part: Unjudged) -> Grade:
    rows = part.evidence.cells.rows
    unknown: Any = dict.fromkeys(
        ("default_rate", "low", "high", "jeffreys_p", "binomial_p"), math.nan
    )
    return Grade(
        grade=name,
        rows=int(rows.sum()),
        defaults=int(rows[0].sum()),
        effective_rows=0,
        pd=influence.mean_score(part.evidence),
        jeffreys_light="grey",
        binomial_light="grey",
        reason=part.reason,
        limit="unsure" if part.is_over else None,
        **unknown,
    )


@once
def whole_portfolio(study: Study) -> Grade:
    return replace(_backtest("(all)", all_rows(study), study), limit=None, limit_p=math.nan)


def _with_prudent_pds(rows: Sequence[Grade], portfolio: Grade, evidence: Evidence) -> list[Grade]:
    sizes, rates = np.array([(row.effective_rows, row.default_rate) for row in rows]).T
    # Clusters that span grades tell less than the grades' own effective rows add up to.
    sizes *= min(portfolio.effective_rows / sizes.sum(), 1)
    from_here_on = (np.cumsum(each[::-1])[::-1] for each in (sizes * rates, sizes))
    settings = evidence.confidence, evidence.asset_correlation
    return [
        replace(row, prudent_pd=grades.most_prudent_pd(defaults, size, *settings))
        for row, defaults, size in zip(rows, *from_here_on, strict=True)
    ]


def _lights(rows: Sequence[Grade], portfolio: Grade, correlation: float) -> str:
    hues = {"red": "red", "amber": "amber", "grey": "too few rows to tell"}
    lit = {said: [r.grade for r in rows if r.jeffreys_light == hue] for hue, said in hues.items()}
    signals = "; ".join(f"{said} in {some_of(names)}" for said, names in lit.items() if names)
    assumed = f"an asset correlation of {correlation:g}" if correlation else "no asset correlation"
    return (
        f"Jeffreys test that a grade's PD is too low, with {assumed}: "
        f"{signals or f'green in all {len(rows)} grades'}. For the whole portfolio it is "
        f"{portfolio.jeffreys_light} (p {p_value(portfolio.jeffreys_p)})."
    )


def _failing_alike(rows: Sequence[Grade]) -> list[list[Grade]]:
    """Those too low, and those too high."""
    failed = [row for row in rows if row.limit == "beyond"]
    sides = ([row for row in failed if row.direction == side] for side in ("too_low", "too_high"))
    return list(filter(None, sides))


def _problem(rows: Sequence[Grade]) -> str | None:
    phrases = (
        f"in {plural('grade', len(alike))} {some_of([row.grade for row in alike])} the PD is "
        + DIRECTIONS[alike[0].direction]
        for alike in _failing_alike(rows)
    )
    return ", and ".join(phrases) or None


def _outcome(row: Grade) -> str:
    return (
        f"in grade {row.grade} the PD of {rate_percent(row.pd)} is {DIRECTIONS[row.direction]}, as "
        f"{row.rows:,} rows defaulted at {rate_percent(row.default_rate)} "
        f"({amount(row.rows * row.default_rate)} for {amount(row.rows * row.pd)} expected)"
    )


def _meanings(rows: Sequence[Grade]) -> Iterator[str]:
    """A light says only that a PD is surely too low, and not that it is so by much."""
    for alike in _failing_alike(rows):
        worst = min(alike, key=lambda row: row.limit_p)
        others = [row.grade for row in alike if row is not worst]
        also = f"; it is {DIRECTIONS[worst.direction]} in {some_of(others)} too" if others else ""
        yield f"Beyond the verdict's limit: {_outcome(worst)}{also}."
    lit = [row for row in rows if row.jeffreys_light in ("amber", "red")]
    for limit, said in (
        ("within", "Significant but within tolerance"),
        ("unsure", "Not shown to be beyond tolerance"),
    ):
        if names := [row.grade for row in lit if row.limit == limit]:
            yield f"{said}: {some_of(names)}."


def _backtest(name: str, evidence: Evidence, study: Study) -> Grade:
    grade, correlation = Bins(evidence, np.empty(0)), evidence.asset_correlation
    effective, rate, pd = (
        float(values[0]) for values in (grade.weights / grade.units, grade.rates, grade.forecasts)
    )
    pd = influence.mean_score(evidence) if evidence.cohort else pd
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
    is_testable, can_fail = not evidence.cluster_shortage, grades.can_fail(effective, pd)
    return Grade(
        limit="within" if least <= rate <= most else "unsure",
        limit_p=grades.limit_test(defaults, effective, (least, most), correlation)
        if is_testable
        else 1.0,
        grade=name,
        rows=int(grade.counts[0]),
        defaults=int(grade.rows[0, 0]),
        effective_rows=effective,
        pd=pd,
        default_rate=rate,
        low=low if rate else 0.0,
        high=high if rate < 1 else 1.0,
        jeffreys_p=jeffreys,
        jeffreys_light=grades.traffic_light(jeffreys, can_fail),
        binomial_p=binomial,
        binomial_light=grades.traffic_light(binomial, can_fail),
    )


def _hosmer_lemeshow(rows: Sequence[Grade], are_independent: bool) -> Significance:
    method = "Hosmer-Lemeshow over grades, out of sample"
    size, rate, pd = np.array([(row.effective_rows, row.default_rate, row.pd) for row in rows]).T
    statistic = np.where(rate == pd, 0, ratio(size * (rate - pd) ** 2, pd * (1 - pd))).sum()
    if not are_independent:
        reason = "it takes the grades to be independent; the verdict's test does not"
        return Significance(statistic, math.nan, method, len(rows), reason)
    return Significance(statistic, scipy.special.chdtrc(len(rows), statistic), method, len(rows))
