"""Calibration part by part: segments, classes, periods and grades."""

from dataclasses import replace
from functools import partial

from calibrant.documents import Document
from calibrant.report.charts.scales import column, risk_axis
from calibrant.report.drawing.axes import Axis, slots, spanning
from calibrant.report.drawing.chart import Chart, Rows, in_rows
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import BY_STATUS, MAIN, REFERENCE, SECOND, Style
from calibrant.report.numbers import level, number, with_span

ROW_HEIGHT = 26
_MOST_ROWS = 25
_MOST_GRADES = 40
_MOST_PERIODS = 120
_RATIO = "Observed / expected events"
_NOISE = Style("#d5d9df", width=9)
_BROKEN = Style("#e3b48f")


def segments(audit: Document) -> Chart | None:
    return _forest_chart(audit, "segments", "segment")


def classes(audit: Document) -> Chart | None:
    return _forest_chart(audit, "classes", "class")


def periods(audit: Document) -> Chart | None:
    if not (found := audit["periods"]):
        return None
    rows = found["rows"][-_MOST_PERIODS:]
    caption = (
        f"Above 1 the scores are too low. Lines are {level(audit)} intervals. A ratio of 1 "
        "can hide errors that cancel, which the verdicts look for too."
    )
    caption += _left_out(rows, found["rows"], "latest")
    return Chart("Calibration over time", caption, partial(_periods, found, rows), is_wide=True)


def grades(audit: Document) -> Chart | None:
    if not (found := audit["grades"]):
        return None
    rows = found["rows"][:_MOST_GRADES]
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
        f"First, the error that each {noun} is judged by, with a line to its upper bound. Then "
        f"its events against those predicted, with a {level(audit)} interval: above 1 the scores "
        f"are too low.{_left_out(rows, found['rows'], 'worst')}"
    )
    return Chart(f"Calibration by {noun}", caption, partial(_forest, rows), is_wide=True)


def _ratio_axis(rows: list[Document]) -> Axis:
    """An interval from a handful of events must not flatten all the others."""
    ratios = column(rows, "observed_expected")
    points = spanning("", [0.9, 1.1, *column(ratios, "value")])
    whole = spanning(_RATIO, [points.low, points.high, *column(ratios, "low", "high")])
    return replace(whole, high=min(whole.high, 2 * points.high))


def _forest(rows: list[Document], width: float) -> Rows:
    names, height = slots(column(rows, "name"), downward=True), ROW_HEIGHT * len(rows)
    tolerance = rows[0]["tolerance"]
    title = "Calibration error, as a share of the rate"
    reach = 2 * spanning("", [tolerance, *column(rows, "relative_error")]).high
    x = spanning(title, [0, 1.2 * tolerance, *column(rows, "relative_error", "upper_bound")])
    x = replace(x, high=min(x.high, reach), percent=True)
    is_stacked = width < 600
    errors = Panel(x, names, width if is_stacked else 0.56 * width, height)
    ratios = Panel(_ratio_axis(rows), names, width, height)
    if not is_stacked:
        ratios = Panel(ratios.x, replace(names, names=[""] * len(rows)), 0.44 * width, height)
    errors.upright(tolerance, SECOND, "tolerance")
    ratios.upright(1, REFERENCE)
    for place, row in enumerate(rows):
        ratio, style, both = row["observed_expected"], BY_STATUS[row["status"]], [place, place]
        errors.line([0, row["noise_level"]], both, _NOISE, "noise alone")
        errors.whisker([row["relative_error"], row["upper_bound"]], both, style)
        errors.point(row["relative_error"], place, style, row["status"], 4.5, row["sentence"])
        ratios.whisker([ratio["low"], ratio["high"]], both, style)
        ratios.point(ratio["value"], place, style, row["status"], 4.5, _tip(row))
    return in_rows([errors, ratios], 1 if is_stacked else 2)


def _periods(found: Document, rows: list[Document], width: float) -> Rows:
    names = column(rows, "name")
    panel = Panel(slots(names), _ratio_axis(rows), width, 200)
    panel.level(1, REFERENCE)
    if found["broke_at"] in names:
        start = names.index(found["broke_at"]) - 0.5
        label = f"miscalibrated, taken together, from {found['broke_at']}"
        panel.shade(start, panel.x.high, _BROKEN, label)
    radius = min(max(panel.span / len(rows) / 3, 2), 4.5)
    for place, row in enumerate(rows):
        ratio, style = row["observed_expected"], BY_STATUS[row["status"]]
        panel.whisker([place, place], [ratio["low"], ratio["high"]], replace(style, width=1.2))
        panel.point(place, ratio["value"], style, row["status"], radius, _tip(row))
    return [[panel]]


def _tip(row: Document) -> str:
    return f"{row['name']}: {with_span(row['observed_expected'], 2)}"


def _grades(rows: list[Document], width: float) -> Rows:
    y = risk_axis("Default rate", column(rows, "pd", "default_rate", "low", "high"), is_logit=True)
    panel = Panel(slots(column(rows, "grade"), "Grade"), y, width, 230)
    for place, row in enumerate(rows):
        panel.whisker([place - 0.3, place + 0.3], [row["pd"]] * 2, MAIN, "PD")
        light = row["jeffreys_light"]
        tip = f"{row['grade']}: PD {number(row['pd'])}, rate {number(row['default_rate'])}"
        panel.whisker([place, place], [row["low"], row["high"]], BY_STATUS[light])
        panel.point(place, row["default_rate"], BY_STATUS[light], light, 4.5, tip)
    return [[panel]]
