"""The AUC straight from the rows, with as little sorting as an exact count of pairs allows."""

import math
from collections.abc import Sequence
from itertools import batched, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibrant.cores import BLOCK_ROWS, by_block, side_by_side
from calibrant.evidence.sample import Sample, known
from calibrant.evidence.sorting import outcomes_of, sorted_keys, sorting_is_quick, sorting_order
from calibrant.evidence.tally import Indices, ratio, running_total, weighted_sum
from calibrant.policy.ruler import Ruler, locate
from calibrant.policy.scales import Floats

_PLACING_PAYS_FROM = 30_000
_RANGES_PAY_FROM = 8 * BLOCK_ROWS
_MOST_RANGES = 128  # with the outcome, a row's range then fits in a byte


def roc_auc(sample: Sample) -> float | None:
    """None if the tally is as quick."""
    is_plain = sample.scale == "probability" and sample.mass is None
    if len(sample) >= _PLACING_PAYS_FROM and not (is_plain and sorting_is_quick()):
        return _by_places(known(sample))
    return _by_ranks(sample) if is_plain and len(sample) else None


def _by_ranks(sample: Sample) -> float:
    keys = sorted_keys(sample.scores, sample.events, sample.scale)
    ranks = np.flatnonzero(outcomes_of(keys))
    events = len(ranks)
    # An event sorts right after the non-events that it ties with, and their keys differ by one.
    own = keys.take(ranks)
    firsts = np.flatnonzero(keys.take(ranks - 1) == own - 1)
    tied_events = np.searchsorted(own, own[firsts], side="right") - firsts
    tied_others = ranks[firsts] - np.searchsorted(keys, own[firsts] - 1)
    beaten = int(ranks.sum()) - events * (events - 1) // 2 - int(tied_events @ tied_others) / 2
    return float(ratio(beaten, events * (len(keys) - events)))


class _Side(NamedTuple):
    """Rows of one outcome."""

    scores: Floats
    mass: Floats | None

    @property
    def total(self) -> float:
        return len(self.scores) if self.mass is None else float(self.mass.sum())

    def take(self, rows: Indices) -> _Side:
        mass = None if self.mass is None else self.mass.take(rows, mode="clip")
        return _Side(self.scores.take(rows, mode="clip"), mass)

    def part(self, rows: slice) -> _Side:
        return _Side(self.scores[rows], None if self.mass is None else self.mass[rows])


def _by_places(sample: Sample) -> float:
    rows = _Side(sample.scores, sample.mass)
    if len(sample) < _RANGES_PAY_FROM:
        sides = [[rows.take(np.flatnonzero(each))] for each in (sample.events, ~sample.events)]
    else:
        sides = _in_ranges(rows, sample.events)
    won, events, others = np.array(list(side_by_side(_pairs, batched(sides, 2, strict=True)))).T
    won = won.sum() + events @ running_total(others)[:-1]
    return float(np.clip(ratio(won, events.sum() * others.sum()), 0, 1))


def _in_ranges(rows: _Side, events: NDArray[np.bool_]) -> list[list[_Side]]:
    """For each range of score that fits the processor's cache: its events, then its other rows."""
    size = min(len(events) // (2 * BLOCK_ROWS), _MOST_RANGES)
    seen = np.sort(rows.scores[:: len(events) // (16 * _MOST_RANGES)])
    ruler = Ruler(seen[np.arange(1, size) * len(seen) // size], rows.scores)

    def dealt(block: slice) -> list[_Side]:
        codes = ruler.roughly(rows.scores[block]).astype(np.uint8) * 2 + ~events[block]
        order = np.argsort(codes, kind="stable")
        ordered, ends = rows.part(block).take(order), np.cumsum(np.bincount(codes, None, 2 * size))
        return [ordered.part(slice(*span)) for span in pairwise([0, *ends.tolist()])]

    return list(map(list, zip(*by_block(dealt, len(events), 2 * BLOCK_ROWS), strict=True)))


def _pairs(pieces: Sequence[Sequence[_Side]]) -> tuple[float, float, float]:
    """In one range: the pairs that events win, and the weight of each outcome."""
    events, others = map(_joined, pieces)
    totals = events.total, others.total
    if len(events.scores) < len(others.scores):
        return math.prod(totals) - _won(others, events), *totals
    return _won(events, others), *totals


def _joined(pieces: Sequence[_Side]) -> _Side:
    if len(pieces) == 1:
        return pieces[0]
    masses = [piece.mass for piece in pieces if piece.mass is not None]
    scores = np.concatenate([piece.scores for piece in pieces])
    return _Side(scores, np.concatenate(masses) if masses else None)


def _won(many: _Side, few: _Side) -> float:
    """The pairs that the `many` win, a tie counting half. Only the `few` are sorted."""
    if not len(few.scores):
        return 0.0
    few = (
        _Side(np.sort(few.scores), None)
        if few.mass is None
        else few.take(sorting_order(few.scores))
    )
    below = np.arange(len(few.scores) + 1.0) if few.mass is None else running_total(few.mass)
    firsts = np.flatnonzero(np.append(True, few.scores[1:] != few.scores[:-1]))
    distinct, below = few.scores[firsts], np.append(below[firsts], below[-1])
    places = locate(distinct, many.scores)
    beaten = below.take(places, mode="clip")
    tied = np.flatnonzero(np.append(np.nan, distinct).take(places, mode="clip") == many.scores)
    beaten[tied] = (beaten[tied] + below[places[tied] - 1]) / 2
    return weighted_sum(beaten, many.mass)
