"""One pair of axes, and the marks between them, in the values' own units.

A mark that has a `label` adds a key to the legend. Whiskers, points and shades stop at the frame.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from calibrant.policy.scales import Floats
from calibrant.report.drawing.axes import Axis, Tick
from calibrant.report.drawing.styles import Style, fitted, text_width

Values = Sequence[float] | Floats
RIGHT_MARGIN = 14
HEIGHT, ROW_HEIGHT = 250, 26
_LINE_HEIGHT = 16


class Line(NamedTuple):
    """It breaks where a value is missing."""

    xs: Values
    ys: Values
    style: Style
    label: str = ""


class Whisker(Line):
    """An interval between two points."""


class Band(NamedTuple):
    xs: Values
    lows: Values
    highs: Values
    style: Style
    label: str = ""


class Shade(NamedTuple):
    start: float
    end: float
    style: Style
    label: str = ""


class Bars(NamedTuple):
    """Their `name` stands beside the axis, on the side that they grow to."""

    edges: Values
    heights: Values
    style: Style
    name: str
    side: int


class Point(NamedTuple):
    x: float
    y: float
    style: Style
    label: str = ""
    radius: float = 4
    tip: str | None = None


class Cursor(NamedTuple):
    """A hidden line, which a page's explorer moves between these values."""

    stops: Values


Mark = Line | Band | Shade | Bars | Point | Cursor


class Panel:
    """`height` is that of the plotting area; `width` includes the labels beside it."""

    def __init__(self, x: Axis, y: Axis, width: float, height: float, least_left: int = 31) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        wanted = y.ticks(len(y.names) or max(round(height / 55), 2))
        wanted = [(value, fitted(text, 0.36 * width)) for value, text in wanted]
        self.y_ticks = _uncrowded(wanted, y, height, upright=True)
        widest = max((text_width(text) for _, text in wanted), default=0)
        self.left = max(round(widest) + 9, least_left)
        self.span = width - self.left - RIGHT_MARGIN
        self.top = 26 if y.title else 6
        self.bottom = 42 if x.title else 24
        self.shows_x = self.shows_y = True
        self.marks: list[Mark] = []

    @property
    def outer_height(self) -> float:
        return self.top + self.height + (self.bottom if self.shows_x else 2)

    @property
    def x_ticks(self) -> list[Tick]:
        """Few names are shortened to their slots; of many, only some are shown."""
        slot = self.span / max(len(self.x.names), 1) - 13
        names = [fitted(name, slot if slot > 50 else 90) for name in self.x.names]
        room = max(map(text_width, names)) + 12 if names else 70
        wanted = replace(self.x, names=names).ticks(max(int(self.span / room), 2))
        return _uncrowded(wanted, self.x, self.span, upright=False)

    def across(self, value: float) -> float:
        return self.x.share(value) * self.span

    def down(self, value: float) -> float:
        return (1 - self.y.share(value)) * self.height

    def add(self, *marks: Mark) -> None:
        self.marks += marks

    def diagonal(self, style: Style, label: str = "") -> None:
        self.add(Line([self.x.low, self.x.high], [self.x.low, self.x.high], style, label))

    def level(self, y: float, style: Style, label: str = "") -> None:
        self.add(Line([self.x.low, self.x.high], [y, y], style, label))

    def upright(self, x: float, style: Style, label: str = "") -> None:
        if 0 <= self.x.share(x) <= 1:
            self.add(Line([x, x], [self.y.low, self.y.high], style, label))

    def held(self, point: Point) -> Point:
        """One that lies beyond the frame is drawn on it, as an open arrowhead."""
        x, y = self.x.held(point.x), self.y.held(point.y)
        moved = abs(self.down(y) - self.down(point.y)) + abs(self.across(x) - self.across(point.x))
        if moved > 0.5:
            shape = "triangle" if y == self.y.high else "wedge"
            style = point.style._replace(shape=shape, hollow=True)
            point = point._replace(style=style, label="off the scale")
        return point._replace(x=x, y=y)


Panels = Sequence[Sequence[Panel]]


def in_rows(panels: Sequence[Panel], columns: int) -> Panels:
    return [panels[start : start + columns] for start in range(0, len(panels), columns)]


def _uncrowded(ticks: list[Tick], axis: Axis, length: float, upright: bool) -> list[Tick]:
    """Leave out each label that would touch a more wanted one."""
    kept: dict[Tick, tuple[float, float]] = {}
    for value, text in ticks:
        place = axis.share(value) * length
        reach = _LINE_HEIGHT / 2 if upright else text_width(text) / 2 + 3
        if all(abs(place - other) >= reach + its_reach for other, its_reach in kept.values()):
            kept[value, text] = place, reach
    return list(kept)
