"""A margin loss: its shape, its conditional risk, the gap, ψ and the link."""

import math
from dataclasses import replace
from functools import partial

from calibrant.documents import Document
from calibrant.report.drawing.axes import Axis, as_float, spanning
from calibrant.report.drawing.chart import Chart, Rows
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import FAINT, MAIN, OBSERVED, REFERENCE, SECOND, THIRD, Style

_HEIGHT = 230
_ETA = Axis("η, the probability of the label +1", 0, 1)
_USUAL_ETA = 0.75


def featured(loss: Document) -> Document:
    """The findings at the η that was asked for, or else at one that refutes the loss."""
    usual = min(loss["curves"]["by_eta"], key=lambda row: abs(row["eta"] - _USUAL_ETA))
    findings: Document = loss["at"][0] if loss["at"] else loss["verdict"]["witness"] or usual
    return findings


def conditional_risk(loss: Document) -> Chart:
    return conditional_risk_at(loss, featured(loss))


def conditional_risk_at(loss: Document, findings: Document) -> Chart:
    caption = (
        "The risk of a score s is η φ(s) + (1 − η) φ(−s). The loss is calibrated if the opposing "
        "scores, which are shaded, stay above the best at every η but ½. An open mark is an "
        "infimum that is not shown to be attained."
    )
    return Chart("Conditional risk", caption, partial(_conditional_risk, loss, findings))


def shape(loss: Document) -> Chart:
    caption = "The margin is the score times the label, so it is negative for a wrong sign."
    return Chart("The loss", caption, partial(_shape, loss["curves"]))


def gap(loss: Document) -> Chart:
    caption = "The loss is calibrated if the gap is above zero at every η but ½."
    return Chart("The gap", caption, partial(_gap, loss["curves"]["by_eta"]))


def psi(loss: Document) -> Chart | None:
    caption = (
        "An excess classification error of θ takes an excess surrogate risk of at least ψ(θ). "
        "The true ψ is proved to lie between the bounds."
    )
    return Chart("The ψ-transform", caption, partial(_psi, loss["psi"])) if loss["psi"] else None


def link(loss: Document) -> Chart | None:
    curve = loss["link"]["curve"]
    caption = "The probability for which a score is the best one."
    return Chart("The inverse link", caption, partial(_link, curve)) if curve else None


def _score_axis(title: str, scores: list[float]) -> Axis:
    return Axis(title, scores[0], scores[-1])


def _risk_ceiling(curves: Document, times: float) -> float:
    """The same for every η, and low enough that a steep loss does not flatten its minima."""
    infima = [(row["c_opp"] or row["c_star"])["value"] for row in curves["by_eta"]]
    highest = spanning("", [0, *curves["losses"]]).high
    return min(times * max(map(as_float, infima)), 1.1 * highest) or highest


def _conditional_risk(loss: Document, findings: Document, width: float) -> Rows:
    curves, eta = loss["curves"], findings["eta"]
    scores, losses = curves["scores"], [as_float(value) for value in curves["losses"]]
    top = _risk_ceiling(curves, 2.2)
    y = Axis(f"Risk at η = {findings['eta_text']}", -top / 40, top)
    panel = Panel(_score_axis("Score s", scores), y, width, _HEIGHT)
    # The scores are symmetric, so the losses in reverse are those of −s.
    risks = [eta * own + (1 - eta) * other for own, other in zip(losses, losses[::-1], strict=True)]
    if findings["c_opp"]:
        start, end = (-math.inf, 0) if eta > 0.5 else (0, math.inf)
        panel.shade(start, end, FAINT, "opposing")
    panel.line(scores, risks, replace(OBSERVED, width=1.6))
    if findings["c_opp"]:
        _mark_infimum(panel, findings["c_opp"], SECOND, "C*opp", 6.5)
    _mark_infimum(panel, findings["c_star"], MAIN, "C*", 4)
    return [[panel]]


def _mark_infimum(panel: Panel, infimum: Document, style: Style, name: str, radius: float) -> None:
    value, marked = infimum["value"], replace(style, hollow=not infimum["attained"])
    panel.level(value, replace(style, dash=style.dash or "1.5 2.5", width=1.1), name)
    for place in infimum["places"]:
        ends = [min(max(float(place[end]), panel.x.low), panel.x.high) for end in ("low", "high")]
        if place["kind"] == "interval":
            panel.whisker(ends, [value, value], replace(style, width=3.5))
        # A best score beyond the picture is marked at its edge, and named in its tooltip.
        panel.point(sum(ends) / 2, value, marked, name, radius, place["text"])


def _shape(curves: Document, width: float) -> Rows:
    top = _risk_ceiling(curves, 5)
    panel = Panel(
        _score_axis("Margin u", curves["scores"]), Axis("φ(u)", -top / 40, top), width, _HEIGHT
    )
    panel.upright(0, REFERENCE)
    panel.line(curves["scores"], curves["losses"], MAIN)
    return [[panel]]


def _gap(rows: list[Document], width: float) -> Rows:
    etas = [row["eta"] for row in rows]
    series = {
        key: [row[key] and row[key]["value"] for row in rows] for key in ("c_star", "c_opp", "gap")
    }
    y = spanning("Conditional risk", [0, *series["c_star"], *series["c_opp"]])
    panel = Panel(_ETA, replace(y, low=-y.high / 40), width, _HEIGHT)
    panel.line(etas, series["c_star"], replace(MAIN, dash="1.5 2.5"), "C*")
    panel.line(etas, series["c_opp"], SECOND, "C*opp")
    panel.line(etas, series["gap"], replace(THIRD, dash=None), "gap")
    return [[panel]]


def _psi(curve: Document, width: float) -> Rows:
    y = spanning("ψ(θ)", [0, *curve["high"]])
    x = Axis("θ, the excess classification error", 0, 1)
    panel = Panel(x, replace(y, low=-y.high / 40), width, _HEIGHT)
    panel.band(curve["theta"], curve["low"], curve["high"], MAIN)
    panel.line(curve["theta"], curve["low"], MAIN, "lower bound")
    panel.line(curve["theta"], curve["high"], replace(OBSERVED, dash="2 2"), "upper bound")
    return [[panel]]


def _link(curve: Document, width: float) -> Rows:
    x = _score_axis("Score s", curve["scores"])
    panel = Panel(x, Axis("η", -0.02, 1.02), width, _HEIGHT)
    panel.upright(0, REFERENCE)
    panel.line(curve["scores"], curve["probabilities"], MAIN)
    return [[panel]]
