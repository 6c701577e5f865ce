"""How the rows have moved between ranges of scores, or between grades: the PSI and its parts."""

import re
from collections.abc import Collection, Hashable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.evidence.census import Census, Population, Shares, take_census
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import Tally
from calibrant.policy.categories import MISSING_NAME, Categories
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats
from calibrant.records import Record, Table, Tabulated
from calibrant.report.blocks import Blocks, Shown, TextTable
from calibrant.report.drawing.axes import Axis, slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker
from calibrant.report.drawing.styles import FAINT, MAIN
from calibrant.report.numbers import count, number, percent, with_span
from calibrant.report.wording import figure, left_out
from calibrant.stats.reliability.bins import Binning
from calibrant.stats.stability import stability_index

TOPIC = "Has the population moved?"
_MOST_ROWS = 30


class Share(Record):
    """A range of scores or a grade: its share of the rows then and now, and its part of the PSI."""

    _named_by = "name"
    name: str
    reference_rows: int
    rows: int
    reference_share: float
    share: float
    contribution: float


class Shifts(Tabulated[Share]):
    """`p_value` tests that nothing has moved, and `noise` is the PSI that chance would give."""

    psi: Estimate
    p_value: float
    noise: float
    rows: Table[Share]

    @property
    def largest(self) -> Table[Share]:
        """The rows by their contribution, the largest first."""
        return Table(sorted(self.rows, key=lambda row: -row.contribution))

    def _exhibits(self, name: str, noun: str) -> Blocks:
        shown = self.rows[:_MOST_ROWS]
        caption = f"The PSI is {with_span(self.psi, 3)}.{left_out(shown, self.rows, 'first')}"
        title, draw = f"Share of the rows by {noun}", partial(_draw, shown)
        yield Chart(name, TOPIC, title, caption, draw)
        rows = [[noun, "rows", "reference", "now", "part of PSI"]]
        for row in self:
            shares = map(percent, (row.reference_share, row.share))
            rows.append([row.name, count(row.rows), *shares, number(row.contribution)])
        notes = [f"Chance alone would give about {number(self.noise)}."] * (self.noise > 0)
        title = f"PSI by {noun}: {with_span(self.psi)}"
        yield TextTable(TOPIC, title, rows, notes, shown=Shown.IN_DETAIL, is_wide=False)


def _draw(rows: Sequence[Share], width: float) -> Panels:
    most = spanning("", [0, *(max(row.share, row.reference_share) for row in rows)]).high
    y = slots([row.name for row in rows], downward=True)
    x = Axis("Share of the rows", 0, most, percent=True)
    panel = Panel(x, y, width, 0.85 * ROW_HEIGHT * len(rows))
    for place, row in enumerate(rows):
        tip = f"{row.name}: from {percent(row.reference_share)} to {percent(row.share)}"
        panel.add(
            Whisker([row.reference_share, row.share], [place, place], FAINT),
            Point(row.reference_share, place, FAINT._replace(hollow=True), "reference", 4, tip),
            Point(row.share, place, MAIN, "now", 4, tip),
        )
    return [[panel]]


def shifts_between(now: Shares, then: Shares, names: Sequence[str]) -> Shifts:
    index = stability_index(now, then)
    counts = (np.rint(each.rows).astype(np.int64) for each in (then, now))
    rows = map(Share, names, *counts, then.values, now.values, index.contributions, strict=True)
    return Shifts(index.psi, index.p_value, index.noise, Table(rows))


def of_scores(now: Population, then: Population, n_bins: int) -> Shifts:
    """In ranges that share the reference's rows equally."""
    tally = then.evidence.tally
    edges = _edges(tally, n_bins)
    censuses = [
        take_census(each.source, each.evidence, partial(_in_ranges, edges)) for each in (now, then)
    ]
    keys = [at for at in range(len(edges) + 1) if any(at in each.sums for each in censuses)]
    names = _ranges(tally.form.mirrored(edges).tolist(), tally.form.reverse)
    new, old = (each.of(keys) for each in censuses)
    return shifts_between(new, old, [names[key] for key in keys])


def _edges(reference: Tally, n_bins: int) -> Floats:
    """Midway between scores, so that rounding cannot move a tied one, such as a grade's PD.

    An end range of one tied score stops as far beyond it, or it could hide any shift that way.
    """
    starts = reference.starts(Binning(n_bins, "quantile").edges(reference))[1:]
    inner = (reference.scores[starts - 1] + reference.cuts[starts]) / 2
    lowest, highest = reference.cuts[0], reference.scores[-1]
    if not len(inner):
        room = max(abs(lowest), abs(highest)) / 100 + 1e-12
        return np.array([lowest - room, highest + room])
    below = [2 * lowest - inner[0]] if starts[0] == 1 else []
    above = [2 * highest - inner[-1]] if starts[-1] == len(reference) - 1 else []
    return np.concatenate([below, inner, above])


def _in_ranges(edges: Floats, chunk: Sample) -> Categories:
    return Categories(locate(edges, chunk.scores), tuple(range(len(edges) + 1)))


def _ranges(edges: Sequence[float], reverse: bool) -> list[str]:
    """With as few digits as tell the edges apart, and show the half of a point."""
    spellings = (
        [figure(edge, digits) for edge in edges]
        for digits in range(3 + (max(map(abs, edges)) > 10), 18)
    )
    ends = next(each for each in spellings if len(set(each)) == len(set(edges)))
    inner = [" to ".join(pair[:: -1 if reverse else 1]) for pair in pairwise(ends)]
    first, last = ("over {}", "{} and under") if reverse else ("under {}", "{} and over")
    return [first.format(ends[0]), *inner, last.format(ends[-1])]


def by_grade(chunk: Sample) -> Categories:
    return chunk.groupings["grade"]


def in_order_of_risk(*censuses: Census) -> list[Hashable]:
    """Every grade, by its mean score in the first census that has it.

    Where the first one's grades are so in the order of their names, all go by their names.
    """
    risks: dict[Hashable, float] = {}
    for census in reversed(censuses):
        keys = [key for key in census.sums if key != (MISSING_NAME,)]
        if keys:
            shares = census.of(keys)
            risks |= zip(keys, shares.scores / shares.weights, strict=True)
    by_risk = sorted(risks, key=lambda key: (risks[key], key))
    present = [key for key in by_risk if key in censuses[0].sums]
    for falls in (False, True):
        if len(present) > 2 and present == sorted(present, key=by_name, reverse=falls):
            return sorted(risks, key=by_name, reverse=falls)
    return by_risk


def by_name(key: Any) -> list[tuple[int, str]]:
    """With 2 before 10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d{1,18})|(\D+)", key[0])]


def require_shared_grades(present: Collection[Any], others: Collection[Any], whose: str) -> None:
    """Two spellings of one scale would otherwise show as a complete change."""
    own, other = ([key for (key,) in keys if key != MISSING_NAME] for keys in (present, others))
    if set(own).isdisjoint(other):
        raise InputError(
            f"{whose} ({listed(sorted(other), 4) or 'all missing'}) share no name with the grades "
            f"({listed(sorted(own), 4) or 'all missing'}). Spell them the same way in both."
        )
