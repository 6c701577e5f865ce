"""Overlapping runs of neighbouring scores, and how far each one's event rate is from a value."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy

from calibrant.evidence.likeness import likeness
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Indices, Tally, ratio, run_sums, running_total
from calibrant.policy.scales import Floats
from calibrant.stats.reliability.bins import weight_units


class Runs:
    """`starts` divide the tally into pieces, and a run is the pieces from `first` up to `last`."""

    def __init__(
        self, evidence: Evidence, tally: Tally, starts: Indices, first: Indices, last: Indices
    ) -> None:
        self.evidence, self.starts, self.first, self.last = evidence, starts, first, last
        events, non_events = self.sums(tally.events), self.sums(tally.non_events)
        self.rows = self.weights = np.maximum(events + non_events, 1e-300)
        self.rates = np.clip(events / self.weights, 0, 1)
        self._units: tuple[Any, Any] = (1.0, 1.0)
        if tally.moments is not None:
            rows, squares = np.split(self.sums(tally.moments[:4]), 2)
            self.rows = rows.sum(axis=0)
            self._units = weight_units(np.stack([events, non_events]), rows, squares)
        self._effect = 1.0 if evidence.cluster_table is None else self._cluster_effects(tally)

    def sums(self, by_cell: Floats) -> Floats:
        totals = running_total(run_sums(by_cell, self.starts))
        return totals[..., self.last] - totals[..., self.first]

    def _cluster_effects(self, tally: Tally) -> Any:
        """How many times clusters raise each run's variance, judged on the cells that hold it."""
        evidence, cells = self.evidence, self.evidence.cells
        table, rates = evidence.buckets, cells.events / cells.weights
        residuals = running_total(table.events - table.weights * rates)
        products = residuals.T @ residuals
        alone = running_total(cells.squares[0] * (1 - rates) ** 2 + cells.squares[1] * rates**2)
        cuts = np.append(tally.cuts[self.starts], np.inf)
        # Without the annotations below, mypy spends minutes on NumPy's overloads.
        first: Indices = np.searchsorted(cells.cuts, cuts, "right")[self.first] - 1
        last: Indices = np.searchsorted(cells.cuts, cuts)[self.last]
        together = products[last, last] - 2 * products[first, last] + products[first, first]
        own = ratio(together * evidence.inflation**2, alone[last] - alone[first])
        # A run that lies in few clusters hides their variance, so it has at least its share.
        least = 1 + (cells.design_effect - 1) * self.weights / cells.total
        alike = likeness(evidence)
        pairs = running_total(alike.pairs)
        squares = self.weights if tally.moments is None else self.sums(tally.squares.sum(axis=0))
        within: Floats = pairs[last] - pairs[first]
        most: Floats = self.weights**2 - squares
        held = np.minimum(within, most)
        least = np.fmax(least, 1 + alike.correlation * ratio(held, squares))
        return np.fmax(np.nan_to_num(own, posinf=1), np.nan_to_num(least, posinf=1))

    def effective_rows(self, rates: Any) -> Floats:
        """The size of the binomial that varies as each run would at these event rates."""
        of_events, of_others = self._units
        rows: Floats = self.weights / ((1 - rates) * of_events + rates * of_others) / self._effect
        return rows

    @cached_property
    def observed_rows(self) -> Floats:
        """The effective rows of each run at the rate that it had."""
        return self.effective_rows(self.rates)

    def beyond(self, limit: Any, side: Any) -> Floats:
        """By how many standard errors each rate is above (`side` 1) or below (-1) its limit."""
        rows, entropy = self.effective_rows(limit), scipy.special.rel_entr
        # Half a row toward the limit makes the binomial deviance's tail nearly the exact one.
        rate = np.clip(self.rates - side / (2 * rows), 0, 1)
        deviance = 2 * rows * np.maximum(entropy(rate, limit) + entropy(1 - rate, 1 - limit), 0)
        errors: Floats = np.where(side * (rate - limit) > 0, 1, -1) * np.sqrt(deviance)
        return errors


@lru_cache(maxsize=64)
def of_every_length(pieces: int, overlap: int) -> tuple[Indices, Indices, Floats]:
    """Runs of lengths that grow by √2, of which `overlap` start within one length.

    With where they start and end comes the share of each that the one before does not hold.
    """
    firsts, lasts, shares = [], [], []
    for length in sorted({pieces, *np.rint(2 ** np.arange(0, math.log2(pieces), 0.5)).astype(int)}):
        step = max(length // overlap, 1)
        first = np.append(np.arange(0, pieces - length, step), pieces - length)
        firsts.append(first)
        lasts.append(first + length)
        shares.append(np.full(len(first), step / length))
    return np.concatenate(firsts), np.concatenate(lasts), np.concatenate(shares)
