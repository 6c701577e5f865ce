"""A chart on matplotlib axes, from the same panels and marks as its SVG."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from calibrant.errors import InputError
from calibrant.report.drawing import panel as marks
from calibrant.report.drawing.axes import Axis, Tick
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Panel, Panels
from calibrant.report.drawing.styles import GRID, Style, fitted, text_width


class _Plain(TypedDict):
    parse_math: bool
    usetex: bool


# A pixel of the SVG is a point here, unless the room given is too small for that.
_PIXELS_AN_INCH = 72
_PNG_SCALE = 3
_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^", "wedge": "v"}
# Names come from users' data, where a dollar sign is not the start of a formula.
_PLAIN = _Plain(parse_math=False, usetex=False)


def draw(chart: Chart, ax: Axes | Sequence[Axes] | None, width: int) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return _fill(pyplot.figure(layout="constrained"), chart, width)
    given = list(np.ravel(np.array(ax, dtype=object)))
    if not given or not all(isinstance(each, Axes) for each in given):
        raise InputError(f"ax must be matplotlib axes; got {type(ax).__name__}.")
    room = given[0].get_window_extent().width * _PIXELS_AN_INCH / given[0].figure.dpi
    if len(given) == 1:
        rows = chart.panels(max(1.2 * room + 50, 320))
        # An inset cannot be divided, and axes that are in use have a scale of their own.
        if (given[0].get_axes_locator() or given[0].has_data()) and not rows[-1][0].shows_y:
            rows, rows[0][0].shows_x = rows[:1], True
        return _draw(rows, _divided(given[0], rows))
    rows = chart.panels(width)
    if len(given) != (needed := sum(map(len, rows))):
        raise InputError(f"This chart takes one Axes or {needed}; got {len(given)}.")
    return _draw(rows, given)


def save(chart: Chart, path: Path, width: int) -> None:
    """Without pyplot, so that no window opens and no global state changes."""
    figure = Figure(layout="constrained")
    _fill(figure, chart, width)
    figure.savefig(path, dpi=_PIXELS_AN_INCH * _PNG_SCALE, bbox_inches=figure.bbox_inches)


def _fill(figure: Figure, chart: Chart, width: int) -> Axes:
    rows = chart.panels(width - 16)
    height = sum(max(panel.outer_height for panel in row) for row in rows) + 90
    figure.set_size_inches(width / _PIXELS_AN_INCH, height / _PIXELS_AN_INCH)
    title = fitted(chart.title, 0.85 * width)
    figure.suptitle(title, x=8 / width, ha="left", weight="bold", **_PLAIN)
    return _draw(rows, _divided(figure.add_subplot(), rows), figure)


def _divided(ax: Axes, rows: Panels) -> list[Axes]:
    """`ax` becomes the first panel, and the others share the room that it had."""
    if len(rows) == len(rows[0]) == 1:
        return [ax]
    if (spec := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        spec = GridSpec(1, 1, ax.figure, left, bottom, right, top)[0]  # type: ignore[arg-type]
    spacing: dict[str, float] = {}
    if ax.figure.get_layout_engine() is None:
        gap = (rows[0][0].outer_height + rows[-1][0].top) / rows[0][0].height - 1
        spacing = {"hspace": gap if rows[0][0].shows_x else 0.06, "wspace": 0.3}
    grid = spec.subgridspec(
        len(rows),
        len(rows[0]),
        height_ratios=[row[0].height for row in rows],
        width_ratios=[panel.span for panel in rows[0]],
        **spacing,
    )
    first, *others = [grid[down, at] for down, row in enumerate(rows) for at in range(len(row))]
    ax.set_subplotspec(first)
    return [ax, *map(ax.figure.add_subplot, others)]


def _draw(rows: Panels, axes: Sequence[Axes], own_figure: Figure | None = None) -> Axes:
    keys: dict[str, dict[object, Artist]] = {}
    panels = [panel for row in rows for panel in row]
    are_titled = sum(bool(panel.y.title) for panel in panels) > 1
    for panel, ax in zip(panels, axes, strict=True):
        if not panel.shows_y:  # a strip has the scale of the panel above, and follows its zoom
            ax.sharex(axes[0])
        _frame(ax, panel, are_titled)
        for mark in panel.marks:
            mark = panel.held(mark) if isinstance(mark, marks.Point) else mark
            artist = _mark(ax, panel, mark)
            if artist and (label := getattr(mark, "label", "")):
                keys.setdefault(label, {}).setdefault(type(mark), artist)
    handles: list[Any] = [tuple(artists.values()) for artists in keys.values()]
    labels = [fitted(label, 300) for label in keys]
    if not keys:
        return axes[0]
    if own_figure:
        room = own_figure.get_figwidth() * _PIXELS_AN_INCH
        columns = max(int(room / (max(map(text_width, labels)) + 45)), 1)
        legend = own_figure.legend(
            handles, labels, loc="outside lower left", ncols=columns, frameon=False
        )
    elif panels[0].y.names:  # its rows leave no empty corner
        legend = axes[0].legend(handles, labels, fontsize="small", ncols=4, loc="lower right")
        legend.set(bbox_to_anchor=(1, 1), frame_on=False)
    else:
        legend = axes[0].legend(handles, labels, fontsize="small")
    for key in legend.findobj(Line2D):
        key.set_markersize(min(key.get_markersize(), 8))
    for text in legend.get_texts():
        text.set(**_PLAIN)
    return axes[0]


def _frame(ax: Axes, panel: Panel, is_titled: bool) -> None:
    """Among small multiples, the title of the vertical axis names the panel."""
    ax.set(xscale=panel.x.kind, yscale=panel.y.kind)
    ax.set(xlim=(panel.x.low, panel.x.high), ylim=(panel.y.low, panel.y.high))
    _scale(ax.xaxis, panel.x, panel.x_ticks, panel.shows_x)
    _scale(ax.yaxis, panel.y, panel.y_ticks, panel.shows_y)
    if is_titled:
        ax.set_ylabel("")
        ax.set_title(fitted(panel.y.title, 1.2 * panel.width), loc="left", size="medium", **_PLAIN)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color=GRID if panel.shows_y else "none")
    ax.set_axisbelow(True)


def _scale(drawn: Any, axis: Axis, ticks: list[Tick], is_shown: bool) -> None:
    if axis.kind == "linear" and not axis.names:  # these follow a zoom
        drawn.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        drawn.set_major_formatter(FuncFormatter(lambda at, _: axis.label(at, ",.9g")))
    else:
        drawn.set_ticks(*zip(*sorted(ticks), strict=True), **_PLAIN)
    drawn.set_tick_params(tick1On=is_shown, label1On=is_shown)
    drawn.set_minor_locator(NullLocator())
    drawn.set_label_text(fitted(axis.title, 600), visible=is_shown, **_PLAIN)


def _mark(ax: Axes, panel: Panel, mark: marks.Mark) -> Artist | None:
    def held(axis: Axis, values: marks.Values) -> list[float]:
        return list(map(axis.held, values))

    match mark:
        case marks.Point(x, y, style, label, radius):
            face, edge = ("white", style.colour) if style.hollow else (style.colour, "white")
            size = 2 * radius * (0.85 if style.shape in ("square", "diamond") else 1)
            pen = {"ms": size, "mfc": face, "mec": edge, "mew": 1.2 if style.hollow else 0.5}
            marker = _MARKERS[style.shape]
            return _line(ax, [x], [y], label, ls="", marker=marker, clip_on=False, zorder=3, **pen)
        case marks.Whisker(xs, ys, style, label):
            ends = held(panel.x, xs), held(panel.y, ys)
            return _line(ax, *ends, label, **_pen(style._replace(dash=None)))
        case marks.Line(xs, ys, style, label):
            places = zip(map(panel.x.share, xs), map(panel.y.share, ys), strict=True)
            has_place = np.isfinite(list(places)).all(axis=1)
            return _line(ax, xs, np.where(has_place, ys, np.nan), label, **_pen(style))
        case marks.Band(xs, lows, highs, style) if np.isfinite(lows).any():
            ends = held(panel.y, lows), held(panel.y, highs)
            return ax.fill_between(held(panel.x, xs), *ends, color=style.colour, alpha=0.15, lw=0)
        case marks.Shade(start, end, style):
            return ax.axvspan(*held(panel.x, [start, end]), color=style.colour, alpha=0.15, lw=0)
        case marks.Bars(edges, heights, style, name, side):
            sizes = side * np.asarray(heights)
            ax.stairs(sizes, held(panel.x, edges), fill=True, color=style.colour, alpha=0.75)
            ax.text(
                -0.01,
                side / 2,
                name,
                ha="right",
                va="center",
                size="small",
                transform=ax.get_yaxis_transform(),
            )
    return None


def _line(ax: Axes, xs: marks.Values, ys: marks.Values, label: str, /, **pen: Any) -> Artist | None:
    """A label is given once, so that a user's own `ax.legend()` lists it once too."""
    if not np.isfinite(np.add(xs, ys)).any():
        return None
    is_new = label and all(line.get_label() != label for line in ax.lines)
    return ax.plot(xs, ys, label=label if is_new else "_", **pen)[0]


def _pen(style: Style) -> dict[str, object]:
    dashes = [float(each) / style.width for each in (style.dash or "").split()]
    return {
        "color": style.colour,
        "lw": 0.8 * style.width,
        "ls": (0, dashes) if dashes else "-",
        "solid_capstyle": "butt",
    }
