"""Differences with their intervals, drawn around zero."""

from collections.abc import Mapping

from calibrant.evidence.estimate import Estimate
from calibrant.report.drawing.axes import slots, spanning
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker, in_rows
from calibrant.report.drawing.styles import MAIN, REFERENCE
from calibrant.report.numbers import with_span


def draw_gaps(by_title: Mapping[str, Mapping[str, Estimate]], width: float) -> Panels:
    """A panel for each title, with a line for each name."""
    columns, panels = 2 if width > 600 else 1, []
    for title, gaps in by_title.items():
        ends = [abs(end) for gap in gaps.values() for end in (gap.value, gap.low, gap.high)]
        reach = spanning("", ends).high
        x, y = spanning("", [-reach, reach]), slots(list(gaps), title, downward=True)
        panel = Panel(x, y, width / columns, ROW_HEIGHT * len(gaps))
        panel.bottom += 14
        panel.upright(0, REFERENCE)
        for place, gap in enumerate(gaps.values()):
            label = "clear of zero" if gap.lacks_zero else "could be noise"
            style = MAIN._replace(hollow=not gap.lacks_zero)
            panel.add(Whisker([gap.low, gap.high], [place, place], MAIN))
            panel.add(Point(gap.value, place, style, label, 4.5, with_span(gap, 5)))
        panels.append(panel)
    return in_rows(panels, columns)
