"""The metrics as plain functions, and `interval` for any of them.

Each takes outcomes first, then scores. A metric that these rows do not define is NaN, with a
warning that says why. A metric's docstring is its entry here, with an example whose value is in
brackets.

average_precision: The precision at each event's score, averaged over the events. [0.359]
gini: 2 AUC - 1, also called the accuracy ratio. [0.541]
ks: The widest gap between the score distributions of the two outcomes. [0.403]
brier_skill: 1 - the Brier score over that of the event rate. [0.123]
mean_score: The mean forecast probability. [0.132]
event_rate: The share of events. [0.131]
observed_expected: Events over the sum of the forecasts. [0.992]
intercept: The shift of the log-odds that fits best, with the slope at 1. [-0.012]
slope: The slope of outcomes on the logit; below 1, the scores are too extreme. [0.759]
mcb: Miscalibration: the Brier score that isotonic recalibration would save. [0.001]
dsc: Discrimination: what recalibrated scores save over the event rate. [0.015]
unc: Uncertainty: the event rate's Brier score. Brier = MCB - DSC + UNC. [0.114]
log_loss_mcb: As `mcb`, of the log loss. [0.006]
log_loss_dsc: As `dsc`, of the log loss. [0.059]
log_loss_unc: As `unc`, of the log loss. [0.388]
smooth_ece: The kernel-smoothed calibration error, which needs no bins. [0.021]
ici: Integrated calibration index: the mean distance to R's loess curve. [0.021]
e50: The median distance from a score to R's loess curve. [0.016]
e90: The 90th percentile of the distance from a score to R's loess curve. [0.041]
ece: Expected calibration error: the mean over rows of their bin's gap. [0.021]
debiased_ece: The root mean squared gap, less what sampling alone would add. [0.031]
maximum_ece: The largest absolute gap of any bin. [0.22]
"""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

from calibrant.api.call import Call
from calibrant.api.documenting import ENTRY, public, taking
from calibrant.api.inputs import outcomes_of, warn
from calibrant.api.options import Classes, Labels, PerRow, Seed
from calibrant.errors import InputError, refuse_unused, require_choice
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample
from calibrant.outcomes.kind import Outcomes
from calibrant.policy.scales import Scale
from calibrant.stats.metrics import BINNED, ONE_OUTCOME, UNBINNED
from calibrant.stats.reliability.bins import Binning

_KEYS = {"brier_score": "brier", "log_loss": "log_loss", "roc_auc": "roc_auc"}
_MEANINGS = dict(entry.split(": ", 1) for entry, _ in ENTRY.findall(__doc__ or ""))


def binary_sample(options: Mapping[str, object]) -> Sample:
    """From the `locals()` of a function that takes outcomes, scores and the options of rows."""
    return outcomes_of(Call(options)).binary.first_chunk()


def one_score(
    y_true: PerRow,
    y_score: PerRow,
    *,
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
) -> Sample:
    return binary_sample(locals())


def any_scores(
    y_true: PerRow,
    y_score: PerRow,
    *,
    classes: Classes = None,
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
) -> Outcomes:
    return outcomes_of(Call(locals()))


def in_bins(
    y_true: PerRow,
    y_score: PerRow,
    *,
    n_bins: int = 10,
    strategy: str = "uniform",
    classes: Classes = None,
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
) -> tuple[Sample, Binning]:
    return outcomes_of(Call(locals())).judged.first_chunk(), Binning(n_bins, strategy)


@taking(any_scores)
def brier_score(outcomes: Outcomes) -> float:
    """The mean of (outcome - score)²; for many classes, summed over them. Lower is better.

    >>> brier_score([0, 1], [0.25, 0.75])
    0.0625
    """
    return outcomes.metric("brier")


@taking(any_scores)
def log_loss(outcomes: Outcomes) -> float:
    """The mean of -ln(the probability given to what happened). Nothing is clipped.

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4), log_loss([1], [0.0])
    (0.6931, inf)
    """
    return outcomes.metric("log_loss")


