"""What the sections of segments, periods and classes share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import calibrant as cb
from calibrant.records import Table, Tabulated
from calibrant.report.blocks import Blocks, TextTable
from calibrant.report.drawing.chart import Chart
from calibrant.report.numbers import DASH, count, number, p_value, with_span
from calibrant.report.wording import rough_percent, some_of
from calibrant.sections.audit.parts.sentences import WORST_FIRST, already_over
from calibrant.sections.audit.parts.subgroups import Part
from calibrant.sections.audit.verdict.sentences import DIRECTIONS
from calibrant.sections.section import Section

_COLUMNS = ("verdict", "rows", "score", "rate", "obs./exp.", "error", "slope", "p")
_GLOSSARY = (
    "A part that is miscalibrated is shown by the way in which its scores are wrong. Score is the "
    "mean score, rate the event rate, and obs./exp. the observed over the expected events. Error "
    "is the calibration error, as a share of the rarer outcome's rate. The p-value tests that a "
    "part is within all the verdict's limits, so one can fail on its slope or on a stretch though "
    "its error is small."
)


class Parts(Tabulated[Part], Section):
    """`problem` is the failure among the `rows`, if there is one, that overrules the verdict."""

    sentence: str
    problem: str | None
    rows: Table[Part]

    def objection(self) -> str | None:
        return self.problem

    def doubt(self) -> str | None:
        if over := [part.name for part in self if part.too_young and part.suspect]:
            return already_over(over)
        if not (names := [part.name for part in self if part.needs_clusters]):
            return None
        return f"the scores are wrong in {some_of(names)}, with too few clusters there to show it"

    def short_view(self, audit: cb.Audit, /) -> Blocks:
        return (block for block in self.view(audit) if not isinstance(block, Chart))

    def _in_turn(self, audit: cb.Audit, *charts: Chart | None) -> Iterator[Chart]:
        """If it is these parts that fail the headline, their first chart opens the page."""
        first, *others = filter(None, charts)
        yield replace(first, leads=audit.verdict.is_overruled and bool(self.problem))
        yield from others

    def _table(
        self, topic: str, noun: str, name: str, keep: Literal["first", "last"] = "first"
    ) -> TextTable:
        rows = [
            [
                part.name,
                _verdict(part),
                count(part.rows),
                number(part.mean_score),
                number(part.event_rate),
                with_span(part.observed_expected, 2),
                DASH if math.isnan(part.p_value) else rough_percent(part.estimated_error),
                number(part.slope.value, 2) if part.slope else DASH,
                p_value(part.p_value if part.slope is None else part.limits_p),
            ]
            for part in self.rows
        ]
        order = "in order" if keep == "last" else "worst first"
        tests = sum(not part.too_young for part in self)
        title = f"By {name}, {order}; p is adjusted for {tests:,} tests"
        rows.insert(0, [noun, *_COLUMNS])
        return TextTable(topic, title, rows, text_columns=(0, 1), glossary=_GLOSSARY, keep=keep)


def _verdict(part: Part) -> str:
    if part.direction is None:
        return "too young" if part.too_young else part.status
    return DIRECTIONS[part.direction] + " in part" * (part.leading_check == "stretch")


def worst_first(parts: Sequence[Part]) -> Table[Part]:
    def place(part: Part) -> tuple[int, bool, float]:
        is_unjudged = part.status == "inconclusive" and part.reason is not None
        return WORST_FIRST.index(part.status), is_unjudged, -part.excess

    return Table(sorted(parts, key=place))
