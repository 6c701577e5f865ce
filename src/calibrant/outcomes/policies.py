"""From a map and its best single cut to a whole policy: costs by row, a review band and grades."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from calibrant.documents import Document
from calibrant.errors import InputError, refuse_unused, require_between
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source
from calibrant.policy.costs import COSTS, RowCosts
from calibrant.policy.grading import Grading, checked_scale
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.policy import Policy
from calibrant.policy.repair import Repair
from calibrant.policy.scores import MAX_AMOUNT
from calibrant.sections.audit.plan import Told
from calibrant.stats.decisions.actions import by_saving, review_of
from calibrant.stats.decisions.goal import Goal
from calibrant.stats.decisions.master_scale import NAMES, choose_scale
from calibrant.stats.decisions.objectives import Cost, Objective
from calibrant.stats.decisions.round_cuts import plainest_cut
from calibrant.stats.recalibration.anchoring import anchored
from calibrant.stats.recalibration.calibrators import face_value


class PolicyOptions(NamedTuple):
    """What a policy does beside mapping scores and flagging rows."""

    review_cost: float | None = None
    max_review: float | None = None
    target_rate: float | None = None
    grades: Any = None

    @property
    def reviews(self) -> bool:
        return self.review_cost is not None or self.max_review is not None

    def checked(self) -> PolicyOptions:
        ranges = {"review_cost": MAX_AMOUNT, "max_review": 1, "target_rate": 1 - 1e-9}
        if isinstance(self.target_rate, Real) and self.target_rate in (0, 1):
            raise InputError("target_rate must be above 0 and below 1.")
        numbers = {name: getattr(self, name) for name in ranges if getattr(self, name) is not None}
        for name, value in numbers.items():
            require_between(name, value, 1e-9, ranges[name])
        grades = self.grades
        if isinstance(grades, Integral):
            require_between("The number of grades to choose", grades, 2, len(NAMES), whole=True)
        elif grades is not None:
            grades = checked_scale(grades)
        return PolicyOptions(**{name: float(each) for name, each in numbers.items()}, grades=grades)


@dataclass(frozen=True)
class Recipe:
    """How to make a policy. The goal's current threshold is kept, and otherwise one is chosen."""

    method: str
    map_in_use: CalibrationMap | None
    threshold_method: str
    goal: Goal
    cost_matrix: ArrayLike | None
    resampling: Resampling
    told: Told
    options: PolicyOptions
    cost_columns: Mapping[str, str]

    @property
    def asks_for_a_cut(self) -> dict[str, bool]:
        """The options that give one threshold, or say how to choose it."""
        return {
            "threshold": self.goal.current is not None,
            "grid": self.goal.grid is not None,
            "threshold_method": self.threshold_method != "smooth",
        }


def cuts_by_its_map(goal: Goal, options: PolicyOptions) -> bool:
    """Whether the threshold follows from the policy's probabilities, and not from the outcomes."""
    if not isinstance(costs := goal.objective, Cost):
        return False
    return bool(options.target_rate or (options.reviews and not costs.by_row))


def kept_cut(
    calibration: CalibrationMap, goal: Goal, objective: Objective, is_exact: bool = False
) -> float:
    """The threshold that was given, or else where the map reaches the break-even risk."""
    if goal.current is not None:
        return goal.current
    if not isinstance(objective, Cost) or objective.within:
        raise InputError(
            f"Without outcomes, {objective.named_in_full} cannot set a threshold; give costs."
        )
    risk = objective.break_even_risk
    cut = calibration.lowest_scores([risk])[0] if is_exact else plainest_cut(calibration, risk)
    return float(goal.form.stated(cut))


