"""Counting rows into cells between given edges, which takes no sort."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import BLOCK_ROWS, by_block
from calibrant.evidence.counting import count, moment_lines
from calibrant.evidence.sample import Sample, known, require_rows
from calibrant.evidence.tally import Indices, Tally, end_to_end, stacked
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats

_CELLS_WORTH_A_SORT = 8
_POOLING_PAYS_FROM = 30_000
_MOST_CLOSE_CELLS = 4096


def count_pooled(sample: Sample, edges: Floats) -> Tally:
    """`count(sample).pooled(edges)` for edges in order."""
    sample = known(sample)
    if len(sample) * _CELLS_WORTH_A_SORT < len(edges):
        return count(sample).pooled(edges)
    require_rows(len(sample), sample.dropped)
    cells = _Cells(sample.form.cuts(edges), sample.scores)
    return cells.tally(cells.sums(sample), sample)


def count_closely(sample: Sample, matters: Callable[[Tally], NDArray[np.bool_]]) -> Tally:
    """A tally that is pooled, except in those cells where the order of the rows `matters`.

    A statistic that depends on a few cuts alone is then exact, and few rows have been sorted.
    """
    sample = known(sample)
    if len(sample) < _POOLING_PAYS_FROM:
        return count(sample)
    stride = len(sample) // min(2 * math.isqrt(len(sample)), _MOST_CLOSE_CELLS)
    cells = _Cells(np.unique(sample.scores[::stride]), sample.scores)
    pooled = cells.tally(sums := cells.sums(sample), sample)
    is_opened = np.zeros(cells.size, np.bool_)
    is_opened[cells.held] = matters(pooled) & (sums[0] > 0)
    if not is_opened.any():
        return pooled
    flags = by_block(lambda rows: is_opened.take(cells.of_rows[rows], mode="clip"), len(sample))
    opened = sample.take(np.flatnonzero(np.concatenate(flags)))
    return stacked([pooled.take(~is_opened[cells.held]), count(opened)])


def added_up(tallies: Sequence[Tally], edges: Floats) -> Tally:
    """The tally of all their rows. Each is pooled on these edges already."""
    whole = end_to_end(tallies)
    cells = _Cells(whole.form.cuts(edges), whole.cuts)
    lines = [cells.excess(cells.of_rows, whole.scores, whole.weights)]
    lines += [whole.events, whole.non_events, *(() if whole.moments is None else whole.moments)]
    sums = [np.bincount(cells.of_rows, line, cells.size)[cells.held] for line in lines]
    return cells.tally(np.array(sums), whole)


class _Cells:
    """The cells between edges, of which those are `held` that any of the scores falls in.

    Their sums have a line for the `excess`, for each outcome's weight, and for any moments.
    """

    def __init__(self, edges: Floats, scores: Floats) -> None:
        self.of_rows, self.size = locate(edges, scores), len(edges) + 1
        self._lowest = np.full(self.size, np.inf)
        np.minimum.at(self._lowest, self.of_rows, scores)
        self.held = np.flatnonzero(self._lowest < np.inf)
        self._highest = np.nextafter(np.append(edges, np.inf)[self.held], -np.inf)

    def excess(self, cells: Indices, scores: Floats, mass: Floats | None) -> Floats:
        """Summing from each cell's lowest score leaves a lone score exactly as it is."""
        excess: Floats = self._lowest.take(cells, mode="clip")
        np.subtract(scores, excess, out=excess)
        if mass is not None:
            excess *= mass
        return excess

    def sums(self, sample: Sample) -> Floats:
        def of(block: slice) -> Floats:
            rows, cells = sample.take(block), self.of_rows[block]
            places, mass = cells + ~rows.events * self.size, rows.mass
            sums: list[Any] = [np.bincount(cells, self.excess(cells, rows.scores, mass), self.size)]
            sums += [
                np.bincount(places, each, 2 * self.size) for each in (mass, *moment_lines(rows))
            ]
            return np.concatenate(sums, dtype=np.float64)

        # Each block must have many more rows than there are cells to add up.
        blocks = by_block(of, len(sample), max(BLOCK_ROWS, 8 * self.size))
        return reduce(np.add, blocks).reshape(-1, self.size).take(self.held, axis=1)

    def tally(self, sums: Floats, like: Sample | Tally) -> Tally:
        (excess, events, non_events), cuts = sums[:3], self._lowest[self.held]
        means = np.minimum(cuts + excess / (events + non_events), self._highest)
        moments = sums[3:] if len(sums) > 3 else None
        return Tally(means, cuts, events, non_events, like.scale, moments, form=like.form)
