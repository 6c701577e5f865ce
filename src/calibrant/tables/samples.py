"""Files as a source of samples: held in memory when small, streamed shard by shard when not."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.evidence import multiclass
from calibrant.evidence.groupings import read_groupings
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.reading import read_sample
from calibrant.evidence.sample import Sample, concatenate
from calibrant.evidence.source import Source
from calibrant.policy.scales import Scale
from calibrant.tables.progress import row_progress
from calibrant.tables.request import Column, Kind, ReadOptions
from calibrant.tables.shards import Chunk, Shard
from calibrant.tables.table import Table, open_table

T = TypeVar("T")
ROWS_IN_MEMORY = 4_000_000
MAX_CLASS_SCORES = 300_000_000
_MAX_THREADS = 4
_LONG_SHARD = 8_000_000
_REMOTE_TASKS_AHEAD = 128
_KINDS: dict[str, Kind] = {"cluster": "text", "grade": "text", "date": "date"}


@dataclass(frozen=True)
class Layout:
    """Which columns play which part. `roles` maps an argument of `read_sample` to its column.

    Several `scores` are rival models if `are_rivals`, and else one score for each class.
    """

    label: str
    scores: tuple[str, ...]
    roles: Mapping[str, str] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    period: str = "month"
    scale: Scale = "probability"
    pos_label: Hashable | None = None
    drop_missing: bool = False
    classes: Sequence[Hashable] | None = None
    are_rivals: bool = False

    @property
    def has_many_classes(self) -> bool:
        return not self.are_rivals and (self.classes is not None or len(self.scores) > 2)

    @cached_property
    def label_column(self) -> Column:
        return Column(self.label, "number" if "rows" in self.roles else "label")

    @cached_property
    def role_columns(self) -> dict[str, Column]:
        return {role: Column(name, _KINDS.get(role, "number")) for role, name in self.roles.items()}

    @property
    def columns(self) -> list[Column]:
        scores = (Column(name, "number") for name in self.scores)
        segments = (Column(name, "text") for name in self.by)
        return [
            *dict.fromkeys([self.label_column, *scores, *self.role_columns.values(), *segments])
        ]

    def name(self, argument: str) -> str:
        scores = self.scores[:1] if self.are_rivals else self.scores
        named = {"y_true": self.label, "y_score": "', '".join(scores), **self.roles}
        return f"Column '{named[argument]}'" if argument in named else argument

    def arguments(self, chunk: Chunk) -> dict[str, Any]:
        """The chunk as arguments of `read_sample`."""
        values: dict[str, Any] = {role: chunk[each] for role, each in self.role_columns.items()}
        first, *others = columns = [chunk[Column(name, "number")] for name in self.scores]
        by = {name: chunk[Column(name, "text")] for name in self.by}
        date, grade = values.pop("date", None), values.pop("grade", None)
        if self.are_rivals:
            values["rivals"] = {
                f"Column '{n}'": c for n, c in zip(self.scores[1:], others, strict=True)
            }
        return values | {
            "y_true": chunk[self.label_column],
            "y_score": np.column_stack(columns) if others and not self.are_rivals else first,  # type: ignore[arg-type]
            "groupings": read_groupings(by, date, self.period, grade),
            "scale": self.scale,
            "pos_label": self.pos_label,
            "drop_missing": self.drop_missing,
            "name": self.name,
            "where": chunk.where,
        }

    def sample(self, chunk: Chunk) -> Sample:
        return read_sample(**self.arguments(chunk))

    def class_sample(self, chunk: Chunk) -> ClassSample:
        return multiclass.read_class_sample(**self.arguments(chunk), classes=self.classes)


@dataclass(frozen=True)
class Access:
    """How the files are read: by whom, and whether whole."""

    options: ReadOptions = field(default_factory=ReadOptions)
    executor: Executor | None = None
    rows_in_memory: int = ROWS_IN_MEMORY
    progress: bool = False


@dataclass(frozen=True, eq=False)
class _Stream:
    table: Table
    layout: Layout
    access: Access
    streams = True

    @cached_property
    def _first(self) -> Sample:
        chunks = (chunk for shard in self.table.shards for chunk in shard.chunks())
        return self.layout.sample(next(chunks))

    def first_chunk(self) -> Sample:
        return self._first

    def map_chunks(self, function: Callable[[Sample], T]) -> Iterator[T]:
        return map_table(self.table, partial(_on_sample, function, self.layout), self.access)


def _on_sample(function: Callable[[Sample], T], layout: Layout, chunk: Chunk) -> T:
    return function(layout.sample(chunk))


@contextmanager
def open_samples(
    paths: Sequence[FilePath], layout: Layout, access: Access
) -> Iterator[tuple[Source | ClassSample, str]]:
    """The rows of these files, and a short name for them."""
    with open_table(paths, layout.columns, access.options) as table:
        if layout.has_many_classes:
            if table.estimated_rows * len(layout.scores) > MAX_CLASS_SCORES:
                raise InputError(
                    f"Scores for many classes are held in memory, up to {MAX_CLASS_SCORES:,} of "
                    f"them; {table.name} has about {table.estimated_rows:,} rows. Take a sample."
                )
            parts = list(map_table(table, layout.class_sample, access))
            yield multiclass.concatenate(parts), table.name
        elif table.estimated_rows > access.rows_in_memory:
            yield _Stream(table, layout, access), table.name
        else:
            yield concatenate(list(map_table(table, layout.sample, access))), table.name


def map_table(table: Table, function: Callable[[Chunk], T], access: Access) -> Iterator[T]:
    """The function of each chunk, in file order whoever computes it, so results repeat exactly."""
    shards = table.shards
    with row_progress(table.estimated_rows, access.progress) as advance:
        if access.executor:
            results = _in_order(
                _as_executor(access.executor), function, shards, _REMOTE_TASKS_AHEAD
            )
        elif len(shards) > 1 and max(shard.estimated_rows for shard in shards) < _LONG_SHARD:
            results = _on_threads(function, shards)
        else:
            results = (pair for shard in shards for pair in _each_chunk(function, shard))
        for rows, result in results:
            advance(rows)
            yield result


def _as_executor(given: Any) -> Executor:
    """A Dask client makes one. Its tasks must not be cached: files change under the same name."""
    executor: Executor = given.get_executor(pure=False) if hasattr(given, "get_executor") else given
    return executor


def _each_chunk(function: Callable[[Chunk], T], shard: Shard) -> Iterator[tuple[int, T]]:
    return ((len(chunk), function(chunk)) for chunk in shard.chunks())


def _whole_shard(function: Callable[[Chunk], T], shard: Shard) -> list[tuple[int, T]]:
    return list(_each_chunk(function, shard))


def _on_threads(function: Callable[[Chunk], T], shards: list[Shard]) -> Iterator[tuple[int, T]]:
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(pool, function, shards, threads + 1)


def _in_order(
    executor: Executor, function: Callable[[Chunk], T], shards: list[Shard], ahead: int
) -> Iterator[tuple[int, T]]:
    """Unlike `Executor.map`, this holds no more than `ahead` shards' results at a time."""
    submitted = (executor.submit(_whole_shard, function, shard) for shard in shards)
    pending: deque[Future[list[tuple[int, T]]]] = deque(islice(submitted, ahead))
    try:
        while pending:
            results = pending[0].result()
            pending.popleft()
            pending.extend(islice(submitted, 1))
            yield from results
    finally:
        for future in pending:
            future.cancel()
