"""A plan for a validation: the rows that each criterion needs."""

import math
from collections.abc import Iterator
from typing import Literal

from calibrant.evidence.resampling import Resampling
from calibrant.policy.scales import logit
from calibrant.records import Absent, Record, Table, sparse
from calibrant.report.blocks import Answer, Blocks, Heading, Method, Provenance, TextTable
from calibrant.report.numbers import count, exact_percent
from calibrant.report.wording import rate_percent, rounded_count, spelled_out
from calibrant.sections.audit.description import Repeat
from calibrant.sections.planning.verdict import POWER, rows_for_verdict
from calibrant.sections.section import Report, Section
from calibrant.stats import sample_size
from calibrant.stats.rates import critical_normal
from calibrant.stats.reliability.limits import Limits
from calibrant.stats.sample_size import Risks

_TOPIC = "How many rows does each aim need?"


class Assumptions(Record, Section, kw_only=True):
    """What is expected of the model, and the width that each interval may have."""

    event_rate: float
    auc: float
    log_odds: tuple[float, ...] | Absent = sparse()
    risk_beta: tuple[float, ...] | Absent = sparse()
    threshold: float | Absent = sparse()
    sensitivity: float | Absent = sparse()
    specificity: float | Absent = sparse()
    oe_width: float
    slope_width: float
    auc_width: float
    net_benefit_width: float
    tolerance: float
    confidence: float
    random_state: int

    def _risks(self) -> Risks:
        if self.log_odds:
            return Risks.normal(*self.log_odds)
        if self.risk_beta:
            return Risks.beta(*self.risk_beta)
        return Risks.binormal(self.event_rate, self.auc)

    def view(self, report: object, /) -> Blocks:
        yield Provenance("Assumptions", spelled_out(self.to_dict()))


class Need(Record):
    """The `rows` that one aim needs, and the `events` to expect among them."""

    _named_by = "name"
    name: str
    aim: str
    rows: int
    events: int


class Needs(Table[Need], Section):
    """By name: "observed_expected", "slope", "roc_auc", any "net_benefit", and "verdict"."""

    def view(self, report: object, /) -> Blocks:
        rows = [["aim", "rows", "events"], *([n.aim, count(n.rows), count(n.events)] for n in self)]
        yield TextTable(_TOPIC, "Rows needed, if they are independent and unweighted", rows)
        yield Method(
            "Precision",
            "The criteria are those of Riley and others (2021), for a model that is calibrated. "
            "Unless their distribution is given, its log-odds are normal within each outcome.",
        )
        yield Method("Verdict", "The verdict is tried on simulated samples of such a model.")


class ValidationPlan(Report, kw_only=True):
    """`rows` meets all of Riley's criteria, and `rows_for_verdict` shows a sound model to be so."""

    kind: Literal["validation_plan"] = "validation_plan"
    rows: int
    rows_for_verdict: int
    sentence: str
    needs: Needs
    assumptions: Assumptions
    repeat: Repeat

    def _blocks(self) -> Blocks:
        given = self.assumptions
        facts = f"an event rate of {exact_percent(given.event_rate)} and an AUC of {given.auc:g}"
        yield Heading("Plan for a validation", f"For {facts}", f"Plan for {facts}")
        yield Answer("Rows", self.sentence)
        yield from super()._blocks()
        yield from self.repeat._commands()


def _precision(given: Assumptions, risks: Risks) -> Iterator[tuple[str, str, float, float]]:
    rate, z = given.event_rate, critical_normal(given.confidence)
    width = given.oe_width
    yield (
        "observed_expected",
        "observed / expected",
        width,
        sample_size.for_observed_expected(rate, width, z),
    )
    yield (
        "slope",
        "the slope",
        given.slope_width,
        sample_size.for_slope(risks, given.slope_width, z),
    )
    width = given.auc_width
    yield "roc_auc", "the AUC", width, sample_size.for_auc(rate, given.auc, width, z)
    if cut := given.threshold:
        stated, width = (given.sensitivity, given.specificity), given.net_benefit_width
        rates = risks.rates_at(cut) if given.sensitivity is None else stated
        rows = sample_size.for_net_benefit(rate, cut, rates, width, z)
        yield "net_benefit", f"the standardised net benefit at {cut:g}", width, rows


def run_plan(given: Assumptions, repeat: Repeat) -> ValidationPlan:
    risks, level = given._risks(), exact_percent(given.confidence)

    def need(name: str, aim: str, rows: float) -> Need:
        return Need(name, aim, math.ceil(rows), math.ceil(math.ceil(rows) * given.event_rate))

    needs = [
        need(name, f"a {level} interval of {what} that is {width:g} wide", rows)
        for name, what, width, rows in _precision(given, risks)
    ]
    most = max(needs, key=lambda each: each.rows)
    resampling = Resampling(confidence=given.confidence, random_state=given.random_state)
    rows = rounded_count(
        rows_for_verdict(risks.at_rate(given.event_rate), Limits(given.tolerance), resampling)
    )
    aim = f"a sound model passes at a tolerance of {exact_percent(given.tolerance)}"
    verdict = need("verdict", f"{aim}, {POWER:.0%} of the time", rows)
    sentence = (
        f"Riley's criteria need {most.rows:,} rows ({most.events:,} events), for {most.aim}. A "
        f"definite verdict needs about {verdict.rows:,} rows ({verdict.events:,} events): "
        f"{verdict.aim}."
    )
    if abs(logit(risks.rate) - logit(given.event_rate)) > 0.25:
        sentence += (
            f" But your spread of risks has an event rate of {rate_percent(risks.rate)}."
            " The slope goes by that spread, and the verdict by the same one moved to your rate."
        )
    return ValidationPlan(
        rows=most.rows,
        rows_for_verdict=verdict.rows,
        sentence=sentence,
        needs=Needs([*needs, verdict]),
        assumptions=given,
        repeat=repeat,
    )
