"""The charts of a family of parts: a forest of them all, and a diagram of each one that fails."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from calibrant.report.drawing.axes import Axis, slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker, in_rows
from calibrant.report.drawing.styles import BY_STATUS, REFERENCE, SECOND
from calibrant.report.numbers import with_span
from calibrant.report.wording import left_out
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.parts.subgroups import Part
from calibrant.sections.audit.verdict.marks import mark_stretch, needs_logit_axis
from calibrant.sections.audit.verdict.sentences import DIRECTIONS

MOST_ROWS = 25
_MOST_DIAGRAMS = 24


def ratio_axis(parts: Sequence[Part]) -> Axis:
    """An interval from a handful of events must not flatten all the others."""
    ratios = [part.observed_expected for part in parts]
    points = spanning("", [0.9, 1.1, *(ratio.value for ratio in ratios)])
    ends = [points.low, points.high, *(end for ratio in ratios for end in (ratio.low, ratio.high))]
    whole = spanning("Observed / expected events", ends)
    return replace(whole, high=min(whole.high, 2 * points.high))


def ratio_tip(part: Part) -> str:
    return f"{part.name}: {with_span(part.observed_expected, 2)}"


def forest(name: str, topic: str, noun: str, parts: Sequence[Part], level: str) -> Chart:
    shown = parts[:MOST_ROWS]
    caption = (
        f"First, each {noun}'s calibration error, with a line to its upper bound. Then its events "
        f"against those predicted, with a {level} interval: above 1 the scores are too low."
    ) + left_out(shown, parts, "worst")
    return Chart(name, topic, f"Calibration by {noun}", caption, partial(_forest, shown), True)


def _forest(parts: Sequence[Part], width: float) -> Panels:
    names, height = slots([part.name for part in parts], downward=True), ROW_HEIGHT * len(parts)
    tolerance, sizes = parts[0].tolerance, [part.estimated_error for part in parts]
    title = "Calibration error, as a share of the rate"
    x = spanning(title, [0, 1.2 * tolerance, *sizes, *(part.upper_bound for part in parts)])
    x = replace(x, high=min(x.high, 2 * spanning("", [3 * tolerance, *sizes]).high), percent=True)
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
            Whisker([part.estimated_error, part.upper_bound], both, style),
            Point(part.estimated_error, place, style, part.status, 4.5, part.sentence),
        )
        ratios.add(Whisker([ratio.low, ratio.high], both, style))
        ratios.add(Point(ratio.value, place, style, part.status, 4.5, ratio_tip(part)))
    return in_rows([errors, ratios], 1 if is_stacked else 2)


def diagrams(name: str, topic: str, noun: str, parts: Sequence[Part], level: str) -> Chart | None:
    if not (failing := [part for part in parts if part.bins]):
        return None
    shown = failing[:_MOST_DIAGRAMS]
    caption = (
        f"The observed rate against the forecast, in bins, with {level} intervals. Above the "
        "diagonal the scores are too low, and below it too high."
    ) + left_out(shown, failing, "first")
    title = f"Reliability of each {noun} that fails"
    return Chart(f"failing_{name}", topic, title, caption, partial(_diagrams, shown, noun), True)


def _diagrams(parts: Sequence[Part], noun: str, width: float) -> Panels:
    columns, panels = 1 if width < 600 else 2 if len(parts) in (1, 2, 4) else 3, []
    for part in parts:
        stretch = part.stretch if part.leading_check == "stretch" else None
        values = [*part.bins._reach, *((stretch.forecast, stretch.observed) if stretch else ())]
        x = risk_axis("Forecast", values, needs_logit_axis(part, stretch))
        name = f"{noun} " * part.name.isdigit() + part.name
        y = x.titled(f"{name}: {DIRECTIONS[part.direction]}")
        panels.append(panel := Panel(x, y, width / columns, 170 if columns == 1 else 190))
        panel.diagonal(REFERENCE, "calibrated")
        part.bins._draw(panel, "observed rate", largest=6)
        if stretch:
            mark_stretch(panel, stretch, "the stretch that fails")
    return in_rows(panels, columns)
