"""Bins of scores: where their edges go, what they hold, and how much they would vary by chance."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import by_block
from calibrant.errors import require_between, require_choice
from calibrant.evidence.grids import quantile_cuts, scores_at
from calibrant.evidence.likeness import likeness
from calibrant.evidence.memo import once
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Indices, Tally, ratio, run_sums
from calibrant.policy.scales import Floats, Scale

STRATEGIES = ("uniform", "quantile")
MAX_BINS = 1000


@dataclass(frozen=True)
class Binning:
    n_bins: int = 10
    strategy: str = "uniform"

    def __post_init__(self) -> None:
        require_between("n_bins", self.n_bins, 1, MAX_BINS, whole=True)
        require_choice("strategy", self.strategy, STRATEGIES)

    def edges(self, tally: Tally) -> Floats:
        if self.strategy == "uniform":
            return uniform_edges(self.n_bins, tally.scale)
        below = tally.events_below + tally.non_events_below
        return quantile_cuts(tally, below, np.arange(1, self.n_bins) / self.n_bins)

    def may_cut(self, pooled: Tally) -> NDArray[np.bool_]:
        """The cells that hold a quantile."""
        below = pooled.events_below + pooled.non_events_below
        bins: Floats = np.floor(below * (self.n_bins / below[-1]))
        return bins[1:] > bins[:-1]


@lru_cache(maxsize=32)
def uniform_edges(n_bins: int, scale: Scale) -> Floats:
    # k / K is the float nearest to the decimal that a user would type; linspace's is not.
    return scores_at(np.arange(1, n_bins) / n_bins, scale)


@once
def variance_below(tally: Tally) -> Floats:
    """The forecasts' variance, p (1 - p), below each cut."""
    below = np.zeros(len(tally) + 1)

    def fill(cells: slice) -> None:
        weights, forecasts = tally.events[cells] + tally.non_events[cells], probabilities[cells]
        below[1:][cells] = weights * forecasts * (1 - forecasts) + 1e-12 * weights

    probabilities = tally.probabilities
    by_block(fill, len(tally))
    return np.cumsum(below, out=below)


def information(tally: Tally) -> float:
    rarer = min(tally.total_events, tally.total_non_events)
    return float(max(variance_below(tally)[-1], rarer / 2) / tally.row_unit)


@once
def adaptive_bin_edges(tally: Tally) -> Floats:
    """Bins that share the forecast variance equally, and so are equally noisy.

    They follow the scores wherever these lie, and their number grows as the cube root of the
    information that there is.
    """
    n_bins = int(np.clip(round(information(tally) ** (1 / 3)), 2, 40))
    edges = quantile_cuts(tally, variance_below(tally), np.arange(1, n_bins) / n_bins)
    # When a few rows hold all the variance, the certain ones at each end must still be parted.
    return edges if (edges > tally.cuts[0]).any() else scores_at([0.5], tally.scale)


def residuals(tally: Tally, edges: Floats) -> Floats:
    """Observed less forecast events in each bin that holds any rows."""
    starts = tally.starts(edges)
    return run_sums(tally.events, starts) - run_sums(tally.expected, starts)


