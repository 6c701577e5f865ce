"""A function of each chunk of a dataset, computed here, on threads or on a cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from calibrant.cores import side_by_side
from calibrant.errors import InputError
from calibrant.files.dataset import Dataset
from calibrant.files.progress import row_progress
from calibrant.files.shards import Chunk, Shard

ROWS_IN_MEMORY = 4_000_000
PATIENCE_SECONDS = 20
_LONG_SHARD = 8_000_000
_REMOTE_TASKS_AHEAD = 128


@dataclass(frozen=True)
class Access:
    """How files are read: by whom, and whether whole. `executor` may also be a Dask client."""

    executor: Any = None
    rows_in_memory: int | None = None  # None leaves it to the width of the rows
    progress: bool = False

    @property
    def may_keep(self) -> bool:
        """Streamed rows, between passes. Not if they are read elsewhere, or memory is short."""
        is_short = self.rows_in_memory is not None and self.rows_in_memory < ROWS_IN_MEMORY
        return self.executor is None and not is_short


def map_dataset[T](dataset: Dataset, function: Callable[[Chunk], T], access: Access) -> Iterator[T]:
    """In file order, whoever computes it, so results repeat exactly."""
    shards, given = dataset.shards, access.executor
    with row_progress(dataset.estimated_rows, access.progress) as advance:
        if hasattr(given, "get_executor"):
            # Dask must not cache its tasks: files change under the same name.
            executor = given.get_executor(pure=False)
            results: Iterator[tuple[int, T]] = _in_order(
                executor, function, shards, _REMOTE_TASKS_AHEAD, given.nthreads
            )
        elif given is not None:
            results = _in_order(given, function, shards, _REMOTE_TASKS_AHEAD)
        elif len(shards) > 1 and max(shard.estimated_rows for shard in shards) < _LONG_SHARD:
            results = chain.from_iterable(side_by_side(partial(_whole_shard, function), shards))
        else:
            results = side_by_side(partial(_counted, function), dataset.chunks())
        for rows, result in results:
            advance(rows)
            yield result


def _counted[T](function: Callable[[Chunk], T], chunk: Chunk) -> tuple[int, T]:
    return len(chunk), function(chunk)


def _whole_shard[T](function: Callable[[Chunk], T], shard: Shard) -> list[tuple[int, T]]:
    return [_counted(function, chunk) for chunk in shard.chunks()]


def _in_order[T](
    executor: Executor,
    function: Callable[[Chunk], T],
    shards: list[Shard],
    ahead: int,
    workers: Callable[[], object] | None = None,
) -> Iterator[tuple[int, T]]:
    """Unlike `Executor.map`, this holds no more than `ahead` shards' results at a time."""
    submitted = (executor.submit(_whole_shard, function, shard) for shard in shards)
    pending: deque[Future[list[tuple[int, T]]]] = deque(islice(submitted, ahead))
    try:
        while pending:
            if workers:
                _wait_while_staffed(pending[0], workers)
            results = pending[0].result()
            pending.popleft()
            pending.extend(islice(submitted, 1))
            yield from results
    finally:
        for future in pending:
            future.cancel()


def _wait_while_staffed(task: Future[Any], workers: Callable[[], object]) -> None:
    """A cluster may be starting its workers, or replacing them, but not for ever."""
    last_seen = time.monotonic()
    while wait([task], timeout=PATIENCE_SECONDS / 20).not_done:
        if workers():
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > PATIENCE_SECONDS:
            raise InputError(
                f"The Dask scheduler has had no workers for {PATIENCE_SECONDS:g} seconds. Start "
                "some, or leave out the scheduler to read the files here."
            )
