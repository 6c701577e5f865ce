"""Many classes: the map that rescales their scores, and the policy that decides at least cost."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibrant.documents import FORMAT_VERSION, Document, plain
from calibrant.errors import InputError, listed, require_choice
from calibrant.policy.costs import ACTIONS, REVIEW, Review
from calibrant.policy.intake import Intake
from calibrant.policy.labels import places_of
from calibrant.policy.names import ColumnNames, are_placeholders, frame_columns
from calibrant.policy.scales import SCALES, Floats, Scale
from calibrant.policy.scores import Locator, as_floats
from calibrant.policy.stored import AddedColumns, StoredPolicy


def log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted


def mixed(inputs: Floats, weights: Floats) -> Floats:
    """`inputs @ weights.T`, laid out in memory as the inputs are."""
    return np.matmul(inputs, weights.T, out=np.empty_like(inputs))


def log_probabilities(scores: Floats, scale: Scale) -> Floats:
    if scale != "probability":
        return log_softmax(scores)
    with np.errstate(divide="ignore"):
        return np.log(scores)


@dataclass(frozen=True, eq=False)
class SoftmaxMap:
    """softmax(weights x + bias), where x are the log-probabilities, held at or above `floor`.

    `weights` is one number (1 / temperature), one for each class, or a matrix with a row for each.
    """

    method: str
    scale: Scale
    classes: tuple[Hashable, ...]
    weights: Floats = field(repr=False)
    bias: Floats = field(repr=False)
    floor: float = -math.inf
    note: str | None = None
    intake: Intake = field(default=Intake(), repr=False)

    def __post_init__(self) -> None:
        require_choice("scale", self.scale, SCALES)
        size = len(self.classes)
        fits = self.weights.shape in ((), (size,), (size, size)) and self.bias.shape == (size,)
        if not (fits and np.isfinite(self.weights).all() and np.isfinite(self.bias).all()):
            raise InputError(f"These values do not make a map for {size} classes.")

    @property
    def temperature(self) -> float:
        """One over the mean weight of a class on itself."""
        own = float(np.mean(np.diag(self.weights) if self.weights.ndim == 2 else self.weights))
        return 1 / own if own else math.inf

    def __call__(self, scores: ArrayLike) -> Floats:
        """Probabilities, a column for each class."""
        checked = self.intake.read_classes(scores, self.scale, self.classes)
        return np.exp(self.log_probabilities(checked))

    def log_probabilities(self, scores: Floats) -> Floats:
        held = np.maximum(log_probabilities(scores, self.scale), self.floor)
        scaled = mixed(held, self.weights) if self.weights.ndim == 2 else held * self.weights
        return log_softmax(scaled + self.bias)

    def to_dict(self) -> Document:
        values = {name: value for name, value in vars(self).items() if name != "intake"}
        document: Document = plain({"form": "softmax"} | values)
        return document


def checked_cost_matrix(values: Any, classes: Sequence[Hashable]) -> Floats | None:
    """In the order of the classes. A frame's columns and index are read by their names."""
    if values is None:
        return None
    if isinstance(values, Mapping):
        raise InputError(
            "cost_matrix is a mapping, whose keys may be the truths or the decisions. Give a list "
            "with a row for each true class, or a labelled pandas frame."
        )
    columns, size = frame_columns(values), len(classes)
    costs = as_floats([each for _, each in columns] if columns else values, "cost_matrix")
    if costs.shape != (size, size) or not np.isfinite(costs).all():
        raise InputError(
            f"cost_matrix must be {size} x {size} finite numbers, a row for each true class and a "
            f"column for each decision; got shape {costs.shape}."
        )
    if not columns:
        return costs
    decisions = [name for name, _ in columns]
    across = _order(values, decisions, classes)
    truths = list(map(str, values.index)) if hasattr(values, "iloc") else []
    is_labelled = not are_placeholders(values, truths)
    if not is_labelled and across != sorted(across):
        raise InputError(
            "The rows of cost_matrix have no labels, and its columns are not in the order of the "
            f"classes, {listed(classes, 6)}. Put both in that order."
        )
    down = _order(values, truths, classes) if is_labelled else across
    by_name: Floats = costs.T[np.ix_(down, across)]
    return by_name


def _order(frame: Any, names: list[str], classes: Sequence[Hashable]) -> list[int]:
    if are_placeholders(frame, names):
        return list(range(len(classes)))
    places = [place for place in places_of(classes, names) if place is not None]
    if len(set(places)) < len(classes):
        raise InputError(
            f"cost_matrix is labelled {listed(names, 6)}, and the classes are {listed(classes, 6)}."
        )
    return places


def least_cost(probabilities: Floats, cost_matrix: Floats | None) -> NDArray[np.intp]:
    """The position of the class to decide on; without costs, of the likeliest."""
    if cost_matrix is None:
        return np.asarray(probabilities.argmax(axis=-1))
    costs = probabilities @ cost_matrix
    cheapest = costs <= costs.min(axis=-1, keepdims=True) + tie_of(cost_matrix)
    return np.asarray(cheapest.argmax(axis=-1))


