"""Two outcomes, and one score a row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from calibrant.errors import InputError, refuse_unused, require_choice
from calibrant.evidence.census import Population
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather, tally_of
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.source import Source, repaired, through, viewed
from calibrant.outcomes import policies
from calibrant.outcomes.kind import Outcomes, provenance, refuse_direction
from calibrant.outcomes.policies import Recipe
from calibrant.policy.forms import PLAIN
from calibrant.policy.maps import CalibrationMap, compose
from calibrant.policy.policy import Policy
from calibrant.report.wording import some_of
from calibrant.sections.audit import cautions
from calibrant.sections.audit.cautions import Caution, wrong_direction
from calibrant.sections.audit.description import About, Description, describe, pooling_of
from calibrant.sections.audit.plan import Plan
from calibrant.sections.audit.study import BinaryStudy, gather_with_groups
from calibrant.sections.audit.words import BINARY, TOP_LABEL
from calibrant.sections.comparison.study import ComparisonPlan, ComparisonStudy, study_scores
from calibrant.stats.decisions.choice import ThresholdChoice
from calibrant.stats.decisions.confusion import confusion
from calibrant.stats.decisions.goal import SEARCH_RESOLUTION, Goal, chooser, settled
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.decisions.thresholds import METHODS
from calibrant.stats.held_out import HoldOut, cross_fitting
from calibrant.stats.metrics import UNBINNED
from calibrant.stats.recalibration.anchoring import anchored
from calibrant.stats.recalibration.calibrators import CALIBRATORS, face_value
from calibrant.stats.slices.repairing import fit_repair


@dataclass(frozen=True, eq=False)
class BinaryOutcomes(Outcomes):
    audit_kind = "audit"
    source: Source

    @property
    def binary(self) -> Source:
        return self.source

    judged = binary

    @property
    def remarks(self) -> Remarks:
        return self.source.first_chunk().remarks

    def refuse_unused(self, cost_matrix: object = None, **of_one_score: object) -> None:
        reason = "to two classes, whose costs are fp_cost and fn_cost, and tp_cost and tn_cost"
        refuse_unused(reason, cost_matrix=cost_matrix)

    def study(self, plan: Plan, validation: Outcomes | None, about: About) -> BinaryStudy:
        first, others = self.source.first_chunk(), validation.binary if validation else None
        if first.scale == "raw" and first.groupings.keys() - {"strata"} and not plan.map_in_use:
            raise InputError(
                "Segments, periods and grades are judged as probabilities, and raw scores are "
                "not. Fit a policy first, and audit with it."
            )
        request, rows = plan.request(first.scale), through(self.source, plan.map_in_use)
        evidence, groups = gather_with_groups(rows, plan)
        scored = gather(self.source, request) if plan.map_in_use else evidence
        split = (
            HoldOut(scored, gather(others, request))
            if others is not None
            else cross_fitting(scored)
        )
        data = describe(scored, about)
        data = replace(data, streamed=pooling_of([scored.tally])) if scored.streamed else data
        backwards, repeated = wrong_direction(scored.tally), None
        if others is not None:
            data = replace(data, validation=describe(split.training))
            backwards = backwards or wrong_direction(split.training.tally, "The validation scores")
            repeated = cautions.same_validation(scored, split.training)
        own = cautions.own_rows(scored, plan.policy) if plan.policy else None
        said = cautions.Cautions(filter(None, [backwards, own, repeated]))
        words = TOP_LABEL if plan.is_top_label else BINARY
        return BinaryStudy(
            plan, rows, evidence, groups, data, said, words, others, self.source, split
        )

    def population(self, resampling: Resampling, about: About) -> tuple[Population, Description]:
        evidence = gather(self.source, Request(resampling))
        return Population(self.source, evidence), describe(evidence, about)

    def rivals(self, plan: ComparisonPlan, about: About) -> ComparisonStudy:
        return study_scores(self.source, plan, about)

    def fit_map(
        self, method: str, in_use: CalibrationMap | None, warn: Callable[[Caution], None]
    ) -> CalibrationMap:
        """With a map `in_use`, the fit starts from its probabilities and corrects what remains.

        Probabilities that fall with the outcome have a right map, the flat one. Raw scores that do
        only lack their direction.
        """
        require_choice("method", method, CALIBRATORS)
        first = self.source.first_chunk()
        if first.intake.event_column == 0 and len(first.intake.columns) != 2:
            raise InputError(
                "The event is the first of two unnamed columns, where it is usually the second, so "
                "the map would be easy to misuse. Fit it on the event's column alone, or name the "
                "columns."
            )
        if in_use and method == "none":
            return replace(in_use, intake=first.intake)
        tally = tally_of(through(self.source, in_use))
        if caution := wrong_direction(replace(tally, form=first.form)):
            (refuse_direction if first.scale == "raw" else warn)(caution)
        fitted = CALIBRATORS[method](tally)
        return replace(compose(in_use, fitted) if in_use else fitted, intake=first.intake)

    def fit_policy(self, recipe: Recipe, about: About) -> Policy:
        policies.refuse_conflicts(recipe.goal, recipe.options, recipe.asks_for_a_cut)
        calibration = self.fit_map(recipe.method, recipe.map_in_use, refuse_direction)
        if not self.source.first_chunk().features:
            return self._deciding(calibration, self.source, self.scored, recipe, about)
        evidence = gather(self.source, Request(recipe.resampling))
        mended, found = fit_repair(self.source, evidence, calibration)
        if mended is None:
            policy = self._deciding(calibration, self.source, self.scored, recipe, about)
        else:
            view = partial(repaired, *mended)
            rows = viewed(self.source, view), viewed(self.scored, view)
            recipe = replace(recipe, goal=replace(recipe.goal, form=PLAIN))
            policy = self._deciding(face_value("probability"), *rows, recipe, about)
            policy = policies.with_repair(policy, *mended)
        return replace(policy, provenance={**policy.provenance, "repair": found.to_dict()})

    @staticmethod
    def _deciding(
        calibration: CalibrationMap, source: Source, scored: Source, recipe: Recipe, about: About
    ) -> Policy:
        """`scored` are the rows of `source`, and any that are too young to have outcomes."""
        goal, resampling, options = recipe.goal, recipe.resampling, recipe.options
        if options.target_rate:
            calibration = anchored(calibration, scored, options.target_rate)
        if goal.current is not None or policies.cuts_by_its_map(goal, options):
            evidence, chosen = gather(source, Request(resampling, digests=True)), None
            refuse_direction(wrong_direction(evidence.tally))
            objective = settled(goal.objective, source, evidence, evidence)
            threshold = policies.kept_cut(calibration, goal, objective)
        else:
            chosen = choose(source, goal, recipe.threshold_method, resampling, digests=True)
            evidence, objective, threshold = chosen.rows, chosen.rule.objective, chosen.value
        more = {
            "settings": vars(resampling),
            "threshold_choice": chosen,
            "default_goal": goal.is_default,
        }
        origin = provenance(evidence, describe(evidence, about), recipe.told, **more)
        target = options.target_rate
        policy = Policy(calibration, threshold, objective.to_dict(), origin, target_rate=target)
        if (
            isinstance(objective, Cost)
            and objective.by_row
            and not any(recipe.asks_for_a_cut.values())
        ):
            policy = policies.with_row_costs(policy, objective, source, recipe.cost_columns)
        policy = policies.with_review(policy, goal, options, scored)
        return policies.with_grades(policy, options.grades, evidence)

    def metric(self, name: str) -> float:
        return UNBINNED[name].value(self.source.first_chunk())

    def metric_interval(self, name: str, method: str, resampling: Resampling) -> Estimate:
        return UNBINNED[name].interval_of(self.source, method, resampling)


def choose(
    source: Source, goal: Goal, method: str, resampling: Resampling, digests: bool = False
) -> ThresholdChoice:
    require_choice("method", method, METHODS)
    resolution = SEARCH_RESOLUTION if goal.grid is None else 0
    request = Request(resampling, goal.edges, resolution=resolution, digests=digests)
    evidence = gather(source, request)
    if not evidence.tally.has_both_outcomes:
        raise InputError("Only one outcome occurs, so there is no threshold to choose.")
    refuse_direction(wrong_direction(evidence.tally))
    choice = chooser(goal, cross_fitting(evidence), request, source)(method)
    if math.isnan(choice.value):
        raise InputError(_why_none(choice))
    return choice


def _why_none(choice: ThresholdChoice) -> str:
    rule, tally = choice.rule, choice.rows.tally
    if not (limits := rule.objective.limits):
        return "The objective gives no number at any threshold."
    said = f"No threshold keeps {some_of([each.name for each in limits])} on these rows."
    first, *others = limits
    place = first.loosest(first.is_kept(counts := confusion(tally, rule.grid)))
    if others and place is not None:
        rates = [f"{each.rate_title} is {counts[place].rate(each.rate):.3g}" for each in others]
        said += f" At {first.phrase}, {some_of(rates)}."
    return f"{said} Relax {'a' if others else 'the'} limit, or its assurance if it has one."
