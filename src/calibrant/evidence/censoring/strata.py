"""Which rows share a curve of censoring.

A cell is one combination of the groupings' values. Neighbouring cells are merged until each
stratum has enough rows that were followed to the horizon.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from calibrant.evidence.categories import Categories, cross
from calibrant.evidence.censoring.fates import Fate, Fates
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import MAX_PARTS, Source, require_few_parts
from calibrant.policy.scales import Floats

Cell = tuple[Any, ...]
_LEAST_FOLLOWED = 3
# Where so many rows should have reached the horizon, it is no luck that hardly any did.
_SURE_FOLLOWED = 10
# With fewer censored rows than this, a part lacks survivors because of its events.
_MUCH_CENSORED = 0.2


class Bands(NamedTuple):
    """Ranges of the scores of the `model` at this place."""

    model: int
    edges: Floats


class Layout(NamedTuple):
    """What makes the cells: these groupings and then, if there are any, the bands of score."""

    groupings: tuple[str, ...]
    bands: Bands | None = None

    def cells(self, rows: Sample) -> Categories:
        columns = [rows.groupings[name] for name in self.groupings]
        if self.bands:
            places = np.searchsorted(self.bands.edges, rows.models[self.bands.model], "right")
            columns.append(Categories(places, tuple(range(len(self.bands.edges) + 1))))
        return cross(columns) if columns else Categories(np.zeros(len(rows), np.intp), ((),))


class Cohort(NamedTuple):
    """The fates of the rows in each cell."""

    layout: Layout
    fates: Mapping[Cell, Fates]

    @staticmethod
    def of(source: Source, layout: Layout) -> "Cohort":
        sums: dict[Cell, Any] = {}
        for cells, table in source.map_chunks(partial(_count, layout)):
            for cell, own in zip(cells, table, strict=True):
                sums[cell] = sums.get(cell, 0) + own
        fates = {cell: Fates(*own.tolist()) for cell, own in sums.items() if own.any()}
        return Cohort(layout, fates)

    @property
    def total(self) -> Fates:
        return self.together(self.fates)

    def together(self, cells: Iterable[Cell]) -> Fates:
        return reduce(Fates.plus, map(self.fates.__getitem__, cells), Fates())

    def parts(self, grouping: str) -> dict[Hashable, Fates]:
        groups = _grouped(self.fates, self.layout.groupings.index(grouping))
        require_few_parts(len(groups))
        return {key: self.together(cells) for key, cells in groups.items()}

    def without_young(self) -> "Cohort":
        """Less the parts that are too young, and too large for that to be luck."""
        kept = self
        for place, grouping in enumerate(self.layout.groupings):
            total = kept.total
            share = total.followed / max(total.eventless, 1)
            gone = {
                key
                for key, part in kept.parts(grouping).items()
                if part.is_young
                and part.eventless * share >= _SURE_FOLLOWED
                and part.unknown > _MUCH_CENSORED * sum(part)
            }
            fates = {cell: own for cell, own in kept.fates.items() if cell[place] not in gone}
            kept = kept._replace(fates=fates)
        return kept

    def strata(self, judged: str | None = None) -> list[list[Cell]]:
        """Each part of the grouping that is `judged` has strata of its own, or none if young."""
        places = list(range(len(self.layout.groupings) + bool(self.layout.bands)))
        least = max(_LEAST_FOLLOWED, self.total.followed / MAX_PARTS)
        if judged is None:
            return list(self._divided(list(self.fates), places, least))
        parts = _grouped(self.fates, places.pop(self.layout.groupings.index(judged))).values()
        return [
            stratum
            for cells in parts
            if not self.together(cells).is_young
            for stratum in self._divided(cells, places, least)
        ]

    def _divided(
        self, cells: list[Cell], places: Sequence[int], least: float
    ) -> Iterator[list[Cell]]:
        if not places:
            yield cells
            return
        runs, run, fates = list[list[Cell]](), list[Cell](), Fates()
        for group in _grouped(cells, places[0]).values():
            run += group
            fates = fates.plus(self.together(group))
            if fates.followed >= least:
                runs.append(run)
                run, fates = [], Fates()
        last = runs.pop() if runs else []
        for each in (*runs, last + run):
            yield from self._divided(each, places[1:], least)


def _grouped(cells: Iterable[Cell], place: int) -> dict[Hashable, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[cell[place]].append(cell)
    return dict(sorted(groups.items()))


def _count(layout: Layout, rows: Sample) -> tuple[Sequence[Cell], Any]:
    cells = layout.cells(rows)
    places = cells.codes * len(Fate) + rows.fates
    table = np.bincount(places, rows.counts, len(cells.levels) * len(Fate))
    return cells.levels, table.reshape(-1, len(Fate))
