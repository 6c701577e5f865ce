"""Each stratum's Kaplan-Meier curve of censoring, and the weights that are its inverse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from calibrant.evidence.censoring.fates import Fate
from calibrant.evidence.censoring.strata import Cell, CellFates, Layout
from calibrant.evidence.counting import count
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.evidence.tally import Indices, Tally, running_total, stacked
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats

# A stream's times are rounded up to so many steps of the horizon, which keeps days apart.
_STEPS = 4096


class _Curve(NamedTuple):
    """The weight of a row that ends up to each of the `times` of censoring, and after them all.

    Rows that are censored `last` of all have none to stand in for them, and count as non-events.
    """

    times: Floats
    weights: Floats
    last: float = np.inf

    @staticmethod
    def of(ends: Tally | None, followed: float) -> _Curve:
        """Censoring is the event of `ends`. At a tie, the other rows have left before it."""
        if ends is None:
            return _Curve(np.empty(0), np.ones(1))
        later = running_total(ends.weights[::-1])[-2::-1] + followed
        at = np.flatnonzero(ends.events)
        steps = 1 + ends.events[at] / np.where(later[at] > 0, later[at], np.inf)
        last = ends.scores[-1] if not followed and ends.events[-1] else np.inf
        return _Curve(ends.scores[at], np.append(1, np.cumprod(steps)), last)

    def before(self, times: Floats) -> Floats:
        return self.weights[locate(np.nextafter(self.times, np.inf), times)]


@dataclass(frozen=True, eq=False)
class _Strata:
    """A stratum is `closed` if its follow-up ends on the horizon."""

    layout: Layout
    of_cell: Mapping[Cell, int]
    closed: Sequence[bool]
    step: float | None

    def rows(self, chunk: Sample) -> Iterator[tuple[int, Indices | slice, Sample]]:
        """Each stratum's places in the chunk, and its rows with their times as their scores."""
        assert chunk.times is not None
        times = chunk.times if self.step is None else np.ceil(chunk.times / self.step)
        ends = Sample(chunk.events, times, "raw", counts=chunk.mass, fates=chunk.fates)
        for stratum, places in self._places(chunk):
            own = ends.take(places)
            if self.closed[stratum]:
                is_on = own.fates == Fate.CENSORED_ON_HORIZON
                own = replace(own, fates=np.where(is_on, np.int8(Fate.BEYOND), own.fates))
            yield stratum, places, own

    def _places(self, chunk: Sample) -> Iterator[tuple[int, Indices | slice]]:
        if self.layout == Layout(()):
            yield 0, slice(None)
            return
        cells = self.layout.cells(chunk)
        # Rows that have no stratum come first, and are passed over.
        codes = np.array([self.of_cell.get(cell, -1) + 1 for cell in cells.levels], np.int16)
        order = np.argsort(codes := codes[cells.codes], kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(codes))[:-1])[1:]
        yield from ((stratum, places) for stratum, places in enumerate(groups) if len(places))

    def ends(self, chunk: Sample) -> list[tuple[int, Tally | None, float]]:
        """By stratum: the tally of the times up to the horizon, and the weight beyond it."""
        found = []
        for stratum, _, own in self.rows(chunk):
            is_beyond = own.fates == Fate.BEYOND
            early = own.take(np.flatnonzero(~is_beyond))
            early = replace(early, events=early.fates >= Fate.CENSORED)
            beyond = np.count_nonzero(is_beyond) if own.mass is None else own.mass @ is_beyond
            found.append((stratum, count(early) if len(early) else None, float(beyond)))
        return found


@dataclass(frozen=True, eq=False)
class Curves:
    strata: _Strata
    curves: Sequence[_Curve]

    @staticmethod
    def of(source: Source, kept: CellFates, strata: Sequence[Sequence[Cell]]) -> Curves:
        follow_up = source.first_chunk().follow_up
        assert follow_up is not None
        plan = _Strata(
            kept.layout,
            {cell: place for place, cells in enumerate(strata) for cell in cells},
            [kept.together(cells).ends_on_horizon for cells in strata],
            follow_up.horizon / _STEPS if source.streams else None,
        )
        tallies: list[Tally | None] = [None] * len(strata)
        followed = [0.0] * len(strata)
        for chunk in source.map_chunks(plan.ends):
            for stratum, ends, beyond in chunk:
                known = tallies[stratum]
                tallies[stratum] = stacked([known, ends]) if known and ends else known or ends
                followed[stratum] += beyond
        return Curves(plan, list(map(_Curve.of, tallies, followed, strict=True)))

    def weigh(self, chunk: Sample) -> Sample:
        """The rows that have a stratum, each with its uplift."""
        uplifts = np.full(len(chunk), np.nan)
        for stratum, places, own in self.strata.rows(chunk):
            curve = self.curves[stratum]
            weights = ((own.fates == Fate.BEYOND) | (own.scores == curve.last)) * curve.weights[-1]
            ended = np.flatnonzero(own.fates <= Fate.COMPETING)
            weights[ended] = curve.before(own.scores[ended])
            uplifts[places] = weights
        weighed, is_out = replace(chunk, uplifts=uplifts), np.isnan(uplifts)
        return weighed.take(np.flatnonzero(~is_out)) if is_out.any() else weighed
