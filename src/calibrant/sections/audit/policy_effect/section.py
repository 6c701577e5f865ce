"""What a policy does beyond one cut, and what that gains over the best single cut."""

import math
from collections.abc import Sequence

import calibrant as cb
from calibrant.evidence.census import Classify, take_census
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source
from calibrant.records import Absent, Record, Table, Tabulated
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable
from calibrant.report.numbers import count, number, percent
from calibrant.report.wording import figure, some_of, with_interval
from calibrant.sections.section import Section

_TOPIC = "What does the policy do?"
REVIEWS_UNPRICED = " That leaves out the cost of the reviews; give review_cost to count it."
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

    def view(self, audit: cb.Audit, /) -> Blocks:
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
                "The single cut is the best for the same costs: by the rows of the policy's fit "
                "if that was for such costs and no target rate, and otherwise by these rows.",
            )

    short_view = view


def actions_taken(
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


def said_of_shares(taken: Table[Taken]) -> str:
    return some_of([f"{_DONE[row.action]} {percent(row.share)}" for row in taken]) + " of the rows"


def said_of_gain(found: PolicyEffect, rival: str) -> str:
    cost, gain = found.cost, found.gain
    other = cost.value + gain.value
    share = f", or {figure(100 * gain.value / other, 2)}%," if other > 0 and cost.value >= 0 else ""
    saves = f"{with_interval(gain, 2)} a row{share} over {rival}"
    doubt = "; that could be noise" if gain.low <= 0 <= gain.high else ""
    if not (gain.value or found.is_proposed):
        return f"That costs {with_interval(cost)} a row, as does {rival}."
    if found.is_proposed:
        return f"Deciding by each row's own costs would save {saves}{doubt}."
    return f"That costs {with_interval(cost)} a row, and saves {saves}{doubt}."
