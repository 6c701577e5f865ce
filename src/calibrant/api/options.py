"""The records that a call's options become at the door."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from calibrant.columns.classes import checked_classes
from calibrant.columns.dates import ORDERS, read_origin
from calibrant.columns.groups import PERIODS
from calibrant.columns.roles import Conventions
from calibrant.errors import InputError, require_choice
from calibrant.policy.names import distinct_names
from calibrant.policy.scales import SCALES, Scale
from calibrant.policy.scores import holds_many

# A value for each row or, with `data=`, the name of a column that has one.
PerRow = Any
# A whole number, or None or a NumPy generator to draw one with.
Seed = Any
Classes = Sequence[Hashable] | None
Labels = Hashable | Sequence[Hashable] | None
_MOST_CAUSES = 100

# Why an option does not apply.
TO_RAW_SCORES = "to raw scores, which have no calibration to judge"


class RowArguments(NamedTuple):
    """The arguments that have a value for each row, as the user gave them."""

    y_true: PerRow
    y_score: PerRow
    predicted: PerRow = None
    sample_weight: PerRow = None
    counts: PerRow = None
    rows: PerRow = None
    cluster: PerRow = None
    fp_cost: PerRow = None
    fn_cost: PerRow = None
    date: PerRow = None
    grade: PerRow = None
    previous_grade: PerRow = None
    by: PerRow = None
    time: PerRow = None
    strata: PerRow = None
    features: PerRow = None


class ValueOptions(NamedTuple):
    """What the user says of their values. In a comparison, `reverse` may name models."""

    scale: Scale | None = None
    reverse: bool | Collection[str] | None = False
    pos_label: Hashable | None = None
    drop_missing: bool = False
    ignore_case: bool | None = None
    classes: Classes = None
    decimal: str | None = None
    period: str | None = None
    date_order: str | None = None
    date_origin: str | date | None = None
    horizon: float | None = None
    competing: Labels = None
    categorical: str | Sequence[str] | None = None

    def checked(self, models: Sequence[str] = ()) -> Conventions:
        scale = "probability" if self.scale is None else self.scale
        require_choice("scale", scale, SCALES)
        for name in ("drop_missing", "ignore_case"):
            require_truth(name, getattr(self, name))
        for name, choices in (("decimal", (".", ",")), ("period", PERIODS), ("date_order", ORDERS)):
            if (value := getattr(self, name)) is not None:
                require_choice(name, value, choices)
        return Conventions(
            scale,
            self._reversed(models),
            self.pos_label,
            None if self.classes is None else checked_classes(self.classes),
            self.drop_missing,
            self.ignore_case,
            self.period or "month",
            self.decimal,
            self.date_order,
            None if self.date_origin is None else read_origin(self.date_origin),
            competing=self._competing(),
            categorical=frozenset(distinct_names(self.categorical or ())),
        )

    def _competing(self) -> tuple[Hashable, ...]:
        if self.competing is None:
            return ()
        given: Any = self.competing if holds_many(self.competing) else [self.competing]
        if not all(isinstance(label, Hashable) for label in given):
            raise InputError("competing must be a label, or a list of them.")
        if len(given) > _MOST_CAUSES:
            raise InputError("competing takes the labels of the competing events, not a column.")
        return tuple(given)

    def _reversed(self, models: Sequence[str]) -> frozenset[int]:
        if not (models and isinstance(self.reverse, Collection)):
            require_truth("reverse", self.reverse)
            return frozenset(range(len(models) or 1) if self.reverse else ())
        names = [self.reverse] if isinstance(self.reverse, str) else list(map(str, self.reverse))
        for name in names:
            require_choice("A reversed model", name, models)
        if isinstance(self.reverse, Mapping):
            names = [str(name) for name, is_reversed in self.reverse.items() if is_reversed]
        return frozenset(map(models.index, names))


class Origin(NamedTuple):
    """Where the rows are, if the arguments only name them."""

    data: Any = None
    outcomes: Any = None
    on: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    executor: Executor | None = None
    rows_in_memory: int | None = None
    progress: bool = False


FILE_OPTIONS = Origin._fields[3:]


def require_truth(name: str, value: object) -> None:
    if not (value is None or isinstance(value, bool | np.bool_)):
        raise InputError(f"{name} must be True or False; got {value!r}.")
