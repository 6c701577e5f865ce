"""Means of several values on each row, with their joint noise."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.rowwise import covariance, influence_sums
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.policy.scales import Floats

Lines = Callable[[Sample], Sequence[Floats]]


def _line_sums(
    lines: Lines, roster: ClusterRoster | None, seed: int, rows: Sample
) -> tuple[Floats, Floats]:
    """Totals of each line, and their products. The last line counts the rows, to centre by."""
    table = np.array([*lines(rows), np.ones(len(rows))])
    totals = table.sum(axis=1) if rows.mass is None else table @ rows.mass
    table[~np.isfinite(totals)] = 0
    return totals, influence_sums(table, rows, roster, seed)


class Means:
    """From the sums of each chunk."""

    def __init__(self, evidence: Evidence, chunks: Iterable[tuple[Floats, Floats]]) -> None:
        totals, sums = (np.sum(parts, axis=0) for parts in zip(*chunks, strict=True))
        self.evidence, self.values = evidence, totals[:-1] / totals[-1]
        centres = -np.nan_to_num(self.values, posinf=0)
        centring = np.column_stack([np.eye(len(centres)), centres])
        self._covariance = centring @ covariance(evidence, sums) @ centring.T / totals[-1] ** 2
        self._one_row = evidence.tally.row_unit / totals[-1]

    @staticmethod
    def of(source: Source, evidence: Evidence, lines: Lines) -> "Means":
        summing = partial(_line_sums, lines, evidence.roster, evidence.resampling.random_state)
        return Means(evidence, source.map_chunks(summing))

    def error(self, loadings: Floats, dearest: float = 0.0) -> float:
        """Few rows may be decided differently, so it allows for one more that costs `dearest`."""
        variance = max(float(loadings @ self._covariance @ loadings), 0)
        return math.hypot(math.sqrt(variance), dearest * self._one_row)

    def contrast(self, plus: int, minus: int | None = None, dearest: float = 0.0) -> Estimate:
        """One mean, or one less another."""
        loadings = np.zeros(len(self.values))
        loadings[plus] = 1
        if minus is not None:
            loadings[minus] = -1
        value, error = float(loadings @ self.values), self.error(loadings, dearest)
        return self.evidence.around(
            value, error, "sandwich" if minus is None else "paired sandwich"
        )
