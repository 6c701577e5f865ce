"""A policy that has just been fitted, as `calibrant fit` reports it."""

import math
from collections.abc import Iterator

from calibrant.policy.policy import AnyPolicy, Policy
from calibrant.records import Record
from calibrant.records.decoding import decoded
from calibrant.report.numbers import span, with_span
from calibrant.report.text import paragraph
from calibrant.report.wording import some_of
from calibrant.sections.audit.description import Censoring
from calibrant.stats.decisions.choice import Choice
from calibrant.stats.decisions.objectives import Objective
from calibrant.stats.slices.repairing import RepairFit


class _Rows(Record):
    rows: int = 0
    dropped: int = 0
    notes: tuple[str, ...] = ()
    censoring: Censoring | None = None


class _Provenance(Record):
    data: _Rows
    threshold_choice: Choice | None
    default_goal: bool = False
    repair: RepairFit | None = None


def _extras(policy: Policy) -> Iterator[tuple[str, str]]:
    if policy.target_rate:
        yield "Target rate", f"The mean probability on these rows is {policy.target_rate:g}."
    if policy.grades:
        bounds = (f"{name} to {bound:g}" for name, bound in policy.grades.scale.items())
        yield "Grades", ", ".join(bounds)
    if policy.row_costs:
        said = "An audit of the policy gives the gain over it."
        yield "Best one cut", f"{policy.threshold}, which does not decide. {said}"


def policy_text(policy: AnyPolicy, name: str) -> str:
    origin, stored = decoded(_Provenance, policy.provenance), policy.to_dict().get("objective")
    data, goal = origin.data, stored and decoded(Objective, stored)  # type: ignore[type-abstract]
    fitted = f"fitted on {data.rows:,} rows" if data.rows else "derived without outcomes"
    if data.censoring:
        fitted += f", for the event{data.censoring.facts()}"
    lines = [("Map", f"{policy.map.method}, {fitted}. {policy.map.note or ''}")]
    if origin.repair:
        terms = str(policy.repair).splitlines() if policy.repair else []
        lines += [("Repair", origin.repair.sentence), *(("", term) for term in terms)]
    lines.append(("Decision", policy.rule))
    if isinstance(policy, Policy):
        lines += _extras(policy)
    if origin.default_goal and origin.threshold_choice:
        lines.append(
            ("Goal", "F1, the default, which knows no costs. Give costs to choose by them.")
        )
    goes_by_row = isinstance(policy, Policy) and policy.row_costs
    if (choice := origin.threshold_choice) and not goes_by_row:
        found = choice.threshold
        interval = span(found.low, found.high) if found.has_interval else str(found.reason)
        lines.append(("Interval", interval))
        if goal and not math.isnan(choice.out_of_sample.value):
            lines.append(("Out of sample", f"{goal.title} {with_span(choice.out_of_sample)}"))
        if not math.isnan(choice.cost_ratio.value):
            lines.append(("Cost ratio", with_span(choice.cost_ratio, 2)))
        lines += [
            (rate.replace("_", " ").capitalize(), with_span(each))
            for rate, each in choice.limited_rates.items()
        ]
    elif goal and goal.limits:
        limits = some_of([f"{limit.limit:g}" for limit in goal.limits])
        given = f"The threshold is as given, and was not chosen to keep the limit of {limits}"
        lines.append(("Limit", f"{given}. An audit of the policy shows whether it does."))
    lines += [("Note", note) for note in data.notes]
    if data.dropped:
        lines.append(("Note", f"{data.dropped:,} more rows were dropped as missing."))
    body = (paragraph(text, f"  {label:<15}") for label, text in lines)
    return "\n".join([paragraph(f"Wrote policy {policy.checksum} to {name}"), *body])
