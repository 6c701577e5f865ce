"""What a policy does beyond one cut, and what that gains over the best single cut."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import calibrant as cb
from calibrant.evidence.categories import Categories
from calibrant.evidence.census import Classify, take_census
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.policy.costs import ACCEPT, ACTIONS, FLAG, REVIEW, RowCosts
from calibrant.policy.multiclass import review_savings
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record, Table, Tabulated
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable
from calibrant.report.numbers import count, exact_percent, number, percent
from calibrant.report.wording import figure, rate_percent, some_of, with_interval
from calibrant.sections.audit.study import BinaryStudy, ClassStudy
from calibrant.sections.audit.thresholds.best import choice_by
from calibrant.sections.section import Section
from calibrant.stats import scores
from calibrant.stats.decisions.actions import actions_of, dear_mistake, paid
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.decisions.plain import plainest_cut
from calibrant.stats.means import Means
from calibrant.stats.multiclass import losses
from calibrant.stats.recalibration.averaged import fit_auto

_TOPIC = "What does the policy do?"
_DONE = {"accept": "accepts", "review": "reviews", "flag": "flags", "decide": "decides"}


class Taken(Record):
    """The rows that one action takes. For many classes, an event is a right top label."""

    _named_by = "action"
    action: str
    rows: int
    share: float
    event_rate: float


class PolicyEffect(Tabulated[Taken], Section, kw_only=True):
    """A row for each action, the `cost` a row, and its `gain` over the best `single_cut`.

    For many classes the gain is over reviewing no row. Without a policy that has such a rule, it
    `is_proposed`: the figures are then those that deciding by each row's costs would have.
    """

    sentence: str
    rows: Table[Taken]
    cost: Estimate | Absent = None
    gain: Estimate | Absent = None
    single_cut: float = math.nan
    is_proposed: bool = False
    target_rate: float | Absent = None

    def __bool__(self) -> bool:
        """It has findings even where it has no rows."""
        return True

    def view(self, audit: "cb.Audit", /) -> Blocks:
        yield Answer("By row?" if self.is_proposed else "Policy", self.sentence)
        rows = [[r.action, count(r.rows), percent(r.share), number(r.event_rate)] for r in self]
        if rows:
            header = ["action", "rows", "share", audit._words.rate]
            title = "Deciding by each row's costs" if self.is_proposed else "The policy's actions"
            yield TextTable(_TOPIC, title, [header, *rows], shown=Shown.IN_DETAIL)
        if self.gain:
            yield Method(
                "Policy",
                "Costs are compared row by row. A review is taken to end in the right decision. "
                "The single cut is the best for the same costs, by the rows that the rule is "
                "fitted on.",
            )

    short_view = view


def find_policy_effect(study: BinaryStudy) -> PolicyEffect | None:
    deployed, goal = study.plan.policy, study.plan.goal.objective
    first, costs = study.scores.first_chunk(), goal if isinstance(goal, Cost) else None
    has_costs = first.fp_costs is not None or first.fn_costs is not None
    policy = deployed if isinstance(deployed, Policy) else None
    notes, target = [], policy.target_rate if policy else None
    if target:
        mean, rate = (f(study.evidence.tally) for f in (scores.mean_score, scores.event_rate))
        notes.append(
            f"It was moved to a mean of {rate_percent(target)}. On these rows its mean is "
            f"{rate_percent(mean)}, and the event rate {rate_percent(rate)}."
        )
    if policy and policy.row_costs and _lacks(policy.row_costs, first):
        notes.append("Its decisions are not judged, since they need the costs of each row.")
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


def _lacks(costs: RowCosts, rows: Sample) -> bool:
    pairs = (costs.fp_cost, rows.fp_costs), (costs.fn_cost, rows.fn_costs)
    return any(own is None and given is None for own, given in pairs)


def _effect(
    study: BinaryStudy,
    policy: Policy,
    costs: Cost | None,
    notes: Sequence[str],
    is_proposed: bool = False,
) -> PolicyEffect:
    source, evidence = study.population
    taken = _taken(source, evidence, partial(_by_action, policy), ACTIONS)
    found = PolicyEffect(
        sentence="", rows=taken, is_proposed=is_proposed, target_rate=policy.target_rate
    )
    said = "" if is_proposed else f"It {_shares(taken)}."
    if costs and study.has_both_outcomes:
        needs_a_choice = is_proposed or (costs.by_row and not policy.row_costs)
        cut = choice_by(study)("smooth").value if needs_a_choice else _own_cut(policy, costs, study)
        means = Means.of(source, evidence, partial(_paid_both_ways, policy, cut, costs))
        dearest = dear_mistake(costs, source.first_chunk())
        cost, gain = means.contrast(0), means.contrast(1, 0, dearest)
        found = replace(found, cost=cost, gain=gain, single_cut=cut)
        said = f"{said} {_gains(found, f'the best single cut, {cut!r}')}".strip()
    if policy.review and policy.review.cost is None and found.cost:
        said += " That leaves out the cost of the reviews, which was not given."
    if policy.review and policy.review.cap:
        said += f" Its cap on reviews is {exact_percent(policy.review.cap)}."
    return replace(found, sentence=" ".join([said, *notes]))


def _own_cut(policy: Policy, costs: Cost, study: BinaryStudy) -> float:
    """From the policy's fit, as its rule is: one chosen on these rows would follow their noise."""
    if policy.row_costs:
        return policy.threshold
    return float(study.plan.goal.form.stated(plainest_cut(policy.map, costs.break_even_risk)))


