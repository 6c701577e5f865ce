"""The metrics of rival models for many classes, paired row by row."""

from collections.abc import Iterator, Sequence

import numpy as np

from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import Floats
from calibrant.stats.means import Means
from calibrant.stats.multiclass import losses
from calibrant.stats.paired import Pairing, signed_gaps
from calibrant.stats.ranking import mean_auc
from calibrant.stats.reliability.bins import Binning, Bins


def pair_classes(
    samples: Sequence[ClassSample],
    models: Sequence[Evidence],
    binning: Binning,
    costs: Floats | None,
) -> Pairing:
    """`models` has the evidence of each one's top label."""
    bins = [Bins(model, binning.edges(model.tally)) for model in models]
    lines = [dict(_lines(*each, costs)) for each in zip(samples, bins, strict=True)]
    every = [values for model in lines for values in model.values()]
    return Pairing(
        Means.of(samples[0].top_label(), models[0], lambda _: every),
        list(lines[0]),
        areas=[mean_auc(each)[0] for each in samples],
        bins=bins,
        dearest={"error_rate": 1.0, "cost": 0.0 if costs is None else float(np.ptp(costs))},
    )


def _lines(sample: ClassSample, bins: Bins, costs: Floats | None) -> Iterator[tuple[str, Floats]]:
    yield "brier", losses.brier_losses(sample)
    yield "log_loss", losses.log_losses(sample)
    yield "roc_auc", mean_auc(sample)[1]
    yield "ece", signed_gaps(bins.cuts, bins.residuals, sample.top_label())
    yield "error_rate", losses.decision_costs(sample, None)
    if costs is not None:
        yield "cost", losses.decision_costs(sample, costs)
