"""Sorting numbers that carry their own baggage.

An argsort costs several times as much as a sort. So whatever must travel with a score, its
outcome or its row number, is packed into the low bits of the score itself.
"""

import timeit
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import by_block, side_by_side, threads
from calibrant.evidence.tally import Indices
from calibrant.policy.scales import Floats, Scale

_PACKING_PAYS_FROM = 4096
_THREADS_PAY_FROM = 80_000


def sort(keys: NDArray[Any]) -> None:
    """In place. Many keys are first parted by value, so that each core sorts a range of them."""
    if len(keys) < _THREADS_PAY_FROM:
        keys.sort()
        return
    parts = [keys]
    while len(parts) < threads():
        parts = [half for halves in side_by_side(_halved, parts) for half in halves]
    list(side_by_side(np.ndarray.sort, parts))


def _halved(keys: NDArray[Any]) -> list[NDArray[Any]]:
    keys.partition(middle := len(keys) // 2)
    return [keys[:middle], keys[middle:]]


@cache
def sorting_is_quick() -> bool:
    """Without the right vector instructions NumPy's sort takes several times as long.

    No flag tells, as some processors have them and run them slowly. The yardstick is a radix sort,
    which uses none. Only speed may depend on the answer.
    """
    keys = np.sin(np.arange(3 * 4096.0) ** 2).reshape(3, -1)

    def best_time(way: Callable[[Any], object], lines: Any) -> float:
        # Each try has keys of its own, or the processor would learn their order.
        return min(timeit.timeit(partial(way, line), number=1) for line in lines)

    ours = best_time(np.sort, keys)
    yardstick = best_time(partial(np.argsort, kind="stable"), (keys * 30_000).astype(np.int16))
    return ours < 2.5 * yardstick


def sorted_keys(scores: Floats, is_event: NDArray[np.bool_], scale: Scale) -> NDArray[np.uint64]:
    """|score| in order, non-events first: shifting the sign bit out makes room for the outcome."""
    keys = np.empty(len(scores), np.uint64)

    def pack(rows: slice) -> None:
        np.left_shift(scores[rows].view(np.uint64), np.uint64(1), out=keys[rows])
        keys[rows] |= is_event[rows]

    by_block(pack, len(keys))
    # Floats sort faster, and the keys of probabilities are all valid ones.
    sort(keys.view(np.float64 if scale == "probability" else np.uint64))
    return keys


def outcomes_of(keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
    lowest_bytes = keys.astype(np.uint8)
    lowest_bytes &= 1
    return lowest_bytes.view(np.bool_)


def sorting_order(scores: Floats) -> Indices:
    """An argsort: sort on the scores' leading bits, then mend the few that these misplace."""
    if len(scores) < _PACKING_PAYS_FROM:
        return np.argsort(scores)
    row_bits = np.int64((1 << len(scores).bit_length()) - 1)
    order = np.empty(len(scores), np.intp)

    def pack(rows: slice) -> None:
        np.bitwise_and(scores[rows].view(np.int64), ~row_bits, out=order[rows])
        order[rows] |= np.arange(*rows.indices(len(order)))

    def sharing_with_the_next(rows: slice) -> Indices:
        leading = (order[rows.start : rows.stop + 1] & ~row_bits).view(np.float64)
        places: Indices = np.flatnonzero(leading[1:] == leading[:-1]) + rows.start
        return places

    by_block(pack, len(order))
    sort(order.view(np.float64))
    shared = np.concatenate(by_block(sharing_with_the_next, len(order)))
    is_suspect = np.zeros(len(order), np.bool_)
    is_suspect[shared] = is_suspect[shared + 1] = True
    order &= row_bits
    rows = order[suspects := np.flatnonzero(is_suspect)]
    order[suspects] = rows[np.argsort(scores[rows], kind="stable")]
    return order
