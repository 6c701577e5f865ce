"""Subgroups that nobody named, where the scores were found to be off."""

from functools import partial
from typing import Any

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.policy.features import features_in
from calibrant.policy.rules import Condition, Mask, all_hold
from calibrant.records import Record, Table, Tabulated
from calibrant.report.blocks import Answer, Blocks, Method, TextTable
from calibrant.report.drawing.axes import slots
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker
from calibrant.report.drawing.styles import BY_STATUS, MAIN
from calibrant.report.numbers import count, number, p_value, percent, with_span
from calibrant.report.wording import rate_percent
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.verdict.figures import Pattern
from calibrant.sections.audit.verdict.rule import Status
from calibrant.sections.audit.verdict.sentences import DIRECTIONS
from calibrant.sections.section import Section
from calibrant.stats.slices.screening import SetAside

_TOPIC = "Are the scores off in a subgroup that nobody named?"


class SliceCondition(Record, Condition):
    """A number or date from `low` up to but not including `high`, or one of the `names`.

    Equal bounds stand for that one value. Dates are days since 1970.
    """


class Slice(Record, kw_only=True):
    """The `rows` that meet a `rule`, with their mean `forecast` and their `observed` event rate.

    The interval, and the `p_value` that the slice is no more off than the other rows, come from
    rows that the search did not see. So does the `verdict` by the usual three checks.
    """

    _named_by = "rule"
    rule: str
    rows: int
    share: float
    events: int
    forecast: float
    observed: Estimate
    direction: Pattern
    p_value: float
    verdict: Status
    conditions: Table[SliceCondition]

    def contains(self, data: Any) -> Mask:
        """Which rows of a frame, or of a mapping of columns, meet the rule."""
        return all_hold(self.conditions, features_in(data, [c.feature for c in self.conditions]))

    @property
    def _account(self) -> str:
        return (
            f"where {self.rule}, the scores are {DIRECTIONS[self.direction]}: {self.rows:,} rows "
            f"were forecast {rate_percent(self.forecast)} and came out at "
            f"{rate_percent(self.observed.value)}"
        )


class Slices(Tabulated[Slice], Section, kw_only=True):
    """The slices in the order found. `features` were searched, on so many `searched_rows`."""

    sentence: str
    rows: Table[Slice]
    features: tuple[str, ...]
    set_aside: Table[SetAside]
    searched_rows: int

    @property
    def failing(self) -> list[Slice]:
        return [row for row in self if row.verdict == "miscalibrated"]

    def objection(self) -> str | None:
        return self.failing[0]._account if self.failing else None

    def doubt(self) -> str | None:
        return next((row._account for row in self if row.verdict == "inconclusive"), None)

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Slices", self.sentence)
        yield Method(
            "Slices",
            f"Rules of up to three conditions were sought on {self.searched_rows:,} rows, for "
            "errors that one map for all rows would leave. Tests, intervals and verdicts are from "
            "the other rows.",
        )
        if not self:
            return
        level = audit.settings.level
        caption = f"Each slice's {audit._words.rate}, with a {level} interval, beside its forecast."
        leads = audit.verdict.is_overruled and bool(self.failing)
        draw = partial(self._draw, audit._words.rate)
        yield Chart("slices", _TOPIC, "The slices that were found", caption, draw, True, leads)
        rows = [["", "rule", "rows", "share", "forecast", "observed", "p", "verdict"]]
        rows += [
            [
                *(
                    str(place),
                    row.rule,
                    count(row.rows),
                    percent(row.share),
                    number(row.forecast, 3),
                ),
                *(with_span(row.observed, 3), p_value(row.p_value), row.verdict),
            ]
            for place, row in enumerate(self, 1)
        ]
        glossary = (
            "The p-value tests that a slice is no more off than all the rows are. Its verdict says "
            "whether the error is shown to be beyond the tolerance."
        )
        title = f"Slices, with {level} intervals that allow for the search"
        yield TextTable(_TOPIC, title, rows, text_columns=(0, 1, 7), glossary=glossary)

    def _draw(self, rate: str, width: float) -> Panels:
        ends = [
            e for r in self for e in (r.forecast, r.observed.value, r.observed.low, r.observed.high)
        ]
        names = slots([f"slice {place + 1}" for place in range(len(self))], downward=True)
        panel = Panel(
            risk_axis(rate.capitalize(), ends, is_logit=False),
            names,
            width,
            ROW_HEIGHT * (len(self) + 1),
        )
        for place, row in enumerate(self):
            style, seen = BY_STATUS[row.verdict], row.observed
            panel.add(
                Whisker([row.forecast] * 2, [place - 0.3, place + 0.3], MAIN, "forecast"),
                Whisker([seen.low, seen.high], [place, place], style),
                Point(seen.value, place, style, row.verdict, 4.5, row.rule),
            )
        return [[panel]]
