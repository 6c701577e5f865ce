"""The metrics as plain functions, and `interval` for any of them.

Each takes outcomes first, then scores, then the options of `RowOptions`. A metric that these rows
do not define is NaN, with a warning that says why.
"""

import math
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from numpy.typing import ArrayLike

from calibrant.api.inputs import check_options
from calibrant.errors import InputError, require_choice
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.multiclass import ClassSample, is_multiclass, read_class_sample
from calibrant.evidence.reading import RowOptions, read_sample
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample
from calibrant.stats.metrics import BINNED, UNBINNED, Metric, delong_interval
from calibrant.stats.multiclass import losses
from calibrant.stats.reliability.bins import Binning

Classes = Sequence[Hashable] | None
_OF_CLASSES = {"brier": losses.brier_losses, "log_loss": losses.log_losses}


def _read(
    y_true: Any, y_score: Any, classes: Classes, rows: Mapping[str, Any]
) -> Sample | ClassSample:
    if rows:
        check_options("this function", rows, RowOptions)
    if is_multiclass(y_score, classes):
        return read_class_sample(y_true, y_score, classes, **rows)
    return read_sample(y_true, y_score, **rows)


def binary_sample(y_true: Any, y_score: Any, rows: Mapping[str, Any]) -> Sample:
    if rows:
        check_options("this function", rows, RowOptions)
    return read_sample(y_true, y_score, **rows)


def _value(metric: Metric, sample: Sample) -> float:
    value = metric.value(sample)
    if math.isnan(value):
        warnings.warn(f"{metric.title} is undefined: {metric.undefined_when}.", stacklevel=3)
    return value


def _mean_loss(name: str, sample: Sample | ClassSample) -> float:
    if isinstance(sample, ClassSample):
        return losses.mean(sample, _OF_CLASSES[name](sample))
    return UNBINNED[name].value(sample)


def _top_label(sample: Sample | ClassSample) -> Sample:
    return sample.top_label() if isinstance(sample, ClassSample) else sample


def brier_score(
    y_true: ArrayLike, y_score: ArrayLike, *, classes: Classes = None, **rows: Unpack[RowOptions]
) -> float:
    """The mean of (outcome - score)²; for many classes, summed over them. Lower is better.

    >>> brier_score([0, 1], [0.25, 0.75])
    0.0625
    """
    return _mean_loss("brier", _read(y_true, y_score, classes, rows))


def log_loss(
    y_true: ArrayLike, y_score: ArrayLike, *, classes: Classes = None, **rows: Unpack[RowOptions]
) -> float:
    """The mean of -ln(the probability given to what happened). Nothing is clipped.

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4), log_loss([1], [0.0])
    (0.6931, inf)
    """
    return _mean_loss("log_loss", _read(y_true, y_score, classes, rows))


def _unbinned(name: str, key: str, meaning: str) -> Callable[..., float]:
    def metric(y_true: ArrayLike, y_score: ArrayLike, **rows: Unpack[RowOptions]) -> float:
        return _value(UNBINNED[key], binary_sample(y_true, y_score, rows))

    metric.__name__, metric.__qualname__, metric.__doc__ = name, name, meaning
    _KEYS[name] = key
    return metric


def _binned(name: str, meaning: str) -> Callable[..., float]:
    def metric(
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        n_bins: int = 10,
        strategy: str = "uniform",
        classes: Classes = None,
        **rows: Unpack[RowOptions],
    ) -> float:
        sample = _top_label(_read(y_true, y_score, classes, rows))
        return _value(BINNED[name](Binning(n_bins, strategy)), sample)

    metric.__name__ = metric.__qualname__ = _KEYS[name] = name
    metric.__doc__ = (
        f"{meaning}\n\nBins are 'uniform', [k/K, (k+1)/K), or 'quantile', which keep tied scores "
        "together. It is about the event's probability; for many classes, the top label's."
    )
    return metric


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
ici = _unbinned("ici", "ici", "The mean distance from a score to the smooth calibration curve.")
e50 = _unbinned("e50", "e50", "The median distance from a score to the smooth calibration curve.")
e90 = _unbinned("e90", "e90", "The 90th percentile of the distance from a score to that curve.")
ece = _binned(
    "ece", "The expected calibration error: the mean over rows of their bin's absolute gap."
)
debiased_ece = _binned(
    "debiased_ece", "The root mean squared gap, less what sampling alone would add."
)
maximum_ece = _binned("maximum_ece", "The largest absolute gap of any bin.")


def interval(
    metric: Callable[..., float] | str,
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    method: str = "auto",
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: int = 0,
    **options: Any,
) -> Estimate:
    """One of Calibrant's metrics, given as the function or its name, with a confidence interval.

    method: "auto" is the one whose coverage has been measured. "percentile" is the plain
        bootstrap, which for a calibration error cannot contain zero. "delong" is for `roc_auc`.
    options: those of the metric, such as `n_bins` or `cluster`.

    >>> from calibrant import simulated_portfolio
    >>> loans = simulated_portfolio()
    >>> auc = interval(roc_auc, loans["default"], loans["pd"])
    >>> auc.low < auc.value < auc.high
    True
    """
    if isinstance(metric, partial):
        options, metric = metric.keywords | options, metric.func
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric))
    if name not in _KEYS or not (isinstance(metric, str) or metric is globals()[name]):
        raise InputError(
            f"interval takes one of Calibrant's metrics: {', '.join(_KEYS)}; got {name}."
        )
    require_choice("method", method, ("auto", "percentile", *(["delong"] * (name == "roc_auc"))))
    key, resampling = _KEYS[name], Resampling(n_resamples, confidence, random_state)
    if key in BINNED:
        chosen = BINNED[key](Binning(options.pop("n_bins", 10), options.pop("strategy", "uniform")))
    else:
        chosen = UNBINNED[key]
    if key in BINNED or key in _OF_CLASSES:
        sample = _read(y_true, y_score, options.pop("classes", None), options)
    else:
        sample = binary_sample(y_true, y_score, options)

    request = Request(resampling, more_edges=chosen.edges, resolution=chosen.resolution)
    evidence = gather(_top_label(sample), request)
    if isinstance(sample, ClassSample) and key in _OF_CLASSES:
        require_choice("For many classes, method", method, ("auto",))
        return losses.mean_estimate(sample, evidence, _OF_CLASSES[key](sample))
    if method == "delong":
        return delong_interval(evidence)
    return chosen.percentile(evidence) if method == "percentile" else chosen.estimate(evidence)
