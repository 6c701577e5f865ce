"""The backtest by rating grade that credit-risk validation asks for."""

import math

import numpy as np
import scipy

from calibrant.auditing.segments import Judge
from calibrant.auditing.wording import some_of
from calibrant.documents import Document
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.source import Source
from calibrant.evidence.tally import ratio
from calibrant.stats.reliability import grades
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.significance import SMALLEST_P, Significance

_TESTS = {"jeffreys": grades.jeffreys_test, "binomial": grades.binomial_test}


def grade_findings(judge: Judge, source: Source) -> Document:
    correlation = judge.asset_correlation
    rows = [
        _row(name, evidence, correlation)
        for (name,), evidence in judge.groups(source, "grade").items()
    ]
    rows.sort(key=lambda row: row["pd"])
    lit = {
        light: [row["grade"] for row in rows if row["jeffreys_light"] == light]
        for light in ("red", "amber")
    }
    signals = "; ".join(f"{light} in {some_of(names)}" for light, names in lit.items() if names)
    assumed = f"an asset correlation of {correlation:g}" if correlation else "no asset correlation"
    return {
        "sentence": (
            f"Jeffreys test that a grade's PD is too low, with {assumed}: "
            f"{signals or f'green in all {len(rows)} grades'}."
        ),
        "asset_correlation": correlation,
        "sidedness": "one-sided: a small p-value means that the PD is too low",
        "lights": {"amber_below": grades.AMBER_BELOW, "red_below": grades.RED_BELOW},
        "hosmer_lemeshow": _hosmer_lemeshow(rows, correlation, source),
        "rows": rows,
    }


def _row(name: str, evidence: Evidence, correlation: float) -> Document:
    grade = Bins(evidence, np.empty(0))
    effective, rate, pd = (
        float(values[0]) for values in (grade.weights / grade.units, grade.rates, grade.forecasts)
    )
    defaults, tail = rate * effective, (1 - evidence.confidence) / 2
    low, high = scipy.special.betaincinv(
        defaults + 0.5, effective - defaults + 0.5, [tail, 1 - tail]
    )
    row: Document = {
        "grade": name,
        "rows": int(grade.rows.sum()),
        "defaults": int(grade.rows[0, 0]),
        "effective_rows": effective,
        "pd": pd,
        "default_rate": rate,
        "low": low if rate else 0.0,
        "high": high if rate < 1 else 1.0,
    }
    for test, p_value_of in _TESTS.items():
        p_value = min(max(p_value_of(defaults, effective, pd, correlation), SMALLEST_P), 1)
        row |= {f"{test}_p": p_value, f"{test}_light": grades.traffic_light(p_value)}
    return row


def _hosmer_lemeshow(rows: list[Document], correlation: float, source: Source) -> Significance:
    method = "Hosmer-Lemeshow over grades, out of sample"
    size, rate, pd = (
        np.array([row[key] for row in rows]) for key in ("effective_rows", "default_rate", "pd")
    )
    statistic = np.where(rate == pd, 0, ratio(size * (rate - pd) ** 2, pd * (1 - pd))).sum()
    if correlation or source.first_chunk().clusters is not None:
        reason = "it takes the grades to be independent; the verdict's test does not"
        return Significance(statistic, math.nan, method, len(rows), reason)
    return Significance(statistic, scipy.special.chdtrc(len(rows), statistic), method, len(rows))
