"""Which of `fit`'s arguments go to the wrapped estimator, and which to the splitter."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing
from sklearn.utils.validation import has_fit_parameter

from calibrant.api.inputs import warn
from calibrant.errors import InputError
from calibrant.policy.scales import Floats


@dataclass(frozen=True)
class Routed:
    """The keyword arguments of the estimator's `fit`, and of the splitter's `split`."""

    fit: Mapping[str, object]
    split: Mapping[str, object]


def is_routing_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def route(
    wrapper: BaseEstimator,
    estimator: BaseEstimator,
    weights: Floats | None,
    groups: ArrayLike | None,
    fit_params: Mapping[str, object],
) -> Routed:
    """By the requests that were set if metadata routing is on, and otherwise by name."""
    if weights is not None:
        _warn_if_unweighted(estimator)
    own = {"sample_weight": weights, "groups": groups}
    given = {name: value for name, value in own.items() if value is not None}
    if is_routing_enabled():
        routed = process_routing(wrapper, "fit", **given, **fit_params)
        return Routed(routed["estimator"]["fit"], routed["splitter"]["split"])
    if fit_params and isinstance(estimator, FrozenEstimator):
        raise InputError(
            f"A FrozenEstimator is not fitted again, so it takes no {', '.join(fit_params)}."
        )
    takes = {"sample_weight": _takes_weights, "groups": _takes_groups}
    by_name = {
        prefix + name: value
        for prefix, layer in _layers(estimator)
        for name, value in given.items()
        if takes[name](layer)
    }
    return Routed({**by_name, **fit_params}, {} if groups is None else {"groups": groups})


def _layers(estimator: Any, prefix: str = "") -> Iterator[tuple[str, BaseEstimator]]:
    """From the outside in to the model, each with the prefix that its fit parameters take."""
    yield prefix, estimator
    if isinstance(estimator, Pipeline):
        name, last_step = estimator.steps[-1]
        yield from _layers(last_step, f"{prefix}{name}__")
    elif _is_search(estimator):
        yield from _layers(estimator.estimator, prefix)


def _is_search(estimator: BaseEstimator) -> bool:
    # The searches have no public base class.
    has_candidates = hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")
    return has_candidates and not isinstance(estimator, FrozenEstimator)


def _takes_weights(estimator: BaseEstimator) -> bool:
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        # These hand the weights to every member, without naming them in their signature.
        members = [member for _, member in estimator.estimators]
        members.append(getattr(estimator, "final_estimator", None))
        return all(_takes_weights(member) for member in members if member not in (None, "drop"))
    return bool(has_fit_parameter(estimator, "sample_weight"))


def _takes_groups(estimator: BaseEstimator) -> bool:
    if _is_search(estimator):
        return hasattr(estimator.cv, "split")
    return bool(has_fit_parameter(estimator, "groups"))


def _warn_if_unweighted(estimator: BaseEstimator) -> None:
    *_, (_, model) = _layers(estimator)
    if isinstance(model, FrozenEstimator) or _takes_weights(model):
        return
    if is_routing_enabled() and get_routing_for_object(model).consumes("fit", ["sample_weight"]):
        return
    warn(
        f"{type(model).__name__} does not appear to accept sample_weight, so it is fitted "
        "unweighted. The weights count only in the calibration and the threshold."
    )
