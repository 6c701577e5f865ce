"""A policy's rule, or deciding by each row's costs, priced against the best single cut."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.errors import with_flag
from calibrant.evidence.sample import Sample
from calibrant.policy.categories import Categories
from calibrant.policy.costs import ACCEPT, ACTIONS, COSTS, FLAG, RowCosts
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats
from calibrant.records import Table
from calibrant.report.numbers import exact_percent
from calibrant.report.wording import rate_percent, some_of
from calibrant.sections.audit.policy_effect.section import (
    REVIEWS_UNPRICED,
    PolicyEffect,
    actions_taken,
    said_of_gain,
    said_of_shares,
)
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.audit.thresholds.best import choice_by
from calibrant.stats import influence, scores
from calibrant.stats.decisions.actions import actions_of, dear_mistake, paid
from calibrant.stats.decisions.goal import with_mean_costs
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.decisions.round_cuts import plainest_cut
from calibrant.stats.means import Means
from calibrant.stats.recalibration.averaged import fit_auto

# Mean costs differ by this much between samples, and so near the best cut the cost is flat.
_LIKE_COSTS = 0.2


def find_policy_effect(study: BinaryStudy) -> PolicyEffect | None:
    deployed, goal = study.plan.policy, study.plan.goal.objective
    first, costs = study.scores.first_chunk(), goal if isinstance(goal, Cost) else None
    has_costs = first.fp_costs is not None or first.fn_costs is not None
    policy = deployed if isinstance(deployed, Policy) else None
    notes, target = [], policy.target_rate if policy else None
    if target:
        mean, rate = influence.mean_score(study.evidence), scores.event_rate(study.evidence.tally)
        notes.append(
            f"It was moved to a mean of {rate_percent(target)}. On these rows its mean is "
            f"{rate_percent(mean)}, and the event rate {rate_percent(rate)}."
        )
    if policy and policy.row_costs and (lacking := _lacking(policy.row_costs, first)):
        notes.append(
            f"Its decisions are not judged, since they need each row's {some_of(lacking)}. Any "
            "single cut is judged by the mean costs of the fit."
        )
    elif policy and (policy.row_costs or policy.review):
        return _effect(study, policy, costs, notes)
    elif has_costs and study.has_both_outcomes and not study.cautions.has("wrong_direction"):
        constants = (costs or Cost(1, 1)).net
        proposed = Policy(
            fit_auto(study.split.training.tally), math.inf, row_costs=RowCosts(*constants)
        )
        return _effect(study, replace(proposed, target_rate=target), costs, notes, is_proposed=True)
    return (
        PolicyEffect(sentence=" ".join(notes), rows=Table(), target_rate=target) if notes else None
    )


def _lacking(costs: RowCosts, rows: Sample) -> list[str]:
    given = zip(COSTS, (rows.fp_costs, rows.fn_costs), strict=True)
    return [
        with_flag(role) for role, column in given if getattr(costs, role) is None and column is None
    ]


def _effect(
    study: BinaryStudy,
    policy: Policy,
    costs: Cost | None,
    notes: Sequence[str],
    is_proposed: bool = False,
) -> PolicyEffect:
    source, evidence = study.scores, study.split.evidence
    taken = actions_taken(source, evidence, partial(_by_action, policy), ACTIONS)
    found = PolicyEffect(
        sentence="", rows=taken, is_proposed=is_proposed, target_rate=policy.target_rate
    )
    said = "" if is_proposed else f"It {said_of_shares(taken)}."
    if costs and study.has_both_outcomes:
        cut = None if is_proposed else _own_cut(policy, costs, study)
        cut = choice_by(study)("smooth").value if cut is None else cut
        means = Means.of(
            source, evidence, partial(_paid_both_ways, policy, cut, costs, study.plan.review_cost)
        )
        dearest = dear_mistake(costs, source.first_chunk())
        cost, gain = means.contrast(0), means.contrast(1, 0, dearest)
        found = replace(found, cost=cost, gain=gain, single_cut=cut)
        said = f"{said} {said_of_gain(found, f'the best single cut, {cut!r}')}".strip()
    if policy.review and study.plan.review_cost is None and found.cost:
        said += REVIEWS_UNPRICED
    if policy.review and policy.review.cap:
        said += f" Its cap on reviews is {exact_percent(policy.review.cap)}."
    return replace(found, sentence=" ".join([said, *notes]))


def _own_cut(policy: Policy, costs: Cost, study: BinaryStudy) -> float | None:
    """From the policy's fit, as its rule is: one chosen on these rows would follow their noise.

    There is none where the fit aimed at another rate, or knew nothing of these costs.
    """
    if policy.target_rate or costs.by_row != bool(policy.row_costs):
        return None
    if not policy.row_costs:
        return float(study.plan.goal.form.stated(plainest_cut(policy.map, costs.break_even_risk)))
    means = with_mean_costs(costs, study.scores, study.split.evidence)
    fp_cost, fn_cost = (policy.objective.get(role, math.nan) for role in COSTS)
    crossed = means.fn_cost * fp_cost, means.fp_cost * fn_cost
    return policy.threshold if math.isclose(*crossed, rel_tol=_LIKE_COSTS) else None


def _paid_both_ways(
    policy: Policy, threshold: float, costs: Cost, review_cost: float | None, rows: Sample
) -> list[Floats]:
    at_one_cut = np.where(rows.scores >= rows.form.cut(threshold), FLAG, ACCEPT)
    return [
        paid(actions_of(policy, rows), rows, costs, review_cost),
        paid(at_one_cut, rows, costs),
    ]


def _by_action(policy: Policy, rows: Sample) -> Categories:
    return Categories(2 * actions_of(policy, rows) + rows.events, tuple(range(2 * len(ACTIONS))))
