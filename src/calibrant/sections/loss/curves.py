"""What the charts of a loss need: its shape, and its infima on a grid of η."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import calibrant as cb
from calibrant.losses.analysis import Analysis
from calibrant.losses.findings import AtEta, Least
from calibrant.losses.sampled import REACH
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Curve, Table, sparse
from calibrant.report.blocks import Blocks, Flipbook, Slide
from calibrant.report.drawing.axes import Axis, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Line, Panel, Panels, Point, Shade, Whisker
from calibrant.report.drawing.styles import FAINT, MAIN, OBSERVED, REFERENCE, SECOND, THIRD, Style
from calibrant.sections.loss.infima import infimum_rows
from calibrant.sections.section import Section

HEIGHT = 230
WHAT_IT_BUYS = "What does minimising it buy?"
_TOPIC = "Can a score of the wrong sign be the best?"
_ETA = Axis("η, the probability of the label +1", 0, 1)
_USUAL_ETA = 0.75
_HALF_SAMPLES = 201
_RISK_CAPTION = (
    "The risk of a score is what it costs on average, at this η. The loss is calibrated if the "
    "opposing scores, which are shaded, stay above the best at every η but ½. An open mark is an "
    "infimum that is not shown to be attained."
)


class LossCurves(Curve, Section):
    """The `losses` at symmetric `scores`, which include both sides of each jump.

    They are what positives pay. Negatives pay the same in reverse, or else `negative_losses`.
    """

    scores: Floats
    losses: Floats
    by_eta: Table[AtEta]
    negative_losses: Floats | Absent = sparse()

    def view(self, loss: cb.LossFindings, /) -> Blocks:
        """It opens at the η that was asked for, or else at one that refutes the loss."""
        usual = min(self.by_eta, key=lambda row: abs(row.eta - _USUAL_ETA))
        first = loss.at[0] if loss.at else loss.verdict.witness or usual
        by_eta = dict(sorted({row.eta: row for row in (*self.by_eta, first)}.items()))
        frames = list(map(self._frame, by_eta.values()))
        yield (flipbook := Flipbook(_ETA.title, frames, list(by_eta).index(first.eta)))
        caption = "The margin is the score times the label, so it is negative for a wrong sign."
        if self.negative_losses is not None:
            caption = "What a score costs under each label."
        yield Chart("loss", _TOPIC, "The loss", caption, self._draw_shape)
        yield flipbook.chart
        caption = "The loss is calibrated if the gap is above zero at every η but ½."
        yield Chart("gap", _TOPIC, "The gap", caption, self._draw_gap)

    def _frame(self, row: AtEta) -> Slide:
        draw = partial(self._draw_risk, row)
        chart = Chart("conditional_risk", _TOPIC, "Conditional risk", _RISK_CAPTION, draw)
        entries = [(name, ", ".join(said)) for name, *said in infimum_rows(row, exactly=False)]
        return Slide(row.eta_text, chart, entries, [row.note] if row.note else [])

    @property
    def _of_negatives(self) -> Floats:
        return self.losses[::-1] if self.negative_losses is None else self.negative_losses

    def _panel(self, x_title: str, y_title: str, times: float, width: float) -> Panel:
        """Its ceiling is the same for every η, and so low that a steep loss keeps its minima."""
        losses = np.append(self.losses, self._of_negatives)
        losses = losses[np.isfinite(losses)]
        floor = min([0, *losses.tolist(), *(row.c_star.value for row in self.by_eta)])
        infimum = max([floor, *((row.c_opp or row.c_star).value for row in self.by_eta)])
        highest = spanning("", [0, *(losses - floor).tolist()]).high
        height = min(times * (infimum - floor), 1.1 * highest) or highest
        x = Axis(x_title, self.scores[0], self.scores[-1])
        return Panel(x, Axis(y_title, floor - height / 40, floor + height), width, HEIGHT)

    def _draw_risk(self, row: AtEta, width: float) -> Panels:
        panel, eta = self._panel("Score s", f"Risk at η = {row.eta_text}", 2.2, width), row.eta
        pairs = zip(self.losses.tolist(), self._of_negatives.tolist(), strict=True)
        risks = [eta * own + (1 - eta) * other for own, other in pairs]
        if row.c_opp:
            start, end = (-math.inf, 0) if eta > 0.5 else (0, math.inf)
            panel.add(Shade(start, end, FAINT, "opposing"))
        panel.add(Line(self.scores.tolist(), risks, OBSERVED._replace(width=1.6)))
        if row.c_opp:
            _mark(panel, row.c_opp, SECOND, "C*opp", 6.5)
        _mark(panel, row.c_star, MAIN, "C*", 4)
        return [[panel]]

    def _draw_shape(self, width: float) -> Panels:
        are_two = self.negative_losses is not None
        panel = self._panel(*(("Score s", "Loss") if are_two else ("Margin u", "φ(u)")), 5, width)
        panel.upright(0, REFERENCE)
        panel.add(Line(self.scores, self.losses, MAIN, "label +1" * are_two))
        if are_two:
            panel.add(Line(self.scores, self.negative_losses, SECOND, "label −1"))
        return [[panel]]

    def _draw_gap(self, width: float) -> Panels:
        lines = ((row.c_star, row.c_opp, row.gap) for row in self.by_eta)
        values = [[each.value if each else math.nan for each in line] for line in lines]
        best, opposing, gaps = np.array(values).T
        etas = [row.eta for row in self.by_eta]
        y = spanning("Conditional risk", [0, *best, *opposing, *gaps])
        panel = Panel(_ETA, replace(y, low=min(y.low, -y.high / 40)), width, HEIGHT)
        panel.add(
            Line(etas, best, MAIN._replace(dash="1.5 2.5"), "C*"),
            Line(etas, opposing, SECOND, "C*opp"),
            Line(etas, gaps, THIRD._replace(dash=None), "gap"),
        )
        return [[panel]]


def _mark(panel: Panel, least: Least, style: Style, name: str, radius: float) -> None:
    value, marked = least.value, style._replace(hollow=not least.attained)
    panel.level(value, style._replace(dash=style.dash or "1.5 2.5", width=1.1), name)
    for place in () if math.isnan(value) else least.places:
        ends = [panel.x.held(place.low), panel.x.held(place.high)]
        if place.kind == "interval":
            panel.add(Whisker(ends, [value, value], style._replace(width=3.5)))
        # A best score beyond the picture is marked at its edge, and named in its tooltip.
        panel.add(Point(sum(ends) / 2, value, marked, name, radius, place.text))


def find_curves(analysis: Analysis) -> LossCurves:
    rows = Table(analysis.by_eta())
    reach = _reach(analysis, rows)
    cuts = [cut for cut in analysis.cuts() if cut < reach]
    # Samples on both sides of each cut, so that jumps and holes are drawn where they are.
    beside = [cut + side * reach * 1e-9 for cut in cuts for side in (-1, 0, 1)]
    found = [end for row in rows for end in _ends(row) if 0 < end < reach]
    half = np.abs([*np.linspace(0, reach, _HALF_SAMPLES), *beside, *found])
    scores = np.union1d(-half, half) + 0.0
    return LossCurves(scores, analysis.losses(scores), rows, analysis.negative_losses(scores))


def _reach(analysis: Analysis, rows: Sequence[AtEta]) -> float:
    """A round range that shows the best scores for η from 0.05 to 0.95, and the cuts."""
    ends = [end for row in rows if 0.05 <= row.eta <= 0.95 for end in _ends(row)]
    sizes = [end for end in ends if end < REACH or analysis.is_rigorous] + analysis.cuts()
    size = 1.5 * max([size for size in sizes if 1e-200 < size < 1e200], default=3)
    unit = 10.0 ** math.floor(math.log10(size))
    return math.ceil(size / unit) * unit


def _ends(row: AtEta) -> list[float]:
    infima = filter(None, (row.c_star, row.c_opp))
    return [abs(end) for least in infima for at in least.places for end in (at.low, at.high)]
