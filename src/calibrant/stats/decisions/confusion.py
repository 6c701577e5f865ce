"""What a threshold does: the weight of rows that it gets right and wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calibrant.evidence.tally import Tally, ratio
from calibrant.records import Record


@dataclass(frozen=True, eq=False)
class Confusion:
    """Numbers, or arrays with replicates on leading axes and thresholds on the last."""

    tp: Any
    fp: Any
    fn: Any
    tn: Any

    def __add__(self, other: Confusion) -> Confusion:
        return Confusion(*(a + b for a, b in zip(self.counts, other.counts, strict=True)))

    def __getitem__(self, index: Any) -> Confusion:
        return Confusion(*(count[..., index] for count in self.counts))

    @property
    def counts(self) -> tuple[Any, Any, Any, Any]:
        return self.tp, self.fp, self.fn, self.tn

    @property
    def total(self) -> Any:
        return self.tp + self.fp + self.fn + self.tn

    def parts(self, rate: str) -> tuple[Any, Any]:
        """The numerator and denominator of a rate."""
        if rate == "recall":
            return self.tp, self.tp + self.fn
        if rate == "precision":
            return self.tp, self.tp + self.fp
        if rate == "specificity":
            return self.tn, self.tn + self.fp
        return self.tp + self.fp, self.total

    def rate(self, name: str) -> Any:
        """One of `RATES`."""
        return ratio(*self.parts(name))

    def f_score(self, beta: float = 1.0) -> Any:
        """F-beta; zero where there is nothing to find and nothing is flagged."""
        found = (1 + beta**2) * self.tp
        return found / np.maximum(found + beta**2 * self.fn + self.fp, 1e-300)

    def stated(self) -> tuple[Any, Any, Any, Any]:
        """The counts, as whole numbers where the rows have no weights."""
        counts = np.array(self.counts)
        is_whole = np.all(counts % 1 == 0) and counts.max() < 2**62
        return tuple(counts.astype(np.int64) if is_whole else counts)


class ConfusionMatrix(Record, Confusion):
    """The events and non-events that a threshold flags (`tp`, `fp`) and passes (`fn`, `tn`)."""

    tp: float
    fp: float
    fn: float
    tn: float


RATES = ("recall", "precision", "specificity", "alert_rate")


def confusion(tally: Tally, thresholds: ArrayLike | None = None) -> Confusion:
    """At these thresholds, or else at each of `all_cuts`. A score at the threshold is flagged."""
    cells = slice(None) if thresholds is None else tally.first_at_or_above(thresholds)
    return confusion_from(tally, cells)


def confusion_from(tally: Tally, cells: Any) -> Confusion:
    """When the rows are flagged from each of these cells up."""
    ends: Any = slice(-1, None) if isinstance(cells, slice) or np.ndim(cells) else -1
    missed, cleared = tally.events_below[..., cells], tally.non_events_below[..., cells]
    events, non_events = tally.events_below[..., ends], tally.non_events_below[..., ends]
    return Confusion(events - missed, non_events - cleared, missed, cleared)


def all_cuts(tally: Tally) -> Any:
    """Every threshold that makes a difference; the last flags no row."""
    return np.append(tally.cuts, np.inf)
