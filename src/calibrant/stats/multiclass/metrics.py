"""The metrics of scores for many classes, from one pass for their ranks and one for their means."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy

from calibrant.evidence.class_passes import class_tallies
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats
from calibrant.stats import scores
from calibrant.stats.multiclass.losses import LOSSES, ClassMeans
from calibrant.stats.ranking import on_logits

_ONE_CLASS = "only one class occurs"


@dataclass(frozen=True, eq=False)
class Ranks:
    """The tally of each class that occurs against the rest, by its place."""

    tallies: dict[int, Tally]

    @staticmethod
    def of(source: ClassSource) -> Ranks:
        found = ((place, tally) for place, tally in class_tallies(source) if tally.total_events)
        return Ranks(
            {at: tally if source.streams else _around_events(tally) for at, tally in found}
        )

    @cached_property
    def mean_auc(self) -> float:
        return float(np.mean([scores.roc_auc(tally) for tally in self.tallies.values()]))

    @cached_property
    def _influences(self) -> dict[int, Floats]:
        """Of an event in each cell, and then of a non-event."""
        return {
            place: np.nan_to_num(scores.auc_influence(tally)).ravel() * tally.total
            for place, tally in self.tallies.items()
        }

    def influences(self, rows: ClassSample) -> Floats:
        """Of each row on the mean AUC."""
        total = np.zeros(len(rows))
        for place, tally in self.tallies.items():
            cells = locate(tally.cuts[1:], rows.of_class(place))
            total += self._influences[place].take(cells + len(tally) * (rows.truth != place))
        return total / len(self.tallies)


def _around_events(tally: Tally) -> Tally:
    """Only the events need an order. Other rows lie at one of them, or between two."""
    has_events = tally.events > 0
    return tally.pooled_from(np.flatnonzero(has_events | np.append(True, has_events[:-1])))


def _lines(ranks: Ranks, surprises: Floats, rows: ClassSample) -> Iterator[tuple[str, Floats]]:
    yield from ((name, loss(rows)) for name, loss in LOSSES.items())
    yield "roc_auc", ranks.influences(rows)
    yield "entropy", surprises[rows.truth]


def estimates(source: ClassSource, ranks: Ranks, evidence: Evidence) -> dict[str, Estimate]:
    """`evidence` is that of the top label."""
    shares = np.zeros(len(source.first_chunk().classes))
    shares[list(ranks.tallies)] = [tally.total_events for tally in ranks.tallies.values()]
    shares /= shares.sum()
    surprises = -np.log(np.where(shares > 0, shares, 1))
    means = ClassMeans(source, evidence, partial(_lines, ranks, surprises))
    return {name: means.estimate(name) for name in LOSSES} | {
        "roc_auc": _auc_estimate(ranks, means),
        "log_loss_skill": _skill(means, float(scipy.special.entr(shares).sum())),
    }


def _auc_estimate(ranks: Ranks, means: ClassMeans) -> Estimate:
    if math.isnan(ranks.mean_auc):
        return means.evidence.without_interval(math.nan, _ONE_CLASS)
    return on_logits(means.evidence, ranks.mean_auc, means.error_of(roc_auc=1.0))


def _skill(means: ClassMeans, entropy: float) -> Estimate:
    """1 - log loss / the entropy of the class shares."""
    if entropy == 0:
        return means.evidence.without_interval(math.nan, _ONE_CLASS)
    # The entropy is estimated from the same rows, and its noise partly cancels.
    loss = means.estimate("log_loss", entropy=-means.value("log_loss") / entropy)
    return loss.through(lambda each: 1 - each / entropy)
