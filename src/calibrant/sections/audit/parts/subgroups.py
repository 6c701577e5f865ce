"""Gathering and judging groups of rows as one family of tests."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import EvidenceByPart, gather, gather_parts
from calibrant.evidence.memo import remembered
from calibrant.evidence.resampling import MIN_EVENTS, Evidence
from calibrant.evidence.source import Source, by_group
from calibrant.policy.scales import Floats
from calibrant.records import Absent, sparse
from calibrant.sections.audit.bins import VerdictBins, verdict_bins
from calibrant.sections.audit.economies import each_in_its_economies, in_its_economies
from calibrant.sections.audit.study import Study, Unjudged
from calibrant.sections.audit.verdict.figures import MIN_ROWS, Miscalibration, measure
from calibrant.sections.audit.verdict.rule import Judgement, judge, significance_for
from calibrant.sections.audit.verdict.sentences import worded
from calibrant.sections.audit.words import Words
from calibrant.stats import influence, scores
from calibrant.stats.ranking import auc_estimate
from calibrant.stats.reliability.significance import holm

Key = tuple[str, ...]


class Part(Judgement, kw_only=True):
    """One segment, period or class. `p_value`, `limits_p` and `upper_bound` allow for all.

    It `needs_clusters` if its rows look wrong, but lie in too few clusters to show that. One that
    fails has the `bins` of its reliability diagram. One that is `too_young` for the horizon has no
    figures but its rows, events so far and mean score.
    """

    _named_by = "name"
    _leading = ("name", "status", "rows", "events", "mean_score", "event_rate")
    name: str
    values: Key
    weight: float
    events: int
    observed_expected: Estimate
    brier: float
    roc_auc: float
    gini: Estimate | Absent = None
    unadjusted_p_value: float
    needs_clusters: bool = False
    too_young: bool = False
    ece: float | Absent = sparse()
    bins: VerdictBins | Absent = sparse()

    @property
    def excess(self) -> float:
        """The error beyond what noise alone would give."""
        return float(np.nan_to_num(self.relative_error - self.noise_level))


@dataclass(frozen=True)
class SubgroupTests:
    study: Study

    @property
    def significance(self) -> float:
        """Each family can turn the headline two ways: by one part, or by several at once."""
        shares = max(2 * self.study.families, 1)
        return significance_for(self.study.evidence.confidence, has_parts=True) / shares

    def evidence(self, source: Source) -> Evidence:
        found = gather(source, self.study.plan.request_of_parts)
        return in_its_economies(self.study, source, found)

    def judgement(self, evidence: Evidence, significance: float) -> Judgement:
        limits = self.study.plan.limits
        return judge(measure(evidence, limits), limits, significance)

    def groups(self, grouping: str) -> dict[Key, Evidence]:
        def gathered(study: Study) -> dict[Key, Evidence]:
            rows = study.rows_by(grouping)
            if grouping in study.groups:
                return self._named(rows, grouping, study.groups[grouping])
            return self.of(rows, grouping)

        return remembered(self.study, f"by {grouping}", gathered)

    def parts(self, grouping: str) -> list[Part]:
        """A verdict on each, in the order of their names."""
        groups, unjudged = self.groups(grouping), self.study.unjudged(grouping)
        judged = self.verdicts(groups.items(), len(groups), self.study.words) if groups else []
        parts = [*judged, *(self._without_verdict(*each) for each in unjudged.items())]
        return sorted(parts, key=lambda part: part.values)

    def _without_verdict(self, key: Key, part: Unjudged) -> Part:
        cells, nothing = part.evidence.cells, part.evidence.without_interval(math.nan, part.reason)
        return Part(
            status="inconclusive",
            sentence=f"Inconclusive: {part.reason}.",
            reason=part.reason,
            too_young=True,
            suspect=("level",) if part.is_over else (),
            name=", ".join(key),
            values=key,
            rows=int(cells.rows.sum()),
            weight=float(cells.total),
            events=int(cells.rows[0].sum()),
            mean_score=influence.mean_score(part.evidence),
            observed_expected=nothing,
            gini=nothing,
            brier=math.nan,
            roc_auc=math.nan,
            unadjusted_p_value=math.nan,
            **self.study.plan.limits._asdict(),
        )

    def of(self, rows: Source, grouping: str) -> dict[Key, Evidence]:
        parts = gather_parts(rows, self.study.plan.request_of_parts, partial(by_group, grouping))
        return self._named(rows, grouping, parts)

    def _named(self, rows: Source, grouping: str, parts: EvidenceByPart) -> dict[Key, Evidence]:
        found = each_in_its_economies(self.study, rows, grouping, parts)
        named = {part.remarks.names(grouping, key): part for key, part in found.items()}
        # Where parts are the clusters, such as centres, a cluster's own rows are independent.
        whole = [key for key, part in named.items() if _is_one_cluster(part)]
        for key in whole if 2 * len(whole) > len(named) else ():
            named[key] = _unclustered(named[key])
        return dict(sorted(named.items()))

    def _fails_as_rows(self, evidence: Evidence, size: int) -> bool:
        if not evidence.cluster_shortage:
            return False
        found = _testable(measure(_unclustered(evidence), self.study.plan.limits))
        return found.limits_p * size <= self.significance

    def verdicts(
        self, groups: Iterable[tuple[Key, Evidence]], size: int, words: Words
    ) -> list[Part]:
        """With Bonferroni's upper bounds for so many groups, and Holm's correction on the tests."""
        level, examined = 1 - (1 - self.study.evidence.confidence) / size, []
        limits = self.study.plan.limits
        for key, evidence in groups:
            found = _testable(measure(evidence, limits, level))
            part = partial(
                Part,
                name=", ".join(key),
                values=key,
                weight=float(evidence.tally.total),
                events=int(evidence.cells.rows[0].sum()),
                observed_expected=influence.ratio_estimate(evidence),
                brier=float(scores.brier(evidence.tally)),
                roc_auc=float(scores.roc_auc(evidence.tally)),
                gini=auc_estimate(evidence).through(lambda area: 2 * area - 1),
                unadjusted_p_value=found.p_value,
                needs_clusters=self._fails_as_rows(evidence, size),
            )
            bins = verdict_bins(evidence) if found.limits_p <= self.significance else None
            examined.append((part, found, bins))
        tests = [[found.p_value, found.limits_p] for _, found, _ in examined]
        adjusted, parts = map(_adjusted, np.transpose(tests)), []
        for (part, found, bins), p, q in zip(examined, *adjusted, strict=True):
            judged = judge(replace(found, p_value=p, limits_p=q), limits, self.significance)
            parts.append(part(**vars(worded(judged, words)), bins=bins if judged.failed else None))
        return parts


def _unclustered(part: Evidence) -> Evidence:
    levelled, cohort = (each and _unclustered(each) for each in (part.levelled, part.cohort))
    return replace(part, cluster_table=None, roster=None, levelled=levelled, cohort=cohort)


def _is_one_cluster(part: Evidence) -> bool:
    """Give or take a few stray rows."""
    table = part.cluster_table
    return table is not None and bool(table.total.max() >= 0.9 * part.cells.total)


def _adjusted(p_values: Floats) -> list[float]:
    tested = ~np.isnan(p_values)
    p_values[tested] = holm(p_values[tested])
    return list(p_values.tolist())


def _testable(found: Miscalibration) -> Miscalibration:
    missing = found.rows * abs(found.event_rate - found.mean_score)
    if found.event_rate in (0, 1) and missing < MIN_EVENTS:
        reason = f"only one outcome occurs, where the mean score is {found.mean_score:.3g}"
    elif found.rows < MIN_ROWS:
        reason = f"too few rows, {found.rows} of the {MIN_ROWS} needed"
    else:
        return found
    untested: Any = dict.fromkeys(
        ("p_value", "level_p", "spread_p", "stretch_p", "limits_p"), math.nan
    )
    return replace(found, **untested, upper_bound=math.nan, reason=reason)
