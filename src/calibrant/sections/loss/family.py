"""A family of losses: the parts of a parameter's range, and the gap along it."""

import math
import shlex
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from calibrant.errors import InputError
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.families import SLIVER, Family, divide
from calibrant.losses.findings import accurate
from calibrant.losses.loss import rigorous
from calibrant.losses.verdicts import Status
from calibrant.losses.wording import Number, read_number, short
from calibrant.policy.scales import Floats
from calibrant.records import Curve, Record, Table
from calibrant.report.blocks import EVIDENCE, Answer, Blocks, Command, Method, TextTable, Tone
from calibrant.report.drawing.axes import Axis, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Line, Panel, Panels, Point, Shade
from calibrant.report.drawing.styles import BY_STATUS, MAIN, OBSERVED
from calibrant.sections.loss.curves import HEIGHT
from calibrant.sections.loss.result import LossName
from calibrant.sections.section import Report

_STYLES = {
    "calibrated": BY_STATUS["calibrated"],
    "not_calibrated": BY_STATUS["miscalibrated"],
    "undecided": BY_STATUS["inconclusive"],
}
_LEADS: dict[tuple[str, ...], tuple[str, Tone]] = {
    ("calibrated",): ("Sound throughout", "good"),
    ("not_calibrated",): ("Unsound throughout", "bad"),
    ("undecided",): ("No proof", "unsure"),
}
_MIXED: tuple[str, Tone] = "It depends on the value", "unsure"
_ETAS = (Fraction(3, 5), Fraction(9, 10))
_SAMPLES = 32
_WORK_FOR_THE_CHART = 200_000
_METHOD = (
    "Each verdict is proved for every value in its part, with the parameter as an interval, and "
    "for every η. The curves are samples, and no verdict rests on them."
)


class FamilyPart(Record):
    """Values from `low` to `high`. A proved part has its ends, and an undecided one the rest."""

    low: float
    high: float
    status: Status
    text: str
    reason: str | None
    exact: tuple[str, ...]


class FamilyGaps(Curve):
    """The gap at η = 0.6 and 0.9 (or at 0.4 and 0.1, if less), at the parameter's `values`."""

    values: Floats
    near: Floats
    far: Floats


