"""What the sections of segments, periods and classes share: sentences, a table and a chart."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from calibrant.records import Table, Tabulated
from calibrant.report.blocks import EVIDENCE, LONG_TABLE, TextTable
from calibrant.report.drawing.axes import Axis, slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Line, Panel, Panels, Point, Whisker, in_rows
from calibrant.report.drawing.styles import BY_STATUS, REFERENCE, SECOND, Style
from calibrant.report.numbers import DASH, count, number, p_value, percent, with_span
from calibrant.report.wording import left_out, some_of
from calibrant.sections.audit.parts.subgroups import Part
from calibrant.sections.audit.verdict.sentences import error_phrase
from calibrant.sections.audit.words import PARTS
from calibrant.sections.section import Section

_WORST_FIRST = ("miscalibrated", "inconclusive", "calibrated")
_MOST_ROWS = 25
_NOISE = Style("#d5d9df", width=9)
_COLUMNS = ("verdict", "rows", "score", "rate", "observed/expected", "error", "slope", "p")
_GLOSSARY = (
    "Score is the mean score, and rate the event rate. Error is the likeliest calibration error, "
    "as a share of the rarer outcome's rate. The p-value tests that a part is within all the "
    "verdict's limits, so one can fail on its slope or on a stretch though its error is small."
)


class Parts(Tabulated[Part], Section):
    """`problem` is the failure among the `rows`, if there is one, that overrules the verdict."""

    sentence: str
    problem: str | None
    rows: Table[Part]

    def objection(self) -> str | None:
        return self.problem

    def doubt(self) -> str | None:
        if not (names := [part.name for part in self if part.needs_clusters]):
            return None
        return f"the scores are wrong in {some_of(names)}, with too few clusters there to show it"

    def _table(self, noun: str, name: str, keep: Literal["first", "last"] = "first") -> TextTable:
        rows = [
            [
                part.name,
                part.status,
                count(part.rows),
                number(part.mean_score),
                number(part.event_rate),
                with_span(part.observed_expected, 2),
                DASH if math.isnan(part.p_value) else percent(part.estimated_error),
                number(part.slope.value, 2) if part.slope else DASH,
                p_value(part.p_value if part.slope is None else part.limits_p),
            ]
            for part in self.rows
        ]
        order = "in order" if keep == "last" else "worst first"
        title = f"By {name}, {order}; p is adjusted for {len(rows):,} tests"
        topic = EVIDENCE if len(rows) >= LONG_TABLE else PARTS
        rows.insert(0, [noun, *_COLUMNS])
        return TextTable(topic, title, rows, text_columns=(0, 1), glossary=_GLOSSARY, keep=keep)

    def _forest(self, name: str, noun: str, level: str) -> Chart:
        shown = self.rows[:_MOST_ROWS]
        caption = (
            f"First, the error that each {noun} is judged by, with a line to its upper bound. Then "
            f"its events against those predicted, with a {level} interval: above 1 the scores "
            f"are too low.{left_out(shown, self.rows, 'worst')}"
        )
        return Chart(name, PARTS, f"Calibration by {noun}", caption, partial(_forest, shown), True)


def worst_first(parts: Sequence[Part]) -> Table[Part]:
    def place(part: Part) -> tuple[int, bool, float]:
        is_unjudged = part.status == "inconclusive" and part.reason is not None
        return _WORST_FIRST.index(part.status), is_unjudged, -part.excess

    return Table(sorted(parts, key=place))


def flagged_phrase(parts: Sequence[Part], noun: str) -> str | None:
    flagged = [part for part in parts if part.status == "miscalibrated"]
    if not flagged:
        return None
    worst = max(flagged, key=lambda part: (len(part.failed), part.excess))
    phrase = f"in {noun} {worst.name} the scores are {error_phrase(worst)}"
    others = [part.name for part in flagged if part is not worst]
    return phrase + (f", and they also fail in {some_of(others)}" if others else "")


def summary_sentence(parts: Sequence[Part], noun: str, problem: str | None) -> str:
    counts = [(sum(part.status == status for part in parts), status) for status in _WORST_FIRST]
    tallied = ", ".join(f"{count} {status}" for count, status in counts if count)
    plural = "" if len(parts) == 1 else "es" if noun.endswith("s") else "s"
    return f"Of {len(parts)} {noun}{plural}: {tallied}" + (f"; {problem}." if problem else ".")


def ratio_axis(parts: Sequence[Part]) -> Axis:
    """An interval from a handful of events must not flatten all the others."""
    ratios = [part.observed_expected for part in parts]
    points = spanning("", [0.9, 1.1, *(ratio.value for ratio in ratios)])
    ends = [points.low, points.high, *(end for ratio in ratios for end in (ratio.low, ratio.high))]
    whole = spanning("Observed / expected events", ends)
    return replace(whole, high=min(whole.high, 2 * points.high))


def ratio_tip(part: Part) -> str:
    return f"{part.name}: {with_span(part.observed_expected, 2)}"


def _forest(parts: Sequence[Part], width: float) -> Panels:
    names, height = slots([part.name for part in parts], downward=True), ROW_HEIGHT * len(parts)
    tolerance, sizes = parts[0].tolerance, [part.relative_error for part in parts]
    title = "Calibration error, as a share of the rate"
    x = spanning(title, [0, 1.2 * tolerance, *sizes, *(part.upper_bound for part in parts)])
    x = replace(x, high=min(x.high, 2 * spanning("", [tolerance, *sizes]).high), percent=True)
    is_stacked = width < 600
    errors = Panel(x, names, width if is_stacked else 0.56 * width, height)
    ratios = Panel(ratio_axis(parts), names, width, height)
    if not is_stacked:
        ratios = Panel(ratios.x, replace(names, names=[""] * len(parts)), 0.44 * width, height)
    errors.upright(tolerance, SECOND, "tolerance")
    ratios.upright(1, REFERENCE)
    for place, part in enumerate(parts):
        ratio, style, both = part.observed_expected, BY_STATUS[part.status], [place, place]
        errors.add(
            Line([0, part.noise_level], both, _NOISE, "noise alone"),
            Whisker([part.relative_error, part.upper_bound], both, style),
            Point(part.relative_error, place, style, part.status, 4.5, part.sentence),
        )
        ratios.add(Whisker([ratio.low, ratio.high], both, style))
        ratios.add(Point(ratio.value, place, style, part.status, 4.5, ratio_tip(part)))
    return in_rows([errors, ratios], 1 if is_stacked else 2)
