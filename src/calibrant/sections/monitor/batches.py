"""Each batch by itself: its events against the forecast, and how far its scores have drifted."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from calibrant.evidence.estimate import Estimate
from calibrant.evidence.tally import ratio
from calibrant.records import Absent, Record, Table
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable
from calibrant.report.drawing.axes import slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panel, Panels, Point, Whisker
from calibrant.report.drawing.styles import MAIN, REFERENCE
from calibrant.report.numbers import DASH, count, number, with_span
from calibrant.report.wording import left_out, rate_percent, with_interval
from calibrant.sections.monitor.history import Entry, History
from calibrant.sections.section import Section
from calibrant.stats.rates import critical_normal, wilson
from calibrant.stats.stability import stability_index

_TOPIC = "What did each batch show?"
_CONFIDENCE = 0.95
_MOST_SHOWN = 120
# By custom, a population has moved from this index on.
_MOVED = 0.1


class Batch(Record):
    """`psi` compares its scores with the first batch's. Without outcomes it has no `events`."""

    _named_by = "name"
    name: str
    rows: int
    events: int | Absent
    mean_score: float
    observed_expected: Estimate
    psi: Estimate

    @property
    def has_drifted(self) -> bool:
        return self.psi.low >= _MOVED


class Batches(Table[Batch], Section):
    """In the order in which they were first given, with their outcomes or without."""

    def view(self, report: object, /) -> Blocks:
        shown = self[-_MOST_SHOWN:]
        if len(self) > 1:
            yield Answer("Scores", self._drift())
        cut = left_out(shown, self, "last")
        if any(batch.events is not None for batch in shown):
            caption = (
                f"Above 1 the scores were too low. Intervals are for one batch at a time.{cut}"
            )
            draw = partial(_draw, shown, lambda batch: batch.observed_expected, 1)
            yield Chart("batches", _TOPIC, "Observed / expected", caption, draw, True)
        if len(self) > 1:
            caption = f"The population stability index against {self[0].name}; {_MOVED} is a move."
            draw = partial(_draw, shown, lambda batch: batch.psi, _MOVED)
            yield Chart("drift", _TOPIC, "Drift of the scores", caption + cut, draw, True)
        header = ["batch", "rows", "events", "mean score", "observed / expected", "PSI"]
        rows = [
            [
                *(batch.name, count(batch.rows), count(batch.events), number(batch.mean_score)),
                DASH if batch.events is None else with_span(batch.observed_expected, 2),
                number(batch.psi.value, 3),
            ]
            for batch in self
        ]
        if rows:
            table = TextTable(_TOPIC, "Batches", [header, *rows], shown=Shown.ALWAYS, keep="last")
            yield table.filled()
        yield Method(
            "Drift", "The PSI is over the first batch's tenths. It never raises the alarm."
        )

    def _drift(self) -> str:
        first, last = self[0], self[-1]
        moved = "have moved since" if last.has_drifted else "are not shown to have moved far from"
        means = f"{rate_percent(first.mean_score)} to {rate_percent(last.mean_score)}"
        waits = " Its outcomes are still to come." * (last.events is None)
        return (
            f"In {last.name} they {moved} {first.name}: the PSI is {with_interval(last.psi, 2)}, "
            f"and their mean went from {means}.{waits}"
        )


def _draw(
    batches: Sequence[Batch], measure: Callable[[Batch], Estimate], mark: float, width: float
) -> Panels:
    found = list(map(measure, batches))
    y = spanning("", [mark, *(end for each in found for end in (each.value, each.low, each.high))])
    panel = Panel(slots([batch.name for batch in batches]), y, width, 150)
    panel.level(mark, REFERENCE)
    for place, (batch, each) in enumerate(zip(batches, found, strict=True)):
        if math.isfinite(each.value):
            panel.add(Whisker([place, place], [each.low, each.high], MAIN._replace(width=1.2)))
            panel.add(Point(place, each.value, MAIN, "", 3, f"{batch.name}: {with_span(each, 3)}"))
    return [[panel]]


def find_batches(history: History) -> Batches:
    if not history:
        return Batches()
    ordered = sorted(history, key=lambda entry: entry.order)
    tenths = ordered[0].whole.cells.tenths()
    baseline = ordered[0].whole.cells.shares(tenths)

    def batch(entry: Entry) -> Batch:
        sums, cells = entry.whole, entry.whole.cells
        psi = Estimate(math.nan, reason="it is the first batch")
        if entry is not ordered[0]:
            psi = stability_index(cells.shares(tenths), baseline).psi
        mean = float(np.average(cells.scores, weights=cells.weights))
        events = sums.events if entry.has_outcomes else None
        return Batch(entry.name, sums.rows, events, mean, _observed_expected(entry, mean), psi)

    return Batches(map(batch, ordered))


def _observed_expected(entry: Entry, mean: float) -> Estimate:
    if not entry.has_outcomes:
        return Estimate(math.nan, reason="there are no outcomes yet")
    cells = entry.whole.cells
    rate, rows = cells.events.sum() / cells.weights.sum(), cells.plain.total
    low, high = wilson(rate * rows, rows, critical_normal(_CONFIDENCE))
    return Estimate(ratio(rate, mean), ratio(low, mean), ratio(high, mean), _CONFIDENCE, "Wilson")
