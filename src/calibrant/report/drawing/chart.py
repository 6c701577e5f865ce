"""A chart: panels under one legend, as SVG in a page or as a file of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from calibrant.documents import FilePath
from calibrant.errors import InputError, require_between
from calibrant.report.drawing.panel import Panel
from calibrant.report.drawing.styles import FONT, FONT_SIZE, INK, fitted, lettering, text_width
from calibrant.report.markup import Content, Markup, tag
from calibrant.saving import replacing

Rows = Sequence[Sequence[Panel]]

_MARGIN = 16
_TITLE_SIZE = 15
_PNG_SCALE = 3


@dataclass(frozen=True)
class Chart:
    """One chart of a report. It shows in a notebook, and saves as SVG, PNG or PDF."""

    title: str
    caption: str
    _panels: Callable[[float], Rows] = field(repr=False)
    is_wide: bool = field(default=False, repr=False)

    def inline(self, width: float, css_class: str | None = None) -> Markup:
        """Without its title, to be set in a page."""
        body, height = self._body(width)
        return self._svg(body, width, height, class_=css_class)

    def to_svg(self, width: int | None = None) -> str:
        """A whole SVG file. `width` is in pixels; the lettering keeps its size."""
        width = (760 if self.is_wide else 520) if width is None else width
        require_between("width", width, 320, 4000)
        inner = width - 2 * _MARGIN
        body, height = self._body(inner)
        title = fitted(self.title, 0.94 * inner * FONT_SIZE / _TITLE_SIZE)
        content = [
            tag("rect", width="100%", height="100%", fill="#fff"),
            lettering(title, _MARGIN, 28, colour=INK, font_size=_TITLE_SIZE, font_weight=700),
            tag("g", body, transform=f"translate({_MARGIN} 42)"),
        ]
        return str(self._svg(content, width, height + 42 + _MARGIN))

    def save(self, path: FilePath, width: int | None = None) -> None:
        """Write the chart in the format that the name ends in: .svg, .png or .pdf."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png", ".pdf"):
            raise InputError(f"A chart's file name must end in .svg, .png or .pdf; got {path}.")
        svg = self.to_svg(width)
        with replacing(path) as scratch:
            scratch.write_bytes(svg.encode() if suffix == ".svg" else _converted(svg, suffix))

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _body(self, width: float) -> tuple[Content, float]:
        rows = self._panels(width)
        keys = {label: key for row in rows for panel in row for label, key in panel.keys.items()}
        parts, y = [], 0.0
        for row in rows:
            x = 0.0
            for panel in row:
                parts.append(panel.draw(x, y))
                x += panel.width
            y += max(panel.outer_height for panel in row)
        x, y = 0.0, y + 14
        for label, key in keys.items():
            text = fitted(label, width - 28)
            if x and x + 26 + text_width(text) > width:
                x, y = 0, y + 18
            moved = f"translate({x:.1f} {y:.1f})"
            parts.append(tag("g", key, lettering(text, 25, 4), transform=moved))
            x += 38 + text_width(text)
        return parts, y + (10 if keys else -14)

    def _svg(self, content: Content, width: float, height: float, **more: object) -> Markup:
        return tag(
            "svg",
            tag("desc", self.caption),
            content,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width:.0f} {height:.0f}",
            width=round(width),
            height=round(height),
            font_family=FONT,
            font_size=FONT_SIZE,
            role="img",
            aria_label=self.title,
            **more,
        )


def in_rows(panels: Sequence[Panel], columns: int) -> Rows:
    return [panels[start : start + columns] for start in range(0, len(panels), columns)]


def _converted(svg: str, suffix: str) -> bytes:
    import vl_convert

    return (
        vl_convert.svg_to_pdf(svg) if suffix == ".pdf" else vl_convert.svg_to_png(svg, _PNG_SCALE)
    )