class Bins:
    """The non-empty bins between `edges`, which must lie on the edges of the evidence's cells."""

    def __init__(self, evidence: Evidence, edges: Floats) -> None:
        self.evidence, self.edges = evidence, edges
        cells = evidence.cells
        self._starts = cells.starts(edges)
        self.cuts = cells.cuts[self._starts]
        self.weights, self.events = self.sums(cells.weights), self.sums(cells.events)
        self.rows = self.sums(cells.rows)
        # A cell's mean probability is exact; the sigmoid of its mean logit is not.
        exact = cells if cells.scale == "probability" else evidence.tally
        self.expected = run_sums(exact.expected, exact.starts(edges))
        self.residuals = self.events - self.expected
        self.forecasts = np.minimum(self.expected / self.weights, 1)
        self.rates = self.events / self.weights

    def __len__(self) -> int:
        return len(self.cuts)

    def sums(self, by_cell: Floats) -> Floats:
        return run_sums(by_cell, self._starts)

    @cached_property
    def bin_of_cell(self) -> Indices:
        return np.searchsorted(self.cuts, self.evidence.cells.cuts, side="right") - 1

    @cached_property
    def variances(self) -> Floats:
        """The sum of weight x p (1 - p)."""
        cells = self.evidence.cells
        return self.sums(cells.expected * (1 - cells.probabilities))

    @cached_property
    def bucket_residuals(self) -> Floats:
        """Each bucket's residual in each bin, less its share of the bin's own."""
        table = self.evidence.buckets
        gaps = self.residuals / self.weights
        return self.sums(table.events - table.expected) - self.sums(table.weights) * gaps

    @cached_property
    def units(self) -> Floats:
        """The weight in each bin that varies, under calibration, as one independent row does."""
        if self.evidence.cluster_table is None:
            return self._weight_units
        clustered = (self.bucket_residuals**2).sum(axis=0)
        observed = self.rates * (1 - self.rates) * self._homogeneity
        independent = self._weight_units * self.weights * observed
        effect = ratio(clustered * self.evidence.inflation**2, independent)
        alike, squares = likeness(self.evidence), self.evidence.cells.squares.sum(axis=0)
        least = 1 + alike.correlation * self.sums(alike.pairs) / self.sums(squares)
        units: Floats = self._weight_units * np.fmax(np.where(independent > 0, effect, 1), least)
        return units

    @cached_property
    def _homogeneity(self) -> Floats:
        """How much of a binomial's variance remains when the forecasts in a bin differ."""
        binomial = self.expected * (1 - self.forecasts)
        share: Floats = np.fmax(np.fmin(ratio(self.variances, binomial), 1), 0.5)
        return share

    @cached_property
    def null_rows(self) -> Floats:
        """The size of the binomial whose share varies as a calibrated bin's event rate does."""
        return self.weights / (self.units * self._homogeneity)

    @cached_property
    def _weight_units(self) -> Floats:
        cells = self.evidence.cells
        if cells.moments is None:
            return np.ones(len(self))
        masses = np.stack([self.events, self.sums(cells.non_events)])
        of_events, of_others = weight_units(masses, self.rows, self.sums(cells.squares))
        units: Floats = (1 - self.forecasts) * of_events + self.forecasts * of_others
        return units if cells.censoring_sums is None else units * self._left_by_estimated_weights

    @property
    def _left_by_estimated_weights(self) -> Floats:
        """The share of each rate's variance that is left, as the weights add up to the rows."""
        rates, squares = self.rates, self.sums(self.evidence.cells.squares)
        inside = self.bin_of_cell == np.arange(len(self))[:, None]
        saved = self.evidence.saving(inside * (1 - rates[:, None]), inside * -rates[:, None])
        shares = ratio(saved, squares[0] * (1 - rates) ** 2 + squares[1] * rates**2)
        kept: Floats = np.where((rates > 0) & (rates < 1), 1 - shares, 1)
        return kept

    @property
    def counts(self) -> Floats:
        """The rows in each bin, the censored ones too."""
        if self.evidence.cohort is None:
            return np.asarray(self.rows.sum(axis=0))
        edges = np.unique(np.append(self.evidence.cells.form.cuts(self.edges), [-np.inf, np.inf]))
        in_each = np.diff(self.evidence.rows_below(edges))
        return in_each.take(np.searchsorted(edges, self.cuts, "right") - 1)


def weight_units(masses: Floats, rows: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """In each group of rows, the weight that varies as one event does, and as one non-event."""
    # Events may be sampled at another rate than non-events. Estimate that factor across groups,
    # and the scatter of weights from both outcomes: a group's few events would understate it.
    shared = (rows > 0.5).all(axis=0)
    usual = masses[1, shared] / rows[1, shared]
    factor = masses[0, shared].sum() / (rows[0, shared] @ usual) if shared.any() else 1.0
    scatter = (squares[0] / factor**2 + squares[1]) / (masses[0] / factor + masses[1])
    seen = np.where(rows > 0.5, ratio(squares, masses), 0)
    return np.maximum(scatter * factor, seen[0]), np.maximum(scatter, seen[1])


@once
def adaptive_bins(evidence: Evidence) -> Bins:
    return Bins(evidence, adaptive_bin_edges(evidence.tally))
