"""A verdict for each segment, corrected for how many there are."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from calibrant.auditing import verdict
from calibrant.auditing.findings import Findings, find, stored
from calibrant.auditing.verdict import CALIBRATED, INCONCLUSIVE, MISCALIBRATED
from calibrant.auditing.wording import percent, some_of
from calibrant.documents import Document
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather, gather_parts
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.source import Source, by_group
from calibrant.stats import scores
from calibrant.stats.reliability.bins import adaptive_bin_edges
from calibrant.stats.reliability.significance import SMALLEST_P, holm

Examined = tuple[Document, Findings]
MIN_SEGMENT_ROWS = 30
_WORST_FIRST = (MISCALIBRATED, INCONCLUSIVE, CALIBRATED)


@dataclass(frozen=True)
class Judge:
    """Gathers and judges groups of rows, with `significance` for each family of tests."""

    resampling: Resampling
    tolerance: float
    significance: float
    asset_correlation: float = 0.0

    @property
    def _request(self) -> Request:
        return Request(self.resampling, more_edges=adaptive_bin_edges)

    def evidence(self, source: Source) -> Evidence:
        return gather(source, self._request)

    def find(self, evidence: Evidence, level: float | None = None) -> Findings:
        return find(evidence, self.asset_correlation, level)

    def groups(self, source: Source, grouping: str) -> dict[Any, Evidence]:
        parts: dict[Any, Evidence] = gather_parts(
            source, self._request, partial(by_group, grouping)
        )
        named = {part.remarks.names(grouping, key): part for key, part in parts.items()}
        return dict(sorted(named.items()))

    def examine(self, key: Any, evidence: Evidence, family_size: int) -> Examined:
        """The upper bound is Bonferroni's for a family of this size."""
        level = 1 - (1 - self.resampling.confidence) / family_size
        return _row(key, evidence), _testable(self.find(evidence, level))

    def rows(self, examined: Sequence[Examined]) -> list[Document]:
        """Each group's verdict, with Holm's correction on the tests."""
        p_values = np.array([found.p_value for _, found in examined])
        tested = ~np.isnan(p_values)
        p_values[tested] = holm(p_values[tested])
        return [
            row
            | {"unadjusted_p_value": found.p_value}
            | verdict.verdict(replace(found, p_value=adjusted), self.tolerance, self.significance)
            for (row, found), adjusted in zip(examined, p_values.tolist(), strict=True)
        ]

    def verdicts(self, groups: Mapping[Hashable, Evidence]) -> list[Document]:
        return self.rows([self.examine(*group, len(groups)) for group in groups.items()])


def _testable(found: Findings) -> Findings:
    if found.event_rate in (0, 1):
        reason = f"only one outcome occurs, where the mean score is {found.mean_score:.3g}"
    elif found.rows < MIN_SEGMENT_ROWS:
        reason = f"too few rows, {found.rows} of the {MIN_SEGMENT_ROWS} needed"
    else:
        return found
    return replace(found, p_value=math.nan, upper_bound=math.nan, reason=reason)


def _row(key: Any, evidence: Evidence) -> Document:
    tally = evidence.tally
    return {
        "name": ", ".join(key),
        "values": key,
        "weight": float(tally.total),
        "events": int(evidence.cells.rows[0].sum()),
        "observed_expected": _observed_expected(evidence),
        "brier": float(scores.brier(tally)),
        "roc_auc": float(scores.roc_auc(tally)),
    }


def _observed_expected(evidence: Evidence) -> Estimate:
    cells, value = evidence.cells, float(scores.observed_expected(evidence.tally))
    if evidence.shortage or not math.isfinite(value):
        return evidence.without_interval(value, evidence.shortage or "every score is 0")
    error = evidence.error_of_residuals(np.ones(len(cells)), value * cells.probabilities)
    on_logs = evidence.around(math.log(value), error / cells.total_events)
    return replace(on_logs.through(math.exp), value=value)


def segment_findings(judge: Judge, source: Source, columns: tuple[str, ...]) -> Document:
    groups = judge.groups(source, "by")
    rows = worst_first(judge.verdicts(groups))
    are_independent = source.first_chunk().clusters is None and not judge.asset_correlation
    together = _together(rows) if are_independent else None
    problem = flagged_phrase(rows, "segment")
    if together and not problem:
        excess = together["relative_error"] - together["noise_level"]
        if excess > judge.tolerance and together["p_value"] <= judge.significance:
            problem = (
                f"taken together the segments are off by about {percent(excess)} of "
                "their event rates, though no single one stands out"
            )
    return {
        "columns": columns,
        "problem": problem,
        "sentence": summary_sentence(rows, "segment", problem),
        "together": together,
        "rows": rows,
    }


def worst_first(rows: list[Document]) -> list[Document]:
    def place(row: Document) -> tuple[int, bool, float]:
        is_unjudged = row["status"] == INCONCLUSIVE and row["reason"] is not None
        return (
            _WORST_FIRST.index(row["status"]),
            is_unjudged,
            row["noise_level"] - row["relative_error"],
        )

    return sorted(rows, key=place)


def _together(rows: list[Document]) -> Document | None:
    """Fisher's combination, which finds errors spread over many small, independent segments."""
    tested = [row for row in rows if not math.isnan(row["p_value"])]
    if not tested:
        return None
    shares = [row["rarer_rate"] * row["weight"] for row in tested]
    surprise = -2 * sum(math.log(row["unadjusted_p_value"]) for row in tested)
    return {"p_value": max(float(scipy.special.chdtrc(2 * len(tested), surprise)), SMALLEST_P)} | {
        key: float(np.average([row[key] for row in tested], weights=shares))
        for key in ("relative_error", "noise_level")
    }


def flagged_phrase(rows: list[Document], noun: str) -> str | None:
    flagged = [row for row in rows if row["status"] == MISCALIBRATED]
    if not flagged:
        return None
    worst = max(flagged, key=lambda row: row["relative_error"] - row["noise_level"])
    phrase = f"in {noun} {worst['name']} the scores are {verdict.error_phrase(stored(worst))}"
    others = [row["name"] for row in flagged if row is not worst]
    return phrase + (f", and they also fail in {some_of(others)}" if others else "")


def summary_sentence(rows: list[Document], noun: str, problem: str | None) -> str:
    counts = [(sum(row["status"] == status for row in rows), status) for status in _WORST_FIRST]
    tallied = ", ".join(f"{count} {status}" for count, status in counts if count)
    plural = "" if len(rows) == 1 else "es" if noun.endswith("s") else "s"
    return f"Of {len(rows)} {noun}{plural}: {tallied}" + (f"; {problem}." if problem else ".")
