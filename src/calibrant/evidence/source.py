"""Sources of rows, and the ways to look at them: mapped, weighted by cost, or split into groups."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, cast

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.evidence.memo import remembered
from calibrant.evidence.sample import Sample, without_weightless
from calibrant.policy.forms import PLAIN
from calibrant.policy.intake import UNNAMED
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.repair import Repair

View = Callable[[Sample], Sample]
type Partition[Rows] = Callable[[Rows], Mapping[Hashable, Sample]]
MAX_PARTS = 2000


class Source[Rows = Sample](Protocol):
    """Rows in chunks. Functions given to `map_chunks` may travel to other processes."""

    @property
    def streams(self) -> bool: ...

    def first_chunk(self) -> Rows: ...

    def map_chunks[T](self, function: Callable[[Rows], T]) -> Iterator[T]: ...


@dataclass(frozen=True)
class _Viewed[Given, Rows]:
    source: Source[Given]
    view: Callable[[Given], Rows]
    streams = True

    def first_chunk(self) -> Rows:
        return remembered(self, "first", lambda _: self.view(self.source.first_chunk()))

    def map_chunks[T](self, function: Callable[[Rows], T]) -> Iterator[T]:
        return self.source.map_chunks(partial(_in_turn, self.view, function))


def _in_turn[Given, Rows, T](
    view: Callable[[Given], Rows], function: Callable[[Rows], T], chunk: Given
) -> T:
    return function(view(chunk))


def viewed[Given, Rows](source: Source[Given], view: Callable[[Given], Rows]) -> Source[Rows]:
    """Rows in memory are their own source."""
    return _Viewed(source, view) if source.streams else cast(Any, view(source.first_chunk()))


def through(source: Source, map_in_use: CalibrationMap | None) -> Source:
    """The same rows, with the probabilities that a map gives them as their scores."""
    return source if map_in_use is None else viewed(source, partial(mapped, map_in_use))


def mapped(map_in_use: CalibrationMap, sample: Sample) -> Sample:
    return replace(
        sample, scores=map_in_use.evaluate(sample.scores), scale="probability", form=PLAIN
    )


def repaired(calibration: CalibrationMap, repair: Repair, rows: Sample) -> Sample:
    """The same rows, with their repaired probabilities as their scores."""
    if not rows.features:
        raise InputError(f"The policy needs the features {listed(repair.kinds, 6)} of these rows.")
    scores = repair.evaluate(calibration.evaluate(rows.scores), rows.features)
    return replace(rows, scores=scores, scale="probability", form=PLAIN, intake=UNNAMED)


def weighted_by_cost(usual_fp: float, usual_fn: float, sample: Sample) -> Sample:
    """Weigh each row by what a mistake on it costs, relative to the usual cost of that mistake."""
    fp = 1.0 if sample.fp_costs is None else sample.fp_costs / usual_fp
    fn = 1.0 if sample.fn_costs is None else sample.fn_costs / usual_fn
    weights = np.where(sample.events, fn, fp) * (1 if sample.weights is None else sample.weights)
    return without_weightless(replace(sample, weights=weights))


def by_group(grouping: str, sample: Sample) -> dict[Hashable, Sample]:
    column = sample.groupings[grouping]
    require_few_parts(len(column.levels))
    narrow = column.codes.astype(np.min_scalar_type(len(column.levels)))
    order = np.argsort(narrow, kind="stable")  # a radix sort, with a pass for each byte
    ordered = replace(sample, groupings={}, features=None).take(order)
    ends = np.cumsum(np.bincount(column.codes, minlength=len(column.levels))).tolist()
    return {
        level: ordered.take(slice(start, end))
        for level, start, end in zip(column.levels, [0, *ends], ends, strict=False)
    }


def only_groups(grouping: str, wanted: Collection[Hashable], sample: Sample) -> Sample:
    column = sample.groupings[grouping]
    is_wanted = np.array([level in wanted for level in column.levels], bool)
    return sample.take(np.flatnonzero(is_wanted.take(column.codes)))


def require_few_parts(parts: int) -> None:
    if parts > MAX_PARTS:
        raise InputError(
            f"There are over {MAX_PARTS:,} segments, periods, grades or strata. Group by a column "
            "with fewer values; an id for rows that belong together is a cluster."
        )
