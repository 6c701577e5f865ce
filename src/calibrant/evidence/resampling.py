"""Evidence: an exact tally, and the resamples that say how far it can be trusted."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import numpy as np
import scipy

from calibrant.errors import InputError, require_between
from calibrant.evidence.buckets import ClusterRoster, deal_rows, draw_rows, multipliers
from calibrant.evidence.censoring import noise
from calibrant.evidence.censoring.fates import FollowUp
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.memo import remembered
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.evidence.tally import Tally, running_total
from calibrant.policy.forms import PLAIN
from calibrant.policy.scales import Floats, logit, sigmoid

MIN_EVENTS = 10
MIN_CLUSTERS = 5
MAX_RESAMPLES = 20_000
FOLDS = 5
_DRAW_UP_TO_CELLS = 200
_BATCH_CELLS = 2**21

# The scale on which a statistic's sampling distribution is nearest to symmetric.
Transform = Literal["linear", "log", "logit"]
_TRANSFORMS: dict[Transform, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "linear": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "logit": (logit, sigmoid),
}


def _summed(on_events: Floats, on_non_events: Floats, by_outcome: Floats) -> Any:
    return on_events @ by_outcome[0] + on_non_events @ by_outcome[1]


def kish(sizes: Floats) -> float:
    return float(sizes.sum() ** 2 / (sizes @ sizes))


@dataclass(frozen=True)
class Resampling:
    n_resamples: int = 1000
    confidence: float = 0.95
    random_state: int = 0

    def __post_init__(self) -> None:
        require_between("n_resamples", self.n_resamples, 20, MAX_RESAMPLES, whole=True)
        require_between("confidence", self.confidence, 0.5, 0.9999)
        seed: object = self.random_state
        if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
            # Results record the seed that was drawn, so that they can still be repeated.
            drawn = int.from_bytes((seed or np.random.default_rng()).bytes(4))
            object.__setattr__(self, "random_state", drawn)
        if not isinstance(self.random_state, Integral) or self.random_state < 0:
            raise InputError(
                f"random_state must be a whole number from 0 up; got {self.random_state!r}."
            )


@dataclass(frozen=True, eq=False)
class Evidence:
    """Point estimates come from `tally`; their noise from `cells`, dealt into buckets.

    Independent rows are dealt on demand; clusters come with their `cluster_table`. A streamed
    tally is pooled, and `exact` holds the means that were summed before pooling. With an
    `asset_correlation`, all the rows share one economy. If they span several, `levelled` has
    the same rows with each one's PD moved by the luck of its own period. Under censoring, the
    `cohort` has the scores of all the rows, with no weight for it.
    """

    tally: Tally
    cells: Tally
    resampling: Resampling = field(default_factory=Resampling)
    cluster_table: Tally | None = None
    roster: ClusterRoster | None = None
    exact: Mapping[str, float] = field(default_factory=dict)
    remarks: Remarks = NO_REMARKS
    streamed: bool = False
    asset_correlation: float = 0.0
    levelled: Evidence | None = None
    cohort: Evidence | None = None
    follow_up: FollowUp | None = None

    @property
    def everyone(self) -> Evidence:
        """The evidence for what needs no outcome."""
        return self.cohort or self

    @property
    def all_decided(self) -> Evidence:
        """The same with the rows that are too young to judge, which a threshold meets too."""
        return (self.follow_up and self.follow_up.all_rows) or self.everyone

    @cached_property
    def _rows_below(self) -> Floats:
        return running_total(self.tally.rows.sum(axis=0))

    def rows_below(self, cuts: Floats) -> Floats:
        """All the rows that score less than each cut, the censored ones too."""
        everyone = self.everyone
        return everyone._rows_below[np.searchsorted(everyone.tally.cuts, cuts)]

    @property
    def confidence(self) -> float:
        return self.resampling.confidence

    @cached_property
    def buckets(self) -> Tally:
        if self.cluster_table is not None:
            return self.cluster_table
        return deal_rows(self.cells, self.resampling.random_state)

    def rescored(self, probabilities: Floats) -> Evidence:
        """The same rows as their cells, each with another probability. These must not fall."""
        scores = np.maximum.accumulate(probabilities)
        cells = replace(self.cells, scores=scores, cuts=scores, scale="probability", form=PLAIN)
        table = self.cluster_table
        table = table and cells.reweighted(table.events, table.non_events)
        return replace(self, tally=cells, cells=cells, cluster_table=table, cohort=None)

    def resample(self, by_bucket: Floats) -> Floats:
        """Totals over buckets (the first axis) in each resample."""
        settings = self.resampling
        totals: Floats = (
            multipliers(len(by_bucket), settings.n_resamples, settings.random_state) @ by_bucket
        )
        return totals

    def resampled_mean(self, by_bucket: Floats) -> Floats:
        """Bucket totals as means per unit of weight, in each resample."""
        means: Floats = (self.resample(by_bucket).T / self.resample(self.buckets.total)).T
        return means

    def replicates(self) -> Iterable[Tally]:
        """The resampled cells, in batches that bound the memory. A lone batch is kept."""
        settings, table = self.resampling, self.buckets
        drawn = multipliers(len(table.events), settings.n_resamples, settings.random_state)
        size = max(_BATCH_CELLS // len(self.cells), 1)
        batches = (
            self.cells.reweighted(times @ table.events, times @ table.non_events)
            for times in np.split(drawn, range(size, len(drawn), size))
        )
        return batches if size < len(drawn) else remembered(self, "batch", lambda _: list(batches))

    def replicates_between(self, edges: Floats) -> Iterable[Tally]:
        """Replicates of the runs between a few edges, free of the luck of one deal into buckets."""
        if self.cluster_table is not None or len(edges) > _DRAW_UP_TO_CELLS:
            return self.replicates()
        settings = self.resampling
        return [draw_rows(self.cells.pooled(edges), settings.n_resamples, settings.random_state)]

    @cached_property
    def fold_of_bucket(self) -> Any:
        return np.arange(len(self.buckets.events)) % FOLDS

    @cached_property
    def _effective_units(self) -> tuple[float, float]:
        """Kish's effective number of units: by all their weight, and by the rarer outcome's."""
        table = self.cluster_table
        if table is None:
            counts = self.tally.effective_counts
            return sum(counts), min(counts) or sum(counts)
        is_rare = self.tally.total_events <= self.tally.total_non_events
        rarer = table.total_events if is_rare else table.total_non_events
        return kish(table.total), kish(rarer if rarer.any() else table.total)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's, for the worst case: a cluster's variance grows as its size squared."""
        units = min(self._effective_units)
        if self.cluster_table is not None:
            units = min(units, kish((self.cluster_table.total / self.cells.total) ** 2))
        return max(units - 1, 1.0)

    @property
    def inflation(self) -> float:
        """Resampling G units understates a spread by up to (G - 1) / G; the jackknife's cure."""
        units = max(self._effective_units[0], 2.0)
        return units / (units - 1)

    def error_of_sum(self, on_events: Floats, on_non_events: Floats) -> Any:
        """The standard error of a weighted sum that counts so much for each row of each cell.

        This is what infinitely many resamples would give, so linear statistics need none.
        """
        events, non_events = self._centred(on_events, on_non_events)
        if self.cluster_table is None:
            variance = _summed(events**2, non_events**2, self.cells.squares)
        else:
            sums = events @ self.buckets.events.T + non_events @ self.buckets.non_events.T
            variance = np.vecdot(sums, sums)
        if self.cells.censoring_sums is not None:
            variance = noise.net_variance(variance, self.saving(events, non_events))
        return np.sqrt(variance) * self.inflation

    def _centred(self, on_events: Floats, on_non_events: Floats) -> tuple[Floats, Floats]:
        cells = self.cells
        mean = (on_events @ cells.events + on_non_events @ cells.non_events) / cells.total
        return on_events - mean[..., None], on_non_events - mean[..., None]

    def saving(self, on_events: Floats, on_non_events: Floats) -> Any:
        """How much less that sum varies than it would if the weights for censoring were known."""
        if self.cells.censoring_sums is None:
            return 0.0
        values, (borrowed, added) = (
            self._centred(on_events, on_non_events),
            self.cells.censoring_sums,
        )
        typical = noise.typical(_summed(*values, borrowed), borrowed.sum())
        return noise.saving(typical, _summed(*values, added), added.sum())

    def added_by_censoring(self, on_events: Floats, on_non_events: Floats) -> Any:
        """The part of that sum's variance which full follow-up would take away."""
        assert self.cells.censoring_sums is not None
        events, non_events = self._centred(on_events, on_non_events)
        added = _summed(events**2, non_events**2, self.cells.censoring_sums[1])
        return added - self.saving(events, non_events)

    def error_of_residuals(self, loadings: Floats, forecasts: Floats) -> Any:
        """The standard error of the sum of loading x (outcome - forecast)."""
        return self.error_of_sum(loadings * (1 - forecasts), -loadings * forecasts)

    def critical_value(self, level: float | None = None) -> float:
        """Student's t at a one-sided `level`; by default, for a two-sided interval."""
        return float(
            scipy.special.stdtrit(self.degrees_of_freedom, level or (1 + self.confidence) / 2)
        )

    @property
    def widening(self) -> float:
        """By how much a quantile of resampled noise falls short, when the units are few."""
        return float(
            self.inflation * self.critical_value() / scipy.special.ndtri((1 + self.confidence) / 2)
        )

    def standard_error(self, replicates: Floats) -> Any:
        return np.std(replicates, axis=0) * self.inflation

    @cached_property
    def cluster_shortage(self) -> str | None:
        units = self._effective_units[0] if self.cluster_table is not None else math.inf
        if units >= MIN_CLUSTERS:
            return None
        return f"too few clusters, {units:.2g} effective of the {MIN_CLUSTERS} needed"

    @cached_property
    def shortage(self) -> str | None:
        """Why no honest interval exists, if that is so."""
        events, non_events = self.tally.effective_counts
        rarer, outcome = min((events, "events"), (non_events, "non-events"))
        if rarer < MIN_EVENTS - 1e-9:
            effective = "" if self.tally.moments is None else " effective"
            return f"too few {outcome}, {rarer:.2g}{effective} of the {MIN_EVENTS} needed"
        return self.cluster_shortage

    def without_interval(self, value: float, reason: str | None = None) -> Estimate:
        return Estimate(value, confidence=self.confidence, reason=reason or self.shortage)

    def between(self, value: float, low: float, high: float, method: str) -> Estimate:
        if self.shortage:
            return self.without_interval(value)
        return Estimate(value, min(low, value), max(high, value), self.confidence, method)

    def around(self, value: float, error: float, method: str = "sandwich") -> Estimate:
        reach = self.critical_value() * error
        return self.between(value, value - reach, value + reach, method)

    def estimate(
        self,
        value: float,
        replicates: Floats,
        transform: Transform = "linear",
        least_error: float = 0.0,
    ) -> Estimate:
        """A t interval from the replicates' spread, taken on the scale of `transform`."""
        forward, back = _TRANSFORMS[transform]
        with np.errstate(all="ignore"):
            centre, transformed = forward(value), forward(replicates)
            usable = transformed[np.isfinite(transformed)]
            if self.shortage or not np.isfinite(centre) or len(usable) < 0.9 * len(transformed):
                return self.without_interval(value, self.shortage or "it is at or near its limit")
            reach = self.critical_value() * max(self.standard_error(usable), least_error)
            method = "bootstrap standard error" + (
                "" if transform == "linear" else f", {transform} scale"
            )
            return self.between(value, back(centre - reach), back(centre + reach), method)

    def percentile(self, value: float, replicates: Floats) -> Estimate:
        """The plain percentile interval, with its levels widened for few independent units."""
        usable = replicates[~np.isnan(replicates)]
        if self.shortage or not len(usable):
            return self.without_interval(value, self.shortage or "no resample defines it")
        tail = math.erfc(self.critical_value() * self.inflation / math.sqrt(2)) / 2
        low, high = np.quantile(usable, [tail, 1 - tail], method="inverted_cdf")
        lost = len(replicates) - len(usable)
        reason = f"undefined in {lost} of {len(replicates)} resamples" if lost else None
        return Estimate(value, low, high, self.confidence, "percentile bootstrap", reason)
