"""Calibration over time: when it broke, and whether a shift alone would mend it."""

from collections.abc import Collection, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy

from calibrant.auditing import verdict
from calibrant.auditing.segments import Judge, flagged_phrase, summary_sentence
from calibrant.auditing.verdict import CALIBRATED, MISCALIBRATED
from calibrant.documents import Document
from calibrant.evidence.categories import MISSING_NAME
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source, only_groups, through, viewed
from calibrant.evidence.tally import running_total
from calibrant.policy.scales import Floats
from calibrant.stats.recalibration.parametric import fit_shift
from calibrant.stats.reliability.bins import adaptive_bins


def period_findings(judge: Judge, source: Source, overall: Evidence, period: str) -> Document:
    groups = judge.groups(source, "date")
    rows = judge.verdicts(groups)
    problem = flagged_phrase(rows, period)
    broken = [row["values"] for row in rows if row["status"] == MISCALIBRATED]
    dated = [key for key in groups if key != (MISSING_NAME,)]
    broke_at = None
    if len(dated) > 1:
        start, p_of_change = _likeliest_change([groups[key] for key in dated], overall)
        # The change was sought at every boundary, so its tests pay for them all.
        significance = judge.significance / (len(dated) - 1)
        throughout, before, since = (
            judge.find(judge.evidence(_span(source, keys)))
            for keys in (dated, dated[:start], dated[start:])
        )
        is_bad_throughout, was_bad, is_bad = (
            verdict.status_of(span, judge.tolerance, significance) == MISCALIBRATED
            for span in (throughout, before, since)
        )
        if is_bad_throughout and p_of_change > 0.05 / (len(dated) - 1):
            broken, broke_at = dated, dated[0][0]
            problem = f"from the start the scores are {verdict.error_phrase(throughout)}"
        elif is_bad:
            broken = dated if was_bad else dated[start:]
            broke_at = broken[0][0]
            event = "was wrong from the start, changed" if was_bad else "broke"
            problem = (
                f"calibration {event} in {dated[start][0]}, and since then the scores are "
                f"{verdict.error_phrase(since)}"
            )
    mending = _mending(judge, _span(source, broken)) if broken else None
    sentence = summary_sentence(rows, period, problem)
    return {
        "period": period,
        "problem": problem,
        "sentence": f"{sentence} {mending['sentence']}" if mending else sentence,
        "broke_at": broke_at,
        "shift": mending,
        "rows": rows,
    }


def _span(source: Source, keys: Collection[Hashable]) -> Source:
    return viewed(source, partial(only_groups, "date", frozenset(keys)))


def _likeliest_change(periods: list[Evidence], overall: Evidence) -> tuple[int, float]:
    """The boundary at which one set of gaps before, and another after, explains the most.

    With it comes the p-value of that gain over one set for all periods.
    """
    cuts = adaptive_bins(overall).cuts
    thirds = np.concatenate([[-np.inf], cuts[[len(cuts) // 3, 2 * len(cuts) // 3]], [np.inf]])
    before = np.cumsum([_gaps_and_variances(period, thirds) for period in periods], axis=0)

    def explained(sums: Floats) -> Any:
        gaps, variances = np.moveaxis(sums, -2, 0)
        return (gaps**2 / (variances + 1e-12 * overall.tally.total)).sum(axis=-1)

    gains = explained(before[:-1]) + explained(before[-1] - before[:-1]) - explained(before[-1])
    return int(np.argmax(gains)) + 1, float(
        scipy.special.chdtrc(3, gains.max() / overall.tally.unit)
    )


def _gaps_and_variances(period: Evidence, edges: Floats) -> Any:
    cells = period.cells
    by_cell = [cells.events - cells.expected, cells.expected * (1 - cells.probabilities)]
    return np.diff(running_total(np.array(by_cell))[:, cells.first_at_or_above(edges)])


def _mending(judge: Judge, broken: Source) -> Mapping[str, Any]:
    shift = fit_shift(judge.evidence(broken).tally)
    after = judge.find(judge.evidence(through(broken, shift)))
    status = verdict.status_of(
        after, judge.tolerance, verdict.significance_for(judge.resampling.confidence)
    )
    action = f"A shift of {shift.intercept:+.2f} in the log-odds"
    if status == MISCALIBRATED:
        sentence = (
            f"{action} would not mend it: the scores would still be {verdict.error_phrase(after)}."
        )
    elif status == CALIBRATED:
        sentence = f"{action} would mend it."
    else:
        sentence = f"{action} may mend it: no error beyond the tolerance is shown after it."
    mends = None if status == verdict.INCONCLUSIVE else status == CALIBRATED
    return {
        "log_odds": shift.intercept,
        "mends": mends,
        "status_after": status,
        "sentence": sentence,
    }