def regrets(cost_matrix: Floats) -> Floats:
    """What each decision costs beyond the best one for the truth."""
    beyond: Floats = cost_matrix - cost_matrix.min(axis=1, keepdims=True)
    return beyond


def review_savings(probabilities: Floats, cost_matrix: Floats | None) -> Any:
    """What knowing the true class is expected to save; without costs, the chance of an error."""
    if cost_matrix is None:
        return 1 - probabilities.max(axis=-1)
    return (probabilities @ regrets(cost_matrix)).min(axis=-1)


def tie_of(cost_matrix: Floats) -> float:
    """Expected costs this close are a tie, which goes to the first class whatever the rounding."""
    return 1e-12 * float(np.abs(cost_matrix).max())


@dataclass(frozen=True, eq=False)
class MulticlassPolicy(StoredPolicy):
    """`cost_matrix[i, j]` is the cost of deciding on class j when the truth is class i."""

    map: SoftmaxMap
    cost_matrix: Floats | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict, repr=False)
    format_version: int = field(default=FORMAT_VERSION, repr=False)
    review: Review | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.review and ACTIONS[REVIEW] in map(str, self.classes):
            raise InputError("A class is named 'review', as the action is. Rename that class.")

    @property
    def intake(self) -> Intake:
        return self.map.intake

    @property
    def scale(self) -> Scale:
        return self.map.scale

    @property
    def classes(self) -> tuple[Hashable, ...]:
        return self.map.classes

    def probability(self, scores: ArrayLike) -> Floats:
        """Probabilities, a column for each class."""
        return self.map(scores)

    def decide(self, scores: ArrayLike) -> Any:
        """The class with the least expected cost, for one row or for each of many."""
        is_uniform = len({type(label) for label in self.classes}) == 1
        labels = np.array(self.classes, dtype=None if is_uniform else object)
        return labels[least_cost(self.map(scores), self.cost_matrix)]

    def action(self, scores: ArrayLike) -> Any:
        """The class that `decide` gives or, where no class is worth deciding, "review"."""
        probabilities = self.map(scores)
        is_reviewed = review_savings(probabilities, self.cost_matrix) >= self._worth_review
        places = np.where(is_reviewed, -1, least_cost(probabilities, self.cost_matrix))
        return np.array([*self.classes, ACTIONS[REVIEW]], object)[places]

    def to_sql(self, columns: ColumnNames | None = None, dialect: str | None = None) -> str:
        """`probability_CLASS` for each class, `decision` and any `action`, as items of a SELECT.

        `columns` default to those of the fit, or else to the names of the classes. `dialect` is as
        in `Policy.to_sql`. A row that `decide` refuses gives NULL.
        """
        from calibrant.policy.sql.dialects import dialect_named
        from calibrant.policy.sql.many_classes import select_items

        tie = 0.0 if self.cost_matrix is None else tie_of(self.cost_matrix)
        return select_items(self, columns, tie, dialect_named(dialect))

    @property
    def rule(self) -> str:
        choice = "likeliest" if self.cost_matrix is None else "cheapest"
        said = f"the {choice} of {len(self.classes):,} classes"
        if self._worth_review < math.inf:
            said += f"; but review when that is expected to save {self._worth_review:.6g} or more"
        return said

    _column_classes = classes

    @property
    def _width(self) -> int:
        return len(self.classes)

    def _scored(
        self, scores: Floats, others: Mapping[str, Any], name: str, where: Locator
    ) -> AddedColumns:
        scores = np.c_[scores]
        self.intake.read_classes(scores, self.scale, self.classes, name, where)
        by_class = zip(self.classes, self.probability(scores).T, strict=True)
        added = {f"probability_{label}": values for label, values in by_class}
        added["decision"] = self.decide(scores)
        return added | ({"action": self.action(scores)} if self.review else {})

    def _rules(self) -> Document:
        rules = {"classes": self.classes, "cost_matrix": self.cost_matrix, "map": self.map}
        return rules | ({"review": self.review} if self.review else {})

    @staticmethod
    def restored(stored: Document, intake: Intake) -> MulticlassPolicy:
        saved, classes = stored["map"], tuple(stored["classes"])
        weights, bias = (np.array(saved[name], dtype=np.float64) for name in ("weights", "bias"))
        calibration = SoftmaxMap(
            saved["method"],
            saved["scale"],
            classes,
            weights,
            bias,
            float(saved["floor"]),
            saved["note"],
            intake,
        )
        costs = checked_cost_matrix(stored["cost_matrix"], classes)
        provenance = dict(stored["provenance"])
        review = Review.from_dict(stored["review"]) if "review" in stored else None
        version = stored["format_version"]
        return MulticlassPolicy(calibration, costs, provenance, version, review=review)
