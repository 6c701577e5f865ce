"""Sharing work among the processor's cores. NumPy and Arrow let other threads run meanwhile."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import batched, chain, islice

MOST_THREADS = 4
BLOCK_ROWS = 1 << 16  # a few columns of so many stay in the processor's cache
_BLOCKS_IN_A_TASK = 4


def threads() -> int:
    """Only the main thread has helpers: any other is one of a pool that has the cores already."""
    if threading.current_thread() is not threading.main_thread():
        return 1
    return min(os.process_cpu_count() or 1, MOST_THREADS)


def side_by_side[Item, T](
    function: Callable[[Item], T], items: Iterable[Item], in_turn: bool = False
) -> Generator[T]:
    """As `map`, and only a few items ahead of its reader.

    `in_turn`, one helper takes the items in their order, while this thread makes the next.
    """
    failures: list[Exception] = []

    def until_failure() -> Iterator[Item]:
        """A failure to make an item must wait its turn, behind those of the items before it."""
        try:
            yield from items
        except Exception as failure:
            failures.append(failure)

    rest, count = until_failure(), threads()
    first = list(islice(rest, 2))
    is_alone, every = len(first) < 2 or count == 1, chain(iter(first), rest)
    del first
    if is_alone:
        yield from map(function, every)
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1 if in_turn else count) as pool:
            yield from pool.map(function, every, buffersize=count + 1)
    if failures:
        raise failures.pop()


def blocks(length: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def by_block[T](function: Callable[[slice], T], length: int, size: int = BLOCK_ROWS) -> list[T]:
    """What each block of rows gives. The blocks are the same on any machine, and so are sums."""
    if length <= size:
        return [function(slice(0, length))] if length else []
    every = blocks(length, size)
    tasks = batched(every, max(_BLOCKS_IN_A_TASK, len(every) // 16), strict=False)
    return list(chain(*side_by_side(lambda task: list(map(function, task)), tasks)))
