"""Subgroups that nobody named: found in the features of some rows, and tested on the others."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import gather_parts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import mapped
from calibrant.evidence.splitting import Split
from calibrant.evidence.tally import as_probabilities
from calibrant.policy.features import features_in
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.repair import held_log_odds
from calibrant.policy.rules import Condition, Mask, all_hold, rule_text
from calibrant.records import Record, Table, Tabulated
from calibrant.report.blocks import Answer, Blocks, Method, TextTable
from calibrant.report.drawing.axes import slots
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker
from calibrant.report.drawing.styles import BY_STATUS, MAIN
from calibrant.report.numbers import count, number, p_value, percent, with_span
from calibrant.report.wording import plural, rate_percent, some_of
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.economies import all_rows
from calibrant.sections.audit.parts.subgroups import Part, SubgroupTests
from calibrant.sections.audit.study import Study
from calibrant.sections.audit.verdict.figures import Pattern
from calibrant.sections.audit.verdict.rule import Status
from calibrant.sections.audit.verdict.sentences import DIRECTIONS
from calibrant.sections.section import Section
from calibrant.stats import influence, scores
from calibrant.stats.rates import binomial_z, wilson
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.limits import upper_tail
from calibrant.stats.reliability.significance import SMALLEST_P, holm
from calibrant.stats.slices import residuals
from calibrant.stats.slices.screening import SetAside, most_rows, screened
from calibrant.stats.slices.search import Search

_TOPIC = "Are the scores off in a subgroup that nobody named?"
_MOST_SLICES = 5
# A slice is not distinct if it shares over this much of its rows, or of an earlier one's.
_MOST_OVERLAP = 0.5


class SliceCondition(Record, Condition):
    """A number or date from `low` up to but not including `high`, or one of the `names`.

    Equal bounds stand for that one value. Dates are days since 1970.
    """


class Slice(Record, kw_only=True):
    """The `rows` that meet a `rule`, with their mean `forecast` and their `observed` event rate.

    The interval, and the `p_value` that the slice is no more off than the other rows, come from
    rows that the search did not see. So does the `verdict` by the usual three checks.
    """

    _named_by = "rule"
    rule: str
    rows: int
    share: float
    events: int
    forecast: float
    observed: Estimate
    direction: Pattern
    p_value: float
    verdict: Status
    conditions: Table[SliceCondition]

    def contains(self, data: Any) -> Mask:
        """Which rows of a frame, or of a mapping of columns, meet the rule."""
        return all_hold(self.conditions, features_in(data, [c.feature for c in self.conditions]))

    @property
    def _account(self) -> str:
        return (
            f"where {self.rule}, the scores are {DIRECTIONS[self.direction]}: {self.rows:,} rows "
            f"were forecast {rate_percent(self.forecast)} and came out at "
            f"{rate_percent(self.observed.value)}"
        )


class Slices(Tabulated[Slice], Section, kw_only=True):
    """The slices in the order found. `features` were searched, on so many `searched_rows`."""

    sentence: str
    rows: Table[Slice]
    features: tuple[str, ...]
    set_aside: Table[SetAside]
    searched_rows: int

    @property
    def failing(self) -> list[Slice]:
        return [row for row in self if row.verdict == "miscalibrated"]

    def objection(self) -> str | None:
        return self.failing[0]._account if self.failing else None

    def doubt(self) -> str | None:
        return next((row._account for row in self if row.verdict == "inconclusive"), None)

    def view(self, audit: cb.Audit, /) -> Blocks:
        yield Answer("Slices", self.sentence)
        yield Method(
            "Slices",
            f"Rules of up to three conditions were sought on {self.searched_rows:,} rows, for "
            "errors that one map for all rows would leave. Tests, intervals and verdicts are from "
            "the other rows.",
        )
        if not self:
            return
        level = audit.settings.level
        caption = f"Each slice's {audit._words.rate}, with a {level} interval, beside its forecast."
        leads = audit.verdict.is_overruled and bool(self.failing)
        draw = partial(self._draw, audit._words.rate)
        yield Chart("slices", _TOPIC, "The slices that were found", caption, draw, True, leads)
        rows = [["", "rule", "rows", "share", "forecast", "observed", "p", "verdict"]]
        rows += [
            [
                *(
                    str(place),
                    row.rule,
                    count(row.rows),
                    percent(row.share),
                    number(row.forecast, 3),
                ),
                *(with_span(row.observed, 3), p_value(row.p_value), row.verdict),
            ]
            for place, row in enumerate(self, 1)
        ]
        glossary = (
            "The p-value tests that a slice is no more off than all the rows are. Its verdict says "
            "whether the error is shown to be beyond the tolerance."
        )
        title = f"Slices, with {level} intervals that allow for the search"
        yield TextTable(_TOPIC, title, rows, text_columns=(0, 1, 7), glossary=glossary)

    def _draw(self, rate: str, width: float) -> Panels:
        ends = [
            e for r in self for e in (r.forecast, r.observed.value, r.observed.low, r.observed.high)
        ]
        names = slots([f"slice {place + 1}" for place in range(len(self))], downward=True)
        panel = Panel(
            risk_axis(rate.capitalize(), ends, is_logit=False),
            names,
            width,
            ROW_HEIGHT * (len(self) + 1),
        )
        for place, row in enumerate(self):
            style, seen = BY_STATUS[row.verdict], row.observed
            panel.add(
                Whisker([row.forecast] * 2, [place - 0.3, place + 0.3], MAIN, "forecast"),
                Whisker([seen.low, seen.high], [place, place], style),
                Point(seen.value, place, style, row.verdict, 4.5, row.rule),
            )
        return [[panel]]


class _Lead(NamedTuple):
    """What the search found. `side` is 1 where there are more events than forecast, else -1."""

    conditions: tuple[Condition, ...]
    side: int


@dataclass(frozen=True, eq=False)
class _Parts:
    """Of each lead: all its rows, those held out, and those of them that no earlier one has.

    The last have the overall map's probabilities, so that only an error of their own shows.
    """

    leads: Sequence[_Lead]
    split: Split
    overall: CalibrationMap

    def __call__(self, chunk: Sample) -> dict[Hashable, Sample]:
        held_out, parts = self.split.held_out(chunk), dict[Hashable, Sample]()
        taken = {side: np.zeros(len(held_out), np.bool_) for side in (-1, 1)}
        for place, (conditions, side) in enumerate(self.leads):
            inside = all_hold(conditions, held_out.features or {})
            parts[place, "all"] = chunk.take(
                np.flatnonzero(all_hold(conditions, chunk.features or {}))
            )
            parts[place, "held out"] = held_out.take(np.flatnonzero(inside))
            parts[place, "new"] = mapped(
                self.overall, held_out.take(np.flatnonzero(inside & ~taken[side]))
            )
            taken[side] |= inside
        return parts


def find_slices(study: Study) -> Slices | None:
    if not (names := study.plan.features):
        return None
    evidence = study.evidence
    if evidence.shortage:
        said = f"None were sought, as there are {evidence.shortage}."
        return Slices(sentence=said, rows=Table(), features=(), set_aside=Table(), searched_rows=0)
    split, overall = Split.of(evidence, most_rows(len(names))), fit_auto(evidence.tally)
    sample = split.sample(study.rows)
    table, aside = screened(sample, overall, names, bool(study.plan.asset_correlation))
    leads = list(_leads(table, study.plan.limits.one_sided)) if table.features else []
    rows = Table(_confirmed(study, _Parts(leads, split, overall)) if leads else ())
    searched = {feature.name for feature in table.features}
    return Slices(
        sentence=_sentence(rows, len(searched), aside, split),
        rows=rows,
        features=tuple(name for name in names if name in searched),
        set_aside=Table(aside),
        searched_rows=len(sample) if sample.counts is None else int(sample.counts.sum()),
    )


def _leads(table: residuals.Table, one_sided: bool) -> Iterator[_Lead]:
    face, earlier = (
        held_log_odds(as_probabilities(table.rows.scores, table.rows.scale)),
        list[tuple[Mask, int]](),
    )
    for rule, shift in Search(table, table.log_odds, face).rules(_MOST_SLICES):
        inside, side = rule.holds(table.features), 1 if shift > 0 else -1
        overlaps = (
            np.sum(inside & other) / min(inside.sum(), other.sum()) if side == own else 0
            for other, own in earlier
        )
        if max(overlaps, default=0) <= _MOST_OVERLAP and (side > 0 or not one_sided):
            earlier.append((inside, side))
            yield _Lead(rule.conditions(table.features), side)


def _confirmed(study: Study, parts: _Parts) -> Iterator[Slice]:
    tests, leads, allowed = SubgroupTests(study), parts.leads, 1 - study.evidence.confidence
    found: dict[Any, Evidence] = gather_parts(study.rows, tests.request, parts)
    own, at_face = (
        np.array(
            [_p_value(found.get((place, rows)), lead.side) for place, lead in enumerate(leads)]
        )
        for rows in ("new", "held out")
    )
    adjusted = holm(own)
    kept = np.flatnonzero((adjusted <= allowed) & (at_face <= allowed)).tolist()
    economy: Any = {"asset_correlation": all_rows(study).asset_correlation}
    held_out = [((str(place),), replace(found[place, "held out"], **economy)) for place in kept]
    judged = tests.verdicts(held_out, len(leads), study.words) if kept else []
    for place, part in zip(kept, judged, strict=True):
        yield _slice(
            leads[place],
            found[place, "all"],
            found[place, "held out"],
            part,
            adjusted[place],
            study.evidence,
        )


def _p_value(rows: Evidence | None, side: int) -> float:
    """That the event rate is not on this side of the mean probability."""
    if rows is None or rows.cluster_shortage:
        return 1.0
    whole = Bins(rows, np.empty(0))
    deviate = binomial_z(whole.rates * whole.null_rows, whole.null_rows, whole.forecasts)[0]
    return max(upper_tail(rows, side * deviate), SMALLEST_P)


def _slice(
    lead: _Lead, every: Evidence, held_out: Evidence, part: Part, p: float, overall: Evidence
) -> Slice:
    forecast, rate = influence.mean_score(every), float(scores.event_rate(every.tally))
    whole = Bins(held_out, np.empty(0))
    ends = np.ravel(
        wilson(whole.rates * whole.null_rows, whole.null_rows, held_out.critical_value())
    )
    low, high = np.clip(ends + forecast - whole.forecasts[0], 0, 1)
    return Slice(
        rule=rule_text(lead.conditions),
        rows=int(every.everyone.cells.rows.sum()),
        share=float(every.everyone.cells.total / overall.everyone.cells.total),
        events=int(every.cells.rows[0].sum()),
        forecast=forecast,
        observed=Estimate(
            rate, min(low, rate), max(high, rate), every.confidence, "Wilson, on held-out rows"
        ),
        direction="too_low" if lead.side > 0 else "too_high",
        p_value=p,
        verdict=part.status,
        conditions=Table(SliceCondition(**vars(each)) for each in lead.conditions),
    )


def _sentence(rows: Sequence[Slice], searched: int, aside: Sequence[SetAside], split: Split) -> str:
    features = f"{searched:,} {plural('feature', searched)}"
    said = f"None found in {features}."
    if split.roster and split.roster.size < 15:
        said += " With under 15 clusters, too few can be held out to confirm one."
    if rows:
        said = f"Found {len(rows)} in {features}. First, {rows[0]._account}."
    return said + (f" Not searched: {some_of(list(map(str, aside)))}." if aside else "")
