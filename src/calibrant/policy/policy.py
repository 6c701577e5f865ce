"""A policy: one calibration map and one threshold, as a file and in a service."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from calibrant import documents
from calibrant.documents import FORMAT_VERSION, Document, FilePath
from calibrant.errors import InputError
from calibrant.policy.intake import Intake
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.multiclass import MulticlassPolicy
from calibrant.policy.names import ColumnNames
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import Locator, score_range
from calibrant.policy.stored import AddedColumns, StoredPolicy, stored_intake


@dataclass(frozen=True, eq=False)
class Policy(StoredPolicy):
    """Turns a model's scores into probabilities and decisions.

    The threshold is on the scores' own scale, so a plateau of the map cannot move a decision. A
    row is flagged when its score is at least the threshold or, with `reverse`, at most.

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

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", checked_threshold(self.threshold, self.scale))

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

    def probability(self, scores: Any) -> Any:
        """A float for one score, an array for many."""
        probabilities = self.map(scores)
        return probabilities if probabilities.ndim else float(probabilities)

    def decide(self, scores: Any) -> Any:
        """Whether to flag: a bool for one score, an array of them for many."""
        if isinstance(scores, float):
            low, high = score_range(self.map.scale)
            if low <= scores <= high:
                return bool(scores <= self.threshold if self.reverse else scores >= self.threshold)
        given, form = self.intake.read(scores, self.scale)
        flags = form.flags(given, self.threshold)
        return flags if flags.ndim else bool(flags)

    def to_sql(self, column: ColumnNames | None = None, dialect: str | None = None) -> str:
        """`probability` and `decision` as the items of a SELECT; NULL for an invalid score.

        `column` is one name, or two for a pair of logits or of probabilities; by default, that of
        the fit, or else "score". `dialect` is duckdb, sqlite, postgres, mysql, spark, bigquery,
        snowflake or sqlserver. Without it, the SQL runs in the first three and fails in the others.
        """
        return (
            f"{self.probability_sql(column, dialect)} AS probability,\n"
            f"{self.decision_sql(column, dialect)} AS decision"
        )

    def probability_sql(self, column: ColumnNames | None = None, dialect: str | None = None) -> str:
        from calibrant.policy.sql import binary, dialects

        return binary.probability_sql(
            self.map, self._columns(column), dialects.dialect_named(dialect)
        )

    def decision_sql(self, column: ColumnNames | None = None, dialect: str | None = None) -> str:
        from calibrant.policy.sql import binary, dialects

        return binary.decision_sql(
            self.map, self.threshold, self._columns(column), dialects.dialect_named(dialect)
        )

    def _columns(self, column: ColumnNames | None) -> ColumnNames:
        return (self.score_columns or "score") if column is None else column

    @property
    def rule(self) -> str:
        return f"flag when the model's score {'<=' if self.reverse else '>='} {self.threshold}"

    @property
    def _column_classes(self) -> tuple[int, int]:
        return self.intake.outcomes

    def _scored(self, scores: Floats, name: str, where: Locator) -> AddedColumns:
        self.intake.read(scores, self.scale, name, where)
        return {"probability": self.map(scores), "decision": self.decide(scores).astype("int8")}

    def _rules(self) -> Document:
        return {"threshold": self.threshold, "threshold_scale": self.scale, "map": self.map}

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
                )
            is_intact = stored["checksum"] == policy.checksum
            is_intact &= "classes" in stored or stored["threshold_scale"] == policy.scale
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
    AnyPolicy: TypeAlias = Policy | Any
else:
    AnyPolicy = Policy | MulticlassPolicy


def checked_threshold(threshold: Any, scale: Scale) -> float:
    try:
        value = float(threshold)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    low, high = score_range(scale)
    if not (low <= value <= high or math.isinf(value)):
        limits = " from 0 to 1, as the scores are" if scale == "probability" else ""
        raise InputError(f"threshold must be a number{limits}; got {threshold!r}.")
    return value
