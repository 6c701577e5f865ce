"""Whether scores that were trained with the loss can be read as probabilities, and how."""

from fractions import Fraction

import numpy as np

import calibrant as cb
from calibrant.losses.analysis import Analysis
from calibrant.losses.links import NoLinkError, inverse_link
from calibrant.losses.loss import rigorous
from calibrant.policy.maps import CalibrationMap, LogisticMap
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Curve, Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.drawing.axes import Axis
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Line, Panel, Panels
from calibrant.report.drawing.styles import MAIN, REFERENCE
from calibrant.sections.loss.curves import HEIGHT, WHAT_IT_BUYS
from calibrant.sections.section import Section

_SAMPLES = 201
_ASKED = "Probabilities?"


class LinkCurve(Curve):
    scores: Floats
    probabilities: Floats


class Link(Record, Section):
    """The inverse link as a `map` on the raw scale if it `exists`, and else the `reason`."""

    exists: bool
    reason: str | None
    map: CalibrationMap | Absent = None
    curve: LinkCurve | Absent = None

    def view(self, loss: "cb.LossFindings", /) -> Blocks:
        if not self.exists:
            yield Answer(_ASKED, f"{self.reason} Fit a calibration map on outcomes instead.")
            return
        said = "Yes"
        if isinstance(self.map, LogisticMap):
            slope, shift = self.map.slope, self.map.intercept
            moved = f" {'+' if shift > 0 else '-'} {abs(shift):.6g}" * (shift != 0)
            said += f", as η = sigmoid({f'{slope:.6g} ' * (slope != 1)}s{moved})"
        said += ": each η has its own best score"
        given = '"where(y == 1, φ₊, φ₋)"' if loss.loss.negative_formula else "this loss"
        advice = f"Pass {given} as --trained-with, or trained_with= in Python, to read scores so."
        yield Answer(_ASKED, f"{said}. {advice}")
        caption = "The probability for which a score is the best one."
        yield Chart("link", WHAT_IT_BUYS, "The inverse link", caption, self._draw)

    def _draw(self, width: float) -> Panels:
        scores = self.curve.scores
        panel = Panel(Axis("Score s", scores[0], scores[-1]), Axis("η", -0.02, 1.02), width, HEIGHT)
        panel.upright(0, REFERENCE)
        panel.add(Line(scores, self.curve.probabilities, MAIN))
        return [[panel]]


def find_link(analysis: Analysis) -> Link:
    if not analysis.is_rigorous:
        return Link(False, "It needs a formula.")
    try:
        with rigorous():
            inverse = inverse_link(analysis.proved.loss, analysis.decision.status, "raw")
    except NoLinkError as error:
        return Link(False, str(error))
    low, high = (analysis.at_eta(Fraction(k, 100)).c_star.places[-1].high for k in (1, 99))
    scores = np.linspace(low - (high - low) / 8, high + (high - low) / 8, _SAMPLES)
    return Link(True, None, inverse, LinkCurve(scores, inverse.evaluate(scores)))
