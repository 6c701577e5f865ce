"""What the gap buys: the ψ-transform, and the bound on excess error that follows from it."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from calibrant.losses.analysis import ProvedAnalysis
from calibrant.losses.loss import rigorous
from calibrant.policy.scales import Floats
from calibrant.records import Curve, Record
from calibrant.report.blocks import Answer, Blocks
from calibrant.report.drawing.axes import Axis, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Band, Line, Panel, Panels
from calibrant.report.drawing.styles import MAIN, OBSERVED
from calibrant.sections.loss.curves import HEIGHT, WHAT_IT_BUYS
from calibrant.sections.section import Section


class PsiCurve(Curve, Section):
    """At each `theta`, ψ is proved to lie between `low` and `high`."""

    theta: Floats
    low: Floats
    high: Floats

    def view(self, report: object, /) -> Blocks:
        caption = (
            "An excess classification error of θ takes an excess surrogate risk of at least ψ(θ). "
            "The true ψ is proved to lie between the bounds."
        )
        yield Chart("psi", WHAT_IT_BUYS, "The ψ-transform", caption, self._draw)

    def _draw(self, width: float) -> Panels:
        x, y = Axis("θ, the excess classification error", 0, 1), spanning("ψ(θ)", [0, *self.high])
        panel = Panel(x, replace(y, low=-y.high / 40), width, HEIGHT)
        panel.add(
            Band(self.theta, self.low, self.high, MAIN),
            Line(self.theta, self.low, MAIN, "lower bound"),
            Line(self.theta, self.high, OBSERVED._replace(dash="2 2"), "upper bound"),
        )
        return [[panel]]


class Excess(Record, Section):
    risk: float
    error_bound: float

    def view(self, report: object, /) -> Blocks:
        yield Answer(
            "Excess error",
            f"A model within {self.risk:.6g} of the least surrogate risk is within "
            f"{self.error_bound:.6g} of the least classification error.",
        )


def find_psi(analysis: ProvedAnalysis) -> PsiCurve:
    thetas, transform = [Fraction(k, 50) for k in range(51)], analysis.psi_samples().psi()
    with rigorous():
        return PsiCurve(*np.array([(theta, *transform.at(theta)) for theta in thetas], float).T)