@taking(any_scores)
def roc_auc(outcomes: Outcomes) -> float:
    """The chance that an event outscores a non-event; a tie counts half.

    For many classes, it is the mean AUC of each class that occurs against all the others.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    if math.isnan(value := outcomes.metric("roc_auc")):
        warn(f"ROC AUC is undefined: {ONE_OUTCOME}.")
    return value


def _metric[**P](door: Callable[P, object], name: str) -> Callable[P, float]:
    def of_rows(rows: Any) -> float:
        """{meaning}

        >>> from calibrant import simulated_portfolio
        >>> loans = simulated_portfolio()
        >>> round({name}(loans["default"], loans["pd"]), 3)
        {value}
        """
        metric = BINNED[name](rows[1]) if name in BINNED else UNBINNED[name]
        if math.isnan(value := metric.value(rows[0] if name in BINNED else rows)):
            warn(f"{metric.title} is undefined: {metric.undefined_when}.")
        return value

    meaning, _, value = " ".join(_MEANINGS.get(name, "").split()).rstrip("]").rpartition(" [")
    of_rows.__name__ = of_rows.__qualname__ = _KEYS[name] = name
    of_rows.__doc__ = str(of_rows.__doc__).format(name=name, meaning=meaning, value=value)
    return taking(door)(of_rows)


average_precision = _metric(one_score, "average_precision")
gini = _metric(one_score, "gini")
ks = _metric(one_score, "ks")
brier_skill = _metric(one_score, "brier_skill")
mean_score = _metric(one_score, "mean_score")
event_rate = _metric(one_score, "event_rate")
observed_expected = _metric(one_score, "observed_expected")
intercept = _metric(one_score, "intercept")
slope = _metric(one_score, "slope")
mcb = _metric(one_score, "mcb")
dsc = _metric(one_score, "dsc")
unc = _metric(one_score, "unc")
log_loss_mcb = _metric(one_score, "log_loss_mcb")
log_loss_dsc = _metric(one_score, "log_loss_dsc")
log_loss_unc = _metric(one_score, "log_loss_unc")
smooth_ece = _metric(one_score, "smooth_ece")
ici = _metric(one_score, "ici")
e50 = _metric(one_score, "e50")
e90 = _metric(one_score, "e90")
ece = _metric(in_bins, "ece")
debiased_ece = _metric(in_bins, "debiased_ece")
maximum_ece = _metric(in_bins, "maximum_ece")


@public
def interval(
    metric: Callable[..., float] | str,
    y_true: PerRow,
    y_score: PerRow,
    *,
    method: str = "auto",
    n_resamples: int = 1000,
    confidence: float = 0.95,
    random_state: Seed = 0,
    n_bins: int = 10,
    strategy: str = "uniform",
    classes: Classes = None,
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
) -> Estimate:
    """One of Calibrant's metrics, with a confidence interval.

    metric: the function, or its name.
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
    name = "brier_score" if metric == "brier" else name  # its key in an audit
    if name not in _KEYS or not (isinstance(metric, str) or metric is globals()[name]):
        raise InputError(
            f"interval takes one of Calibrant's metrics: {', '.join(_KEYS)}; got {name}."
        )
    require_choice("method", method, ("auto", "percentile", *(["delong"] * (name == "roc_auc"))))
    call = Call(options)
    key, resampling = _KEYS[name], Resampling(n_resamples, confidence, random_state)
    if key not in BINNED:
        refuse_unused(
            f"to {name}, which has no bins", **call.changed(interval, "n_bins", "strategy")
        )
    if method == "delong":
        refuse_unused("to DeLong's interval", **call.changed(interval, "n_resamples"))
    chosen = BINNED[key](Binning(n_bins, strategy)) if key in BINNED else UNBINNED[key]
    outcomes = outcomes_of(call)
    if key in ("brier", "log_loss", "roc_auc"):
        return outcomes.metric_interval(key, method, resampling)
    rows = outcomes.judged if key in BINNED else outcomes.binary
    return chosen.interval_of(rows, method, resampling)