def _paid_both_ways(policy: Policy, threshold: float, costs: Cost, rows: Sample) -> list[Floats]:
    at_one_cut = np.where(rows.scores >= rows.form.cut(threshold), FLAG, ACCEPT)
    return [
        paid(actions_of(policy, rows), rows, costs, policy._review_cost),
        paid(at_one_cut, rows, costs),
    ]


def _by_action(policy: Policy, rows: Sample) -> Categories:
    return Categories(2 * actions_of(policy, rows) + rows.events, tuple(range(2 * len(ACTIONS))))


def _taken(
    source: Source, evidence: Evidence, classify: Classify, names: Sequence[str]
) -> Table[Taken]:
    """`classify` gives twice the place of a row's action, and one more for an event."""
    counted = take_census(source, evidence, classify).of(range(2 * len(names)))
    rows, shares = counted.rows.reshape(-1, 2).sum(axis=1), counted.values.reshape(-1, 2)
    return Table(
        Taken(name, round(size), others + events, events / (others + events))
        for name, size, (others, events) in zip(names, rows, shares, strict=True)
        if size
    )


def _shares(taken: Table[Taken]) -> str:
    return some_of([f"{_DONE[row.action]} {percent(row.share)}" for row in taken]) + " of the rows"


def _gains(found: PolicyEffect, rival: str) -> str:
    cost, gain = found.cost, found.gain
    other = cost.value + gain.value
    share = f", or {figure(100 * gain.value / other, 2)}%," if other > 0 and cost.value >= 0 else ""
    saves = f"{with_interval(gain, 2)} a row{share} over {rival}"
    doubt = "; that could be noise" if gain.low <= 0 <= gain.high else ""
    if found.is_proposed:
        return f"Deciding by each row's own costs would save {saves}{doubt}."
    return f"That costs {with_interval(cost)} a row, and saves {saves}{doubt}."


def find_abstention(study: ClassStudy) -> PolicyEffect | None:
    if not ((policy := study.plan.class_policy) and (review := policy.review)):
        return None
    sample, matrix = study.sample, study.cost_matrix
    is_reviewed = review_savings(sample.probabilities, policy.cost_matrix) >= review.bar
    unaided = losses.decision_costs(sample, matrix)
    right = 0 if matrix is None else matrix.min(axis=1)[sample.truth]
    aided = np.where(is_reviewed, right + (review.cost or 0), unaided)
    top, evidence = sample.top_label(), study.evidence
    codes = Categories(2 * is_reviewed + top.events, tuple(range(4)))
    taken = _taken(top, evidence, lambda _: codes, ("decide", ACTIONS[REVIEW]))
    means = Means.of(top, evidence, lambda _: [aided, unaided])
    gain = means.contrast(1, 0, float(np.ptp(unaided)))
    found = PolicyEffect(sentence="", rows=taken, cost=means.contrast(0), gain=gain)
    said = f"It {_shares(taken)}. {_gains(found, 'reviewing none')}"
    if review.cost is None:
        said += " That leaves out the cost of the reviews, which was not given."
    return replace(found, sentence=said)
