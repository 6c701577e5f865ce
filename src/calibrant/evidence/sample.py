"""The validated rows that everything else starts from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import BLOCK_ROWS
from calibrant.errors import InputError
from calibrant.evidence.censoring.fates import FollowUp
from calibrant.evidence.features import FeatureTable
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.policy import categories
from calibrant.policy.categories import Categories
from calibrant.policy.forms import PLAIN, ScoreForm
from calibrant.policy.intake import UNNAMED, Intake
from calibrant.policy.scales import Floats, Scale
from calibrant.records import Absent

_PER_ROW = (
    "events", "scores", "counts", "weights", "clusters", "fp_costs", "fn_costs", "rivals", "times",
    "fates", "uplifts",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in memory. It is also a `Source` of exactly one chunk.

    Its scores rise with the risk. `form` and `intake` say how the user wrote them.

    Outcomes that take time have `times` and `fates`. Once they are weighed, a row counts as many
    times over as its uplift says, which for a censored row is not at all.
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
    times: Floats | None = None
    fates: NDArray[np.int8] | Absent = None
    uplifts: Floats | None = None
    follow_up: FollowUp | None = None
    features: FeatureTable | None = None

    streams = False
    block_rows = BLOCK_ROWS

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def mass(self) -> Floats | None:
        """What each row adds to a total, or None if every row adds one."""
        return _product(self.counts, self.weighting)

    @property
    def weighting(self) -> Floats | None:
        """The weight of each of the rows that one stands for."""
        return _product(self.weights, self.uplifts)

    @property
    def models(self) -> list[Floats]:
        """Each model's scores."""
        return [self.scores, *(() if self.rivals is None else self.rivals.T)]

    @property
    def dropped(self) -> int:
        return self.remarks.dropped

    @property
    def n_bytes(self) -> int:
        """About how much memory the rows take."""
        columns = [getattr(self, name) for name in _PER_ROW]
        columns += [grouping.codes for grouping in self.groupings.values()]
        features = 8 * len(self) * len(self.features or ())
        return features + sum(int(column.nbytes) for column in columns if column is not None)

    def take(self, rows: Any) -> Sample:
        columns = {name: getattr(self, name) for name in _PER_ROW}
        taken: Any = {name: column[rows] for name, column in columns.items() if column is not None}
        groupings = {name: column[rows] for name, column in self.groupings.items()}
        features = self.features and self.features.take(rows)
        return replace(self, groupings=groupings, features=features, **taken)

    def first_chunk(self) -> Sample:
        return self

    def map_chunks[T](self, function: Callable[[Sample], T]) -> Iterator[T]:
        yield function(self)


def _product(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return second if first is None else first
    return first * second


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
        features=first.features and FeatureTable.joined([p.features for p in parts if p.features]),
        remarks=sum((part.remarks for part in parts), NO_REMARKS),
        **columns,
    )


def without_weightless(sample: Sample) -> Sample:
    mass = sample.mass
    return sample if mass is None or mass.min(initial=1) > 0 else sample.take(np.flatnonzero(mass))


def known(sample: Sample) -> Sample:
    """The rows that were not censored."""
    return sample if sample.uplifts is None else without_weightless(sample)


def unweighed(sample: Sample) -> Sample:
    """All rows as they came, for what needs no outcome."""
    return sample if sample.uplifts is None else replace(sample, uplifts=None)


def require_rows(count: float, dropped: int = 0) -> None:
    if count == 0:
        gone = f": all {dropped:,} were dropped as missing" if dropped else " (with any weight)"
        raise InputError(f"There are no rows{gone}.")
