"""Passes over the rows: several jobs in one, and in blocks that fit the processor's cache."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, Protocol, Self

from calibrant.cores import blocks, side_by_side
from calibrant.evidence.source import Source


class Job[Rows, Found](Protocol):
    """`of_chunk` may travel to other processes. What it finds is added up here, in order."""

    @property
    def of_chunk(self) -> Callable[[Rows], Found]: ...

    def add(self, found: Found, /) -> None: ...


def in_one_pass[Rows](source: Source[Rows], jobs: Sequence[Job[Rows, Any]]) -> None:
    """To read a file takes longer than most of what is done with its rows."""
    if not jobs:
        return
    for found in source.map_chunks(partial(_each_of, [job.of_chunk for job in jobs])):
        for job, own in zip(jobs, found, strict=True):
            job.add(own)


def _each_of[Rows](functions: Sequence[Callable[[Rows], object]], chunk: Rows) -> list[object]:
    return [function(chunk) for function in functions]


class Divisible(Protocol):
    @property
    def block_rows(self) -> int: ...

    def __len__(self) -> int: ...

    def take(self, rows: slice, /) -> Self: ...


def map_blocks[Rows: Divisible, T](
    source: Source[Rows], function: Callable[[Rows], T]
) -> Iterator[T]:
    """As `map_chunks`, in pieces so small that many values for each row take little memory."""
    return chain.from_iterable(source.map_chunks(partial(_in_blocks, function)))


def _in_blocks[Rows: Divisible, T](function: Callable[[Rows], T], chunk: Rows) -> list[T]:
    pieces = blocks(len(chunk), chunk.block_rows)
    return list(side_by_side(lambda rows: function(chunk.take(rows)), pieces))