def without_outcomes(
    known: CalibrationMap, recipe: Recipe, data: Document, rows: Source | None = None
) -> Policy:
    """A target rate and a cap on reviews need the `rows`, but only for their scores."""
    goal, options = recipe.goal, recipe.options
    refuse_conflicts(goal, options, recipe.asks_for_a_cut)
    if rows is not None and options.target_rate:
        known = anchored(known, rows, options.target_rate)
    # A known correction has no noise to hide a rounding in.
    threshold = kept_cut(known, goal, goal.objective, is_exact=True)
    objective = goal.objective.to_dict()
    policy = Policy(known, threshold, objective, {"data": data}, target_rate=options.target_rate)
    return with_grades(with_review(policy, goal, options, rows), options.grades, None)


def with_row_costs(policy: Policy, costs: Cost, source: Source, names: Mapping[str, str]) -> Policy:
    rows = source.first_chunk()
    varying = zip(COSTS, (rows.fp_costs, rows.fn_costs), strict=True)
    fp_cost, fn_cost = (getattr(costs, name) if own is None else None for name, own in varying)
    return replace(policy, row_costs=RowCosts(fp_cost, fn_cost, names))


def with_review(policy: Policy, goal: Goal, options: PolicyOptions, rows: Source | None) -> Policy:
    """Where a mistake is too cheap for any review to pay, the policy keeps its one cut."""
    if not (options.reviews and isinstance(costs := goal.objective, Cost)):
        return policy
    savings = None if rows is None else by_saving(policy.map, costs, rows)
    review = review_of(options.review_cost, options.max_review, savings)
    policy, (fp_cost, fn_cost) = replace(policy, review=review), costs.net
    least, most = review.bar / fn_cost, 1 - review.bar / fp_cost
    if policy.row_costs or least >= most:
        return policy
    # Each cut is rounded into the band, so that a cap still holds.
    cuts = plainest_cut(policy.map, least, lean=1), plainest_cut(policy.map, most, lean=-1)
    lower, upper = (float(goal.form.stated(cut)) for cut in cuts)
    return replace(policy, threshold=upper, review_threshold=lower) if cuts[0] < cuts[1] else policy


def with_grades(policy: Policy, grades: Any, evidence: Evidence | None) -> Policy:
    if grades is None:
        return policy
    if not isinstance(grades, Mapping):
        if evidence is None or evidence.shortage:
            lack = evidence.shortage if evidence else "there are no outcomes"
            raise InputError(f"Grades cannot be chosen, as {lack}. Give a master scale instead.")
        grades = choose_scale(int(grades), policy.map, evidence)
    return replace(policy, grades=Grading.of(grades, policy.map))


def with_repair(policy: Policy, calibration: CalibrationMap, repair: Repair) -> Policy:
    """`policy` decides on repaired probabilities. Its own map is at most a target rate's shift."""
    shift, identity = float(policy.map.log_odds(np.zeros(1) + 0.5)[0]), face_value("probability")

    def moved(cut: Any) -> Any:
        return policy.probability(cut) if shift and cut is not None and math.isfinite(cut) else cut

    return replace(
        policy,
        map=calibration,
        repair=replace(repair, intercept=repair.intercept + shift),
        threshold=moved(policy.threshold),
        review_threshold=moved(policy.review_threshold),
        grades=policy.grades and Grading.of(policy.grades.scale, identity),
    )


def refuse_conflicts(goal: Goal, options: PolicyOptions, asks_for_a_cut: Mapping[str, Any]) -> None:
    """`asks_for_a_cut` has the options that choose one threshold from the rows, or give it."""
    objective = goal.objective
    if options.reviews:
        refuse_unused("with a review band, whose two cuts follow from the costs", **asks_for_a_cut)
        if not isinstance(objective, Cost) or objective.within:
            raise InputError(
                f"A review is weighed against the costs of mistakes, so it cannot go with "
                f"{objective.named_in_full}. Give fp_cost and fn_cost alone, or leave out the "
                "review."
            )
    if options.target_rate and isinstance(objective, Cost) and goal.current is None:
        reason = "with target_rate and costs, where the cut follows from the moved probabilities"
        refuse_unused(reason, **asks_for_a_cut, **{each.name: True for each in objective.limits})
