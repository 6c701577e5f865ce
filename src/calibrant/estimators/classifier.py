"""A classifier whose held-out scores are given a calibration map and a threshold."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from calibrant.api.fitting import fit_policy
from calibrant.api.inputs import warn
from calibrant.errors import InputError
from calibrant.estimators.folds import Folds, Splitting
from calibrant.estimators.responses import Response, Scores
from calibrant.estimators.routing import is_routing_enabled, route
from calibrant.estimators.rows import (
    Positions,
    read_group_codes,
    read_weights,
    take_rows_of_each,
    weight_options,
)
from calibrant.outcomes.kind import WrongDirectionError
from calibrant.policy.policy import AnyPolicy, Policy
from calibrant.policy.scales import Floats

_GOAL_OPTIONS = (
    "objective", "beta", "fp_cost", "fn_cost", "tp_cost", "tn_cost", "cost_ratio", "min_recall",
    "min_precision", "min_specificity", "max_alerts", "assurance",
)  # fmt: skip


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier with a calibration map and a threshold fitted to its held-out scores.

    estimator: the model, which is also fitted on all rows. Wrap a fitted one in
        `sklearn.frozen.FrozenEstimator` to leave it alone, and fit on other rows.
    cv: what holds out the scores: a number of stratified folds, any splitter, or pairs of
        training and test rows.
    method, threshold_method: the `method` of `recalibrate`, and that of `choose_threshold`.
    threshold: the estimator's own score from which `predict` flags. Without it or a goal,
        `predict` takes the likelier class, as any classifier does.
    objective, beta, cost_ratio: the goal, as in `choose_threshold`.
    fp_cost, fn_cost, tp_cost, tn_cost: likewise. `predict` takes no costs, so it has one cut.
    min_recall, min_precision, min_specificity, max_alerts, assurance: limits, likewise.
    cost_matrix: for many classes, the cost of each decision (column) under each truth (row).
    pos_label: which of two classes is the event; by default the last, as in scikit-learn.
    n_jobs, random_state: how many folds to fit at once, and the seed of the intervals.

    Fitted, it has `estimator_`, `classes_`, and `policy_`, which takes the estimator's
    `predict_proba` of the event, or its `decision_function` if it has no probabilities.

    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = make_classification(500, random_state=0)
    >>> model = CalibratedClassifier(GaussianNB(), fn_cost=4).fit(X, y)
    >>> round(model.policy_.probability(model.policy_.threshold), 2)
    0.2
    """

    # Like GroupKFold, it asks for groups without being told to.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        method: str = "auto",
        cv: Splitting = 5,
        pos_label: Hashable | None = None,
        threshold: float | None = None,
        threshold_method: str | None = None,
        objective: str | Callable[..., float] | None = None,
        beta: float | None = None,
        fp_cost: float | None = None,
        fn_cost: float | None = None,
        tp_cost: float | None = None,
        tn_cost: float | None = None,
        cost_ratio: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        min_specificity: float | None = None,
        max_alerts: float | None = None,
        assurance: float | None = None,
        cost_matrix: ArrayLike | None = None,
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
        self.tp_cost = tp_cost
        self.tn_cost = tn_cost
        self.cost_ratio = cost_ratio
        self.min_recall = min_recall
        self.min_precision = min_precision
        self.min_specificity = min_specificity
        self.max_alerts = max_alerts
        self.assurance = assurance
        self.cost_matrix = cost_matrix
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator, its calibration map and its threshold.

        sample_weight: for the model, the map and the threshold. Whole numbers repeat their rows.
        groups: stay whole in a number of folds, go to a splitter, and are the policy's clusters.
        fit_params: for the estimator's `fit`; with metadata routing, for whoever requests them.
        """
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        X, labels = indexable(X, labels)
        weights = read_weights(sample_weight, len(labels))
        clusters = read_group_codes(groups, len(labels))
        estimator = self._estimator()
        routed = route(self, estimator, weights, groups, fit_params)

        fitted = clone(estimator).fit(X, labels, **routed.fit)
        response = Response.of(fitted, self.pos_label)
        outcomes, decision = response.outcomes(labels), self._decision_options(response)
        folds = Folds(self.cv, X, labels, clusters, routed)
        held_out = folds.held_out(estimator, response, self.n_jobs)

        takes_likelier = response.is_binary and not decision
        if takes_likelier:
            decision = {"threshold": 0.5, "cost_ratio": 1}
        checking_its_options: Callable[..., AnyPolicy] = fit_policy
        fit_on = partial(
            checking_its_options,
            outcomes[held_out.rows],
            method=self.method,
            random_state=self.random_state,
            **response.options,
            **_held_out_options(decision, held_out.rows, len(labels), weights, clusters),
        )
        try:
            policy = fit_on(y_score=held_out.scores)
        except WrongDirectionError:
            # A model that has learnt nothing scores lowest in the folds that hold the most events.
            if not response.is_binary:
                raise
            warn("The estimator's held-out scores run the wrong way, so they are not used.")
            level = float(held_out.scores.mean())
            policy = fit_on(y_score=np.full(len(held_out.rows), level), method="platt")
            if self.threshold is None:
                policy = replace(policy, threshold=-np.inf if policy.decide(level) else np.inf)
        if takes_likelier:
            policy = _taking_likelier_class(policy, response.event)
        if response.is_binary:
            policy = replace(policy, row_costs=None)

        self.estimator_, self.classes_, self.policy_ = fitted, np.asarray(fitted.classes_), policy
        self._response, self._takes_likelier = response, takes_likelier
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        scores = self._scores(X)
        probabilities: Floats = self.policy_.probability(scores)
        if not self._response.is_binary:
            return probabilities
        columns = [1 - probabilities, probabilities]
        return np.column_stack(columns if self._response.event else columns[::-1])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        scores = self._scores(X)
        if self._takes_likelier:
            # Float32 cannot tell an even chance from the threshold just above it.
            scores = scores.astype(np.float64)
        decisions = self.policy_.decide(scores)
        if self._response.is_binary:
            event = self._response.event
            decisions = self.classes_[np.where(decisions, event, 1 - event)]
        return np.asarray(decisions, dtype=self.classes_.dtype)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.asarray(self.estimator_.feature_names_in_)

    def get_metadata_routing(self) -> MetadataRouter:
        """`fit` uses weights and groups itself, and routes to the estimator and the splitter."""
        estimator = self._estimator()
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(
                estimator=None if isinstance(estimator, FrozenEstimator) else estimator,
                method_mapping=MethodMapping().add(caller="fit", callee="fit"),
            )
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def __sklearn_tags__(self) -> Tags:
        tags, estimator = super().__sklearn_tags__(), self._estimator()
        inner = get_tags(estimator).input_tags
        # A frozen model's kernel keeps all its columns, whichever rows an outer split takes.
        is_pairwise = inner.pairwise and not isinstance(estimator, FrozenEstimator)
        tags.input_tags = replace(inner, pairwise=is_pairwise)
        return tags

    def _estimator(self) -> BaseEstimator:
        if self.estimator is not None:
            return self.estimator
        default = LogisticRegression()
        return default.set_fit_request(sample_weight=True) if is_routing_enabled() else default

    def _scores(self, X: ArrayLike) -> Scores:
        check_is_fitted(self)
        return self._response.scores(self.estimator_, X)

    def _given(self, *names: str) -> dict[str, object]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _decision_options(self, response: Response) -> dict[str, object]:
        """The options that say how to decide. Any that does not apply is refused."""
        for_two = self._given("threshold", "threshold_method", *_GOAL_OPTIONS)
        if not response.is_binary:
            if for_two:
                raise InputError(
                    f"Thresholds and their goals are for two classes; got {', '.join(for_two)} "
                    f"with {len(response.classes)}. Give cost_matrix instead."
                )
            return self._given("cost_matrix")
        if self.cost_matrix is not None:
            raise InputError("cost_matrix is for many classes; for two, give fp_cost and fn_cost.")
        chooses_threshold = self.threshold is None and self._given(*_GOAL_OPTIONS)
        if self.threshold_method is not None and not chooses_threshold:
            raise InputError(
                "threshold_method says how a threshold is chosen, so it needs a goal, such as "
                "objective='f1', and takes no threshold."
            )
        return for_two


def _held_out_options(
    decision: dict[str, object],
    rows: Positions,
    n_rows: int,
    weights: Floats | None,
    clusters: NDArray[Any] | None,
) -> dict[str, object]:
    """The options of `fit_policy` for held-out `rows`, which may omit or repeat the given ones."""
    options = take_rows_of_each(weight_options(weights) | {"cluster": clusters}, rows, n_rows)
    times_held_out = np.bincount(rows)[rows]
    # A row's scores share its one outcome, so they are one cluster and share its weight.
    if times_held_out.max() > 1 and clusters is None:
        options["cluster"] = rows
    if times_held_out.min() < times_held_out.max():
        options["sample_weight"] = np.asarray(options.get("sample_weight", 1)) / times_held_out

    costs = {name: decision[name] for name in decision if name in ("fp_cost", "fn_cost")}
    options |= decision | take_rows_of_each(costs, rows, n_rows)
    max_alerts = decision.get("max_alerts")
    if isinstance(max_alerts, Real) and float(max_alerts) >= 1:
        # A number of alerts is out of the rows given. Only a share below 1 is read as a share.
        counts = weight_options(weights).get("counts", np.ones(n_rows))
        options["max_alerts"] = min(float(max_alerts) / counts.sum(), np.nextafter(1, 0))
    return options


def _taking_likelier_class(policy: Policy, event: int) -> Policy:
    # An even chance goes to the first class, as the argmax of predict_proba would have it.
    likelier = policy.map.lowest_scores(np.nextafter(0.5, 1) if event else 0.5)[0]
    return Policy(policy.map, likelier, policy.objective, policy.provenance)
