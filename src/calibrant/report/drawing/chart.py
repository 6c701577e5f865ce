"""A chart: panels under one legend, for a page, a file or matplotlib axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from calibrant.documents import FilePath
from calibrant.errors import InputError, needing_extra, require_between
from calibrant.report.drawing.panel import Panels
from calibrant.saving import replacing, write_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Chart:
    """One chart of a report. It shows in a notebook, saves as a file, and draws on matplotlib axes.

    `panels` lays it out for a width in pixels, and a page puts it under the heading `topic`.
    """

    name: str
    topic: str = field(repr=False)
    title: str
    caption: str
    panels: Callable[[float], Panels] = field(repr=False)
    is_wide: bool = field(default=False, repr=False)
    leads: bool = field(default=False, repr=False)

    def _width(self, width: int | None) -> int:
        width = (760 if self.is_wide else 520) if width is None else width
        require_between("width", width, 320, 4000)
        return width

    def to_svg(self, width: int | None = None) -> str:
        """A whole SVG file. `width` is in pixels; the lettering keeps its size."""
        from calibrant.report.drawing import svg

        return svg.whole(self, self._width(width))

    def plot(self, ax: "Axes | Sequence[Axes] | None" = None) -> "Axes":
        """Draw with matplotlib, and return the axes of the first panel. It needs the extra `plot`.

        ax: where to draw; by default, in a new figure. A chart of several panels divides the room
            of one `Axes` among them, or takes one for each.
        """
        with needing_extra("plot", "Drawing with matplotlib"):
            from calibrant.report.drawing import plot
        return plot.draw(self, ax, self._width(None))

    def save(self, path: FilePath, width: int | None = None) -> None:
        """Write the chart as .svg or, with the extra `plot`, as .png or .pdf."""
        suffix = Path(path).suffix.lower()
        if suffix == ".svg":
            return write_text(path, self.to_svg(width))
        if suffix not in (".png", ".pdf"):
            raise InputError(f"A chart's file name must end in .svg, .png or .pdf; got {path}.")
        with needing_extra("plot", f"Saving a chart as {suffix}"):
            from calibrant.report.drawing import plot
        with replacing(path) as scratch:
            return plot.save(self, scratch, self._width(width))

    def _repr_svg_(self) -> str:
        return self.to_svg()
