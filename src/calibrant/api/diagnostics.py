"""Tests of calibration and the decision curve, each alone, without a whole audit."""

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from calibrant.api.documenting import public, taking
from calibrant.api.metrics import binary_sample, one_score
from calibrant.api.options import Labels, PerRow
from calibrant.errors import InputError, require_between
from calibrant.evidence.cells import count_closely
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.grids import scores_at
from calibrant.evidence.resampling import Evidence, Resampling
from calibrant.evidence.sample import Sample
from calibrant.policy.scales import Scale
from calibrant.policy.scores import as_floats, checked_scores
from calibrant.sections.audit.thresholds import net_benefit
from calibrant.stats import shortcuts
from calibrant.stats.decisions import worth
from calibrant.stats.decisions.goal import MAX_GRID
from calibrant.stats.reliability import significance
from calibrant.stats.reliability.bins import Binning, Bins, adaptive_bin_edges
from calibrant.stats.reliability.significance import Significance


@taking(one_score)
def calibration_test(sample: Sample) -> Significance:
    """The test behind the verdict. Errors of opposite sign in different ranges do not cancel in it.

    >>> calibration_test([0] * 50 + [1] * 50, [0.2] * 100).p_value < 0.001
    True
    """
    return significance.calibration_test(gather(sample, Request(more_edges=adaptive_bin_edges)))


@taking(one_score)
def spiegelhalter_test(sample: Sample) -> Significance:
    """Spiegelhalter's z, two-sided. An error that is alike on both sides of 0.5 cancels in it.

    >>> round(spiegelhalter_test([0, 0, 1, 1], [0.2, 0.2, 0.8, 0.8]).statistic, 6)
    -1.0
    """
    if _are_independent(sample):
        return shortcuts.spiegelhalter(sample)
    return significance.spiegelhalter(gather(sample, Request()))


@public
def hosmer_lemeshow_test(
    y_true: PerRow,
    y_score: PerRow,
    *,
    n_bins: int = 10,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    time: PerRow = None,
    horizon: float | None = None,
    competing: Labels = None,
    strata: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
) -> Significance:
    """On quantile bins, with a degree of freedom for each: the scores were fitted on other rows.

    n_bins: how many bins share the rows equally.

    >>> hosmer_lemeshow_test([0, 1, 0, 1], [0.5] * 4).p_value
    1.0
    """
    sample, binning = binary_sample(locals()), Binning(n_bins, "quantile")
    if _are_independent(sample) and sample.scale == "probability":
        tally = count_closely(sample, binning.may_cut)
        evidence = Evidence(tally, tally.pooled(binning.edges(tally)))
    else:
        evidence = gather(sample, Request(more_edges=binning.edges))
    return significance.hosmer_lemeshow(Bins(evidence, binning.edges(evidence.tally)))


def _are_independent(sample: Sample) -> bool:
    return sample.clusters is None and sample.uplifts is None


@public
def decision_curve(
    y_true: PerRow,
    y_score: PerRow,
    thresholds: ArrayLike | None = None,
    *,
    harm: float = 0.0,
    confidence: float = 0.95,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    time: PerRow = None,
    horizon: float | None = None,
    competing: Labels = None,
    strata: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
) -> net_benefit.DecisionCurve:
    """Arrays of `thresholds`, `net_benefit`, its `low` and `high`, `treat_all` and `treat_none`.

    thresholds: the risks at which to treat; by default 1% to 99%, or finer for rare events.
    harm: what using the score costs for each row, in true positives.
    confidence: of the pointwise band.

    >>> decision_curve([1, 1, 0, 0], [0.9, 0.3, 0.6, 0.1], [0.2]).net_benefit.tolist()
    [0.4375]
    """
    require_between("harm", harm, 0, 1)
    sample = binary_sample(locals())
    given = None
    if thresholds is not None:
        given = checked_scores(
            as_floats(thresholds, "thresholds").ravel(), "probability", "thresholds"
        )
    if given is not None and len(given) > MAX_GRID:
        raise InputError(f"thresholds takes up to {MAX_GRID:,} values; got {len(given):,}.")

    def edges(tally: Any) -> Any:
        return scores_at(worth.risk_thresholds(tally) if given is None else given, tally.scale)

    evidence = gather(sample, Request(Resampling(confidence=confidence), more_edges=edges))
    risks = worth.risk_thresholds(evidence.tally) if given is None else given
    return net_benefit.decision_curve(evidence, risks, harm)
