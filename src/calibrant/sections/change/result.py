"""Two policies on the same rows: who is swapped in and out, and what that costs."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from calibrant.evidence.census import take_census
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, repaired
from calibrant.evidence.tally import Indices
from calibrant.policy.categories import Categories
from calibrant.policy.costs import ACCEPT, ACTIONS, FLAG
from calibrant.policy.forms import ScoreForm
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats
from calibrant.policy.scores import checked_scores
from calibrant.records import Absent, Record, Table
from calibrant.report.blocks import Answer, Blocks, Method, Provenance, TextTable, Tone
from calibrant.report.drawing.chart import Chart
from calibrant.report.numbers import count, exact_percent, number, percent, with_span
from calibrant.report.wording import figure, rate_percent, some_of, with_interval
from calibrant.sections.audit.description import About, Description, describe
from calibrant.sections.audit.policy_effect.section import REVIEWS_UNPRICED
from calibrant.sections.gaps import draw_gaps
from calibrant.sections.section import Report, Section
from calibrant.stats.decisions.actions import actions_of, dear_mistake, paid
from calibrant.stats.decisions.goal import with_mean_costs
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.means import Means

_TOPIC = "What would the change do?"
_MEASURES = {
    "cost": "Cost a row",
    "misses": "Share of rows that are accepted events",
    "false_alarms": "Share of rows that are flagged non-events",
}


class Swap(Record):
    """The rows that the `old` policy gives one action and the `new` policy another, or the same."""

    old: str
    new: str
    rows: int
    events: int
    share: float
    event_rate: float


class Swaps(Table[Swap], Section):
    """A row for each pair of actions that occurs."""

    def view(self, report: object, /) -> Blocks:
        rows = [
            [r.old, r.new, count(r.rows), percent(r.share), count(r.events), number(r.event_rate)]
            for r in self
        ]
        header = ["old", "new", "rows", "share", "events", "event rate"]
        yield TextTable(_TOPIC, "Rows by the action of each policy", [header, *rows], (), (0, 1))


class Effect(Record):
    """A mean under each policy, and the new less the old."""

    _named_by = "name"
    name: str
    old: float
    new: float
    change: Estimate


class Effects(Table[Effect], Section):
    """By name: "cost" if costs are known, "misses" and "false_alarms", each as a mean a row."""

    def view(self, report: object, /) -> Blocks:
        rows = [
            [_MEASURES[e.name], number(e.old), number(e.new), with_span(e.change)] for e in self
        ]
        title = f"Changes, with paired {exact_percent(self[0].change.confidence)} intervals"
        gaps = {_MEASURES[each.name]: {"change": each.change} for each in self}
        caption = "The new policy less the old, with a paired interval. Below zero is better."
        yield Chart("changes", _TOPIC, "What changes", caption, partial(draw_gaps, gaps), True)
        yield TextTable(_TOPIC, title, [["", "old", "new", "change"], *rows])
        yield Method("Change", "Both decide the same rows. A review ends in the right decision.")


class PolicyChange(Report, kw_only=True):
    """`swapped_in` are the rows that only the new policy accepts, and `swapped_out` the reverse.

    `old` and `new` are the policies' checksums.
    """

    kind: Literal["policy_change"] = "policy_change"
    sentence: str
    old: str
    new: str
    swapped_in: Swap
    swapped_out: Swap
    swaps: Swaps
    effects: Effects
    costs: Cost | Absent
    review_cost: float | Absent
    data: Description

    @property
    def cost_change(self) -> Estimate | Absent:
        """The new policy's cost a row less the old one's, if costs are known."""
        return self.effects["cost"].change if self.costs else None

    def _blocks(self) -> Blocks:
        change = self.cost_change or Estimate(math.nan)
        tone: Tone = "good" if change.high < 0 else "bad" if change.low > 0 else "unsure"
        yield self.data.heading("Policy change", "Policy change")
        yield Answer("Verdict", self.sentence, tone)
        yield Answer("Swapped in", _swapped(self.swapped_in, "new", "old"))
        yield Answer("Swapped out", _swapped(self.swapped_out, "old", "new"))
        if self.data.censoring and self.data.censoring.censored:
            yield Answer(
                "Note", "Rows and events are as seen. Shares and rates allow for censoring."
            )
        if self.costs:
            yield Answer("Costs", _prices(self.costs, self.review_cost))
        yield Provenance("Policies", f"from {self.old} to {self.new}")
        yield from super()._blocks()


def _prices(costs: Cost, review_cost: float | None) -> str:
    prices = {
        "a false alarm": costs.fp_cost,
        "a miss": costs.fn_cost,
        "a flagged event": costs.tp_cost,
        "an accepted non-event": costs.tn_cost,
        "a review": review_cost,
    }
    said = some_of([f"{cost:,.6g} for {what}" for what, cost in prices.items() if cost is not None])
    if costs.by_row:
        return f"Both are charged each row's own costs, which average {said}."
    return f"Both are charged {said}, on every row alike."


def _swapped(swap: Swap, accepting: str, other: str) -> str:
    said = f"that the {accepting} policy accepts and the {other} one does not"
    if not swap.rows:
        return f"There are no rows {said}."
    rate = rate_percent(swap.event_rate)
    return f"{swap.rows:,} rows ({percent(swap.share)}) {said}, with an event rate of {rate}."


@dataclass(frozen=True, eq=False)
class Policies:
    """They take rows read in neither's direction, with any scores of the new one as a rival."""

    old: Policy
    new: Policy
    costs: Cost | None
    review_cost: float | None

    def _actions(self, rows: Sample) -> list[Indices]:
        scores = [rows.scores, rows.scores if rows.rivals is None else rows.rivals[:, 0]]
        forms, actions = (rows.form, *(rows.rival_forms or [rows.form])), []
        for name, given, read_as in zip(("old", "new"), scores, forms, strict=True):
            policy: Policy = getattr(self, name)
            form = ScoreForm.of(policy.scale, policy.reverse, read_as.precision)
            checked = checked_scores(given, policy.scale, f"The score for the {name} policy")
            own = replace(rows, scores=form.mirrored(checked), form=form)
            own = repaired(policy.map, policy.repair, own) if policy.repair else own
            actions.append(actions_of(policy._after_repair, own))
        return actions

    def classify(self, rows: Sample) -> Categories:
        old, new = self._actions(rows)
        return Categories(2 * (len(ACTIONS) * old + new) + rows.events, tuple(range(18)))

    def lines(self, rows: Sample) -> list[Floats]:
        """For each of the measures, the old policy's values and then the new one's."""
        both, lines = self._actions(rows), list[Floats]()
        if self.costs:
            lines += (paid(each, rows, self.costs, self.review_cost) for each in both)
        lines += (1.0 * (rows.events & (actions == ACCEPT)) for actions in both)
        return lines + [1.0 * (~rows.events & (actions == FLAG)) for actions in both]


