"""An event within a horizon, where some rows were not followed for that long."""

from dataclasses import dataclass, fields

from calibrant.evidence.censoring.weighing import Weighing, weigh
from calibrant.evidence.census import Population
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.source import Source
from calibrant.outcomes.binary import BinaryOutcomes
from calibrant.outcomes.kind import Outcomes
from calibrant.sections.audit.cautions import Cautions, of_horizon
from calibrant.sections.audit.description import About, Description
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.study import CensoredStudy


@dataclass(frozen=True, eq=False)
class CensoredOutcomes(BinaryOutcomes):
    """Once weighed, its rows are those of two outcomes."""

    weighing: Weighing

    @staticmethod
    def of(rows: Source) -> CensoredOutcomes:
        weighing = weigh(rows)
        return CensoredOutcomes(weighing.rows, weighing)

    @property
    def scored(self) -> Source:
        return self.weighing.plain

    def study(self, plan: Plan, validation: Outcomes | None, about: About) -> CensoredStudy:
        binary = super().study(plan, validation, about)
        known = {each.name: getattr(binary, each.name) for each in fields(binary)}
        if caution := of_horizon(binary.evidence, binary.data, plan.policy):
            known["cautions"] = Cautions([*binary.cautions, caution])
        return CensoredStudy(**known, weighing=self.weighing)

    def population(self, resampling: Resampling, about: About) -> tuple[Population, Description]:
        weighed, described = super().population(resampling, about)
        return self.weighing.population(weighed.evidence), described
