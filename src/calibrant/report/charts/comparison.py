"""Rival models: their paired differences, and the reliability of each."""

from dataclasses import replace
from functools import partial

from calibrant.documents import Document
from calibrant.report.charts.parts import ROW_HEIGHT
from calibrant.report.charts.reliability import draw_bins
from calibrant.report.charts.scales import column, is_rare, risk_axis
from calibrant.report.drawing.axes import as_float, slots, spanning
from calibrant.report.drawing.chart import Chart, Rows, in_rows
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import MAIN, OBSERVED, REFERENCE
from calibrant.report.numbers import capitalized, level, with_span


def differences(comparison: Document) -> Chart:
    first = comparison["models"][0]["name"]
    caption = (
        f"Each model less {first}, on the same rows, with a paired {level(comparison)} interval. "
        "One that crosses zero could be noise."
    )
    return Chart(f"Differences from {first}", caption, partial(_differences, comparison), True)


def reliability(comparison: Document) -> Chart | None:
    if not comparison["models"][0]["bins"]:
        return None
    caption = (
        "Calibrated scores lie on the diagonal. Each point is a bin, with its area by count and a "
        f"{level(comparison)} interval."
    )
    return Chart("Reliability of each model", caption, partial(_reliability, comparison), True)


def _differences(comparison: Document, width: float) -> Rows:
    first = comparison["models"][0]["name"]
    pairs = [pair for pair in comparison["differences"] if pair["against"] == first]
    columns = 2 if width > 600 else 1
    panels = []
    for key, title in comparison["titles"].items():
        gaps = [pair["metrics"][key] for pair in pairs]
        reach = spanning("", [abs(as_float(end)) for end in column(gaps, "value", "low", "high")])
        better = "higher" if key == "roc_auc" else "lower"
        y = slots(column(pairs, "model"), f"{capitalized(title)} ({better} is better)", True)
        x = spanning("", [-reach.high, reach.high])
        panel = Panel(x, y, width / columns, ROW_HEIGHT * len(pairs))
        panel.bottom += 14
        panel.upright(0, REFERENCE)
        for place, gap in enumerate(gaps):
            is_clear = as_float(gap["low"]) > 0 or as_float(gap["high"]) < 0
            label = "clear of zero" if is_clear else "could be noise"
            panel.whisker([gap["low"], gap["high"]], [place, place], MAIN)
            style = replace(MAIN, hollow=not is_clear)
            panel.point(gap["value"], place, style, label, 4.5, with_span(gap, 5))
        panels.append(panel)
    return in_rows(panels, columns)


def _reliability(comparison: Document, width: float) -> Rows:
    models = comparison["models"]
    bins = [row for model in models for row in model["bins"]]
    values = column(bins, "mean_score", "event_rate", "high")
    x = risk_axis("Predicted probability", values, is_rare(models[0]["verdict"]))
    columns = 1 if width < 600 else 2 if len(models) in (2, 4) else 3
    panels = []
    for model in models:
        y = x.titled(f"{model['name']}: {model['verdict']['status']}")
        panel = Panel(x, y, width / columns, 0.7 * width / columns)
        panel.diagonal(REFERENCE, "calibrated")
        draw_bins(panel, model["bins"], OBSERVED, "observed event rate")
        panels.append(panel)
    return in_rows(panels, columns)
