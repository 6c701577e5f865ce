"""The metrics of scores for many classes, from one pass for their ranks and one for their means."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from calibrant.evidence.class_passes import class_tallies
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.stats.multiclass.losses import LOSSES, ClassMeans, class_means
from calibrant.stats.placements import Placements
from calibrant.stats.ranking import on_logits

_ONE_CLASS = "only one class occurs"


@dataclass(frozen=True, eq=False)
class Ranks:
    """Of each class that occurs against the rest, by its place. A stream's `tallies` are kept."""

    placements: dict[int, Placements]
    weights: Floats
    tallies: list[Tally]

    @staticmethod
    def of(source: ClassSource) -> Ranks:
        placements, weights, kept = {}, np.zeros(len(source.first_chunk().classes)), []
        for place, tally in class_tallies(source):
            if tally.total_events:
                placements[place], weights[place] = Placements(tally), tally.total_events
                if source.streams:
                    kept.append(tally)
        return Ranks(placements, weights, kept)

    @property
    def mean_auc(self) -> float:
        return float(np.mean([each.auc for each in self.placements.values()]))

    def influences(self, rows: ClassSample) -> Floats:
        """Of each row on the mean AUC."""
        total = np.zeros(len(rows))
        for place, placements in self.placements.items():
            total += placements.influences(rows.one_against_rest(place))
        return total / len(self.placements)


def _lines(ranks: Ranks, surprises: Floats, rows: ClassSample) -> Iterator[tuple[str, Floats]]:
    yield from ((name, loss(rows)) for name, loss in LOSSES.items())
    yield "roc_auc", ranks.influences(rows)
    yield "entropy", surprises[rows.truth]


def estimates(source: ClassSource, ranks: Ranks, evidence: Evidence) -> dict[str, Estimate]:
    """`evidence` is that of the top label."""
    shares = ranks.weights / ranks.weights.sum()
    surprises = -np.log(np.where(shares > 0, shares, 1))
    means = class_means(source, evidence, partial(_lines, ranks, surprises))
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