class LossFamily(Report, kw_only=True):
    """The `parts` of a parameter's range in which a loss is calibrated, is not, or is undecided."""

    kind: Literal["loss_family"] = "loss_family"
    loss: LossName
    parameter: str
    parts: Table[FamilyPart]
    gaps: FamilyGaps

    def verdict_at(self, value: Number) -> Status:
        """The verdict at one value. Where its part is undecided, that value is tried by itself."""
        exact, (low, high) = read_number(self.parameter, value), self._ends
        if not Fraction(low) <= exact <= Fraction(high):
            raise InputError(f"{self.parameter} must be from {low} to {high}; got {value}.")
        for part in self.parts:
            start, stop = map(Fraction, part.exact)
            if part.status != "undecided" and start <= exact <= stop:
                return part.status
        family = Family(str(self.loss.formula), self.loss.negative_formula, self.parameter)
        with rigorous():
            return family.member(exact).verdict().status

    @property
    def _ends(self) -> tuple[str, str]:
        return self.parts[0].exact[0], self.parts[-1].exact[1]

    def _blocks(self) -> Blocks:
        yield from self.loss.heading("Analysis of a family of losses")
        yield self._answer()
        reasons = dict.fromkeys(part.reason for part in self.parts if part.reason)
        yield from (Answer("Left open", reason) for reason in list(reasons)[:3])
        caption = (
            "The shades are what is proved. The curves show how far the opposing scores stay above "
            "the best at two values of η; a loss can fail at another η while both are above zero."
        )
        title = f"Verdicts and gaps along {self.parameter}"
        yield Chart(
            "family", "For which values is it calibrated?", title, caption, self._draw, is_wide=True
        )
        rows = [["values", "verdict"], *([p.text, _said(p.status)] for p in self.parts)]
        yield TextTable(EVIDENCE, "The parts of the range", rows, text_columns=(0, 1))
        yield Method("Parts", _METHOD)
        yield from super()._blocks()
        named = replace(self.loss, name=None).words()
        vary = ["--vary", self.parameter, *self._ends]
        yield Command("Command", shlex.join(["calibrant", "loss", *named, *vary]))

    def _answer(self) -> Answer:
        narrow = SLIVER * (self.parts[-1].high - self.parts[0].low)
        shown = [p for p in self.parts if p.status != "undecided" or p.high - p.low > narrow]
        texts = {status: [p.text for p in shown if p.status == status] for status in _STYLES}
        said = [f"{_said(status)} for {_listed(own)}" for status, own in texts.items() if own]
        lead, tone = _LEADS.get(tuple(status for status in texts if texts[status]), _MIXED)
        if len(self.parts) > 1 and tone != "unsure":
            lead, tone = "Nearly throughout", "unsure"
        return Answer("Verdict", f"{lead}: the loss is {', and '.join(said)}.", tone)

    def _draw(self, width: float) -> Panels:
        values, near, far = self.gaps.values, self.gaps.near, self.gaps.far
        y = spanning("Gap", [0, *near, *far])
        x = Axis(self.parameter, self.parts[0].low, self.parts[-1].high)
        panel = Panel(x, replace(y, low=-y.high / 20), width, HEIGHT)
        for part in self.parts:
            style, said = _STYLES[part.status], _said(part.status)
            if part.low < part.high:
                panel.add(Shade(part.low, part.high, style, said))
            else:
                panel.add(Point(part.low, 0, style, said, 5, part.text))
        panel.add(
            Line(values, near, OBSERVED._replace(dash="5 3"), "gap at η = 0.6"),
            Line(values, far, MAIN, "gap at η = 0.9"),
        )
        return [[panel]]


def _listed(texts: list[str]) -> str:
    return " or ".join(texts[:4]) + " or more" * (len(texts) > 4)


def _said(status: str) -> str:
    return status.replace("_", " ")


def find_family(name: LossName, family: Family, low: Fraction, high: Fraction) -> LossFamily:
    parts, rows = divide(family, low, high), []
    for at, (start, stop, status, reason) in enumerate(parts):
        is_proved = status != "undecided"
        first, last = ("<=" if is_proved or at == end else "<" for end in (0, len(parts) - 1))
        text = f"{short(start)} {first} {family.parameter} {last} {short(stop)}"
        text = f"{family.parameter} = {short(start)}" if start == stop else text
        exact = (str(start), str(stop))
        rows.append(FamilyPart(float(start), float(stop), status, text, reason, exact))
    gaps = _sampled_gaps(family, low, high)
    return LossFamily(loss=name, parameter=family.parameter, parts=Table(rows), gaps=gaps)


def _sampled_gaps(family: Family, low: Fraction, high: Fraction) -> FamilyGaps:
    """Coarsest first, for as far as the work allows."""
    budget, rows = Budget(_WORK_FOR_THE_CHART), []
    shares = (Fraction(step, _SAMPLES) for step in range(_SAMPLES + 1))
    for share in sorted(shares, key=lambda share: share.denominator):
        if budget.spend(2000):
            value = low + (high - low) * share
            rows.append([float(value), *_gaps_at(family, value, budget)])
    return FamilyGaps(*np.array(sorted(rows)).T)


def _gaps_at(family: Family, value: Fraction, budget: Budget) -> list[float]:
    try:
        with rigorous():
            loss = family.member(value)
            sides = ((eta, 1 - eta)[: len(loss.labels)] for eta in _ETAS)
            gaps = [[accurate(*loss.minima(e, budget).gap[:2]) for e in side] for side in sides]
    except InputError:
        return [math.nan] * len(_ETAS)
    return [float(np.min(each)) for each in gaps]
