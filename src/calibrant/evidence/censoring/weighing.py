"""From rows with times to rows that are weighted by their chance of staying uncensored."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence.censoring.curves import Curves
from calibrant.evidence.censoring.fates import FollowUp, Weighed
from calibrant.evidence.censoring.strata import Bands, Cell, CellFates, Layout
from calibrant.evidence.census import Population
from calibrant.evidence.gather import Request, gather, tally_of
from calibrant.evidence.grids import quantile_cuts
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample, require_rows
from calibrant.evidence.source import Source, viewed
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats, margins

# In the order in which they divide the rows.
GROUPINGS = {
    "strata": ("stratum", "strata"),
    "date": ("period", "periods"),
    "by": ("segment", "segments"),
    "grade": ("grade", "grades"),
}
# One curve for all scores is the usual estimate, so it takes this many errors to leave it.
_SURE_IMBALANCE = 4.0
# Narrower at the ends, where the scores are far apart.
_BANDS = np.sin(np.linspace(0, np.pi / 2, 41)[1:-1]) ** 2
_NOTABLE_SHARE = 0.005
_LEFT_OUT = (
    "{:,} rows are too young to judge, as hardly any like them were followed to the horizon ({}). "
    "They take no part in any figure that needs outcomes."
)
_BY_SCORE = (
    "Rows with {} scores are censored sooner, so censoring is estimated within bands of the score. "
    "Figures differ from those of one Kaplan-Meier curve, which strata=False (--no-strata) gives."
)


@dataclass(frozen=True, eq=False)
class Weighing:
    """`rows` are the `plain` ones, weighed. `kept` lacks the parts that are too young."""

    plain: Source
    rows: Source
    whole: CellFates
    kept: CellFates
    strata: list[list[Cell]]

    def population(self, weighed: Evidence) -> Population:
        return Population(self.plain, gather(self.plain, Request(weighed.resampling)), weighed)

    def for_judging(self, grouping: str) -> Source:
        """The rows, weighed so that no part of this grouping borrows another's censoring."""
        strata = self.kept.strata(grouping)
        if {*map(frozenset, strata)} == {*map(frozenset, self.strata)}:
            return self.rows
        return viewed(self.plain, Curves.of(self.plain, self.kept, strata).weigh)

    def unjudged(self, grouping: str) -> dict[Any, str]:
        """The parts that cannot be judged at the horizon, and why."""
        kept = self.kept.parts(grouping)
        return {
            key: f"too young to judge: {kept.get(key, part).shortfall}"
            if key in kept or part.is_young
            else "all its rows lie in parts that are too young to judge"
            for key, part in self.whole.parts(grouping).items()
            if key not in kept or kept[key].is_young
        }


def weigh(plain: Source) -> Weighing:
    first = plain.first_chunk()
    assert first.follow_up is not None
    layout = Layout(tuple(name for name in GROUPINGS if name in first.groupings))
    weighing = _within(plain, first.follow_up, layout)
    if not first.follow_up.by_score or weighing.rows.first_chunk().uplifts is None:
        return weighing
    imbalances = _imbalances(weighing.rows)
    model = int(np.argmax(np.abs(imbalances)))
    if abs(imbalances[model]) < _SURE_IMBALANCE:
        return weighing
    tally = tally_of(viewed(plain, partial(_of_model, model)))
    below = tally.events_below + tally.non_events_below
    edges = np.unique(quantile_cuts(tally, below, _BANDS))
    side = "risky" if imbalances[model] < 0 else "safe"
    banded = layout._replace(bands=Bands(model, edges))
    return _within(plain, first.follow_up, banded, _BY_SCORE.format(side))


def _within(plain: Source, follow_up: FollowUp, layout: Layout, *notes: str) -> Weighing:
    whole = CellFates.of(plain, layout)
    require_rows(len(whole.fates), plain.first_chunk().dropped)
    kept = whole.without_young()
    total, strata = kept.total, kept.strata()
    if total.falls_short:
        raise InputError(
            f"The horizon of {follow_up.horizon:g} is beyond nearly all follow-up: "
            f"{total.shortfall}. Check that it is in the unit of the times, or choose an earlier "
            "one."
        )
    weighed = Weighed(
        competing=round(total.competing),
        left_out=round(sum(whole.total) - sum(total)),
        strata=len(strata),
        within=layout.groupings + ("score",) * bool(layout.bands),
        young_scores=_young_scores(whole, kept, plain.first_chunk()),
    )
    follow_up = follow_up._replace(weighed=weighed)
    if weighed.left_out:
        follow_up = follow_up._replace(all_rows=gather(plain, Request()))
        notes += (_LEFT_OUT.format(weighed.left_out, _named_young(whole, kept, weighed)),)
    rows = viewed(plain, partial(_noted, follow_up, Remarks(notes=frozenset(notes))))
    if whole.total.unknown or any(kept.together(cells).unknown for cells in strata):
        rows = viewed(rows, Curves.of(plain, kept, strata).weigh)
    return Weighing(plain, rows, whole, kept, strata)


def _young_scores(whole: CellFates, kept: CellFates, rows: Sample) -> str | None:
    if (bands := whole.layout.bands) is None:
        return None
    gone = {cell[-1] for cell in whole.fates} - {cell[-1] for cell in kept.fates}
    size = sum(whole.together(cell for cell in whole.fates if cell[-1] in gone))
    if size < _NOTABLE_SHARE * sum(whole.total):
        return None
    form = (rows.form, *rows.rival_forms)[bands.model]
    ends = np.array([-np.inf, *bands.edges, np.inf])[[min(gone), max(gone) + 1]]
    low, high = sorted(form.mirrored(ends))
    said = [f"from {low:.3g}"] * bool(low > -np.inf) + [f"up to {high:.3g}"] * bool(high < np.inf)
    return " ".join(["scores", *said]) if max(gone) - min(gone) < len(gone) else "some scores"


def _named_young(whole: CellFates, kept: CellFates, weighed: Weighed) -> str:
    named = [weighed.young_scores] if weighed.young_scores else []
    for grouping in whole.layout.groupings:
        if gone := len(whole.parts(grouping)) - len(kept.parts(grouping)):
            named.append(f"{gone:,} {GROUPINGS[grouping][gone > 1]}")
    return ", ".join(named) or "a few scores"


def _noted(follow_up: FollowUp, remarks: Remarks, rows: Sample) -> Sample:
    return replace(rows, follow_up=follow_up, remarks=rows.remarks + remarks)


def _of_model(model: int, rows: Sample) -> Sample:
    return replace(rows, scores=np.ascontiguousarray(rows.models[model]), clusters=None)


def _imbalances(rows: Source) -> Floats:
    """For each model, by how many errors weighing has moved the mean of its scores.

    It moves only by chance, unless censoring depends on the score.
    """
    moved, squares, first, second = np.sum(list(rows.map_chunks(_balance_sums)), axis=0).T
    imbalances: Floats = ratio(moved, np.sqrt(np.maximum(second - ratio(first**2, squares), 0)))
    return np.nan_to_num(imbalances, posinf=0, neginf=0)


def _balance_sums(rows: Sample) -> Floats:
    assert rows.uplifts is not None
    gained = rows.uplifts - 1 if rows.weights is None else (rows.uplifts - 1) * rows.weights
    counted = gained if rows.counts is None else gained * rows.counts
    squares, sums = counted * gained, []
    for scores in rows.models:
        values = margins(scores, rows.scale)
        values = values if rows.scale == "raw" else values.clip(-10, 10)
        sums.append([counted @ values, squares.sum(), squares @ values, squares @ values**2])
    return np.array(sums)
