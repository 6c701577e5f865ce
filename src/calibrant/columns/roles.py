"""The parts that columns play, and the conventions by which their values are read."""

from collections.abc import Callable, Hashable, Iterator
from datetime import date
from typing import Any, NamedTuple

from calibrant.evidence.censoring.fates import FollowUp
from calibrant.policy.grading import Grading
from calibrant.policy.intake import UNNAMED, Intake
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Scale
from calibrant.records import Absent


class Roles[C](NamedTuple):
    """Columns, or their names. A model has one column of scores, or one for each class."""

    models: tuple[tuple[C, ...], ...]
    by: tuple[C, ...]
    features: tuple[C, ...]
    y_true: C | Absent
    predicted: C | None = None
    sample_weight: C | None = None
    counts: C | None = None
    rows: C | None = None
    cluster: C | None = None
    fp_cost: C | None = None
    fn_cost: C | None = None
    date: C | None = None
    grade: C | None = None
    previous_grade: C | None = None
    time: C | None = None
    strata: C | None = None

    def singles(self) -> dict[str, C]:
        """The roles that take one column and have it."""
        pairs: Iterator[tuple[str, Any]] = zip(SINGLE_ROLES, self[3:], strict=True)
        return {role: column for role, column in pairs if column is not None}

    def columns(self) -> list[C]:
        singles: Any = [each for each in self[3:] if each is not None]
        return [
            *singles,
            *(each for model in self.models for each in model),
            *self.by,
            *self.features,
        ]

    def each[D](self, convert: Callable[[C], D]) -> Roles[D]:
        singles: Any = self[3:]
        return Roles(
            tuple(tuple(map(convert, model)) for model in self.models),
            tuple(map(convert, self.by)),
            tuple(map(convert, self.features)),
            *(None if column is None else convert(column) for column in singles),
        )


SINGLE_ROLES = Roles._fields[3:]


class Conventions(NamedTuple):
    """What the user says of the values. `reversed_models` are the places of those that fall.

    Where a table comes in chunks, its `date_order` and `labels` are settled before any is read.
    `intake` and `grading` are those of a policy under audit, and `unmatched` counts the rows that a
    join lost. A policy that is `repairing` replaces the scores by its probabilities.
    """

    scale: Scale = "probability"
    reversed_models: frozenset[int] = frozenset()
    pos_label: Hashable | None = None
    classes: tuple[Hashable, ...] | None = None
    drop_missing: bool = False
    ignore_case: bool | None = None
    period: str = "month"
    decimal: str | None = None
    date_order: str | None = None
    date_origin: date | None = None
    labels: tuple[Hashable, ...] | None = None
    intake: Intake = UNNAMED
    grading: Grading | None = None
    unmatched: int = 0
    follow_up: FollowUp | None = None
    competing: tuple[Hashable, ...] = ()
    repairing: Policy | None = None
    categorical: frozenset[str] = frozenset()

    def merges_case(self, role: str) -> bool:
        """Grades such as bb and BB, and ids, can differ in nothing else; other names do not."""
        if self.ignore_case is None:
            return role in ("by", "predicted", "strata")
        return self.ignore_case
