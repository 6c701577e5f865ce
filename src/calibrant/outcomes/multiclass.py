"""Many classes, and a score for each."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np

from calibrant.columns.roles import Conventions
from calibrant.errors import InputError, refuse_unused, require_choice
from calibrant.evidence.class_draws import Folds, drawn_from
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.multiclass import ClassSample, ClassSource, rescaled, top_labels
from calibrant.evidence.passes import map_blocks
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample, require_rows
from calibrant.evidence.source import Source, viewed
from calibrant.evidence.tally import weighted_sum
from calibrant.outcomes.kind import Outcomes, provenance, refuse_direction
from calibrant.outcomes.policies import Recipe
from calibrant.policy.multiclass import MulticlassPolicy, SoftmaxMap, review_savings
from calibrant.policy.scales import Floats
from calibrant.sections.audit import cautions
from calibrant.sections.audit.description import About, describe_classes, pooling_of
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.study import ClassStudy, gather_with_groups
from calibrant.sections.audit.words import TOP_LABEL
from calibrant.sections.comparison.study import ComparisonPlan, ComparisonStudy, study_classes
from calibrant.stats.decisions.actions import review_of, scored_by
from calibrant.stats.multiclass import losses
from calibrant.stats.multiclass.metrics import Ranks, estimates
from calibrant.stats.multiclass.scaling import fit_scaling


@dataclass(frozen=True, eq=False)
class MulticlassOutcomes(Outcomes):
    audit_kind = "multiclass_audit"
    source: ClassSource

    def __post_init__(self) -> None:
        if not self.source.streams:
            require_rows(len(self.sample), self.sample.rows.dropped)

    @property
    def sample(self) -> ClassSample:
        """The first rows, which show what all of them are like."""
        return self.source.first_chunk()

    @property
    def binary(self) -> NoReturn:
        raise InputError("This takes one score a row, and got a score for each of many classes.")

    @property
    def judged(self) -> Source:
        return top_labels(self.source)

    @property
    def remarks(self) -> Remarks:
        return self.sample.remarks

    def refuse_unused(self, cost_matrix: object = None, **of_one_score: object) -> None:
        refuse_unused("to many classes, whose decisions go by cost_matrix", **of_one_score)

    def matching(self, conventions: Conventions) -> Conventions:
        return conventions._replace(classes=self.sample.classes, intake=self.sample.rows.intake)

    def study(self, plan: Plan, validation: MulticlassOutcomes | None, about: About) -> ClassStudy:
        """Under a policy, it is the rescaled scores that are judged."""
        if plan.map_in_use:
            raise InputError("The policy takes one score a row, and got one for each class.")
        source, others = self.source, validation.source if validation else None
        costs, own, repeated = self.sample.checked_costs(plan.cost_matrix), None, None
        backwards = cautions.wrong_direction_of_classes(source)
        if policy := plan.class_policy:
            own = cautions.own_rows(gather(self.judged, Request(digests=True)), policy)
            source = rescaled(source, policy.map)
            others = None if others is None else rescaled(others, policy.map)
            costs = policy.cost_matrix if costs is None else costs
        if source.first_chunk().scale == "raw":
            raise InputError("Scores for many classes must be probabilities or logits.")
        top, ranks = top_labels(source), Ranks.of(source)
        evidence, groups = gather_with_groups(top, plan)
        if others is not None:
            repeated = cautions.same_validation(evidence, gather(top_labels(others), Request()))
        data = describe_classes(source.first_chunk(), evidence, about)
        if source.streams:
            data = replace(data, streamed=pooling_of(ranks.tallies))
        said = cautions.Cautions(filter(None, [backwards, own, repeated]))
        return ClassStudy(
            plan, top, evidence, groups, data, said, TOP_LABEL, others, source, costs, ranks
        )

    def population(self, resampling: Resampling, about: About) -> NoReturn:
        raise InputError("A reference has one score a row, and this has one for each class.")

    def rivals(self, plan: ComparisonPlan, about: About) -> ComparisonStudy:
        return study_classes(self.source, plan, about)

    def fit_map(self, method: str, *unused: object) -> SoftmaxMap:
        refuse_direction(cautions.wrong_direction_of_classes(self.source))
        if not self.source.streams:
            return fit_scaling(self.sample, method)
        rows, _, total = drawn_from(self.source, math.inf, Folds())
        fitted = fit_scaling(rows, method)
        if len(rows) == total:
            return fitted
        drawn = f"To bound memory, the map is from a random {len(rows):,} of the {total:,} rows."
        return replace(fitted, note=" ".join(filter(None, [fitted.note, drawn])))

    def fit_policy(self, recipe: Recipe, about: About) -> MulticlassPolicy:
        options, reason = recipe.options, "to many classes, which have no one probability a row"
        refuse_unused(
            reason,
            target_rate=options.target_rate,
            grades=options.grades,
            features=bool(self.sample.rows.features),
        )
        costs, scaling = self.sample.checked_costs(recipe.cost_matrix), self.fit_map(recipe.method)
        evidence = gather(self.judged, Request(digests=True))
        rows = describe_classes(self.sample, evidence, about)
        origin, review = provenance(evidence, rows, recipe.told), None
        if options.reviews:
            savings = viewed(rescaled(self.source, scaling), partial(_savings, costs))
            review = review_of(options.review_cost, options.max_review, savings)
        return MulticlassPolicy(scaling, costs, origin, review=review)

    def metric(self, name: str) -> float:
        if name == "roc_auc":
            return Ranks.of(self.source).mean_auc
        total, weight = np.sum(list(map_blocks(self.source, partial(_loss, name))), axis=0)
        return float(total / weight)

    def metric_interval(self, name: str, method: str, resampling: Resampling) -> Estimate:
        require_choice("For many classes, method", method, ("auto",))
        evidence = gather(self.judged, Request(resampling))
        return estimates(self.source, Ranks.of(self.source), evidence)[name]


def _loss(name: str, rows: ClassSample) -> tuple[float, float]:
    return weighted_sum(losses.LOSSES[name](rows), rows.mass), float(rows.mass.sum())


def _savings(costs: Floats | None, chunk: ClassSample) -> Sample:
    return scored_by(chunk.top_label(), review_savings(chunk.probabilities, costs))
