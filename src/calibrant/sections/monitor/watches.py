"""The evidence against all the rows and against each segment, and the break that an alarm shows."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np

import calibrant as cb
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats
from calibrant.records import Absent, Record, Table
from calibrant.report.blocks import Blocks, TextTable
from calibrant.report.drawing.axes import Axis, slots
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Line, Panel, Panels, Point, in_rows
from calibrant.report.drawing.styles import BY_STATUS, MAIN, SECOND
from calibrant.report.numbers import DASH, count
from calibrant.report.wording import amount, figure, left_out, rate_percent
from calibrant.sections.monitor.history import Entry, History, Sums
from calibrant.sections.section import Section
from calibrant.stats.watching.cells import together
from calibrant.stats.watching.diagnosis import Method, Way, diagnose
from calibrant.stats.watching.process import Process, Rules

Status = Literal["ok", "alarm"]
TOPIC = "Has calibration broken?"
ALL_ROWS = "all rows"
_MOST_CHARTS = 7
_MOST_EVIDENCE = 1e100
# Of the segments' false alarms, this share is kept for those that appear in later batches.
_FOR_NEWCOMERS = 0.1


class Break(Record):
    """It began about `began`, and most likely from `earliest` to `latest`.

    From then `until` the strongest evidence, the scores from `low` to `high` had `events`, and
    `expected` so many. Under weights or clusters these count as plain rows do. `method` names the
    map that would mend it, which has a `slope` and an `intercept` unless it is "auto".
    """

    began: str
    earliest: str
    latest: str
    until: str
    way: Way
    low: float
    high: float
    events: float
    expected: float
    method: Method
    slope: float = math.nan
    intercept: float = math.nan

    @property
    def when(self) -> str:
        doubt = f" (from {self.earliest} to {self.latest})" * (self.earliest != self.latest)
        return f"{'about ' * bool(doubt)}{self.began}{doubt}"

    @property
    def how(self) -> str:
        counted = f"{amount(self.events)} events for {amount(self.expected)} expected"
        side = "too low" if self.events > self.expected else "too high"
        match self.way:
            case "level":
                return f"the scores are {side}, with {counted}"
            case "spread":
                spread = "too extreme" if self.slope < 1 else "too timid"
                return f"the scores are {spread}, with a slope of {self.slope:.2f} and {counted}"
            case "stretch":
                ends = dict.fromkeys(map(rate_percent, (self.low, self.high)))
                return f"the scores of about {' to '.join(ends)} are {side}, with {counted}"
            case "shape":
                return f"the scores are off in a way that no line describes, with {counted}"

    @property
    def cure(self) -> str:
        return {
            "shift": f"a shift of {self.intercept:+.2f} in log-odds",
            "platt": f"a slope of {self.slope:.2f} and an intercept of {self.intercept:+.2f}",
            "auto": "a smooth curve",
        }[self.method] + f" (the map {self.method})"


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
    broke: Break | Absent
    path: Floats
    log_peak: float


class Watches(Table[Watch], Section):
    """All the rows, and then each segment."""

    def view(self, report: "cb.Monitoring", /) -> Blocks:
        names = [batch.name for batch in report.batches if batch.events is not None]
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
        held = watch.path.clip(y.low, y.high).tolist()
        panel.add(Line(range(len(held)), held, MAIN, "evidence, held within the frame"))
        panel.add(Point(len(held) - 1, held[-1], MAIN, radius=3))
        if watch.alarm_at:
            at = names.index(watch.alarm_at)
            panel.add(Point(at, held[at], BY_STATUS["red"], "alarm", 5, watch.alarm_at))
        panels.append(panel)
    return [panels[:1], *in_rows(panels[1:], columns)]


def find_watches(history: History, rules: Rules) -> Watches:
    """The false alarms are shared out: half to all the rows, and half among any segments."""
    judged = [entry for entry in history if entry.has_outcomes]
    names, series = [entry.name for entry in judged], _series(judged)
    founders = len(judged[0].segments) if judged else 0
    shares = [0.5 if founders else 1.0] + [(1 - _FOR_NEWCOMERS) / 2 / (founders or 1)] * founders
    shares += [_FOR_NEWCOMERS / 2 / (k * (k + 1)) for k in range(1, len(series) - founders)]
    return Watches(
        _watch(name, names, batches, rules, 1 / (share * rules.false_alarm_rate))
        for (name, batches), share in zip(series, shares, strict=True)
    )


def _series(judged: Sequence[Entry]) -> list[tuple[str, list[Sums | None]]]:
    """The batches of all the rows, and of each segment in the order of its first appearance."""
    by_key: list[Mapping[str, Sums]] = [{s.key: s for s in entry.segments} for entry in judged]
    names = {key: sums.name for batch in reversed(by_key) for key, sums in batch.items()}
    keys = dict.fromkeys(key for batch in by_key for key in batch)
    segments = [(names[key], [batch.get(key) for batch in by_key]) for key in keys]
    return [(ALL_ROWS, [entry.whole for entry in judged]), *segments]


def _watch(
    name: str, names: Sequence[str], batches: Sequence[Sums | None], rules: Rules, level: float
) -> Watch:
    process = Process([sums.cells if sums else None for sums in batches], rules)
    path = np.exp(process.log_evidence.clip(-math.log(_MOST_EVIDENCE), math.log(_MOST_EVIDENCE)))
    alarms, broke = np.flatnonzero(path >= level), None
    if len(alarms):
        # Later batches may be sound again, so the change is dated up to its strongest evidence.
        last = int(process.log_evidence.argmax())
        chances = process.starts(last)
        first = int(chances.argmax())
        low, high = np.searchsorted(np.cumsum(chances), [0.025, 0.975])
        rows = together([sums.cells for sums in batches[first : last + 1] if sums])
        broke = _break(
            rows, *(names[at] for at in (first, min(low, first), max(high, first), last))
        )
    return Watch(
        name,
        "alarm" if broke else "ok",
        sum(sums.rows for sums in batches if sums),
        sum(sums.events for sums in batches if sums),
        path[-1] if len(path) else 0.0,
        level,
        names[alarms[0]] if broke else None,
        broke,
        path,
        process.log_evidence.max(initial=-math.inf),
    )


def _break(rows: Tally, began: str, earliest: str, latest: str, until: str) -> Break:
    way, method, line, off = diagnose(rows)
    ends, counts = off.scores[[0, -1]], (off.total_events, off.expected.sum())
    figures = (line.slope, line.intercept) if line else (math.nan, math.nan)
    return Break(began, earliest, latest, until, way, ends[0], ends[1], *counts, method, *figures)
