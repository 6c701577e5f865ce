"""Inks and lettering. Each style has its own dash and shape, so colour is never the only signal."""

import unicodedata
from dataclasses import dataclass

from calibrant.report.markup import Content, Markup, shortened, tag
from calibrant.report.text import printable

FONT = "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif"
FONT_SIZE = 12
INK = "#1c2430"
MUTED = "#5b6573"
GRID = "#e6e9ed"

_SHAPES = {
    "circle": "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
    "square": "M-.89-.89H.89V.89H-.89z",
    "diamond": "M0-1.25L1.25 0L0 1.25L-1.25 0z",
    "triangle": "M0-1.4L1.3.9H-1.3z",
    "wedge": "M0 1.4L1.3-.9H-1.3z",
}


@dataclass(frozen=True)
class Style:
    colour: str
    dash: str | None = None
    shape: str = "circle"
    hollow: bool = False
    width: float = 1.8

    def stroke(self, path: str) -> Markup:
        return tag(
            "path",
            d=path,
            fill="none",
            stroke=self.colour,
            stroke_width=self.width,
            stroke_dasharray=self.dash,
            stroke_linejoin="round",
        )

    def fill(self, path: str, opacity: float = 0.15) -> Markup:
        return tag("path", d=path, fill=self.colour, fill_opacity=opacity)

    def marker(self, x: float, y: float, radius: float, tip: str | None = None) -> Markup:
        """All shapes of one radius have about the same area."""
        return tag(
            "path",
            tip and tag("title", shortened(tip, 300)),
            d=_SHAPES[self.shape],
            transform=f"translate({x:.1f} {y:.1f})scale({radius:.2f})",
            fill="#fff" if self.hollow else self.colour,
            stroke=self.colour if self.hollow else "#fff",
            stroke_width=round((1.4 if self.hollow else 0.7) / radius, 3),
        )


MAIN = Style("#1f5fa8")
SECOND = Style("#b8500f", "6 3", "diamond")
THIRD = Style("#17775a", "1.5 2.5", "square")
OBSERVED = Style(INK, width=1.1)
REFERENCE = Style("#7d8794", "4 4", width=1.1)
FAINT = Style("#7d8794", width=1.1)

_GOOD = Style("#17775a")
_UNSURE = Style("#5b6573", hollow=True)
_BAD = Style("#b3261e", shape="diamond")
BY_STATUS = {
    "calibrated": _GOOD,
    "inconclusive": _UNSURE,
    "miscalibrated": _BAD,
    "green": _GOOD,
    "amber": Style("#a86a00", shape="triangle"),
    "red": _BAD,
}


def lettering(
    text: Content,
    x: float,
    y: float,
    anchor: str | None = None,
    colour: str = MUTED,
    **more: object,
) -> Markup:
    return tag("text", text, x=round(x, 1), y=round(y, 1), text_anchor=anchor, fill=colour, **more)


def text_width(text: str) -> float:
    """An estimate, a little generous, since the reader's fonts are not known."""

    def ems(character: str) -> float:
        if character in "mwMW%@…" or unicodedata.east_asian_width(character) in "WF":
            return 0.98
        return 0.3 if character in " .,:;'|()fijlrtI" else 0.72 if character.isupper() else 0.57

    return FONT_SIZE * sum(map(ems, text))


def fitted(text: str, width: float) -> str:
    whole = shown = printable(shortened(text, 200))
    while len(shown) > 3 and text_width(shown) > width:
        shown = shortened(whole, len(shown) - 1)
    return shown
