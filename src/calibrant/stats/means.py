"""Means of several values on each row, with their joint noise."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.censoring import noise
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.passes import map_blocks
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.rowwise import covariance, influence_sums
from calibrant.evidence.sample import Sample, known
from calibrant.evidence.source import Source
from calibrant.policy.scales import Floats

Lines = Callable[[Sample], Sequence[Floats]]


class LineSums(NamedTuple):
    """The `totals` of each line, their `products`, and any two `censoring_sums`."""

    totals: Floats
    products: Floats
    censoring_sums: Floats | float = 0.0


def _sums(lines: Lines, roster: ClusterRoster | None, seed: int, chunk: Sample) -> LineSums:
    rows = known(chunk)
    return line_sums(lines(rows), roster, seed, rows)


def line_sums(
    lines: Sequence[Floats], roster: ClusterRoster | None, seed: int, rows: Sample
) -> LineSums:
    """One more line counts the rows, to centre by."""
    table = np.array([*lines, np.ones(len(rows))])
    totals = table.sum(axis=1) if rows.mass is None else table @ rows.mass
    table[~np.isfinite(totals)] = 0
    censoring_sums = (
        0.0
        if rows.uplifts is None
        else np.array([table @ each for each in noise.censoring_sums(rows)])
    )
    return LineSums(totals, influence_sums(table, rows, roster, seed), censoring_sums)


class Means:
    """From the sums of each chunk."""

    def __init__(self, evidence: Evidence, chunks: Iterable[LineSums]) -> None:
        totals, sums, censoring_sums = (
            np.sum(parts, axis=0) for parts in zip(*chunks, strict=True)
        )
        self.evidence, self.values = evidence, totals[:-1] / totals[-1]
        centres = -np.nan_to_num(self.values, posinf=0)
        self._centring = np.column_stack([np.eye(len(centres)), centres]) / totals[-1]
        self._covariance = self._centring @ covariance(evidence, sums) @ self._centring.T
        self._censoring_sums = censoring_sums if censoring_sums.ndim else None
        self._one_row = evidence.tally.row_unit / totals[-1]

    @staticmethod
    def of(source: Source, evidence: Evidence, lines: Lines) -> Means:
        summing = partial(_sums, lines, evidence.roster, evidence.resampling.random_state)
        return Means(evidence, map_blocks(source, summing))

    def error(self, loadings: Floats, dearest: float = 0.0) -> float:
        """Few rows may be decided differently, so it allows for one more that costs `dearest`."""
        variance = max(float(loadings @ self._covariance @ loadings), 0)
        if self._censoring_sums is not None:
            borrowed, added = self._censoring_sums @ (loadings @ self._centring)
            typical = noise.typical(borrowed, self._censoring_sums[0, -1])
            variance = noise.net_variance(
                variance, noise.saving(typical, added, self._censoring_sums[1, -1])
            )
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
