"""Scores whose outcomes are not known yet. They can only be compared with other scores."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

from calibrant.errors import InputError
from calibrant.evidence.census import Population
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.source import Source
from calibrant.outcomes.kind import Outcomes
from calibrant.sections.audit.cautions import Cautions
from calibrant.sections.audit.description import About, Description, describe
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.study import ScoreStudy


@dataclass(frozen=True, eq=False)
class UnknownOutcomes(Outcomes):
    audit_kind = "audit"
    source: Source

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("This needs outcomes, and these rows have none.")

    binary = judged = property(_refuse)
    fit_map = fit_policy = metric = metric_interval = rivals = _refuse

    @property
    def remarks(self) -> Remarks:
        return self.source.first_chunk().remarks

    def refuse_unused(self, cost_matrix: object = None, **of_one_score: object) -> None:
        """The audit has refused them, before it read the rows."""

    def population(self, resampling: Resampling, about: About) -> tuple[Population, Description]:
        evidence = gather(self.source, Request(resampling))
        described = replace(describe(evidence, about), events=None, shortage=None)
        return Population(self.source, evidence), described

    def study(self, plan: Plan, validation: object, about: About) -> ScoreStudy:
        return ScoreStudy(plan, *self.population(plan.resampling, about), Cautions())
