"""Gathering and judging groups of rows as one family of tests."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather, gather_parts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source, by_group
from calibrant.records import Absent, sparse
from calibrant.sections.audit.study import Study
from calibrant.sections.audit.verdict.figures import Miscalibration, measure
from calibrant.sections.audit.verdict.rule import Judgement, judge, significance_for
from calibrant.stats import scores
from calibrant.stats.reliability.bins import adaptive_bin_edges
from calibrant.stats.reliability.significance import holm

Key = tuple[str, ...]
MIN_SEGMENT_ROWS = 30


class Part(Judgement, kw_only=True):
    """One segment, period or class. Its `p_value` and `upper_bound` allow for all the others."""

    _named_by = "name"
    _leading = ("name", "status", "rows", "events", "mean_score", "event_rate")
    name: str
    values: Key
    weight: float
    events: int
    observed_expected: Estimate
    brier: float
    roc_auc: float
    unadjusted_p_value: float
    ece: float | Absent = sparse()

    @property
    def excess(self) -> float:
        """The error beyond what noise alone would give, which the verdict goes by."""
        return self.relative_error - self.noise_level


@dataclass(frozen=True)
class SubgroupTests:
    study: Study

    @property
    def significance(self) -> float:
        """Each family can turn the headline two ways: by one part, or by several at once."""
        shares = max(2 * self.study.families, 1)
        return significance_for(self.study.evidence.confidence) / shares

    @property
    def _request(self) -> Request:
        return Request(self.study.plan.resampling, more_edges=adaptive_bin_edges)

    def evidence(self, source: Source) -> Evidence:
        return gather(source, self._request)

    def measure(self, evidence: Evidence, level: float | None = None) -> Miscalibration:
        return measure(evidence, self.study.plan.asset_correlation, level)

    def groups(self, grouping: str) -> dict[Key, Evidence]:
        partition = partial(by_group, grouping)
        parts: dict[Any, Evidence] = gather_parts(self.study.rows, self._request, partition)
        named = {part.remarks.names(grouping, key): part for key, part in parts.items()}
        return dict(sorted(named.items()))

    def verdicts(self, groups: Iterable[tuple[Key, Evidence]], size: int) -> list[Part]:
        """With Bonferroni's upper bounds for so many groups, and Holm's correction on the tests."""
        level, examined = 1 - (1 - self.study.evidence.confidence) / size, []
        for key, evidence in groups:
            found = _testable(self.measure(evidence, level))
            part = partial(
                Part,
                name=", ".join(key),
                values=key,
                weight=float(evidence.tally.total),
                events=int(evidence.cells.rows[0].sum()),
                observed_expected=_observed_expected(evidence),
                brier=float(scores.brier(evidence.tally)),
                roc_auc=float(scores.roc_auc(evidence.tally)),
                unadjusted_p_value=found.p_value,
            )
            examined.append((part, found))
        p_values = np.array([found.p_value for _, found in examined])
        tested, tolerance = ~np.isnan(p_values), self.study.plan.tolerance
        p_values[tested] = holm(p_values[tested])
        return [
            part(**vars(judge(replace(found, p_value=adjusted), tolerance, self.significance)))
            for (part, found), adjusted in zip(examined, p_values.tolist(), strict=True)
        ]


def _testable(found: Miscalibration) -> Miscalibration:
    if found.event_rate in (0, 1):
        reason = f"only one outcome occurs, where the mean score is {found.mean_score:.3g}"
    elif found.rows < MIN_SEGMENT_ROWS:
        reason = f"too few rows, {found.rows} of the {MIN_SEGMENT_ROWS} needed"
    else:
        return found
    return replace(found, p_value=math.nan, upper_bound=math.nan, reason=reason)


def _observed_expected(evidence: Evidence) -> Estimate:
    cells, value = evidence.cells, float(scores.observed_expected(evidence.tally))
    if evidence.shortage or not math.isfinite(value):
        return evidence.without_interval(value, evidence.shortage or "every score is 0")
    error = evidence.error_of_residuals(np.ones(len(cells)), value * cells.probabilities)
    on_logs = evidence.around(math.log(value), error / cells.total_events)
    return replace(on_logs.through(math.exp), value=value)
