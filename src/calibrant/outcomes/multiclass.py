"""Many classes, and a score for each."""

from dataclasses import dataclass
from typing import NoReturn

from calibrant.columns.roles import Conventions
from calibrant.errors import InputError, refuse_unused, require_choice
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample, require_rows
from calibrant.outcomes.kind import Outcomes, provenance, refuse_direction
from calibrant.outcomes.policies import Recipe
from calibrant.policy.multiclass import MulticlassPolicy, SoftmaxMap, review_savings
from calibrant.sections.audit import cautions
from calibrant.sections.audit.description import About, describe_classes
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.study import ClassStudy
from calibrant.sections.audit.words import TOP_LABEL
from calibrant.sections.comparison.study import ComparisonPlan, ComparisonStudy, study_classes
from calibrant.stats.decisions.actions import review_of, scored_by
from calibrant.stats.multiclass import losses
from calibrant.stats.multiclass.scaling import fit_scaling
from calibrant.stats.ranking import mean_auc

_LOSSES = {"brier": losses.brier_losses, "log_loss": losses.log_losses}


@dataclass(frozen=True, eq=False)
class MulticlassOutcomes(Outcomes):
    audit_kind = "multiclass_audit"
    sample: ClassSample

    def __post_init__(self) -> None:
        require_rows(len(self.sample), self.sample.rows.dropped)

    @property
    def binary(self) -> NoReturn:
        raise InputError("This takes one score a row, and got a score for each of many classes.")

    @property
    def judged(self) -> Sample:
        return self.sample.top_label()

    @property
    def remarks(self) -> Remarks:
        return self.sample.rows.remarks

    def refuse_unused(self, cost_matrix: object = None, **of_one_score: object) -> None:
        refuse_unused("to many classes, whose decisions go by cost_matrix", **of_one_score)

    def matching(self, conventions: Conventions) -> Conventions:
        return conventions._replace(classes=self.sample.classes, intake=self.sample.rows.intake)

    def study(self, plan: Plan, validation: MulticlassOutcomes | None, about: About) -> ClassStudy:
        """Under a policy, it is the rescaled scores that are judged."""
        if plan.map_in_use:
            raise InputError("The policy takes one score a row, and got one for each class.")
        sample, others = self.sample, validation.sample if validation else None
        costs, own, repeated = sample.checked_costs(plan.cost_matrix), None, None
        backwards = cautions.wrong_direction_of_classes(sample)
        if policy := plan.class_policy:
            own = cautions.own_rows(gather(self.judged, Request(digests=True)), policy)
            sample, others = sample.rescaled(policy.map), others and others.rescaled(policy.map)
            costs = policy.cost_matrix if costs is None else costs
        if sample.scale == "raw":
            raise InputError("Scores for many classes must be probabilities or logits.")
        top = sample.top_label()
        evidence = gather(top, plan.request("probability"))
        if others:
            repeated = cautions.same_validation(evidence, gather(others.top_label(), Request()))
        data = describe_classes(sample, evidence, about)
        said = cautions.Cautions(filter(None, [backwards, own, repeated]))
        return ClassStudy(plan, top, evidence, data, said, TOP_LABEL, others, sample, costs)

    def population(self, resampling: Resampling, about: About) -> NoReturn:
        raise InputError("A reference has one score a row, and this has one for each class.")

    def rivals(self, plan: ComparisonPlan, about: About) -> ComparisonStudy:
        return study_classes(self.sample, plan, about)

    def fit_map(self, method: str, *_: object) -> SoftmaxMap:
        refuse_direction(cautions.wrong_direction_of_classes(self.sample))
        return fit_scaling(self.sample, method)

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
            savings = review_savings(self.sample.rescaled(scaling).probabilities, costs)
            review = review_of(
                options.review_cost, options.max_review, scored_by(self.judged, savings)
            )
        return MulticlassPolicy(scaling, costs, origin, review=review)

    def metric(self, name: str) -> float:
        if name == "roc_auc":
            return mean_auc(self.sample)[0]
        return losses.mean(self.sample, _LOSSES[name](self.sample))

    def metric_interval(self, name: str, method: str, resampling: Resampling) -> Estimate:
        require_choice("For many classes, method", method, ("auto",))
        evidence = gather(self.judged, Request(resampling))
        return losses.ESTIMATES[name](self.sample, evidence)
