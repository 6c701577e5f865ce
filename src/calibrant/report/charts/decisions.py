"""What thresholds are worth: the objective, the rates, net benefit and cost."""

import json
from dataclasses import replace
from functools import partial

from calibrant.documents import Document
from calibrant.report.charts.scales import is_rare, risk_axis, score_axis
from calibrant.report.drawing.axes import Axis, as_float, spanning
from calibrant.report.drawing.chart import Chart, Rows
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import (
    INK,
    MAIN,
    OBSERVED,
    REFERENCE,
    SECOND,
    THIRD,
)
from calibrant.report.markup import tag
from calibrant.report.numbers import capitalized, level
from calibrant.report.sections import flagging

_HEIGHT = 250


def objective(audit: Document) -> Chart | None:
    if not (best := audit["best_threshold"]):
        return None
    rows = "the validation rows" if best["chosen_on"] == "validation" else "these rows"
    caption = (
        f"As observed on {rows}, and as expected under the calibration map. The bar is the "
        f"{level(audit)} interval of the best threshold; any threshold in the flat range gives "
        "up at most 1% of the objective."
    )
    goal = best["objective"]
    if "limit" in goal:
        limit = f"the limit of {goal['limit']:.3g} on {goal['rate'].replace('_', ' ')}"
        caption += f" Only thresholds that keep {limit} are candidates."
    title = f"{capitalized(goal['title'])} against the threshold"
    return Chart(title, caption, partial(_objective, audit), is_wide=True)


def operating_points(audit: Document) -> Chart | None:
    if not audit["best_threshold"]:
        return None
    caption = flagging(audit["data"].get("reverse"))
    return Chart("Recall and precision", caption, partial(_operating_points, audit))


def decision_curve(audit: Document) -> Chart | None:
    if not (audit["decision_curve"] and audit["best_threshold"]):
        return None
    caption = (
        "True positives a row, less false ones priced at the odds of the risk, with a pointwise "
        f"{level(audit)} band. The model is of use where it lies above both flagging all and "
        "flagging none."
    )
    return Chart("Decision curve", caption, partial(_decision_curve, audit))


def cost_curve(audit: Document) -> Chart | None:
    if not audit["cost_curve"]:
        return None
    caption = (
        "Lower is better. No model means the cheaper of flagging all and flagging none. The best "
        "threshold is picked in hindsight for each ratio, which flatters it."
    )
    return Chart("Cost curve", caption, partial(_cost_curve, audit["cost_curve"]))


def _objective(audit: Document, width: float) -> Rows:
    best = audit["best_threshold"]
    curve, choice, goal = best["curve"], best["smooth"], best["objective"]
    x = score_axis(audit, "Threshold", curve["thresholds"])
    shown = [x.along(curve["thresholds"], curve[key]) for key in ("observed", "expected")]
    better = "higher" if goal["higher_is_better"] else "lower"
    y = spanning(f"{capitalized(goal['title'])} ({better} is better)", shown[0] + shown[1])
    # The interval gets a lane of its own, on the side where the optimum is.
    lane = (y.high - y.low) / 14
    if goal["higher_is_better"]:
        y, bar = replace(y, high=y.high + lane), y.high + lane / 3
    else:
        y, bar = replace(y, low=y.low - lane), y.low - lane / 3
    panel = Panel(x, y, width, _HEIGHT)
    panel.line(curve["thresholds"], curve["expected"], MAIN, "expected")
    panel.line(curve["thresholds"], curve["observed"], replace(OBSERVED, dash="2 2"), "observed")
    threshold = choice["threshold"]
    if threshold["value"] is not None:
        start, end = choice["near_optimal"]
        panel.shade(start, end, MAIN, "flat range")
        label = f"best, {threshold['value']}"
        panel.whisker([threshold["low"], threshold["high"]], [bar, bar], OBSERVED, label)
        panel.point(threshold["value"], bar, OBSERVED, label)
    if current := audit["threshold"]:
        panel.upright(current["value"], SECOND, f"in use, {current['value']}")
    return [[panel]]


def _operating_points(audit: Document, width: float) -> Rows:
    points = audit["operating_points"]
    thresholds = points["thresholds"]
    x = score_axis(audit, "Threshold", thresholds)
    panel = Panel(x, Axis("Rate", 0, 1.01, percent=True), width, _HEIGHT)
    for name, errors, style in (("recall", "fn", MAIN), ("precision", "fp", SECOND)):
        pairs = zip(points["tp"], points[errors], strict=True)
        rates = [hits / (hits + wrong) if hits + wrong else None for hits, wrong in pairs]
        panel.line(thresholds, rates, style, name)
    # The page's explorer moves this cursor between these stops.
    stops = [round(max(0, min(panel.across(each), panel.span)), 1) for each in thresholds]
    cursor = {"class_": "cursor", "data_stops": json.dumps(stops), "visibility": "hidden"}
    panel.attach(tag("path", d=f"M0 0V{_HEIGHT}", stroke=INK, **cursor))
    return [[panel]]


def _decision_curve(audit: Document, width: float) -> Rows:
    curve = audit["decision_curve"]
    risks = curve["thresholds"]
    top = spanning("", [0, *curve["net_benefit"], *curve["high"], curve["treat_all"][0]]).high
    x = risk_axis("Risk at which to act", risks, is_rare(audit["verdict"]))
    panel = Panel(x, Axis("Net benefit", -top / 5, top), width, _HEIGHT)
    panel.band(risks, curve["low"], curve["high"], MAIN, "model")
    panel.line(risks, curve["net_benefit"], MAIN, "model")
    panel.line(risks, curve["treat_all"], SECOND, "flag all")
    panel.line(risks, curve["treat_none"], REFERENCE, "flag none")
    return [[panel]]


def _cost_curve(curve: Document, width: float) -> Rows:
    x = spanning("Cost of a miss, in false alarms (log axis)", curve["ratios"], "log")
    top = 1.25 * max(map(as_float, curve["no_model"]))
    panel = Panel(x, spanning("Cost a row, in false alarms", [0, top]), width, _HEIGHT)
    for key, style, label in (
        ("no_model", REFERENCE, "no model"),
        ("best", MAIN, "best threshold"),
        ("face_value", THIRD, "scores as probabilities"),
        ("current", SECOND, "threshold in use"),
    ):
        if curve[key]:
            panel.line(curve["ratios"], curve[key], style, label)
    return [[panel]]
