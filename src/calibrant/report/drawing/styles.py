"""Inks and lettering. Each style has its own dash and shape, so colour is never the only signal."""

import unicodedata
from typing import NamedTuple

from calibrant.report.text import printable, shortened

FONT_SIZE = 12
INK = "#1c2430"
GRID = "#e6e9ed"


class Style(NamedTuple):
    colour: str
    dash: str | None = None
    shape: str = "circle"
    hollow: bool = False
    width: float = 1.8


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
    "grey": _UNSURE,
}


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
