"""Calibrant inside scikit-learn: a classifier wrapper, and scorers for its metrics."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import check_cv, cross_val_predict
from sklearn.utils import get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter

from calibrant.api import metrics
from calibrant.api.fitting import fit_policy
from calibrant.errors import InputError, require_choice
from calibrant.evidence.reading import read_amounts
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats

_LOWER_IS_BETTER = (
    "brier_score", "log_loss", "ece", "debiased_ece", "maximum_ece", "smooth_ece", "ici", "e50",
    "e90", "mcb", "log_loss_mcb",
)  # fmt: skip
_HIGHER_IS_BETTER = ("roc_auc", "gini", "ks", "brier_skill", "dsc", "log_loss_dsc")
_GOAL = (
    "objective",
    "beta",
    "fp_cost",
    "fn_cost",
    "min_recall",
    "min_precision",
    "max_alerts",
    "assurance",
)


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier with a calibration map and a threshold fitted to its held-out scores.

    The scores are cross-fitted, and the estimator is then refitted on all rows. Wrap a fitted
    model in `sklearn.frozen.FrozenEstimator` to leave it alone, and fit on other rows.

    `predict` flags by `threshold` (on the estimator's own score) or by the goal, given as to
    `choose_threshold`. With neither it takes the likelier class, as any classifier does.

    Fitted, it has `estimator_`, `classes_`, and `policy_`, which takes the estimator's
    `predict_proba` of the event, or its `decision_function` if it has no probabilities.

    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = make_classification(500, random_state=0)
    >>> model = CalibratedClassifier(GaussianNB(), fn_cost=4).fit(X, y)
    >>> round(model.policy_.probability(model.policy_.threshold), 2)
    0.2
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "auto",
        cv: Any = 5,
        pos_label: Any = None,
        threshold: float | None = None,
        threshold_method: str = "smooth",
        objective: str | None = None,
        beta: float | None = None,
        fp_cost: float | None = None,
        fn_cost: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        max_alerts: float | None = None,
        assurance: float | None = None,
        cost_matrix: Any = None,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.cv = cv
        self.pos_label = pos_label
        self.threshold = threshold
        self.threshold_method = threshold_method
        self.objective = objective
        self.beta = beta
        self.fp_cost = fp_cost
        self.fn_cost = fn_cost
        self.min_recall = min_recall
        self.min_precision = min_precision
        self.max_alerts = max_alerts
        self.assurance = assurance
        self.cost_matrix = cost_matrix
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`groups` go to the splitter, and count as clusters in the policy's intervals."""
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        X, y = indexable(X, y)
        estimator, weighing = self._estimator(), {}
        if sample_weight is not None:
            sample_weight = read_amounts(sample_weight, "sample_weight")
            if has_fit_parameter(estimator, "sample_weight"):
                weighing = {"sample_weight": sample_weight}
        self.estimator_ = clone(estimator).fit(X, y, **weighing)
        self.classes_ = self.estimator_.classes_
        if len(self.classes_) < 2:
            raise InputError("A classifier needs two classes or more, and got one class.")
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))

        if isinstance(estimator, FrozenEstimator):
            responses = getattr(estimator, self._response)(X)
        else:
            splitter = check_cv(self.cv, y, classifier=True)
            responses = cross_val_predict(
                estimator,
                X,
                y,
                groups=groups,
                cv=splitter,
                method=self._response,
                n_jobs=self.n_jobs,
                params=weighing,
            )
        self.policy_ = self._fit_policy(y, self._scores(responses), sample_weight, groups)
        return self

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores_of(X)
        probabilities: Floats = self.policy_.probability(scores)
        if probabilities.ndim == 2:
            return probabilities
        return np.column_stack([1 - probabilities, probabilities][:: 1 if self._event else -1])

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self._scores_of(X)
        decisions = self.policy_.decide(scores)
        if isinstance(self.policy_, Policy):
            decisions = self.classes_[np.where(decisions, self._event, 1 - self._event)]
        return np.asarray(decisions, dtype=self.classes_.dtype)

    def _estimator(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    @property
    def _response(self) -> str:
        return "predict_proba" if hasattr(self.estimator_, "predict_proba") else "decision_function"

    @property
    def _event(self) -> int:
        """The event's place among the classes: the last, as in scikit-learn, unless named."""
        if self.pos_label is None:
            return 1
        if self.pos_label not in self.classes_.tolist():
            raise InputError(f"pos_label {self.pos_label!r} is not among {self.classes_.tolist()}.")
        return int(self.classes_.tolist().index(self.pos_label))

    def _scores(self, responses: Any) -> Any:
        return responses if len(self.classes_) > 2 else _event_scores(responses, self._event)

    def _scores_of(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._scores(getattr(self.estimator_, self._response)(X))

    def _fit_policy(self, y: Any, scores: Any, weights: Any, groups: Any) -> Any:
        options: dict[str, Any] = {
            "method": self.method,
            "scale": "probability" if self._response == "predict_proba" else "raw",
            "cluster": groups,
            "cost_matrix": self.cost_matrix,
            "random_state": self.random_state,
        }
        # To scikit-learn a whole-number weight repeats its row.
        repeats = weights is not None and not np.any(weights % 1)
        options["counts" if repeats else "sample_weight"] = weights
        goal = {name: getattr(self, name) for name in _GOAL}
        has_goal = self.threshold is not None or any(each is not None for each in goal.values())
        if len(self.classes_) > 2:
            if has_goal:
                raise InputError(
                    "Thresholds and their goals are for two classes; give cost_matrix."
                )
            return fit_policy(y, scores, classes=self.classes_, **options)
        if not np.isin(y, self.classes_).all():
            raise InputError(
                f"y has labels that the estimator does not know: it has {self.classes_}."
            )
        events = y == self.classes_[self._event]
        if has_goal:
            choosing: dict[str, Any] = {
                "threshold": self.threshold,
                "threshold_method": self.threshold_method,
            }
            return fit_policy(events, scores, **choosing, **goal, **options)
        policy = fit_policy(events, scores, threshold=0.5, cost_ratio=1, **options)
        assert isinstance(policy, Policy)
        # An even chance goes to the first class, as the argmax of predict_proba would have it.
        likelier = policy.map.lowest_scores(np.nextafter(0.5, 1) if self._event else 0.5)[0]
        return Policy(policy.map, likelier, policy.objective, policy.provenance)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._estimator()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def scorer(metric: Callable[..., float] | str, **options: Any) -> Any:
    """A metric, or its name, as a `scoring=` argument. Losses are negated, so more is better.

    >>> from sklearn.datasets import make_classification
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = make_classification(500, random_state=0)
    >>> bool((cross_val_score(LogisticRegression(), X, y, scoring=scorer("ece")) < 0).all())
    True
    """
    name = metric if isinstance(metric, str) else metric.__name__
    require_choice("metric", name, _LOWER_IS_BETTER + _HIGHER_IS_BETTER)
    return _Scorer(name, options)


class _Scorer:
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        self.name, self.options = name, options

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        classes, options = (
            estimator.classes_.tolist(),
            dict(self.options, sample_weight=sample_weight),
        )
        if hasattr(estimator, "predict_proba"):
            scores = estimator.predict_proba(X)
        else:
            scores, options["scale"] = estimator.decision_function(X), "raw"
        if len(classes) > 2:
            options["classes"] = classes
        else:
            event = classes.index(options.pop("pos_label", classes[1]))
            y, scores = np.asarray(y) == classes[event], _event_scores(scores, event)
        value: float = getattr(metrics, self.name)(y, scores, **options)
        return -value if self.name in _LOWER_IS_BETTER else value

    def __repr__(self) -> str:
        return f"scorer({self.name!r})"


def _event_scores(responses: Any, event: int) -> Any:
    return responses[:, event] if responses.ndim == 2 else responses * (2 * event - 1)
