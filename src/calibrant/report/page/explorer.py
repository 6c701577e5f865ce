"""The threshold explorer: its controls, and the stored counts that its script reads."""

from bisect import bisect_left

from calibrant.documents import Document
from calibrant.report.drawing.chart import Chart
from calibrant.report.markup import Markup, tag
from calibrant.report.page.note import Note, side_by_side, slider


def explorer(note: Note, audit: Document, chart: Chart | None) -> Markup | None:
    if chart is None:
        return None
    data = _data(audit)
    ratios = {
        "stated": "Implied ratio, map in use" if audit["reading"] else "Implied ratio, face value",
        "fitted": "Implied ratio, auto map",
        "measured": "Implied ratio, as measured",
    }
    readings = {
        "recall": "Recall",
        "precision": "Precision",
        "flagged": "Share flagged",
        "cost": "Cost a row, in false alarms",
        **{key: label for key, label in ratios.items() if key in data["risks"]},
    }
    listed = (tag("div", tag("dt", text), _reading("dd", key)) for key, text in readings.items())
    controls = tag(
        "div",
        slider("threshold", "Threshold", len(data["thresholds"]), data["start"]),
        slider("ratio", "Cost of a miss, in false alarms", len(data["ratios"]), data["price"]),
        _confusion(),
        tag("dl", listed, class_="readings"),
        class_="controls",
    )
    advice = (
        "Move the threshold to see what it would have done on these rows. Move the cost of a "
        "miss, and the threshold follows to where flagging a row breaks even."
    )
    return tag(
        "div",
        tag("h3", "Try another threshold"),
        tag("p", advice, class_="advice on-screen"),
        side_by_side(note.figure(chart), controls),
        note.script("explorer", data),
        id="explorer",
    )


def _reading(element: str, name: str) -> Markup:
    return tag(element, data_shows=name)


def _confusion() -> Markup:
    header = tag("tr", tag("td"), tag("th", "flagged"), tag("th", "not flagged"))
    rows = (
        tag("tr", tag("th", outcome, class_="text"), (_reading("td", key) for key in keys))
        for outcome, keys in (("events", ("tp", "fn")), ("non-events", ("fp", "tn")))
    )
    return tag("table", tag("thead", header), tag("tbody", rows))


def _data(audit: Document) -> Document:
    points, found, best = audit["operating_points"], audit["recalibration"], audit["best_threshold"]
    thresholds, goal = points["thresholds"], best["objective"]
    current = audit["threshold"] and audit["threshold"]["value"]
    risks = {"measured": points["risk"]}
    for method in found["methods"]:
        key = {"none": "stated", "auto": "fitted"}.get(method["method"])
        if key and (key == "fitted" or found["baseline"] != "event_rate"):
            known = dict(zip(found["grid"], method["curve"], strict=True))
            risks[key] = [known.get(each, method["at_threshold"]) for each in thresholds]

    opening = next(
        each for each in (current, best["smooth"]["threshold"]["value"], "-inf") if each is not None
    )
    ratios = audit["cost_curve"]["ratios"]
    price = goal["fn_cost"] / goal["fp_cost"] if "fn_cost" in goal else _implied(audit, ratios)
    ratios = sorted({*ratios, price})
    return {
        **{key: values for key, values in points.items() if key != "risk"},
        "risks": risks,
        "reverse": bool(audit["data"].get("reverse")),
        "ratios": ratios,
        "price": ratios.index(price),
        "start": min(bisect_left(thresholds, float(opening)), len(thresholds) - 1),
    }


def _implied(audit: Document, ratios: list[float]) -> float:
    """Without stated costs, the explorer opens near the ratio that the threshold implies."""
    chosen = audit["threshold"] or audit["best_threshold"]["smooth"]
    implied = chosen["cost_ratio"]["value"] if "cost_ratio" in chosen else None
    if not isinstance(implied, float):
        return ratios[len(ratios) // 2]
    return min(ratios, key=lambda ratio: abs(ratio - implied))
