"""Each row's loss under many classes, and intervals for means of such values."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.passes import map_blocks
from calibrant.evidence.resampling import Evidence
from calibrant.policy.multiclass import least_cost
from calibrant.policy.scales import Floats
from calibrant.stats.means import LineSums, Means, line_sums

Lines = Callable[[ClassSample], Iterable[tuple[str, Floats]]]


def log_losses(sample: ClassSample) -> Floats:
    losses: Floats = 0 - sample.of_truth(sample.log_probabilities)
    return losses


def brier_losses(sample: ClassSample) -> Floats:
    """Squared errors summed over the classes, so from 0 to 2."""
    probabilities = sample.probabilities
    squares: Floats = np.einsum("nk,nk->n", probabilities, probabilities)
    losses: Floats = np.maximum(squares - 2 * sample.of_truth(probabilities) + 1, 0)
    return losses


def decision_costs(sample: ClassSample, cost_matrix: Floats | None = None) -> Floats:
    """What the least-cost decision turns out to cost; without a matrix, 1 for each error."""
    if cost_matrix is None:
        return (sample.likeliest != sample.truth).astype(np.float64)
    costs: Floats = cost_matrix[sample.truth, least_cost(sample.probabilities, cost_matrix)]
    return costs


LOSSES: dict[str, Callable[[ClassSample], Floats]] = {
    "brier": brier_losses,
    "log_loss": log_losses,
    "error_rate": decision_costs,
}


class BlockSums(NamedTuple):
    """Of named lines, with how many values of each are `infinite`, and if any is `negative`."""

    names: list[str]
    sums: LineSums
    infinite: list[int]
    negative: list[bool]


def block_sums(
    lines: Iterable[tuple[str, Floats]], roster: ClusterRoster | None, seed: int, rows: ClassSample
) -> BlockSums:
    names, table = zip(*lines, strict=True)
    return BlockSums(
        list(names),
        line_sums(table, roster, seed, rows.top_label()),
        [int(np.count_nonzero(np.isinf(each))) for each in table],
        [bool((each < 0).any()) for each in table],
    )


class ClassMeans(Means):
    """Of named values on each row. The top label's `evidence` knows their clusters and errors."""

    def __init__(self, evidence: Evidence, blocks: Iterable[BlockSums]) -> None:
        names, sums, infinite, negative = zip(*blocks, strict=True)
        super().__init__(evidence, sums)
        self.names: list[str] = names[0]
        self._infinite, self._negative = np.sum(infinite, axis=0), np.any(negative, axis=0)

    def value(self, name: str) -> float:
        return float(self.values[self.names.index(name)])

    def error_of(self, **loadings: float) -> float:
        return self.error(np.array([loadings.get(name, 0.0) for name in self.names]))

    def estimate(self, name: str, **others: float) -> Estimate:
        """Its noise may be shared with so much of that of `others`."""
        value, place, evidence = self.value(name), self.names.index(name), self.evidence
        if not math.isfinite(value):
            wrong = self._infinite[place]
            return evidence.without_interval(value, f"{wrong:,} forecasts are certain and wrong")
        error = self.error_of(**{name: 1.0}, **others)
        if self._negative[place] or value == 0:
            return evidence.around(value, error)
        on_logs = evidence.around(math.log(value), error / value)
        return replace(on_logs.through(math.exp), value=value)


def _sums(lines: Lines, roster: ClusterRoster | None, seed: int, rows: ClassSample) -> BlockSums:
    return block_sums(lines(rows), roster, seed, rows)


def class_means(source: ClassSource, evidence: Evidence, lines: Lines) -> ClassMeans:
    summing = partial(_sums, lines, evidence.roster, evidence.resampling.random_state)
    return ClassMeans(evidence, map_blocks(source, summing))
