"""A loss analysis: the list of its sections."""

import shlex
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, Self

from calibrant.losses.reading.catalogue import CATALOGUE
from calibrant.losses.reading.definitions import Definition
from calibrant.records import Absent, Record, sparse
from calibrant.report.blocks import Answer, Blocks, Command, Heading, Provenance
from calibrant.sections.loss.costs import CostAnalysis, ImpliedThreshold, find_threshold
from calibrant.sections.loss.curves import LossCurves, find_curves
from calibrant.sections.loss.infima import Overview, Worked, find_overview
from calibrant.sections.loss.link import Link, find_link
from calibrant.sections.loss.psi import Excess, PsiCurve, find_psi
from calibrant.sections.loss.verdict import LossVerdict, find_verdict
from calibrant.sections.section import Report, found_by

_OF_TWO = "positives pay φ₊ at u = score, and negatives pay φ₋ at u = -score"


class LossName(Record):
    """A function that could not be traced has no `formula`, and a typed formula has no `name`.

    `negative_formula` is what negatives pay at their margin, if that differs. `reading` says what
    the names in the text were taken for.
    """

    name: str | None
    formula: str | None
    negative_formula: str | None = sparse()
    reading: tuple[str, ...] | None = sparse()

    @classmethod
    def of(cls, definition: Definition) -> Self:
        return cls(*definition[:3], definition.reading or None)

    def heading(self, title: str) -> Blocks:
        formulas = self.formula and f"φ(u) = {self.formula}"
        if self.negative_formula:
            formulas = f"φ₊(u) = {self.formula}, and φ₋(u) = {self.negative_formula}"
        said = ": ".join(filter(None, [self.name, formulas]))
        yield Heading(title, said, f"Loss  {said}")
        yield Provenance("Loss", said)
        reading = [*(self.reading or ()), *[_OF_TWO] * bool(self.negative_formula)]
        if reading:
            yield Answer("Read as", f"Here {'; '.join(reading)}.")

    def words(self) -> list[str]:
        """How a command names it."""
        if self.name and self.name.partition("(")[0] in CATALOGUE:
            return [self.name]
        return [
            str(self.formula),
            *[f"--negative={self.negative_formula}"] * bool(self.negative_formula),
        ]


class LossFindings(Report, kw_only=True):
    """All that was found of a margin loss. Its figures are estimates unless it is `rigorous`."""

    kind: Literal["loss"] = "loss"
    loss: LossName
    rigorous: bool
    at: Worked
    overview: Overview = found_by(find_overview)
    verdict: LossVerdict = found_by(find_verdict)
    implied: ImpliedThreshold | Absent = found_by(find_threshold)
    curves: LossCurves | Absent = found_by(find_curves)
    psi: PsiCurve | Absent = found_by(find_psi)
    link: Link = found_by(find_link)
    excess: Excess | Absent = sparse()
    costs: CostAnalysis | Absent = sparse()

    def _blocks(self) -> Blocks:
        yield from self.loss.heading("Analysis of a margin loss")
        yield from super()._blocks()
        if self.loss.formula:
            words = ["calibrant", "loss", *self.loss.words(), *self._flags()]
            yield Command("Command", shlex.join(words))

    def _flags(self) -> Iterator[str]:
        yield from (f"--eta={each.eta_text}" for each in self.at)
        if self.at and self.at[0].score:
            yield f"--score={self.at[0].score.score_text}"
        numbers = {"excess-risk": self.excess.risk} if self.excess else {}
        if costs := self.costs:
            numbers |= {"fn-cost": costs.cost_ratio, "margin-ratio": costs.margin_ratio}
            numbers["positive-weight"] = costs.positive_weight
            numbers["negative-weight"] = costs.negative_weight
        for flag, value in numbers.items():
            # A proof is about the exact number, such as 1/3, and not about its float.
            simple = Fraction(value).limit_denominator()
            yield f"--{flag}={simple if float(simple) == value else value}"
