"""Finding slices in the features of some rows, and testing them on the others."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather, gather_parts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import mapped, viewed
from calibrant.evidence.splitting import Split
from calibrant.evidence.tally import as_probabilities
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.repair import held_log_odds
from calibrant.policy.rules import Condition, Mask, all_hold, rule_text
from calibrant.records import Table
from calibrant.report.wording import plural, some_of
from calibrant.sections.audit.economies import all_rows, levelling
from calibrant.sections.audit.parts.slices import Slice, SliceCondition, Slices
from calibrant.sections.audit.parts.subgroups import Part, SubgroupTests
from calibrant.sections.audit.study import Study
from calibrant.stats import influence, scores
from calibrant.stats.rates import binomial_z, wilson
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.limits import upper_tail
from calibrant.stats.reliability.significance import SMALLEST_P, holm
from calibrant.stats.slices import residuals
from calibrant.stats.slices.screening import SetAside, most_rows, screened
from calibrant.stats.slices.search import Search

_FEWEST_CLUSTERS = 15
_MOST_SLICES = 5
# A slice is not distinct if it shares over this much of its rows, or of an earlier one's.
_MOST_OVERLAP = 0.5


class _Lead(NamedTuple):
    """What the search found. `side` is 1 where there are more events than forecast, else -1."""

    conditions: tuple[Condition, ...]
    side: int


@dataclass(frozen=True, eq=False)
class _Parts:
    """Of each lead: all its rows, those held out, and those of them that no earlier one has.

    The last have the overall map's probabilities, in their period's economy, so that only an error
    of their own shows.
    """

    leads: Sequence[_Lead]
    split: Split
    overall: CalibrationMap
    levelled: Callable[[Sample], Sample]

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
                self.overall, self.levelled(held_out.take(np.flatnonzero(inside & ~taken[side])))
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
    split, tally = Split.of(evidence, most_rows(len(names))), evidence.tally
    levelled: Callable[[Sample], Sample] = _as_given
    if study.plan.asset_correlation and study.is_grouped("date"):
        levelled = levelling(study)
        tally = gather(viewed(study.rows, levelled), Request(study.plan.resampling)).tally
    overall, sample = fit_auto(tally), levelled(split.sample(study.rows))
    table, aside = screened(sample, overall, names, bool(study.plan.asset_correlation))
    leads = list(_leads(table, study.plan.limits.one_sided)) if table.features else []
    rows = Table(_confirmed(study, _Parts(leads, split, overall, levelled)) if leads else ())
    searched = {feature.name for feature in table.features}
    return Slices(
        sentence=_sentence(rows, len(searched), aside, split),
        rows=rows,
        features=tuple(name for name in names if name in searched),
        set_aside=Table(aside),
        searched_rows=len(sample) if sample.counts is None else int(sample.counts.sum()),
    )


def _as_given(rows: Sample, /) -> Sample:
    return rows


def _leads(table: residuals.BinnedRows, one_sided: bool) -> Iterator[_Lead]:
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
    found: dict[Any, Evidence] = gather_parts(study.rows, study.plan.request_of_parts, parts)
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
    if split.roster and split.roster.size < _FEWEST_CLUSTERS:
        said += f" With under {_FEWEST_CLUSTERS} clusters, too few can be held out to confirm one."
    if rows:
        said = f"Found {len(rows)} in {features}. First, {rows[0]._account}."
    return said + (f" Not searched: {some_of(list(map(str, aside)))}." if aside else "")
