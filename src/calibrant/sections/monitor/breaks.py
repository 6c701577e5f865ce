"""One break of calibration: when it was, in what way, and what would mend it."""

import math
from collections.abc import Sequence

from calibrant.evidence.tally import Tally, ratio
from calibrant.records import Record
from calibrant.report.wording import amount, figure, plural, rate_percent
from calibrant.sections.monitor.history import Series
from calibrant.stats.watching.cells import together
from calibrant.stats.watching.diagnosis import Method, Way, diagnose
from calibrant.stats.watching.episodes import Episode


class Break(Record, kw_only=True):
    """It `began` about then, or most likely from `earliest` to `latest`, if it came all at once.

    Up to when it was `last_seen`, the scores from `low` to `high` had `observed_expected` times the
    events that they forecast; `events` counts those, unless there are weights or clusters. `method`
    names the map that would mend it, which has a `slope` and an `intercept` unless it is "auto".
    """

    began: str
    earliest: str
    latest: str
    shown_at: str
    last_seen: str
    is_over: bool
    way: Way
    low: float
    high: float
    observed_expected: float
    events: int | None
    method: Method
    slope: float
    intercept: float

    @property
    def when(self) -> str:
        """The start, with any doubt about it."""
        doubt = f" (perhaps {self.earliest} to {self.latest})" * (self.earliest != self.latest)
        return self.began + doubt

    @property
    def sentence(self) -> str:
        """When, in what way, and what would mend it."""
        if self.is_over:
            span = f"From {self.when} to {self.last_seen}"
            span = span if self.last_seen != self.when else f"In {self.when}"
            return f"{span}, {self._how('were')}. Later batches do not show that."
        if self.observed_expected == 0 and self.way != "stretch":
            return f"Since {self.when}, there is no event at all. Are the outcomes missing?"
        cure = {
            "shift": f"A shift of {self.intercept:+.2f} in log-odds",
            "platt": f"A slope of {self.slope:.2f} and an intercept of {self.intercept:+.2f}",
            "auto": "A smooth curve",
        }[self.method]
        cure = f"{cure} (the map {self.method}) would mend that."
        if self.slope <= 0:
            cure = "No map can mend that; check their direction and the labels."
        return f"Since {self.when}, {self._how('are')}. {cure}"

    def _how(self, are: str) -> str:
        ratio = self.observed_expected
        counted = f"with {figure(ratio)} times the expected events"
        if self.events and ratio:
            noun = plural("event", self.events)
            counted = f"with {self.events:,} {noun} for {amount(self.events / ratio)} expected"
        side = "too low" if ratio > 1 else "too high"
        match self.way:
            case "level":
                return f"the scores {are} {side}, {counted}"
            case "spread" if self.slope <= 0:
                return f"higher scores {are} no riskier than lower ones"
            case "spread":
                spread = "too extreme" if self.slope < 1 else "too timid"
                return f"the scores {are} {spread} (slope {self.slope:.2f}), {counted}"
            case "stretch":
                ends = dict.fromkeys(map(rate_percent, (self.low, self.high)))
                return f"the scores of about {' to '.join(ends)} {are} {side}, {counted}"
            case "shape":
                return f"the scores {are} off in a way that no line describes, {counted}"


def rows_of(series: Series, first: int, last: int) -> Tally:
    return together([cells for cells in series.cells[first : last + 1] if cells])


def break_of(episode: Episode, series: Series, names: Sequence[str]) -> Break:
    way, method, line, off = diagnose(rows_of(series, episode.began, episode.last_seen))
    are_counts = all(cells.units is None for cells in series.cells if cells)
    *places, is_over = episode
    began, earliest, latest, shown_at, last_seen = (names[place] for place in places)
    return Break(
        began=began,
        earliest=earliest,
        latest=latest,
        shown_at=shown_at,
        last_seen=last_seen,
        is_over=is_over,
        way=way,
        low=off.scores[0],
        high=off.scores[-1],
        observed_expected=ratio(off.total_events, off.expected.sum()),
        events=round(off.total_events) if are_counts else None,
        method=method,
        slope=line.slope if line else math.nan,
        intercept=line.intercept if line else math.nan,
    )
