"""The evidence against all the rows and against each segment, and the break that an alarm shows."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

import calibrant as cb
from calibrant.records import Absent, Record, Table
from calibrant.report.blocks import Blocks, TextTable
from calibrant.report.drawing.axes import Axis, slots
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Line, Panel, Panels, Point, in_rows
from calibrant.report.drawing.styles import BY_STATUS, MAIN, SECOND
from calibrant.report.numbers import DASH, count
from calibrant.report.wording import figure, left_out
from calibrant.sections.monitor.breaks import Break, break_of
from calibrant.sections.monitor.history import History, Series, judged_names, series_in
from calibrant.sections.section import Section
from calibrant.stats.watching.episodes import alarm_levels, episodes
from calibrant.stats.watching.process import Process, Rules

Status = Literal["ok", "alarm"]
TOPIC = "Has calibration broken?"
_MOST_CHARTS = 7
_MOST_EVIDENCE = 1e100


class Watch(Record):
    """All the rows, or a segment. An alarm stands from when the `evidence` reached `alarm_level`.

    `path` is the evidence after each batch that has outcomes, up to 1e100, and `log_peak` is the
    logarithm of the most that it has been.
    """

    _named_by = "name"
    name: str
    status: Status
    rows: int
    events: int
    evidence: float
    alarm_level: float
    alarm_at: str | Absent
    breaks: Table[Break]
    path: tuple[float, ...]
    log_peak: float

    @property
    def broke(self) -> Break | Absent:
        """The last of its `breaks`, if there is any."""
        return self.breaks[-1] if self.breaks else None


class Watches(Table[Watch], Section):
    """All the rows, and then each segment."""

    def view(self, report: cb.Monitoring, /) -> Blocks:
        names = judged_names(report.history)
        if not names:
            return
        whole, *segments = self
        segments.sort(key=lambda each: -each.log_peak)
        shown = [whole, *segments[: _MOST_CHARTS - 1]]
        caption = (
            "The evidence that the scores are off by more than the tolerance. A model within it "
            f"seldom reaches the line, however long it runs.{left_out(shown, self, 'worst')}"
        )
        yield Chart("evidence", TOPIC, "Evidence", caption, partial(_draw, names, shown), True)
        rows = [
            [
                *(each.name, each.status, count(each.rows), count(each.events)),
                *(_evidence(each.evidence), figure(each.alarm_level), each.alarm_at or DASH),
            ]
            for each in (whole, *segments)
        ]
        header = ["", "status", "rows", "events", "evidence", "alarm level", "alarm at"]
        yield TextTable(
            TOPIC, "What is watched", [header, *rows], (), (0, 1), keep="first"
        ).filled()


def _evidence(value: float) -> str:
    return f"{value:.2g}" if value >= 1e6 or value < 0.001 else figure(value, 2)


def _draw(names: Sequence[str], watches: Sequence[Watch], width: float) -> Panels:
    columns, panels = 2 if width > 600 else 1, []
    for place, watch in enumerate(watches):
        y = Axis(watch.name, 1e-3, 1e3 * watch.alarm_level, "log")
        panel = Panel(slots(names), y, width / columns if place else width, 110 if place else 190)
        panel.level(watch.alarm_level, SECOND, "alarm level")
        held = np.clip(watch.path, y.low, y.high).tolist()
        panel.add(Line(range(len(held)), held, MAIN, "evidence, held within the frame"))
        panel.add(Point(len(held) - 1, held[-1], MAIN, radius=3))
        if watch.alarm_at:
            at = names.index(watch.alarm_at)
            panel.add(Point(at, held[at], BY_STATUS["red"], "alarm", 5, watch.alarm_at))
        panels.append(panel)
    return [panels[:1], *in_rows(panels[1:], columns)]


def find_watches(history: History, rules: Rules) -> Watches:
    names, every = judged_names(history), series_in(history)
    arrivals = [list(map(bool, series.batches)).index(True) for series in every[1:]]
    levels = zip(every, alarm_levels(arrivals, rules), strict=True)
    return Watches(_watch(series, names, rules, level) for series, level in levels)


def _watch(series: Series, names: Sequence[str], rules: Rules, level: float) -> Watch:
    process = Process(series.cells, rules)
    path = np.exp(process.log_evidence.clip(-math.log(_MOST_EVIDENCE), math.log(_MOST_EVIDENCE)))
    found = episodes(process, series.cells, rules, level)
    breaks = Table(break_of(each, series, names) for each in found)
    return Watch(
        series.name,
        "alarm" if breaks else "ok",
        sum(sums.rows for sums in series.batches if sums),
        sum(sums.events for sums in series.batches if sums),
        path[-1] if len(path) else 0.0,
        level,
        breaks[0].shown_at if breaks else None,
        breaks,
        tuple(path.tolist()),
        process.log_evidence.max(initial=-math.inf),
    )
