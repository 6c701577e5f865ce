"""The metrics of rival models for many classes, paired row by row."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import Floats
from calibrant.stats.multiclass import losses
from calibrant.stats.multiclass.metrics import Ranks
from calibrant.stats.paired import Pairing, SignedGaps
from calibrant.stats.reliability.bins import Binning, Bins


class _Entrant(NamedTuple):
    """All that a chunk of rows needs to know of one model."""

    ranks: Ranks
    gaps: SignedGaps


def pair_classes(
    source: ClassSource,
    models: Sequence[Evidence],
    ranks: Sequence[Ranks],
    binning: Binning,
    costs: Floats | None,
) -> Pairing:
    """`models` has the evidence of each one's top label."""
    bins = [Bins(model, binning.edges(model.tally)) for model in models]
    entrants = [_Entrant(own, SignedGaps.of(of)) for own, of in zip(ranks, bins, strict=True)]
    means = losses.class_means(source, models[0], partial(_lines, entrants, costs))
    return Pairing(
        means,
        list(dict.fromkeys(means.names)),
        areas=[each.mean_auc for each in ranks],
        bins=bins,
        dearest={"error_rate": 1.0, "cost": 0.0 if costs is None else float(np.ptp(costs))},
    )


def _lines(
    entrants: Sequence[_Entrant], costs: Floats | None, chunk: ClassSample
) -> Iterator[tuple[str, Floats]]:
    for place, entrant in enumerate(entrants):
        rows = chunk.of_model(place)
        yield "brier", losses.brier_losses(rows)
        yield "log_loss", losses.log_losses(rows)
        yield "roc_auc", entrant.ranks.influences(rows)
        yield "ece", entrant.gaps.of_rows(rows.top_label())
        yield "error_rate", losses.decision_costs(rows)
        if costs is not None:
            yield "cost", losses.decision_costs(rows, costs)
