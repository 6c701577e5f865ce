"""Calibration part by part: segments, classes, periods and grades."""

from dataclasses import replace
from functools import partial

from calibrant.documents import Document
from calibrant.report.charts.scales import column, risk_axis
from calibrant.report.drawing.axes import Axis, slots, spanning
from calibrant.report.drawing.chart import Chart, Rows
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import BY_STATUS, MAIN, REFERENCE, SECOND
from calibrant.report.numbers import level, number, with_span

ROW_HEIGHT = 26
_MOST_ROWS = 25
_MOST_COLUMNS = 120
_RATIO = "Observed / expected events"
_HIDDEN_ERRORS = "A ratio of 1 can hide errors that cancel, so a verdict can differ from it."


def segments(audit: Document) -> Chart | None:
    return _forest_chart(audit, "segments", "segment")


def classes(audit: Document) -> Chart | None:
    return _forest_chart(audit, "classes", "class")


def periods(audit: Document) -> Chart | None:
    if not (found := audit["periods"]):
        return None
    rows = found["rows"][-_MOST_COLUMNS:]
    caption = (
        f"Above 1 the scores are too low. Lines are {level(audit)} intervals. {_HIDDEN_ERRORS}"
    )
    caption += _left_out(rows, found["rows"], "latest")
    return Chart("Calibration over time", caption, partial(_periods, found, rows), is_wide=True)


def grades(audit: Document) -> Chart | None:
    if not (found := audit["grades"]):
        return None
    rows = found["rows"][:_MOST_COLUMNS]
    caption = (
        f"Each grade's default rate, with a {level(audit)} interval, against its PD. The shape is "
        "the light of the Jeffreys test, which asks only whether the PD is too low."
    )
    caption += _left_out(rows, found["rows"], "first")
    return Chart("Backtest of the grades", caption, partial(_grades, rows), is_wide=True)


def _left_out(shown: list[Document], rows: list[Document], which: str) -> str:
    return f" The {which} {len(shown)} of {len(rows):,} are shown." if shown != rows else ""


def _forest_chart(audit: Document, key: str, noun: str) -> Chart | None:
    if not (found := audit[key]):
        return None
    rows = found["rows"][:_MOST_ROWS]
    caption = (
        f"To the right of 1 the scores are too low. Lines are {level(audit)} intervals. "
        f"{_HIDDEN_ERRORS}{_left_out(rows, found['rows'], 'worst')}"
    )
    return Chart(f"Calibration by {noun}", caption, partial(_forest, rows), is_wide=True)


def _ratio_axis(rows: list[Document]) -> Axis:
    """An interval from a handful of events must not flatten all the others."""
    ratios = column(rows, "observed_expected")
    points = spanning("", [0.9, 1.1, *column(ratios, "value")])
    whole = spanning(_RATIO, [points.low, points.high, *column(ratios, "low", "high")])
    return replace(whole, high=min(whole.high, 2 * points.high))


def _forest(rows: list[Document], width: float) -> Rows:
    names = slots(column(rows, "name"), downward=True)
    panel = Panel(_ratio_axis(rows), names, width, ROW_HEIGHT * len(rows))
    panel.upright(1, REFERENCE)
    for place, row in enumerate(rows):
        ratio, style = row["observed_expected"], BY_STATUS[row["status"]]
        panel.whisker([ratio["low"], ratio["high"]], [place, place], style)
        panel.point(ratio["value"], place, style, row["status"], 4.5, _tip(row))
    return [[panel]]


def _periods(found: Document, rows: list[Document], width: float) -> Rows:
    names = column(rows, "name")
    panel = Panel(slots(names), _ratio_axis(rows), width, 200)
    panel.level(1, REFERENCE)
    if found["broke_at"] in names:
        start = names.index(found["broke_at"]) - 0.5
        label = f"miscalibrated, taken together, from {found['broke_at']}"
        panel.shade(start, panel.x.high, replace(SECOND, colour="#e3b48f"), label)
    radius = min(max(panel.span / len(rows) / 3, 2), 4.5)
    for place, row in enumerate(rows):
        ratio, style = row["observed_expected"], BY_STATUS[row["status"]]
        panel.whisker([place, place], [ratio["low"], ratio["high"]], replace(style, width=1.2))
        panel.point(place, ratio["value"], style, row["status"], radius, _tip(row))
    return [[panel]]


def _tip(row: Document) -> str:
    return f"{row['name']}: {with_span(row['observed_expected'], 2)}"


def _grades(rows: list[Document], width: float) -> Rows:
    y = risk_axis("Default rate", column(rows, "pd", "default_rate", "high"), is_logit=True)
    panel = Panel(slots(column(rows, "grade"), "Grade"), y, width, 230)
    for place, row in enumerate(rows):
        panel.whisker([place - 0.3, place + 0.3], [row["pd"]] * 2, MAIN, "PD")
        light = row["jeffreys_light"]
        tip = f"{row['grade']}: PD {number(row['pd'])}, rate {number(row['default_rate'])}"
        panel.whisker([place, place], [row["low"], row["high"]], BY_STATUS[light])
        panel.point(place, row["default_rate"], BY_STATUS[light], light, 4.5, tip)
    return [[panel]]
