"""A policy: a calibration map and a rule to decide by, as a file and in a service."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from calibrant import documents
from calibrant.documents import FORMAT_VERSION, Document, FilePath
from calibrant.errors import InputError, require_between
from calibrant.policy.brackets import Brackets
from calibrant.policy.costs import (
    ACCEPT,
    ACTIONS,
    COSTS,
    FLAG,
    REVIEW,
    Review,
    RowCosts,
    cheapest_action,
    read_costs,
)
from calibrant.policy.features import features_in
from calibrant.policy.forms import ScoreForm
from calibrant.policy.grading import Grading
from calibrant.policy.intake import Intake
from calibrant.policy.maps import CalibrationMap, IdentityMap
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.names import ColumnNames
from calibrant.policy.repair import Repair
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import MAX_AMOUNT, Locator, position, score_range
from calibrant.policy.stored import AddedColumns, StoredPolicy, stored_intake

if TYPE_CHECKING:
    from calibrant.policy.sql.binary import Items

_PARTS: Mapping[str, Callable[[Any], Any]] = {
    "review_threshold": float,
    "review": Review.from_dict,
    "row_costs": RowCosts.from_dict,
    "grades": Grading.from_dict,
    "target_rate": float,
    "repair": Repair.from_dict,
}
_NUMBERS = (float, int)


@dataclass(frozen=True, eq=False)
class Policy(StoredPolicy):
    """Turns a model's scores into probabilities and decisions.

    The threshold is on the scores' own scale, so a plateau of the map cannot move a decision. A
    row is flagged when its score is at least the threshold or, with `reverse`, at most.

    With a `review`, the rows from `review_threshold` on go to a person unless they are flagged.
    With `row_costs` it is each row's expected costs that decide, and `threshold` is only the best
    single cut. `target_rate` is the mean that the map was moved to. With a `repair`, each row's
    features move its probability, and the thresholds and grades are on that probability.

    >>> from calibrant.policy.maps import IdentityMap
    >>> policy = Policy(IdentityMap("none", "probability"), threshold=0.24)
    >>> policy.decide(0.24), policy.decide([0.1, 0.9]).tolist()
    (True, [False, True])
    """

    map: CalibrationMap
    threshold: float
    objective: Mapping[str, Any] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict, repr=False)
    format_version: int = field(default=FORMAT_VERSION, repr=False)
    _: KW_ONLY
    review_threshold: float | None = None
    review: Review | None = None
    row_costs: RowCosts | None = None
    grades: Grading | None = None
    target_rate: float | None = None
    repair: Repair | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", checked_threshold(self.threshold, self._cut_scale))
        if self.review_threshold is not None:
            lower = checked_threshold(self.review_threshold, self._cut_scale)
            object.__setattr__(self, "review_threshold", lower)
            if not self._after_repair._reaches(self.threshold, lower):
                raise InputError("review_threshold must lie on the safe side of threshold.")

    @property
    def scale(self) -> Scale:
        return self.map.scale

    @property
    def intake(self) -> Intake:
        return self.map.intake

    @property
    def reverse(self) -> bool:
        """Whether low scores are the risky ones."""
        return self.map.intake.reverse

    @property
    def _cut_scale(self) -> Scale:
        return "probability" if self.repair else self.scale

    @property
    def _after_repair(self) -> "Policy":
        """What decides on the repaired probabilities; without a repair, the policy itself."""
        return self._on_probabilities if self.repair else self

    @cached_property
    def _on_probabilities(self) -> "Policy":
        return replace(self, map=IdentityMap("none", "probability"), repair=None)

    @property
    def features(self) -> list[str]:
        """The columns that its repair needs, if it has one."""
        return list(self.repair.kinds) if self.repair else []

    def probability(self, scores: Any, *, data: Any = None) -> Any:
        """A float for one score, an array for many.

        A repair reads its features from `data`, or else from the frame that holds the scores.
        """
        probabilities = self.map(scores)
        if self.repair:
            given = features_in(scores if data is None else data, self.features, probabilities.size)
            moved = self.repair.evaluate(probabilities.ravel(), given)
            probabilities = moved.reshape(probabilities.shape)
        return probabilities if probabilities.ndim else float(probabilities)

    def decide(
        self, scores: Any, *, data: Any = None, fp_cost: Any = None, fn_cost: Any = None
    ) -> Any:
        """Whether to flag: a bool for one score, an array of them for many.

        A policy with costs by row needs those of these rows. A row for review is not flagged.
        """
        if self.repair:
            scores = self.probability(scores, data=data)
        return self._after_repair._actions(scores, fp_cost, fn_cost) == FLAG

    def action(
        self, scores: Any, *, data: Any = None, fp_cost: Any = None, fn_cost: Any = None
    ) -> Any:
        """ "accept", "review" or "flag": a text for one score, an array of them for many."""
        if self.repair:
            scores = self.probability(scores, data=data)
        return _named(ACTIONS, self._after_repair._actions(scores, fp_cost, fn_cost))

    def grade(self, scores: Any, *, data: Any = None) -> Any:
        """The name of the grade: a text for one score, an array of them for many."""
        grades = self._grading()
        if self.repair:
            return self._after_repair.grade(self.probability(scores, data=data))
        given, form = (
            (float(scores), self._form)
            if self._is_one(scores)
            else self.intake.read(scores, self.scale)
        )
        return _named(grades.names, grades.places(form.mirrored(given), form))

    def _grading(self) -> Grading:
        if self.grades is None:
            raise InputError("This policy has no grades. Fit it with grades (--grades).")
        return self.grades

    @cached_property
    def _form(self) -> ScoreForm:
        return ScoreForm.of(self.scale, self.reverse)

    @cached_property
    def _brackets(self) -> Brackets:
        return Brackets(self.map)

    def _is_one(self, score: Any) -> bool:
        low, high = score_range(self.map.scale)
        return isinstance(score, _NUMBERS) and low <= score <= high

    def _reaches(self, score: float, threshold: float) -> bool:
        return score <= threshold if self.map.intake.reverse else score >= threshold

    def _actions(self, scores: Any, fp_cost: Any, fn_cost: Any, where: Locator = position) -> Any:
        """Places in `ACTIONS`. A single number takes a way that calls no NumPy."""
        if self.row_costs:
            return self._by_costs(scores, *self.row_costs.completed(fp_cost, fn_cost), where)
        if fp_cost is not None or fn_cost is not None:
            self._costs_in(fp_cost, fn_cost)  # it refuses them
        lower = self.threshold if self.review_threshold is None else self.review_threshold
        if self._is_one(scores):
            if self._reaches(scores, self.threshold):
                return FLAG
            return REVIEW if self._reaches(scores, lower) else ACCEPT
        given, form = self.intake.read(scores, self.scale)
        actions = np.add(form.flags(given, lower), form.flags(given, self.threshold), dtype=np.int8)
        return actions if actions.ndim else int(actions)

    def _by_costs(self, scores: Any, fp_cost: Any, fn_cost: Any, where: Locator) -> Any:
        bar = self._worth_review
        if self._is_one(scores) and _is_a_cost(fp_cost) and _is_a_cost(fn_cost):
            costs = float(fp_cost), float(fn_cost), bar
            least, most = self._brackets.around(self._form.mirrored(scores))
            if (action := cheapest_action(least, *costs)) == cheapest_action(most, *costs):
                return action
        probabilities = self.map(scores)
        given = zip((fp_cost, fn_cost), COSTS, strict=True)
        fp_costs, fn_costs = (read_costs(*each, probabilities.shape, where) for each in given)
        read_costs(fn_costs, "fn_cost", fp_costs.shape)  # where one score meets two lists of costs
        actions = cheapest_action(probabilities, fp_costs, fn_costs, bar)
        return actions if actions.ndim else int(actions)

    def to_sql(
        self,
        column: ColumnNames | None = None,
        dialect: str | None = None,
        *,
        fp_cost: str | float | None = None,
        fn_cost: str | float | None = None,
    ) -> str:
        """`probability`, `decision`, and any `action` and `grade`, as the items of a SELECT.

        `column` is one name, or two for a pair of logits or of probabilities; by default, that of
        the fit, or else "score". `dialect` is duckdb, sqlite, postgres, mysql, spark, bigquery,
        snowflake or sqlserver. Without it, the SQL runs in the first three and fails in the others.
        Costs by row are the columns of the fit, unless you name others. An invalid row gives NULL.
        """
        costs = {"fp_cost": fp_cost, "fn_cost": fn_cost}
        items = {
            "probability": self.probability_sql(column, dialect),
            "decision": self.decision_sql(column, dialect, **costs),
            "action": self._reviews and self.action_sql(column, dialect, **costs),
            "grade": self.grades and self.grade_sql(column, dialect),
        }
        return ",\n".join(f"{sql} AS {name}" for name, sql in items.items() if sql)

    def probability_sql(self, column: ColumnNames | None = None, dialect: str | None = None) -> str:
        return self._in_sql(column, dialect).probability()

    def decision_sql(
        self,
        column: ColumnNames | None = None,
        dialect: str | None = None,
        *,
        fp_cost: str | float | None = None,
        fn_cost: str | float | None = None,
    ) -> str:
        return self._in_sql(column, dialect).action(
            self._costs_in(fp_cost, fn_cost), as_words=False
        )

    def action_sql(
        self,
        column: ColumnNames | None = None,
        dialect: str | None = None,
        *,
        fp_cost: str | float | None = None,
        fn_cost: str | float | None = None,
    ) -> str:
        return self._in_sql(column, dialect).action(self._costs_in(fp_cost, fn_cost), as_words=True)

    def grade_sql(self, column: ColumnNames | None = None, dialect: str | None = None) -> str:
        return self._in_sql(column, dialect).grade(self._grading())

    def _in_sql(self, column: ColumnNames | None, dialect: str | None) -> "Items":
        from calibrant.policy.sql.binary import Items

        return Items(self, (self.score_columns or "score") if column is None else column, dialect)

    def _costs_in(self, fp_cost: Any, fn_cost: Any) -> dict[str, str | float]:
        if not self.row_costs:
            return super()._costs_in(fp_cost, fn_cost)
        costs = dict(zip(COSTS, self.row_costs.named(fp_cost, fn_cost), strict=True))
        for name, cost in costs.items():
            if not isinstance(cost, str):
                require_between(f"{name}, unless it names a column,", cost, 0, MAX_AMOUNT)
        return costs

    @property
    def _reviews(self) -> bool:
        return self.review is not None or self.review_threshold is not None

    @property
    def rule(self) -> str:
        if costs := self.row_costs:
            fp_cost, fn_cost = (
                costs.columns.get(name, name)
                if (own := getattr(costs, name)) is None
                else f"{own:g}"
                for name in COSTS
            )
            said = f"flag when p × {fn_cost} >= (1 - p) × {fp_cost}, for each row's probability p"
            if self._worth_review < math.inf:
                said += f"; but review when both sides are at least {self._worth_review:.6g}"
            return said
        side = "<=" if self._after_repair.reverse else ">="
        cut = "repaired probability" if self.repair else "model's score"
        said = f"flag when the {cut} {side} {self.threshold}"
        if self.review_threshold is not None:
            return f"{said}, and otherwise review when it is {side} {self.review_threshold}"
        return (
            f"{said}; no review would save what it costs, beside the costs of mistakes"
            if self.review
            else said
        )

    @property
    def _column_classes(self) -> tuple[int, int]:
        return self.intake.outcomes

    def _scored(
        self, scores: Floats, others: Mapping[str, Any], name: str, where: Locator
    ) -> AddedColumns:
        self.intake.read(scores, self.scale, name, where)
        if self.repair:
            moved = self.repair.evaluate(self.map(scores), others["features"])
            return self._after_repair._scored(moved, others, name, where)
        actions = self._actions(scores, others.get("fp_cost"), others.get("fn_cost"), where)
        added = {"probability": self.map(scores), "decision": (actions == FLAG).astype("int8")}
        if self._reviews:
            added["action"] = _named(ACTIONS, actions)
        return added | ({"grade": self.grade(scores)} if self.grades else {})

    def _rules(self) -> Document:
        parts = {key: part for key in _PARTS if (part := getattr(self, key)) is not None}
        return {
            "threshold": self.threshold,
            "threshold_scale": self._cut_scale,
            "map": self.map,
            **parts,
        }

    def _notes(self) -> Document:
        return {"objective": dict(self.objective)} | super()._notes()

    @staticmethod
    def load(path: FilePath) -> "AnyPolicy":
        """Read a policy file, refusing one that is damaged, edited or from a newer Calibrant."""
        return Policy.from_dict(documents.read_document(path, "policy"), str(path))

    @staticmethod
    def from_dict(stored: Document, name: str = "The document") -> "AnyPolicy":
        documents.checked_document(stored, name, "policy")
        try:
            policy: Policy | MulticlassPolicy
            intake = stored_intake(stored)
            if "classes" in stored:
                policy = MulticlassPolicy.restored(stored, intake)
            else:
                policy = Policy(
                    replace(CalibrationMap.from_dict(stored["map"]), intake=intake),
                    float(stored["threshold"]),
                    dict(stored["objective"]),
                    dict(stored["provenance"]),
                    stored["format_version"],
                    **{key: read(stored[key]) for key, read in _PARTS.items() if key in stored},
                )
            is_intact = stored["checksum"] == policy.checksum
            is_intact &= (
                "classes" in stored
                or stored["threshold_scale"] == policy._rules()["threshold_scale"]
            )
        except KeyError as error:
            raise InputError(f"{name} is damaged: {error} is missing or unknown.") from None
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{name} is damaged: {error}") from None
        if not is_intact:
            raise InputError(
                f"{name} is damaged or was edited: its checksum does not match. To change a "
                "threshold or a column, fit again with it."
            )
        return policy


# The caller knows from the rows which kind comes back. Like typeshed's MaybeNone, this lets a type
# checker check the usual kind's fields without a test first, and follow a test for the other.
if TYPE_CHECKING:
    type AnyPolicy = Policy | Any
else:
    AnyPolicy = Policy | MulticlassPolicy


def _is_a_cost(value: object) -> bool:
    return isinstance(value, _NUMBERS) and 0 <= value <= MAX_AMOUNT


def _named(names: Sequence[str], places: Any) -> Any:
    return np.array(names)[places] if getattr(places, "ndim", 0) else names[places]


def checked_threshold(threshold: Any, scale: Scale) -> float:
    try:
        value = float(threshold)
    except TypeError, ValueError, OverflowError:
        value = math.nan
    low, high = score_range(scale)
    if not (low <= value <= high or math.isinf(value)):
        limits = " from 0 to 1, as the scores are" if scale == "probability" else ""
        raise InputError(f"threshold must be a number{limits}; got {threshold!r}.")
    return value
