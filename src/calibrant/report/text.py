"""Plain-text building blocks for the terminal."""

import textwrap
import unicodedata
from collections.abc import Sequence

WIDTH = 100


def printable(text: object) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in whole)


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names that share a long start differ at their end."""
    if len(text) <= most:
        return text
    kept = max(most - 1, 2)
    return f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=indent,
        subsequent_indent=" " * len(indent),
        break_on_hyphens=False,
    )


def table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,)) -> str:
    """Align rows in columns: to the left for the positions in `left`, else to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(position: int, cell: str) -> str:
        gap = " " * (widths[position] - _width(cell))
        return cell + gap if position in left else gap + cell

    return "\n".join(
        "  " + "  ".join(pad(*item) for item in enumerate(row)).rstrip() for row in cells
    )


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
