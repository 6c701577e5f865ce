"""The metrics as plain functions, and `interval` for any of them.

Each takes outcomes first, then scores. A metric that these rows do not define is NaN, with a
warning that says why.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, Protocol

from numpy.typing import ArrayLike

from calibrant.api.inputs import binary, sample_of, warn
from calibrant.api.options import (
    CLASSES_OPTION,
    RESAMPLING_OPTIONS,
    ROW_OPTIONS,
    Classes,
    PerRow,
    RowArguments,
    ValueOptions,
    changed,
    picked,
    public,
)
from calibrant.errors import InputError, refuse_unused, require_choice
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample
from calibrant.policy.scales import Scale
from calibrant.stats.metrics import BINNED, UNBINNED, Metric, delong_interval
from calibrant.stats.multiclass import losses
from calibrant.stats.reliability.bins import Binning

_OF_CLASSES = {"brier": losses.brier_losses, "log_loss": losses.log_losses}
_BINS = """\
n_bins, strategy: bins are "uniform", [k/K, (k+1)/K), or "quantile", which keep tied scores
    together. They are of the event's probability; for many classes, of the top label's."""


def _sample(options: Mapping[str, Any]) -> Sample | ClassSample:
    return sample_of(picked(RowArguments, options), picked(ValueOptions, options))


def binary_sample(options: Mapping[str, Any]) -> Sample:
    """From the `locals()` of a function that takes outcomes, scores and the options of rows."""
    return binary(_sample(options))


def _value(metric: Metric, sample: Sample) -> float:
    value = metric.value(sample)
    if math.isnan(value):
        warn(f"{metric.title} is undefined: {metric.undefined_when}.")
    return value


def _mean_loss(name: str, sample: Sample | ClassSample) -> float:
    if isinstance(sample, ClassSample):
        return losses.mean(sample, _OF_CLASSES[name](sample))
    return UNBINNED[name].value(sample)


def _top_label(sample: Sample | ClassSample) -> Sample:
    return sample.top_label() if isinstance(sample, ClassSample) else sample


@public(CLASSES_OPTION, ROW_OPTIONS)
def brier_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    classes: Classes = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
) -> float:
    """The mean of (outcome - score)²; for many classes, summed over them. Lower is better.

    >>> brier_score([0, 1], [0.25, 0.75])
    0.0625
    """
    return _mean_loss("brier", _sample(locals()))


@public(CLASSES_OPTION, ROW_OPTIONS)
def log_loss(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    classes: Classes = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
) -> float:
    """The mean of -ln(the probability given to what happened). Nothing is clipped.

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4), log_loss([1], [0.0])
    (0.6931, inf)
    """
    return _mean_loss("log_loss", _sample(locals()))


class UnbinnedMetric(Protocol):
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        scale: Scale = "probability",
        reverse: bool = False,
        pos_label: Hashable | None = None,
        predicted: PerRow = None,
        sample_weight: PerRow = None,
        counts: PerRow = None,
        rows: PerRow = None,
        cluster: PerRow = None,
        ignore_case: bool | None = None,
        drop_missing: bool = False,
    ) -> float: ...


class BinnedMetric(Protocol):
    def __call__(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        n_bins: int = 10,
        strategy: str = "uniform",
        classes: Classes = None,
        scale: Scale = "probability",
        reverse: bool = False,
        pos_label: Hashable | None = None,
        predicted: PerRow = None,
        sample_weight: PerRow = None,
        counts: PerRow = None,
        rows: PerRow = None,
        cluster: PerRow = None,
        ignore_case: bool | None = None,
        drop_missing: bool = False,
    ) -> float: ...


def _unbinned(name: str, key: str, meaning: str) -> UnbinnedMetric:
    def metric(
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        scale: Scale = "probability",
        reverse: bool = False,
        pos_label: Hashable | None = None,
        predicted: PerRow = None,
        sample_weight: PerRow = None,
        counts: PerRow = None,
        rows: PerRow = None,
        cluster: PerRow = None,
        ignore_case: bool | None = None,
        drop_missing: bool = False,
    ) -> float:
        return _value(UNBINNED[key], binary_sample(locals()))

    metric.__name__, metric.__qualname__, metric.__doc__ = name, name, meaning
    _KEYS[name] = key
    return public(ROW_OPTIONS)(metric)


def _binned(name: str, meaning: str) -> BinnedMetric:
    def metric(
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        n_bins: int = 10,
        strategy: str = "uniform",
        classes: Classes = None,
        scale: Scale = "probability",
        reverse: bool = False,
        pos_label: Hashable | None = None,
        predicted: PerRow = None,
        sample_weight: PerRow = None,
        counts: PerRow = None,
        rows: PerRow = None,
        cluster: PerRow = None,
        ignore_case: bool | None = None,
        drop_missing: bool = False,
    ) -> float:
        sample = _top_label(_sample(locals()))
        return _value(BINNED[name](Binning(n_bins, strategy)), sample)

    metric.__name__, metric.__qualname__, metric.__doc__ = name, name, meaning
    _KEYS[name] = name
    return public(_BINS, CLASSES_OPTION, ROW_OPTIONS)(metric)


_KEYS = {"brier_score": "brier", "log_loss": "log_loss"}

roc_auc = _unbinned(
    "roc_auc", "roc_auc", "The chance that an event outscores a non-event; a tie counts half."
)
gini = _unbinned("gini", "gini", "2 AUC - 1, also called the accuracy ratio.")
ks = _unbinned("ks", "ks", "The widest gap between the score distributions of the two outcomes.")
brier_skill = _unbinned(
    "brier_skill", "brier_skill", "1 - the Brier score over that of the event rate."
)
mean_score = _unbinned("mean_score", "mean_score", "The mean forecast probability.")
event_rate = _unbinned("event_rate", "event_rate", "The share of events.")
observed_expected = _unbinned(
    "observed_expected", "observed_expected", "Events over the sum of the forecasts."
)
intercept = _unbinned(
    "intercept", "intercept", "The shift of the log-odds that fits best, with the slope at 1."
)
slope = _unbinned(
    "slope", "slope", "The slope of outcomes on the logit; below 1, the scores are too extreme."
)
mcb = _unbinned(
    "mcb", "mcb", "Miscalibration: the Brier score that isotonic recalibration would save."
)
dsc = _unbinned("dsc", "dsc", "Discrimination: what recalibrated scores save over the event rate.")
unc = _unbinned("unc", "unc", "Uncertainty: the event rate's Brier score. Brier = MCB - DSC + UNC.")
log_loss_mcb = _unbinned("log_loss_mcb", "log_loss_mcb", "As `mcb`, of the log loss.")
log_loss_dsc = _unbinned("log_loss_dsc", "log_loss_dsc", "As `dsc`, of the log loss.")
log_loss_unc = _unbinned("log_loss_unc", "log_loss_unc", "As `unc`, of the log loss.")
smooth_ece = _unbinned(
    "smooth_ece", "smooth_ece", "The kernel-smoothed calibration error, which needs no bins."
)
ici = _unbinned(
    "ici",
    "ici",
    "The integrated calibration index: the mean distance from a score to R's loess curve.",
)
e50 = _unbinned("e50", "e50", "The median distance from a score to R's loess curve.")
e90 = _unbinned(
    "e90", "e90", "The 90th percentile of the distance from a score to R's loess curve."
)
ece = _binned(
    "ece", "The expected calibration error: the mean over rows of their bin's absolute gap."
)
debiased_ece = _binned(
    "debiased_ece", "The root mean squared gap, less what sampling alone would add."
)
maximum_ece = _binned("maximum_ece", "The largest absolute gap of any bin.")


@public(RESAMPLING_OPTIONS, _BINS, CLASSES_OPTION, ROW_OPTIONS)
def interval(
    metric: Callable[..., float] | str,
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    method: str = "auto",
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    n_bins: int = 10,
    strategy: str = "uniform",
    classes: Classes = None,
    scale: Scale = "probability",
    reverse: bool = False,
    pos_label: Hashable | None = None,
    predicted: PerRow = None,
    sample_weight: PerRow = None,
    counts: PerRow = None,
    rows: PerRow = None,
    cluster: PerRow = None,
    ignore_case: bool | None = None,
    drop_missing: bool = False,
) -> Estimate:
    """One of Calibrant's metrics, given as the function or its name, with a confidence interval.

    method: "auto" is the one whose coverage has been measured. "percentile" is the plain
        bootstrap, which for a calibration error cannot contain zero. "delong" is for `roc_auc`.

    >>> from calibrant import simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> auc = interval(roc_auc, loans["default"], loans["pd"])
    >>> auc.low < auc.value < auc.high
    True
    """
    options = locals()
    if isinstance(metric, partial):
        defaults = interval.__wrapped__.__kwdefaults__  # type: ignore[attr-defined]
        own = {key: options[key] for key, usual in defaults.items() if options[key] is not usual}
        return interval(metric.func, y_true, y_score, **metric.keywords | own)
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric))
    if name not in _KEYS or not (isinstance(metric, str) or metric is globals()[name]):
        raise InputError(
            f"interval takes one of Calibrant's metrics: {', '.join(_KEYS)}; got {name}."
        )
    require_choice("method", method, ("auto", "percentile", *(["delong"] * (name == "roc_auc"))))
    key, resampling = _KEYS[name], Resampling(n_resamples, confidence, random_state)
    if key not in BINNED:
        refuse_unused(
            f"to {name}, which has no bins", **changed(interval, options, "n_bins", "strategy")
        )
    if method == "delong":
        refuse_unused("to DeLong's interval", **changed(interval, options, "n_resamples"))
    chosen = BINNED[key](Binning(n_bins, strategy)) if key in BINNED else UNBINNED[key]
    sample = _sample(options) if key in BINNED or key in _OF_CLASSES else binary_sample(options)

    request = Request(resampling, more_edges=chosen.edges, resolution=chosen.resolution)
    evidence = gather(_top_label(sample), request)
    if isinstance(sample, ClassSample) and key in _OF_CLASSES:
        require_choice("For many classes, method", method, ("auto",))
        return losses.mean_estimate(sample, evidence, _OF_CLASSES[key](sample))
    if method == "delong":
        return delong_interval(evidence)
    return chosen.percentile(evidence) if method == "percentile" else chosen.estimate(evidence)