def run_change(
    source: Source,
    policies: Policies,
    checksums: tuple[str, str],
    resampling: Resampling,
    about: About,
) -> PolicyChange:
    evidence, costs = gather(source, Request(resampling)), policies.costs
    counted = take_census(source, evidence, policies.classify).of(range(18))
    rows, shares = (
        each.reshape(len(ACTIONS), len(ACTIONS), 2) for each in (counted.rows, counted.values)
    )

    def swap(old: str, new: str, cells: tuple[int | slice, int | slice]) -> Swap:
        sizes, parts = (each[cells].reshape(-1, 2).sum(axis=0) for each in (rows, shares))
        rate = parts[1] / parts.sum() if parts.any() else math.nan
        return Swap(old, new, round(sizes.sum()), round(sizes[1]), parts.sum(), rate)

    pairs = (
        swap(ACTIONS[old], ACTIONS[new], (old, new)) for old, new in np.ndindex(rows.shape[:2])
    )
    swaps, others = Swaps(each for each in pairs if each.rows), slice(ACCEPT + 1, None)
    means = Means.of(source, evidence, policies.lines)
    dearest = {"misses": 1.0, "false_alarms": 1.0}
    if costs:
        dearest = {"cost": dear_mistake(costs, source.first_chunk())} | dearest
    effects = Effects(
        Effect(name, means.values[old], means.values[old + 1], means.contrast(old + 1, old, most))
        for old, (name, most) in zip(range(0, 6, 2), dearest.items(), strict=False)
    )
    sentence, pair = _sentence(swaps, effects), (policies.old, policies.new)
    if costs and policies.review_cost is None and any(each.review for each in pair):
        sentence += REVIEWS_UNPRICED
    return PolicyChange(
        sentence=sentence,
        old=checksums[0],
        new=checksums[1],
        swapped_in=swap("not accept", "accept", (others, ACCEPT)),
        swapped_out=swap("accept", "not accept", (ACCEPT, others)),
        swaps=swaps,
        effects=effects,
        review_cost=policies.review_cost,
        costs=costs and with_mean_costs(costs, source, evidence),
        data=describe(evidence, about),
    )


def _sentence(swaps: Swaps, effects: Effects) -> str:
    if not (moved := [swap for swap in swaps if swap.old != swap.new]):
        return "No change: the two policies decide every row alike."
    rows, share = sum(swap.rows for swap in moved), sum(swap.share for swap in moved)
    differ = f"it decides {rows:,} rows ({percent(share)}) otherwise"
    if "cost" not in effects:
        return f"The new policy is not priced: {differ}. Give costs to tell whether it is cheaper."
    cost = effects["cost"]
    change = cost.change
    lead = "is cheaper" if change.high < 0 else "is dearer" if change.low > 0 else None
    size = f", or {figure(100 * change.value / cost.old, 2)}%" if cost.old > 0 <= cost.new else ""
    return (
        f"{f'The new policy {lead}' if lead else 'No difference in cost is shown'}: {differ}, "
        f"which changes the cost by {with_interval(change, 2)} a row{size}."
    )
