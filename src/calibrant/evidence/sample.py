"""The validated rows that everything else starts from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import InputError
from calibrant.evidence import categories
from calibrant.evidence.categories import Categories
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.policy.forms import PLAIN, ScoreForm
from calibrant.policy.intake import UNNAMED, Intake
from calibrant.policy.scales import Floats, Scale

T = TypeVar("T")
_PER_ROW = ("events", "scores", "counts", "weights", "clusters", "fp_costs", "fn_costs", "rivals")


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in memory. It is also a `Source` of exactly one chunk.

    Its scores rise with the risk. `form` and `intake` say how the user wrote them.
    """

    events: NDArray[np.bool_]
    scores: Floats
    scale: Scale = "probability"
    counts: Floats | None = None
    weights: Floats | None = None
    clusters: NDArray[np.uint32] | None = None
    fp_costs: Floats | None = None
    fn_costs: Floats | None = None
    rivals: Floats | None = None  # other models' scores, a column each
    groupings: Mapping[str, Categories] = field(default_factory=dict)
    remarks: Remarks = NO_REMARKS
    form: ScoreForm = PLAIN
    rival_forms: tuple[ScoreForm, ...] = ()
    intake: Intake = UNNAMED
    has_outcomes: bool = True

    streams = False

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def mass(self) -> Floats | None:
        """What each row adds to a total, or None if every row adds one."""
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.counts * self.weights

    @property
    def dropped(self) -> int:
        return self.remarks.dropped

    def take(self, rows: Any) -> "Sample":
        columns = {name: getattr(self, name) for name in _PER_ROW}
        taken: Any = {name: column[rows] for name, column in columns.items() if column is not None}
        groupings = {name: column[rows] for name, column in self.groupings.items()}
        return replace(self, groupings=groupings, **taken)

    def first_chunk(self) -> "Sample":
        return self

    def map_chunks(self, function: Callable[["Sample"], T]) -> Iterator[T]:
        yield function(self)


def concatenate(parts: Sequence[Sample]) -> Sample:
    first = parts[0]
    if len(parts) == 1:
        return first
    columns: Any = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in _PER_ROW
        if getattr(first, name) is not None
    }
    groupings = {
        name: categories.concatenate([part.groupings[name] for part in parts])
        for name in first.groupings
    }
    return replace(
        first,
        groupings=groupings,
        remarks=sum((part.remarks for part in parts), NO_REMARKS),
        **columns,
    )


def without_weightless(sample: Sample) -> Sample:
    mass = sample.mass
    return sample if mass is None or mass.all() else sample.take(mass > 0)


def require_rows(count: float, dropped: int = 0) -> None:
    if count == 0:
        gone = f": all {dropped:,} were dropped as missing" if dropped else " (with any weight)"
        raise InputError(f"There are no rows{gone}.")
