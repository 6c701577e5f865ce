"""A chart as plain SVG, which needs no script to show, print or save."""

import json
import math
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from calibrant.report.drawing import panel as marks
from calibrant.report.drawing import styles
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import RIGHT_MARGIN, Panel
from calibrant.report.drawing.styles import FAINT, GRID, INK, Style, fitted, text_width
from calibrant.report.markup import Content, Markup, joined, tag
from calibrant.report.text import shortened

Place = tuple[float, ...]

_FONT = "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif"
_MUTED = "#5b6573"
_MARGIN, _TITLE_SIZE = 16, 15
_KEY_LINE, _KEY_BOX = "M0 0H20", "M0-5H20V5H0z"
# All shapes of one radius have about the same area.
_SHAPES = {
    "circle": "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
    "square": "M-.89-.89H.89V.89H-.89z",
    "diamond": "M0-1.25L1.25 0L0 1.25L-1.25 0z",
    "triangle": "M0-1.4L1.3.9H-1.3z",
    "wedge": "M0 1.4L1.3-.9H-1.3z",
}


def inline(chart: Chart, width: float, css_class: str | None = None) -> Markup:
    """Without its title, to be set in a page."""
    return _svg(chart, *_body(chart, width), width, class_=css_class)


def whole(chart: Chart, width: int) -> str:
    inner = width - 2 * _MARGIN
    body, height = _body(chart, inner)
    title = fitted(chart.title, 0.94 * inner * styles.FONT_SIZE / _TITLE_SIZE)
    content = [
        tag("rect", width="100%", height="100%", fill="#fff"),
        _text(title, _MARGIN, 28, colour=INK, font_size=_TITLE_SIZE, font_weight=700),
        tag("g", body, transform=f"translate({_MARGIN} 42)"),
    ]
    return str(_svg(chart, content, height + 42 + _MARGIN, width))


def _svg(chart: Chart, content: Content, height: float, width: float, **more: object) -> Markup:
    width, height = round(width), round(height)
    box = {"viewBox": f"0 0 {width} {height}", "width": width, "height": height}
    face = {
        "font_family": _FONT,
        "font_size": styles.FONT_SIZE,
        "role": "img",
        "aria_label": chart.title,
    }
    described = tag("desc", chart.caption), content
    return tag("svg", described, xmlns="http://www.w3.org/2000/svg", **box, **face, **more)


def _body(chart: Chart, width: float) -> tuple[Content, float]:
    keys: dict[str, Markup] = {}
    parts, y = [], 0.0
    for row in chart.panels(width):
        x = 0.0
        for panel in row:
            parts.append(_panel(panel, x, y, keys))
            x += panel.width
        y += max(panel.outer_height for panel in row)
    x, y = 0.0, y + 14
    for label, key in keys.items():
        text = fitted(label, width - 28)
        if x and x + 26 + text_width(text) > width:
            x, y = 0, y + 18
        parts.append(tag("g", key, _text(text, 25, 4), transform=f"translate({x:.1f} {y:.1f})"))
        x += 38 + text_width(text)
    return parts, y + (10 if keys else -14)


def _panel(panel: Panel, x: float, y: float, keys: dict[str, Markup]) -> Markup:
    """The keys of its marks are added to `keys`. Marks that share a label share a key."""
    clipped, above = list[Markup](), list[Markup]()
    for mark in panel.marks:
        if isinstance(mark, marks.Bars):
            clipped.append(_bars(panel, mark))
            above.append(_text(mark.name, -7, panel.down(0.4 * mark.side) + 4, "end", font_size=10))
        elif isinstance(mark, marks.Cursor):
            stops = [round(panel.across(panel.x.held(each)), 1) for each in mark.stops]
            cursor = {"class_": "cursor", "data_stops": json.dumps(stops), "visibility": "hidden"}
            above.append(tag("path", d=f"M0 0V{panel.height}", stroke=INK, **cursor))
        else:
            mark = panel.held(mark) if isinstance(mark, marks.Point) else mark
            drawn, key = _mark(panel, mark)
            (above if isinstance(mark, marks.Point | marks.Whisker) else clipped).append(drawn)
            if drawn and mark.label and key not in keys.get(mark.label, ""):
                keys[mark.label] = joined(keys.get(mark.label), key)
    title = fitted(panel.y.title, panel.width / 1.06)
    return tag(
        "g",
        _text(title, -panel.left, -13, colour=INK, font_weight=600) if title else None,
        _y_guides(panel) if panel.shows_y else None,
        _x_guides(panel) if panel.shows_x else None,
        tag("svg", clipped, width=float(panel.span), height=float(panel.height)),
        above,
        transform=f"translate({x + panel.left:.1f} {y + panel.top:.1f})",
    )


