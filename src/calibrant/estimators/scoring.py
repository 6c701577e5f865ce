"""Calibrant's metrics as scikit-learn scorers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d
from sklearn.utils.metadata_routing import UNCHANGED, MetadataRequest

from calibrant.api import metrics
from calibrant.errors import InputError, require_choice
from calibrant.estimators.responses import Response
from calibrant.estimators.routing import is_routing_enabled
from calibrant.estimators.rows import read_weights, weight_options
from calibrant.stats.reliability.bins import Binning

_LOWER_IS_BETTER = (
    "brier_score", "log_loss", "ece", "debiased_ece", "maximum_ece", "smooth_ece", "ici", "e50",
    "e90", "mcb", "log_loss_mcb",
)  # fmt: skip
_HIGHER_IS_BETTER = (
    "roc_auc",
    "average_precision",
    "gini",
    "ks",
    "brier_skill",
    "dsc",
    "log_loss_dsc",
)


@dataclass(eq=False, repr=False)
class Scorer:
    """What `scorer` returns: call it with a fitted classifier, rows and their labels."""

    metric: str
    binning: Mapping[str, object]
    pos_label: Hashable | None
    weight_request: bool | str | None = None

    def __call__(
        self,
        estimator: BaseEstimator,
        X: ArrayLike,
        y_true: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        response = Response.of(estimator, self.pos_label)
        if not (response.is_binary or _has_option(self.metric, "classes")):
            raise InputError(
                f"{self.metric} is for two classes, and there are {len(response.classes)}. Score "
                "them by log_loss, brier_score, roc_auc or ece."
            )
        outcomes = response.outcomes(column_or_1d(y_true))
        value: float = getattr(metrics, self.metric)(
            outcomes,
            response.scores(estimator, X),
            **response.options,
            **self.binning,
            **weight_options(read_weights(sample_weight, len(outcomes))),
        )
        return -value if self.metric in _LOWER_IS_BETTER else value

    def set_score_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Ask metadata routing for the weights (True, or their alias), or decline them (False)."""
        if not is_routing_enabled():
            raise RuntimeError(
                "set_score_request needs metadata routing; turn it on with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        if sample_weight != UNCHANGED:
            self._request(sample_weight)  # refuses a bad alias now, not in the middle of a search
            self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        return self._request(self.weight_request)

    def _request(self, alias: bool | str | None) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        # Without routing, a weighted search calls this on each scorer of a dict, whoever made it.
        return True

    def __repr__(self) -> str:
        options = {**self.binning, "pos_label": self.pos_label}
        given = [f"{name}={value!r}" for name, value in options.items() if value is not None]
        return f"scorer({', '.join([repr(self.metric), *given])})"


def scorer(
    metric: Callable[..., float] | str,
    *,
    n_bins: int | None = None,
    strategy: str | None = None,
    pos_label: Hashable | None = None,
) -> Scorer:
    """A metric as a `scoring=` argument. Losses are negated, so more is better.

    metric: one of Calibrant's metrics, or its name.
    n_bins, strategy: the bins of `ece`, `debiased_ece` and `maximum_ece`; 10 uniform by default.
    pos_label: which of two classes is the event; by default the last, as in scikit-learn.

    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = make_classification(500, random_state=0)
    >>> bool((cross_val_score(LogisticRegression(), X, y, scoring=scorer("ece")) < 0).all())
    True
    """
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric))
    require_choice("metric", name, _LOWER_IS_BETTER + _HIGHER_IS_BETTER)
    if not isinstance(metric, str) and metric is not getattr(metrics, name):
        raise InputError(f"This {name} is not Calibrant's; give it to scikit-learn's make_scorer.")
    options = {"n_bins": n_bins, "strategy": strategy}
    binning = {option: value for option, value in options.items() if value is not None}
    for option in binning:
        if not _has_option(name, option):
            raise InputError(f"{name} has no bins, so it takes no {option}.")
    # A search would turn a later refusal into scores of NaN.
    Binning(**binning)  # type: ignore[arg-type]
    return Scorer(name, binning, pos_label)


def _has_option(metric: str, option: str) -> bool:
    return option in signature(getattr(metrics, metric)).parameters
