"""Files as a source of samples: held in memory when small, streamed shard by shard when not."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from calibrant.columns.column import Column
from calibrant.columns.dates import evident_order
from calibrant.columns.outcomes import read_labels
from calibrant.columns.roles import Conventions, Roles
from calibrant.columns.rows import read_rows
from calibrant.cores import side_by_side
from calibrant.errors import InputError, quoted
from calibrant.evidence import class_draws, multiclass, sample
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.files import mapping
from calibrant.files.dataset import Dataset
from calibrant.files.mapping import Access, map_dataset
from calibrant.files.shards import Chunk
from calibrant.policy.categories import Categories

KEPT_BYTES = 2**28
_FEATURE_VALUES_IN_MEMORY = 60_000_000
type Rows = Sample | ClassSample
Reader = Callable[[Chunk], Rows]


@dataclass(frozen=True, eq=False)
class _Stream:
    dataset: Dataset
    read: Reader
    access: Access
    first: Rows
    kept: list[Rows] = field(default_factory=list)
    streams = True

    def first_chunk(self) -> Rows:
        return self.first

    def map_chunks[T](self, function: Callable[[Rows], T]) -> Iterator[T]:
        if self.kept:
            yield from side_by_side(
                lambda rows: function(_with_group_codes(rows, np.intp)), self.kept
            )
            return
        keeps, samples, n_bytes = self._is_worth_keeping, [], 0
        on_chunk = partial(_on_rows, function, self.read, _classes_of(self.first), keeps)
        for rows, result in map_dataset(self.dataset, on_chunk, self.access):
            samples += rows
            n_bytes += sum(each.n_bytes for each in rows)
            # The rows of a text file were only estimated.
            if n_bytes > KEPT_BYTES:
                samples.clear()
            yield result
        self.kept[:] = samples

    @property
    def _is_worth_keeping(self) -> bool:
        """Where further passes are sure to come, they then need not parse the files again."""
        first = _with_group_codes(self.first, np.int16)
        fits = first.n_bytes * self.dataset.estimated_rows <= KEPT_BYTES * len(first)
        return fits and self.access.may_keep and _takes_several_passes(first)


def _takes_several_passes(rows: Rows) -> bool:
    if isinstance(rows, ClassSample) or rows.groupings or rows.features:
        return True
    return any(each is not None for each in (rows.clusters, rows.rivals, rows.times))


def _classes_of(rows: Rows) -> tuple[Hashable, ...]:
    return rows.classes if isinstance(rows, ClassSample) else ()


def _on_rows[T](
    function: Callable[[Rows], T],
    read: Reader,
    classes: tuple[Hashable, ...],
    keeps: bool,
    chunk: Chunk,
) -> tuple[list[Rows], T]:
    if _classes_of(rows := read(chunk)) != classes:
        raise _uneven(chunk.parser.file.name)
    result = function(rows)
    return [_with_group_codes(rows, np.int16)] if keeps else [], result


def _with_group_codes(rows: Rows, kind: type[np.integer[Any]]) -> Rows:
    """Kept rows hold their groups in few bytes."""
    if isinstance(rows, ClassSample):
        return rows
    coded = {
        name: Categories(by.codes.astype(kind), by.levels) if len(by.levels) < 2**15 else by
        for name, by in rows.groupings.items()
    }
    return replace(rows, groupings=coded)


def _uneven(name: str) -> InputError:
    return InputError(f"The lists of scores in {name} differ in length.")


def _read(
    roles: Roles[str], conventions: Conventions, list_lengths: Mapping[str, int], chunk: Chunk
) -> Rows:
    def column(name: str) -> Column:
        if name in list_lengths and chunk.is_null(name):
            return chunk[name]._replace(values=np.full((len(chunk), list_lengths[name]), np.nan))
        return chunk[name]

    return read_rows(roles.each(column), conventions)


def _list_lengths(dataset: Dataset, roles: Roles[str]) -> dict[str, int]:
    """Of the columns that hold a list of scores a row, which a chunk of nulls cannot tell."""
    lengths = {}
    for name in (names[0] for names in roles.models if _holds_lists(dataset, names[0])):
        scored = (each for each in dataset.chunks() if not each.is_null(name))
        if (first := next(scored, None)) is None:
            raise InputError(f"Column {quoted(name)} of {dataset.name} is missing in every row.")
        if len(shape := np.shape(first[name].values)) == 2:
            lengths[name] = shape[1]
    return lengths


def _holds_lists(dataset: Dataset, name: str) -> bool:
    kinds = (
        each.parser.types[each.positions[name]] for each in dataset.shards if each.parser.types
    )
    return any(map(pa.types.is_nested, kinds))


def rows_of(
    dataset: Dataset, roles: Roles[str], conventions: Conventions, access: Access
) -> Source[Rows]:
    conventions = _settled(dataset, roles, conventions)
    read: Reader = partial(_read, roles, conventions, _list_lengths(dataset, roles))
    size, most = dataset.estimated_rows, access.rows_in_memory
    first_rows = cache(lambda: next(map(read, dataset.chunks()), None))
    if most is None:
        most = min(mapping.ROWS_IN_MEMORY, _FEATURE_VALUES_IN_MEMORY // max(len(roles.features), 1))
        may_be_wide = size > class_draws.HELD_ROWS and _may_be_classes(dataset, roles)
        if may_be_wide and isinstance(first := first_rows(), ClassSample):
            most = min(most, class_draws.most_rows_held(len(first.classes) * len(roles.models)))
    if size > most and (first := first_rows()) is not None:
        return _Stream(dataset, read, access, first)
    parts: list[Any] = list(map_dataset(dataset, read, access))
    if not parts:
        raise dataset.refuse_empty()
    if len(classes := set(map(_classes_of, parts))) > 1:
        raise _uneven(dataset.name)
    return multiclass.concatenate(parts) if classes.pop() else sample.concatenate(parts)


def _may_be_classes(dataset: Dataset, roles: Roles[str]) -> bool:
    """A column for each, or one column of lists."""
    return len(roles.models[0]) > 2 or _holds_lists(dataset, roles.models[0][0])


def _settled(dataset: Dataset, roles: Roles[str], conventions: Conventions) -> Conventions:
    """What one chunk cannot tell by itself, and all must agree on."""
    if roles.date is not None and conventions.date_order is None:
        conventions = conventions._replace(
            date_order=evident_order(dataset.column_in_chunks(roles.date))
        )
    if len(roles.models[0]) > 2 and conventions.classes is None and roles.y_true:
        chunks = (
            read_labels(each, roles.models[0]) for each in dataset.column_in_chunks(roles.y_true)
        )
        labels: dict[object, None] = {}
        for found in chunks:
            labels |= dict.fromkeys(found.levels)
            if len(labels) > 4 * len(roles.models[0]):
                break  # these are not the labels of so few classes, as the door will say
        conventions = conventions._replace(labels=tuple(labels))
    return conventions