def _mark(
    panel: Panel, mark: marks.Line | marks.Band | marks.Shade | marks.Point
) -> tuple[Markup, Markup]:
    """The mark, which is empty if it has no place, and its key."""
    style = mark.style
    match mark:
        case marks.Point(x, y, _, _, radius, tip):
            drawn = _marker(style, panel.across(x), panel.down(y), radius, tip)
            return Markup() if math.isnan(x + y) else drawn, _marker(style, 10, 0, 4)
        case marks.Shade(start, end):
            box = _box(panel, start, end, panel.y.low, panel.y.high)
            return _fill(style, box), _fill(style, _KEY_BOX)
        case marks.Band(xs, lows, highs):
            columns = (
                (panel.across(x), *(panel.down(panel.y.held(y)) for y in ends))
                for x, *ends in zip(xs, lows, highs, strict=True)
            )
            path = "".join(
                _path([*((x, low) for x, low, _ in run), *((x, high) for x, _, high in run[::-1])])
                for run in _runs(columns)
            )
            return _fill(style, path), _fill(style, _KEY_BOX)
    points: Iterable[Place] = zip(mark.xs, mark.ys, strict=True)
    if isinstance(mark, marks.Whisker):
        points = ((panel.x.held(x), panel.y.held(y)) for x, y in points)
        style = style._replace(dash=None)
    path = "".join(map(_path, _runs((panel.across(x), panel.down(y)) for x, y in points)))
    return _stroke(style, path), _stroke(style, _KEY_LINE)


def _bars(panel: Panel, bars: marks.Bars) -> Markup:
    boxes = zip(pairwise(bars.edges), bars.heights, strict=True)
    path = "".join(_box(panel, *ends, 0, bars.side * size, 0.4) for ends, size in boxes if size)
    return _fill(bars.style, path, 0.75)


def _box(panel: Panel, start: float, end: float, low: float, high: float, inset: float = 0) -> str:
    left, right = (panel.across(panel.x.held(x)) for x in (start, end))
    if not right > left:
        return ""
    bottom, top, inset = panel.down(low), panel.down(high), min(inset, (right - left) / 4)
    return f"M{left + inset:.1f} {bottom:.1f}H{right - inset:.1f}V{top:.1f}H{left + inset:.1f}z"


def _y_guides(panel: Panel) -> Iterator[Markup]:
    for value, text in panel.y_ticks:
        yield tag("path", d=f"M0 {panel.down(value):.1f}H{panel.span:.1f}", stroke=GRID)
        yield _text(text, -7, panel.down(value) + 4, "end")


def _x_guides(panel: Panel) -> Iterator[Markup]:
    span, height = panel.span, panel.height
    path = f"M0 {height:.1f}H{span:.1f}"
    for value, text in panel.x_ticks:
        path += f"M{panel.across(value):.1f} {height:.1f}v4"
        centre = min(panel.across(value), span + RIGHT_MARGIN - text_width(text) / 2)
        yield _text(text, centre, height + 17, "middle")
    yield _stroke(FAINT, path)
    if panel.x.title:
        title = fitted(panel.x.title, span + 2 * RIGHT_MARGIN)
        yield _text(title, span / 2, height + 36, "middle", INK)


def _runs(places: Iterable[Place]) -> Iterator[list[Place]]:
    for is_drawable, run in groupby(places, lambda place: all(abs(at) < 1e7 for at in place)):
        if is_drawable:
            yield list(run)


def _path(places: Iterable[Place]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in places)


def _stroke(style: Style, path: str) -> Markup:
    pen = {"stroke": style.colour, "stroke_width": style.width, "stroke_dasharray": style.dash}
    return tag("path", d=path, fill="none", **pen, stroke_linejoin="round") if path else Markup()


def _fill(style: Style, path: str, opacity: float = 0.15) -> Markup:
    return tag("path", d=path, fill=style.colour, fill_opacity=opacity) if path else Markup()


def _marker(style: Style, x: float, y: float, radius: float, tip: str | None = None) -> Markup:
    return tag(
        "path",
        tip and tag("title", shortened(tip, 300)),
        d=_SHAPES[style.shape],
        transform=f"translate({x:.1f} {y:.1f})scale({radius:.2f})",
        fill="#fff" if style.hollow else style.colour,
        stroke=style.colour if style.hollow else "#fff",
        stroke_width=round((1.4 if style.hollow else 0.7) / radius, 3),
    )


def _text(
    text: str, x: float, y: float, anchor: str | None = None, colour: str = _MUTED, **more: object
) -> Markup:
    return tag("text", text, x=round(x, 1), y=round(y, 1), text_anchor=anchor, fill=colour, **more)
