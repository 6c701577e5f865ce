"""The tally: distinct scores in order, with the weight of events and of non-events at each.

Every binary statistic is a function of a tally. Weights may carry leading axes, for buckets,
folds or replicates, so one formula serves the point estimate and all of its resamples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibrant.errors import InputError
from calibrant.policy.forms import PLAIN, ScoreForm
from calibrant.policy.scales import Floats, Scale, logit, margins, sigmoid

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Tally:
    """A cell is one distinct score or, once pooled, a run of them.

    `scores` holds each cell's mean score and `cuts` its lowest. Under sample weights, `moments`
    has four lines: the rows of events and of non-events, then the squared weights of each. Under
    censoring it has four more: the `censoring_sums` of each.
    A threshold or an edge meets the cuts as it would the scores in the user's `form`.
    """

    scores: Floats
    cuts: Floats
    events: Floats
    non_events: Floats
    scale: Scale
    moments: Floats | None = None
    design_effect: float = 1.0
    form: ScoreForm = PLAIN

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def weights(self) -> Floats:
        return self.events + self.non_events

    @cached_property
    def total_events(self) -> Any:
        return self.events.sum(axis=-1)

    @cached_property
    def total_non_events(self) -> Any:
        return self.non_events.sum(axis=-1)

    @property
    def total(self) -> Any:
        return self.total_events + self.total_non_events

    @property
    def has_both_outcomes(self) -> bool:
        return bool(self.total_events > 0 and self.total_non_events > 0)

    @cached_property
    def events_below(self) -> Floats:
        """The weight of events below each cut, and last, in all."""
        return running_total(self.events)

    @cached_property
    def non_events_below(self) -> Floats:
        return running_total(self.non_events)

    @cached_property
    def probabilities(self) -> Floats:
        return as_probabilities(self.scores, self.scale)

    @cached_property
    def expected(self) -> Floats:
        """The weight of events that the scores forecast in each cell."""
        return self.weights * self.probabilities

    @cached_property
    def logits(self) -> Floats:
        return logit(self.scores) if self.scale == "probability" else self.scores

    @cached_property
    def margins(self) -> Floats:
        return margins(self.scores, self.scale)

    @cached_property
    def rows(self) -> Floats:
        """Rows in each cell: events on the first line, non-events on the second."""
        return self._by_outcome(0)

    @cached_property
    def squares(self) -> Floats:
        """Squared weights in each cell, laid out as `rows`."""
        return self._by_outcome(2)

    @property
    def censoring_sums(self) -> Floats | None:
        """Each of the two sums that allow for censoring, laid out as `rows`."""
        if self.moments is None or len(self.moments) == 4:
            return None
        return self.moments[4:].reshape(2, 2, -1)

    def _by_outcome(self, line: int) -> Floats:
        if self.moments is None:
            return np.stack([self.events, self.non_events])
        return self.moments[line : line + 2]

    @property
    def unit(self) -> float:
        """The weight that carries as much information as one independent, unweighted row."""
        return self.row_unit * self.design_effect

    @cached_property
    def row_unit(self) -> float:
        """The same, were the rows independent."""
        if self.moments is None:
            return 1.0
        squares = self.squares.sum(axis=1)
        if not self.has_both_outcomes:
            return float(squares.sum() / self.total)
        typical = squares / (self.total_events, self.total_non_events)
        rate = self.total_events / self.total
        return float((1 - rate) * typical[0] + rate * typical[1])

    @cached_property
    def effective_counts(self) -> tuple[float, float]:
        """Kish's effective numbers of events and of non-events."""
        totals = np.array([self.total_events, self.total_non_events])
        if self.moments is not None:
            totals = totals**2 / np.where(totals > 0, self.squares.sum(axis=1), 1)
        return float(totals[0]), float(totals[1])

    def first_at_or_above(self, thresholds: ArrayLike) -> Indices:
        return np.asarray(np.searchsorted(self.cuts, self.form.cuts(thresholds), side="left"))

    def starts(self, edges: ArrayLike) -> Indices:
        """The first cell of each non-empty run between these edges."""
        return run_starts(self.cuts, self.form.cuts(edges))

    def pooled(self, edges: ArrayLike) -> Tally:
        """Merge the cells between neighbouring edges. A cell on an edge goes with those above."""
        return self.pooled_from(self.starts(edges))

    def pooled_from(self, starts: Indices) -> Tally:
        if len(starts) == len(self):
            return self
        events, non_events = run_sums(self.events, starts), run_sums(self.non_events, starts)
        means = run_sums(self.weights * self.scores, starts) / (events + non_events)
        means = run_means(self.scores, means, starts)
        moments = None if self.moments is None else run_sums(self.moments, starts)
        cuts = self.cuts[starts]
        return Tally(
            means, cuts, events, non_events, self.scale, moments, self.design_effect, self.form
        )

    def reweighted(self, events: Floats, non_events: Floats) -> Tally:
        """The same cells with other weights: a bucket table, folds or replicates."""
        return Tally(self.scores, self.cuts, events, non_events, self.scale, form=self.form)

    def without(self, part: Tally) -> Tally:
        """What remains when `part`, a subset of the rows on the same cells, is held out."""
        remains = np.stack([self.events - part.events, self.non_events - part.non_events])
        remains[remains < 1e-12 * self.weights] = 0
        kept = np.nan_to_num(ratio(remains, [self.events, self.non_events]))
        moments = (
            None
            if self.moments is None
            else self.moments * np.tile(kept, (len(self.moments) // 2, 1))
        )
        rest = replace(self, events=remains[0], non_events=remains[1], moments=moments)
        return rest.take(rest.weights > 0)

    def take(self, cells: Any) -> Tally:
        return replace(
            self,
            scores=self.scores[cells],
            cuts=self.cuts[cells],
            events=self.events[..., cells],
            non_events=self.non_events[..., cells],
            moments=None if self.moments is None else self.moments[:, cells],
        )

    def rescored(self, scores: Floats, scale: Scale) -> Tally:
        """The same rows after a non-decreasing map, with the ties that it makes merged."""
        scores = np.maximum.accumulate(scores)
        return replace(self, scores=scores, cuts=scores, scale=scale, form=PLAIN).with_ties_merged()

    def with_ties_merged(self) -> Tally:
        changes = self.scores[1:] != self.scores[:-1]
        if changes.all():
            return self
        starts = np.append(0, np.flatnonzero(changes) + 1)
        return replace(
            self.take(starts),
            events=run_sums(self.events, starts),
            non_events=run_sums(self.non_events, starts),
            moments=None if self.moments is None else run_sums(self.moments, starts),
        )


def end_to_end(tallies: Sequence[Tally]) -> Tally:
    """All their cells, which are then out of order."""

    def joined(column: str) -> Any:
        return np.concatenate([getattr(tally, column) for tally in tallies], axis=-1)

    first, scores, cuts = tallies[0], joined("scores"), joined("cuts")
    moments = None if first.moments is None else joined("moments")
    events, non_events = joined("events"), joined("non_events")
    return Tally(scores, cuts, events, non_events, first.scale, moments, form=first.form)


def stacked(tallies: Sequence[Tally]) -> Tally:
    """The tally of all their rows. None of them is pooled."""
    together = end_to_end(tallies)
    return together.take(np.argsort(together.scores, kind="stable")).with_ties_merged()


def run_starts(ordered: Floats, edges: ArrayLike) -> Indices:
    found = np.sort(np.append(np.searchsorted(ordered, edges), [0, len(ordered)]), kind="stable")
    starts: Indices = found[np.flatnonzero(np.diff(found))]
    return starts


def run_means(ordered: Floats, means: Floats, starts: Indices) -> Floats:
    """Rounding must not carry a mean out of its run, or move a lone score at all."""
    lowest, highest = ordered[starts], ordered[np.append(starts[1:], 0) - 1]
    held: Floats = np.minimum(np.maximum(means, lowest), highest)
    return held


def run_sums(values: Floats, starts: Indices) -> Floats:
    return np.add.reduceat(values, starts, axis=-1)


def weighted_sum(values: Any, mass: Floats | None) -> float:
    return float(values.sum() if mass is None else np.einsum("i,i", values, mass))


def ratio(numerator: Any, denominator: Any) -> Any:
    """A quotient that is NaN or infinite, without a warning, where it is undefined."""
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def as_probabilities(scores: Floats, scale: Scale) -> Floats:
    if scale == "raw":
        raise InputError(
            "This needs probabilities or logits, and raw scores are neither. Fit a map first, "
            "with recalibrate."
        )
    return scores if scale == "probability" else sigmoid(scores)


def running_total(weights: Floats) -> Floats:
    totals = np.empty((*weights.shape[:-1], weights.shape[-1] + 1))
    totals[..., 0] = 0
    np.cumsum(weights, axis=-1, out=totals[..., 1:])
    return totals
