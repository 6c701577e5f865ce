"""A loss analysis: the list of its sections."""

import shlex
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal

from calibrant.losses.catalogue import CATALOGUE
from calibrant.records import Absent, Record, sparse
from calibrant.report.blocks import Blocks, Command, Heading, Provenance
from calibrant.sections.loss.costs import CostAnalysis
from calibrant.sections.loss.curves import LossCurves, find_curves
from calibrant.sections.loss.infima import Overview, Worked, find_overview
from calibrant.sections.loss.link import Link, find_link
from calibrant.sections.loss.psi import Excess, PsiCurve, find_psi
from calibrant.sections.loss.verdict import LossVerdict, find_verdict
from calibrant.sections.section import Report, found_by


class LossName(Record):
    """A function that could not be traced has no `formula`, and a typed formula has no `name`."""

    name: str | None
    formula: str | None


class LossFindings(Report, kw_only=True):
    """All that was found of a margin loss. Its figures are estimates unless it is `rigorous`."""

    kind: Literal["loss"] = "loss"
    loss: LossName
    rigorous: bool
    at: Worked
    overview: Overview = found_by(find_overview)
    verdict: LossVerdict = found_by(find_verdict)
    curves: LossCurves | Absent = found_by(find_curves)
    psi: PsiCurve | Absent = found_by(find_psi)
    link: Link = found_by(find_link)
    excess: Excess | Absent = sparse()
    costs: CostAnalysis | Absent = sparse()

    def _blocks(self) -> Blocks:
        name, formula = self.loss.name, self.loss.formula
        said = ": ".join(filter(None, [name, formula and f"φ(u) = {formula}"]))
        yield Heading("Analysis of a margin loss", said, f"Loss  {said}")
        yield Provenance("Loss", said)
        yield from super()._blocks()
        if formula:
            is_known = name and name.partition("(")[0] in CATALOGUE
            words = ["calibrant", "loss", name if name and is_known else formula, *self._flags()]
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
