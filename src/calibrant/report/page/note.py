"""The form of every page: answers, then numbered sections of figures and tables."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files

from calibrant.report.drawing.chart import Chart
from calibrant.report.markup import Content, Markup, joined, shortened, tag
from calibrant.report.numbers import DASH
from calibrant.report.sections import Section

Entries = Iterable[tuple[str, str]]

COLUMN_WIDTH, PAGE_WIDTH, PHONE_WIDTH = 410, 860, 370
# These two keep a page small however many segments, periods or classes there are.
_MOST_ROWS = 250
_LONGEST_CELL = 160
_LONG_TABLE = 14
_SIGNS = {"good": "✓", "bad": "✕", "unsure": "?"}
_TONES = {
    "calibrated": "good",
    "miscalibrated": "bad",
    "not_calibrated": "bad",
    "winner": "good",
}


class Note:
    """Figures, tables and sections are numbered in the order in which they are made."""

    def __init__(self, title: str, facts: str) -> None:
        self._title = shortened(title, _LONGEST_CELL)
        self._header = tag(
            "header",
            tag("p", "Calibrant report", class_="kind"),
            tag("h1", self._title),
            tag("p", facts, class_="facts"),
        )
        self._opening: Content = None
        self._sections: dict[str, Markup] = {}
        self._scripts: list[str] = []
        self._figures = self._tables = 0

    def open_with(
        self, status: str, sentence: str, answers: Entries, cautions: Iterable[str] = ()
    ) -> None:
        """What comes before the sentence's first colon is set as its headline."""
        tone = _TONES.get(status, "unsure")
        headline, colon, rest = sentence.partition(": ")
        sign = tag("span", _SIGNS[tone], class_="sign", aria_hidden="true")
        said = tag("p", tag("strong", headline, colon), rest)
        self._opening = [
            [tag("p", tag("strong", "Caution: "), each, class_="caution") for each in cautions],
            tag("div", sign, said, class_=f"verdict {tone}"),
            definitions(answers, "answers"),
        ]

    def section(self, title: str, *blocks: Content) -> None:
        """One that has nothing to show is left out."""
        if content := joined(blocks):
            place = len(self._sections) + 1
            heading = tag("h2", tag("span", str(place)), title)
            self._sections[title] = tag("section", heading, content, id=f"section-{place}")

    def close_with(self, methods: Entries, provenance: Entries) -> None:
        self.section(
            "Method and provenance",
            definitions(methods, "methods"),
            tag("h3", "To repeat it"),
            definitions(provenance, "provenance"),
        )

    def figure(self, chart: Chart | None, drawing: Content = None) -> Markup | None:
        """A wide chart is drawn again for a phone, so that its lettering stays legible."""
        if chart is None:
            return None
        self._figures += 1
        if drawing is None and chart.is_wide:
            drawing = [chart.inline(PAGE_WIDTH, "wide"), chart.inline(PHONE_WIDTH, "narrow")]
        return tag(
            "figure",
            _label(f"Figure {self._figures}", chart.title),
            drawing or chart.inline(COLUMN_WIDTH),
            tag("figcaption", chart.caption),
        )

    def table(self, section: Section | None) -> Markup | None:
        if section is None:
            return None
        self._tables += 1
        header, *rows = section.rows
        notes = list(filter(None, [*section.notes, section.glossary]))
        if len(rows) > _MOST_ROWS:
            which = "last" if section.latest_matter else "first"
            notes.append(f"These are the {which} {_MOST_ROWS} of {len(rows):,}; the JSON has all.")
            rows = rows[-_MOST_ROWS:] if section.latest_matter else rows[:_MOST_ROWS]

        def line(cells: list[str], name: str) -> Markup:
            return tag(
                "tr",
                (
                    tag(name, shortened(text, _LONGEST_CELL), class_=_text_class(text))
                    if place in section.text_columns
                    else tag(name, _typeset(text))
                    for place, text in enumerate(cells)
                ),
            )

        body = tag("tbody", (line(row, "td") for row in rows))
        grid = tag("table", tag("thead", line(header, "th")), body, aria_label=section.title)
        return tag(
            "div",
            _label(f"Table {self._tables}", section.title),
            tag("div", grid, class_="scroll", tabindex=0),
            (tag("p", note, class_="note") for note in notes),
            class_="table long" if is_long(section) else "table",
        )

    def script(self, name: str, data: Mapping[str, object]) -> Markup:
        """Run one of the assets. It finds `data` in the element whose id is `name`-data."""
        self._scripts.append(_asset(f"{name}.js"))
        inert = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
        return tag("script", Markup(inert), type="application/json", id=f"{name}-data")

    def page(self) -> str:
        allowed = " ".join(map(_digest, self._scripts)) or "'none'"
        policy = (
            f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {allowed}"
        )
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=policy),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", self._title),
            tag("link", rel="icon", href="data:,"),
            tag("style", Markup(_asset("page.css"))),
        )
        links = (
            tag("li", tag("a", title, href=f"#section-{place}"))
            for place, title in enumerate(self._sections, 1)
        )
        contents = tag("nav", tag("ol", links), aria_label="Contents")
        main = tag("main", self._header, self._opening, contents, self._sections.values())
        body = tag("body", main, (tag("script", Markup(script)) for script in self._scripts))
        return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def is_long(section: Section) -> bool:
    return len(section.rows) > _LONG_TABLE


def side_by_side(*blocks: str | None) -> Markup | None:
    return tag("div", blocks, class_="pair") if any(blocks) else None


def slider(name: str, label: str, stops: int, start: int) -> Markup:
    control = tag("input", type="range", id=name, min=0, max=stops - 1, value=start)
    said = tag("label", label, tag("b", data_shows=name), for_=name)
    return tag("div", said, control, class_="slider")


def definitions(entries: Entries, css_class: str) -> Markup | None:
    rows = [tag("div", tag("dt", term), tag("dd", meaning)) for term, meaning in entries]
    return tag("dl", rows, class_=css_class) if rows else None


def _label(number: str, title: str) -> Markup:
    return tag("p", tag("span", number), " ", shortened(title, _LONGEST_CELL), class_="label")


def _text_class(text: str) -> str:
    return "text wrap" if len(text) > 36 else "text"


def _typeset(figure: str) -> str:
    """A terminal's hyphens become dashes and minus signs, and its "inf" the symbol."""
    ranged = re.sub(r"(?<=\d)-(?=\d)", "–", "–" if figure == DASH else figure.strip())
    return re.sub(r"\binf\b", "∞", re.sub(r"-(?=\d|inf)", "−", ranged))


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
