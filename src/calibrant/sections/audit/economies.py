"""Under an asset correlation, each period has an economy of its own."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from calibrant.evidence.gather import Request, gather, gather_parts
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, by_group, viewed
from calibrant.evidence.tally import as_probabilities
from calibrant.policy.categories import MISSING_NAME
from calibrant.policy.forms import PLAIN
from calibrant.sections.audit.study import Study
from calibrant.stats.reliability.economy import Economy, pooled_correlation
from calibrant.stats.scores import mean_score


@once
def all_rows(study: Study) -> Evidence:
    return in_its_economies(study, study.rows, study.evidence)


def in_its_economies(study: Study, source: Source, evidence: Evidence) -> Evidence:
    return each_in_its_economies(study, source, None, {None: evidence})[None]


def each_in_its_economies(
    study: Study, source: Source, grouping: str | None, parts: dict[Any, Evidence]
) -> dict[Any, Evidence]:
    """The evidence of each part, with the correlation that its spread over the periods leaves."""
    if not (correlation := study.plan.asset_correlation):
        return parts
    expected: defaultdict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    if study.is_grouped("date"):
        for chunk in source.map_chunks(partial(_expected, grouping)):
            for part, period, events in chunk:
                # Rows without a date met some year's economy, and not one of their own.
                expected[part][period] += events * (period != (MISSING_NAME,))

    def pooled(key: Hashable, evidence: Evidence) -> float:
        by_period = np.array(list(expected[key].values()))
        return pooled_correlation(correlation, float(mean_score(evidence.cells)), by_period)

    levelled: dict[Any, Evidence] = {}
    if grouping != "grade" and any(len(periods) > 1 for periods in expected.values()):
        rows = viewed(source, levelling(study))
        request = study.plan.request_of_parts
        if grouping is None:
            levelled = {None: gather(rows, request)}
        else:
            levelled = gather_parts(rows, request, partial(by_group, grouping))
    return {
        key: replace(
            part,
            asset_correlation=pooled(key, part),
            levelled=replace(levelled[key], asset_correlation=correlation) if levelled else None,
        )
        for key, part in parts.items()
    }


def levelling(study: Study) -> Callable[[Sample], Sample]:
    """What moves each row's PD by the economy that its period seems to have had."""
    return partial(_levelled, _shifts(study))


@once
def _shifts(study: Study) -> dict[Hashable, float]:
    """How far each period's economy seems to have moved the probits of its PDs."""
    correlation = study.plan.asset_correlation
    periods = gather_parts(study.rows, Request(study.plan.resampling), partial(by_group, "date"))
    return {
        key: correlation**0.5 * Economy(replace(period, asset_correlation=correlation)).luck
        for key, period in periods.items()
    }


def _levelled(shifts: dict[Hashable, float], sample: Sample) -> Sample:
    periods = sample.groupings["date"]
    by_row = np.array([shifts.get(level, 0.0) for level in periods.levels])[periods.codes]
    probits = scipy.special.ndtri(as_probabilities(sample.scores, sample.scale)) + by_row
    return replace(sample, scores=scipy.special.ndtr(probits), scale="probability", form=PLAIN)


def _expected(grouping: str | None, sample: Sample) -> list[tuple[Hashable, Hashable, float]]:
    """The events that the scores forecast, in each part and period that has rows."""
    periods, parts = sample.groupings["date"], sample.groupings[grouping] if grouping else None
    codes = periods.codes + (
        0 if parts is None else parts.codes.astype(np.int64) * len(periods.levels)
    )
    forecasts = as_probabilities(sample.scores, sample.scale)
    sums = np.bincount(codes, forecasts if sample.mass is None else forecasts * sample.mass)
    places = zip(
        *np.divmod(found := np.flatnonzero(sums), len(periods.levels)), sums[found], strict=True
    )
    return [(parts and parts.levels[part], periods.levels[at], total) for part, at, total in places]
