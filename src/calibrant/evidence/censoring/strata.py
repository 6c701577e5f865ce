"""Which rows share a curve of censoring.

A cell is one combination of the groupings' values. Neighbouring cells are merged until each
stratum has enough rows that were followed to the horizon.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.evidence.censoring.fates import Fate, Fates
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import MAX_PARTS, Source, require_few_parts
from calibrant.policy.categories import Categories, cross
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats

Cell = tuple[Any, ...]
_LEAST_FOLLOWED = 3
# Where so many rows should have reached the horizon, it is no luck that hardly any did.
_SURE_FOLLOWED = 10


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
            places = locate(self.bands.edges, rows.models[self.bands.model])
            columns.append(Categories(places, tuple(range(len(self.bands.edges) + 1))))
        return cross(columns) if columns else Categories(np.zeros(len(rows), np.intp), ((),))


class CellFates(NamedTuple):
    """The fates of the rows in each cell."""

    layout: Layout
    fates: Mapping[Cell, Fates]

    @staticmethod
    def of(source: Source, layout: Layout) -> CellFates:
        sums: dict[Cell, Any] = {}
        unseen: Any = True
        for cells, table, labels in source.map_chunks(partial(_count, layout)):
            unseen = unseen and labels
            for cell, own in zip(cells, table, strict=True):
                sums[cell] = sums.get(cell, 0) + own
        fates = {cell: Fates(*own.tolist()) for cell, own in sums.items() if own.any()}
        if fates and unseen:
            raise InputError(
                f"No row has the competing label {listed(unseen, 6)}. It is to be one of the "
                "outcome's labels, and not the name of a column. If no such event occurred, leave "
                "out competing (--competing)."
            )
        return CellFates(layout, fates)

    @property
    def total(self) -> Fates:
        return self.together(self.fates)

    def together(self, cells: Iterable[Cell]) -> Fates:
        return reduce(Fates.plus, map(self.fates.__getitem__, cells), Fates())

    def parts(self, grouping: str) -> dict[Hashable, Fates]:
        groups = _grouped(self.fates, self.layout.groupings.index(grouping))
        return {key: self.together(cells) for key, cells in groups.items()}

    def without_young(self) -> CellFates:
        """Less the parts and runs of bands that are young, and too large to be so by luck."""
        kept = self
        for place in range(len(self.layout.groupings) + bool(self.layout.bands)):
            groups = list(_grouped(kept.fates, place).values())
            require_few_parts(len(groups))
            if place == len(self.layout.groupings):
                runs = groupby(groups, lambda cells: self.together(cells).is_beyond_weighing)
                groups = [[cell for cells in run for cell in cells] for _, run in runs]
            total = kept.total
            least = _SURE_FOLLOWED * total.eventless / max(total.followed, 1e-9)
            old = (
                cells
                for cells in groups
                if not (
                    (part := self.together(cells)).is_beyond_weighing and part.eventless >= least
                )
            )
            kept = self._replace(fates={cell: self.fates[cell] for cells in old for cell in cells})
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


def _count(layout: Layout, rows: Sample) -> tuple[Sequence[Cell], Any, Sequence[str]]:
    cells = layout.cells(rows)
    places = cells.codes * len(Fate) + rows.fates
    table = np.bincount(places, rows.counts, len(cells.levels) * len(Fate))
    return (
        cells.levels,
        table.reshape(-1, len(Fate)),
        rows.follow_up.unseen if rows.follow_up else (),
    )
