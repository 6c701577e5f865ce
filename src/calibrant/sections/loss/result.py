"""A loss analysis: the list of its sections."""

from typing import Literal

from calibrant.records import Absent, Record, sparse
from calibrant.report.blocks import Blocks, Heading, Provenance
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
