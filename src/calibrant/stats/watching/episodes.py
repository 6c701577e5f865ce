"""The breaks that the evidence shows, each with when it began, was shown, and was last seen."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from calibrant.stats.watching.cells import Cells
from calibrant.stats.watching.process import Process, Rules

# A break is over once later batches have cut its evidence to under a hundredth.
_FALL = 5.0
# Of the segments' false alarms, this share is kept for those that appear in later batches.
_FOR_NEWCOMERS = 0.1


class Episode(NamedTuple):
    """Places among the batches. The start is `began`, or most likely `earliest` to `latest`."""

    began: int
    earliest: int
    latest: int
    shown_at: int
    last_seen: int
    is_over: bool


def episodes(
    process: Process, batches: Sequence[Cells | None], rules: Rules, level: float
) -> Iterator[Episode]:
    """After each one, the search begins afresh with the next batch."""
    offset = 0
    while len(alarms := np.flatnonzero((path := process.log_evidence) >= math.log(level))):
        shown, last = int(alarms[0]), int(path.argmax())
        # A later and larger break must not be taken for the one that raised this alarm.
        while (first := int((chances := process.starts(last)).argmax())) > shown:
            last = int(path[:first].argmax())
        low, high = np.searchsorted(np.cumsum(chances), [0.025, 0.975]).tolist()
        places = first, min(low, first), min(max(high, first), shown), shown, last
        began, earliest, latest, shown, seen = (offset + place for place in places)
        yield Episode(began, earliest, latest, shown, seen, bool(path[-1] < path[last] - _FALL))
        offset = seen + 1
        process = Process(batches[offset:], rules)


def alarm_levels(first_batches: Sequence[int], rules: Rules) -> list[float]:
    """For all the rows, and then for segments that first appeared in these batches.

    Half of the false alarms go to all the rows. Segments that came together have equal shares.
    """
    arrivals = sorted(set(first_batches))

    def share(batch: int) -> float:
        turn = arrivals.index(batch)
        of_all = _FOR_NEWCOMERS / (turn * (turn + 1)) if turn else 1 - _FOR_NEWCOMERS
        return of_all / 2 / first_batches.count(batch)

    shares = [0.5 if first_batches else 1.0, *map(share, first_batches)]
    return [1 / (each * rules.false_alarm_rate) for each in shares]
