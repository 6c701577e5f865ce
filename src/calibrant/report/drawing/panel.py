"""One pair of axes, and the marks drawn between them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from calibrant.report.drawing.axes import Axis, Tick
from calibrant.report.drawing.styles import (
    FAINT,
    GRID,
    INK,
    Style,
    fitted,
    lettering,
    text_width,
)
from calibrant.report.markup import Markup, joined, tag

Values = Sequence[Any]
Point = tuple[float, float]

_RIGHT_MARGIN = 14
_LINE_HEIGHT = 16
_KEY_LINE, _KEY_BOX = "M0 0H20", "M0-5H20V5H0z"


class Panel:
    """Marks take a document's values. One that has a `label` adds a key to the legend.

    `height` is that of the plotting area; `width` includes the labels beside it.
    """

    def __init__(self, x: Axis, y: Axis, width: float, height: float, least_left: int = 31) -> None:
        self.x, self.y, self.width, self.height = x, y, width, height
        wanted = y.ticks(len(y.names) or max(round(height / 55), 2))
        self._y_ticks = [(value, fitted(text, 0.36 * width)) for value, text in wanted]
        widest = max((text_width(text) for _, text in self._y_ticks), default=0)
        self.left = max(round(widest) + 9, least_left)
        self.span = width - self.left - _RIGHT_MARGIN
        self.top = 26 if y.title else 6
        self.bottom = 42 if x.title else 24
        self.shows_x = self.shows_y = True
        self.keys: dict[str, Markup] = {}
        self._clipped: list[Markup] = []
        self._above: list[Markup] = []

    @property
    def outer_height(self) -> float:
        return self.top + self.height + (self.bottom if self.shows_x else 2)

    def across(self, value: Any) -> float:
        return self.x.share(value) * self.span

    def down(self, value: Any) -> float:
        return (1 - self.y.share(value)) * self.height

    def line(self, xs: Values, ys: Values, style: Style, label: str = "") -> None:
        """It breaks where a value is missing."""
        points = [(self.across(x), self.down(y)) for x, y in zip(xs, ys, strict=True)]
        path = "".join(map(_path, _runs(points)))
        self._add(self._clipped, path and style.stroke(path), label, style.stroke(_KEY_LINE))

    def diagonal(self, style: Style, label: str = "") -> None:
        self.line([self.x.low, self.x.high], [self.x.low, self.x.high], style, label)

    def level(self, y: Any, style: Style, label: str = "") -> None:
        self.line([self.x.low, self.x.high], [y, y], style, label)

    def upright(self, x: Any, style: Style, label: str = "") -> None:
        if 0 <= self.x.share(x) <= 1:
            self.line([x, x], [self.y.low, self.y.high], style, label)

    def band(self, xs: Values, lows: Values, highs: Values, style: Style, label: str = "") -> None:
        columns = [
            (self.across(x), *(_within(self.down(y), self.height) for y in ends))
            for x, *ends in zip(xs, lows, highs, strict=True)
        ]
        path = "".join(
            _path([*((x, low) for x, low, _ in run), *((x, high) for x, _, high in run[::-1])])
            for run in _runs(columns)
        )
        self._add(self._clipped, path and style.fill(path), label, style.fill(_KEY_BOX))

    def shade(self, start: Any, end: Any, style: Style, label: str = "") -> None:
        path = self._box(start, end, self.y.low, self.y.high)
        self._add(self._clipped, path and style.fill(path), label, style.fill(_KEY_BOX))

    def bars(self, edges: Values, heights: Values, style: Style) -> None:
        boxes = zip(pairwise(edges), heights, strict=True)
        path = "".join(self._box(*ends, 0, height, 0.4) for ends, height in boxes if height)
        self._clipped.append(style.fill(path or "M0 0", 0.75))

    def whisker(self, xs: Values, ys: Values, style: Style, label: str = "") -> None:
        """An interval between two points, cut short at the frame."""
        ends = [self._held(x, y) for x, y in zip(xs, ys, strict=True)]
        path, solid = "".join(map(_path, _runs(ends))), replace(style, dash=None)
        self._add(self._above, path and solid.stroke(path), label, solid.stroke(_KEY_LINE))

    def point(
        self,
        x: Any,
        y: Any,
        style: Style,
        label: str = "",
        radius: float = 4,
        tip: str | None = None,
    ) -> None:
        """One that lies beyond the frame is drawn on it, as an open arrowhead."""
        across, down = self._held(x, y)
        if math.isnan(across + down):
            return
        key = style.marker(10, 0, 4)
        if abs(down - self.down(y)) + abs(across - self.across(x)) > 0.5:
            style = replace(style, shape="triangle" if down == 0 else "wedge", hollow=True)
            label, key = "off the scale", style.marker(10, 0, 4)
        self._add(self._above, style.marker(across, down, radius, tip), label, key)

    def attach(self, mark: Markup) -> None:
        """Add an element whose coordinates come from `across` and `down`."""
        self._above.append(mark)

    def draw(self, x: float, y: float) -> Markup:
        title = fitted(self.y.title, self.width / 1.06)
        return tag(
            "g",
            lettering(title, -self.left, -13, colour=INK, font_weight=600) if title else None,
            self._y_guides() if self.shows_y else None,
            self._x_guides() if self.shows_x else None,
            tag("svg", self._clipped, width=float(self.span), height=float(self.height)),
            self._above,
            transform=f"translate({x + self.left:.1f} {y + self.top:.1f})",
        )

    def _add(self, layer: list[Markup], mark: str, label: str, key: Markup) -> None:
        if mark:
            layer.append(Markup(mark))
            # Marks that share a label, such as a curve and its band, share a key.
            if label and key not in self.keys.get(label, ""):
                self.keys[label] = joined(self.keys.get(label), key)

    def _held(self, x: Any, y: Any) -> Point:
        return _within(self.across(x), self.span), _within(self.down(y), self.height)

    def _box(self, start: Any, end: Any, low: Any, high: Any, inset: float = 0) -> str:
        (left, bottom), (right, top) = self._held(start, low), self._held(end, high)
        if not right > left:
            return ""
        inset = min(inset, (right - left) / 4)
        return f"M{left + inset:.1f} {bottom:.1f}H{right - inset:.1f}V{top:.1f}H{left + inset:.1f}z"

    def _y_guides(self) -> Iterator[Markup]:
        for value, text in _uncrowded(self._y_ticks, self.y, self.height, upright=True):
            down = self.down(value)
            yield tag("path", d=f"M0 {down:.1f}H{self.span:.1f}", stroke=GRID)
            yield lettering(text, -7, down + 4, "end")

    def _x_guides(self) -> Iterator[Markup]:
        # Few names are shortened to their slots; of many, only some are shown.
        slot = self.span / max(len(self.x.names), 1) - 13
        names = [fitted(name, slot if slot > 50 else 90) for name in self.x.names]
        room = max(map(text_width, names)) + 12 if names else 70
        wanted = replace(self.x, names=names).ticks(max(int(self.span / room), 2))
        path = f"M0 {self.height:.1f}H{self.span:.1f}"
        for value, text in _uncrowded(wanted, self.x, self.span, upright=False):
            path += f"M{self.across(value):.1f} {self.height:.1f}v4"
            centre = min(self.across(value), self.span + _RIGHT_MARGIN - text_width(text) / 2)
            yield lettering(text, centre, self.height + 17, "middle")
        yield FAINT.stroke(path)
        if self.x.title:
            title = fitted(self.x.title, self.span + 2 * _RIGHT_MARGIN)
            yield lettering(title, self.span / 2, self.height + 36, "middle", INK)


def _within(place: float, length: float) -> float:
    return place if math.isnan(place) else min(max(place, 0), length)


def _runs(points: Iterable[tuple[float, ...]]) -> Iterator[list[Any]]:
    for is_drawable, run in groupby(points, lambda point: all(abs(at) < 1e7 for at in point)):
        if is_drawable:
            yield list(run)


def _path(points: Iterable[Point]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _uncrowded(ticks: list[Tick], axis: Axis, length: float, upright: bool) -> Iterator[Tick]:
    """Leave out each label that would touch a more wanted one."""
    taken: list[tuple[float, float]] = []
    for value, text in ticks:
        place = axis.share(value) * length
        reach = _LINE_HEIGHT / 2 if upright else text_width(text) / 2 + 3
        if all(abs(place - other) >= reach + its_reach for other, its_reach in taken):
            taken.append((place, reach))
            yield value, text
