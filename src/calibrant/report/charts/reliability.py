"""Scores against outcomes: the reliability diagram, its isotonic twin, and the calibration maps."""

import math
from dataclasses import replace
from functools import partial

from calibrant.documents import Document
from calibrant.report.charts.scales import column, is_rare, risk_axis, score_axis
from calibrant.report.drawing.axes import Axis
from calibrant.report.drawing.chart import Chart, Rows, in_rows
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import (
    FAINT,
    MAIN,
    OBSERVED,
    REFERENCE,
    Style,
    lettering,
)
from calibrant.report.numbers import count, level, number, span

_LARGEST_RADIUS = 8
_STRIP_HEIGHT = 44


def reliability(audit: Document) -> Chart | None:
    if not audit["curves"]:
        return None
    caption = (
        "Calibrated scores lie on the diagonal. Each point is one of the verdict's bins, with its "
        f"area by count and a {level(audit)} interval. The strip shows where the scores fall, "
        "each outcome on its own scale."
    )
    return Chart("Reliability diagram", caption, partial(_reliability, audit))


def isotonic(audit: Document) -> Chart | None:
    if not audit["curves"]:
        return None
    caption = (
        "The best non-decreasing fit, which needs no choice of bins. If the scores were "
        f"calibrated, it would lie inside the band at about {level(audit)} of them."
    )
    return Chart("Isotonic (CORP) diagram", caption, partial(_isotonic, audit))


def maps(audit: Document) -> Chart | None:
    if len(audit["recalibration"]["methods"]) < 2:
        return None
    caption = (
        "The probability that each map gives a score. The further a map lies from the dashed "
        "line, the more it would change."
    )
    return Chart("Calibration maps", caption, partial(_maps, audit), is_wide=True)


def draw_bins(panel: Panel, bins: list[Document], style: Style, label: str) -> None:
    most = max(column(bins, "count"))
    for row in bins:
        score, rate = row["mean_score"], row["event_rate"]
        tip = f"{count(row['count'])} rows: score {number(score)}, rate {number(rate)}"
        radius = max(_LARGEST_RADIUS * math.sqrt(row["count"] / most), 2)
        panel.whisker([score, score], [row["low"], row["high"]], style)
        panel.point(score, rate, style, label, radius, f"{tip} ({span(row)})")


def _reliability(audit: Document, width: float) -> Rows:
    panel, curve = _square(audit, width), audit["curves"]["smooth"]
    panel.band(curve["scores"], curve["low"], curve["high"], MAIN, "smooth curve")
    panel.line(curve["scores"], curve["values"], MAIN, "smooth curve")
    draw_bins(panel, audit["verdict_bins"], OBSERVED, "bins")
    return _over_strip(audit, panel)


def _isotonic(audit: Document, width: float) -> Rows:
    panel, curve = _square(audit, width), audit["curves"]["isotonic"]
    panel.band(curve["scores"], curve["low"], curve["high"], FAINT, "band if calibrated")
    panel.line(curve["scores"], curve["values"], MAIN, "isotonic fit")
    return _over_strip(audit, panel)


def _square(audit: Document, width: float) -> Panel:
    bins = column(audit["verdict_bins"], "mean_score", "event_rate", "high")
    values, is_logit = audit["curves"]["smooth"]["scores"] + bins, is_rare(audit["verdict"])
    if not is_logit:
        values += column(audit["verdict_bins"], "low")
        values += audit["curves"]["smooth"]["values"] + audit["curves"]["isotonic"]["values"]
    x_title, y_title = (
        ("Confidence in the top label", "Observed accuracy")
        if "classes" in audit
        else ("Predicted probability", "Observed event rate")
    )
    x = risk_axis(x_title, values, is_logit)
    panel = Panel(x, x.titled(y_title), width, min(0.76 * width, 440), least_left=40)
    panel.diagonal(REFERENCE, "calibrated")
    return panel


def _over_strip(audit: Document, panel: Panel) -> Rows:
    histogram = audit["curves"]["logit_histogram" if panel.x.kind == "logit" else "histogram"]
    strip = Panel(panel.x, Axis("", -1.05, 1.05), panel.width, _STRIP_HEIGHT, panel.left)
    strip.top = 10
    panel.shows_x = strip.shows_y = False
    names = ("right", "wrong") if "classes" in audit else ("events", "others")
    sides = zip(names, ("events", "non_events"), (1, -1), (MAIN, FAINT), strict=True)
    for name, key, sign, style in sides:
        tallest = max(histogram[key]) or 1
        strip.bars(histogram["edges"], [sign * each / tallest for each in histogram[key]], style)
        strip.attach(lettering(name, -7, strip.down(0.4 * sign) + 4, "end", font_size=10))
    return [[panel], [strip]]


def _maps(audit: Document, width: float) -> Rows:
    found = audit["recalibration"]
    grid, (baseline, *candidates) = found["grid"], found["methods"]
    # The bins are of probabilities, so they belong here only if the scores are those.
    data = audit["data"]
    has_bins = data["scale"] == "probability" and not (audit["reading"] or data.get("reverse"))
    bins = audit["verdict_bins"] if has_bins else []
    x = score_axis(audit, "Score", grid + column(bins, "mean_score"))
    values = [value for method in found["methods"] for value in x.along(grid, method["curve"])]
    y = risk_axis("", values + column(bins, "event_rate"), is_rare(audit["verdict"]))
    in_use = "map in use" if audit["reading"] else "scores as they are"
    columns = len(candidates) if width > 600 else 1
    panels = []
    for method in candidates:
        name = method["method"]
        title = f"{name} (recommended)" if name == found["recommended"] else name
        panel = Panel(x, y.titled(title), width / columns, 200 if columns > 1 else 170)
        reference = "event rate alone" if found["baseline"] == "event_rate" else in_use
        panel.line(grid, baseline["curve"], REFERENCE, reference)
        panel.line(grid, method["curve"], MAIN, "probability under the map")
        for row in bins:
            hollow = replace(OBSERVED, hollow=True)
            panel.point(row["mean_score"], row["event_rate"], hollow, "observed, in bins", 2.4)
        panels.append(panel)
    return in_rows(panels, columns)
