"""A fitted classifier's responses and labels, in the terms that Calibrant's functions take."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from calibrant.errors import InputError
from calibrant.policy.scales import Scale

Scores = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Response:
    """How to get scores from a classifier: one a row for two classes, else one for each class.

    `event` is the event's place among two classes: the last, as in scikit-learn, unless named.
    """

    scale: Scale
    classes: tuple[Hashable, ...]
    event: int

    @classmethod
    def of(cls, fitted: BaseEstimator, pos_label: Hashable | None) -> Self:
        has_probabilities = hasattr(fitted, "predict_proba")
        if not (has_probabilities or hasattr(fitted, "decision_function")):
            raise InputError(
                f"{type(fitted).__name__} gives no scores: it has neither predict_proba nor "
                "decision_function."
            )
        classes = _classes_of(fitted)
        if len(classes) < 2:
            raise InputError("A classifier needs two classes or more, and got one class.")
        if pos_label is not None and len(classes) > 2:
            raise InputError(f"pos_label is for two classes, and there are {len(classes)}.")
        if pos_label is not None and pos_label not in classes:
            raise InputError(f"pos_label {pos_label!r} is not among {list(classes)}.")
        event = 1 if pos_label is None else classes.index(pos_label)
        return cls("probability" if has_probabilities else "raw", classes, event)

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def options(self) -> dict[str, object]:
        """What a metric or a fit must be told of these scores."""
        return {"scale": self.scale} | ({} if self.is_binary else {"classes": self.classes})

    def scores(self, fitted: BaseEstimator, X: ArrayLike) -> Scores:
        """A class that `fitted` never saw has probability zero."""
        if self.scale == "raw":
            margins = np.asarray(fitted.decision_function(X))
            if margins.ndim == 1:
                return margins if self.event else -margins
            return margins[:, self.event] if self.is_binary else margins
        known = np.asarray(fitted.predict_proba(X))
        probabilities = np.zeros((len(known), len(self.classes)), known.dtype)
        probabilities[:, [self.classes.index(label) for label in _classes_of(fitted)]] = known
        return probabilities[:, self.event] if self.is_binary else probabilities

    def outcomes(self, y: NDArray[Any]) -> NDArray[Any]:
        """Whether each row is an event; for many classes, its label."""
        if strangers := set(y.tolist()).difference(self.classes):
            raise InputError(
                f"y has labels that the estimator does not know, such as "
                f"{min(strangers, key=repr)!r}; it knows {list(self.classes)}."
            )
        return np.asarray(y == self.classes[self.event]) if self.is_binary else y


def _classes_of(fitted: BaseEstimator) -> tuple[Hashable, ...]:
    return tuple(np.asarray(fitted.classes_).tolist())
