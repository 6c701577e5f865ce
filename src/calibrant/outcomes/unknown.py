"""Scores whose outcomes are not known yet. They can be compared, and moved to a mean."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

from calibrant.errors import InputError
from calibrant.evidence.census import Population
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.source import Source
from calibrant.outcomes.kind import Outcomes
from calibrant.outcomes.policies import Recipe, without_outcomes
from calibrant.policy.policy import Policy
from calibrant.sections.audit.cautions import Cautions
from calibrant.sections.audit.description import About, Description, describe
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.study import ScoreStudy
from calibrant.stats.recalibration.calibrators import face_value


@dataclass(frozen=True, eq=False)
class UnknownOutcomes(Outcomes):
    audit_kind = "audit"
    source: Source

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("This needs outcomes, and these rows have none.")

    binary = judged = property(_refuse)
    fit_map = metric = metric_interval = rivals = _refuse

    @property
    def scored(self) -> Source:
        return self.source

    @property
    def remarks(self) -> Remarks:
        return self.source.first_chunk().remarks

    def refuse_unused(self, cost_matrix: object = None, **of_one_score: object) -> None:
        """The audit has refused them, before it read the rows."""

    def population(self, resampling: Resampling, about: About) -> tuple[Population, Description]:
        evidence = gather(self.source, Request(resampling))
        described = replace(describe(evidence, about), events=None, shortage=None)
        return Population(self.source, evidence), described

    def fit_policy(self, recipe: Recipe, about: About) -> Policy:
        first = self.source.first_chunk()
        known = replace(recipe.map_in_use or face_value(first.scale), intake=first.intake)
        data = self.population(recipe.resampling, about)[1].to_dict() | recipe.told.to_dict()
        return without_outcomes(known, recipe, data, self.source)

    def study(self, plan: Plan, validation: object, about: About) -> ScoreStudy:
        return ScoreStudy(plan, *self.population(plan.resampling, about), Cautions())
