"""A page's figures and tables."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from calibrant.documents import plain
from calibrant.report.blocks import LONG_TABLE, TextTable
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.svg import inline
from calibrant.report.markup import Content, Markup, tag
from calibrant.report.numbers import DASH
from calibrant.report.text import shortened

COLUMN_WIDTH, PAGE_WIDTH, PHONE_WIDTH = 410, 860, 370
# These two keep a page small however many segments, periods or classes there are.
_MOST_ROWS = 250
LONGEST_CELL = 160


class Exhibits:
    """Figures and tables are numbered in the order in which they are made."""

    def __init__(self) -> None:
        self.scripts: list[str] = []
        self._figures = self._tables = 0

    def figure(self, chart: Chart, drawing: Content = None) -> Markup:
        """A wide chart is drawn again for a phone, so that its lettering stays legible."""
        self._figures += 1
        if drawing is None and chart.is_wide:
            drawing = [inline(chart, PAGE_WIDTH, "wide"), inline(chart, PHONE_WIDTH, "narrow")]
        label, caption = _label(f"Figure {self._figures}", chart.title), chart.caption
        drawing = drawing or inline(chart, COLUMN_WIDTH)
        return tag("figure", label, drawing, tag("figcaption", caption), id=f"figure-{chart.name}")

    def table(self, table: TextTable) -> Markup:
        self._tables += 1
        header, *rows = table.cut(_MOST_ROWS)
        notes = list(filter(None, [*table.notes, table.glossary]))
        if (total := len(table.rows) - 1) > _MOST_ROWS:
            which = table.keep or "first"
            notes.append(f"These are the {which} {_MOST_ROWS} of {total:,}; the JSON has all.")

        columns = [
            column
            for place, cells in enumerate(zip(header, *rows, strict=True))
            for column in ([_words(cells)] if place in table.text_columns else _figures(cells))
        ]
        head, *body = (tag("tr", cells) for cells in zip(*columns, strict=True))
        grid = tag("table", tag("thead", head), tag("tbody", body), aria_label=table.title)
        return tag(
            "div",
            _label(f"Table {self._tables}", table.title),
            tag("div", grid, class_="scroll", tabindex=0),
            (tag("p", note, class_="note") for note in notes),
            class_="table long" if total >= LONG_TABLE else "table",
        )

    def script(self, name: str, data: Mapping[str, object]) -> Markup:
        """Run one of the assets. It finds `data` in the element whose id is `name`-data."""
        self.scripts.append(name)
        inert = json.dumps(plain(data), separators=(",", ":")).replace("<", "\\u003c")
        return tag("script", Markup(inert), type="application/json", id=f"{name}-data")


def side_by_side(*blocks: Content) -> Markup:
    return tag("div", blocks, class_="pair")


def definitions(entries: Iterable[tuple[str, Content]], css_class: str) -> Markup | None:
    rows = [tag("div", tag("dt", term), tag("dd", meaning)) for term, meaning in entries]
    return tag("dl", rows, class_=css_class) if rows else None


def _label(number: str, title: str) -> Markup:
    return tag("p", tag("span", number), " ", shortened(title, LONGEST_CELL), class_="label")


def _words(column: Sequence[str]) -> list[Markup]:
    return [
        tag(
            "td" if row else "th",
            shortened(text, LONGEST_CELL),
            class_="text wrap" if len(text) > 36 else "text",
        )
        for row, text in enumerate(column)
    ]


def _figures(column: Sequence[str]) -> list[list[Markup]]:
    """A column for each number in these cells, so that they paste into a spreadsheet as numbers."""
    title, *cells = column
    split = [re.split(r" to | \(", cell.strip().removesuffix(")")) for cell in cells]
    width = max(map(len, split), default=1)
    titles = {2: [f"{title} from", "to"], 3: [title, "from", "to"]}.get(width, [title])
    return [
        [tag("th", name), *(_figure([*parts, DASH, DASH][place]) for parts in split)]
        for place, name in enumerate(titles)
    ]


def _figure(text: str) -> Markup:
    """The style sheet draws the dash of an empty cell, which is then not copied."""
    if text == DASH:
        return tag("td", class_="none")
    return tag("td", re.sub(r"\binf\b", "∞", text))
