"""The form of every page: answers, then numbered topics of figures and tables, then the method."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import groupby

from calibrant.report import blocks
from calibrant.report.blocks import Answer, Block, Flipbook, Shown, TextTable, ThresholdExplorer
from calibrant.report.drawing.chart import Chart
from calibrant.report.markup import Content, Markup, tag
from calibrant.report.page.exhibits import LONGEST_CELL, Exhibits, definitions, side_by_side
from calibrant.report.page.explorers import flipbook, threshold_explorer
from calibrant.report.page.terms import terms_in
from calibrant.report.text import shortened

Exhibit = Chart | TextTable | ThresholdExplorer | Flipbook

_SIGNS = {"good": "✓", "bad": "✕", "unsure": "?"}


def page_of(every: Iterable[Block]) -> str:
    said = [block for block in every if Shown.PAGE in getattr(block, "shown", Shown.PAGE)]
    heading = next(block for block in said if isinstance(block, blocks.Heading))
    title = shortened(heading.title, LONGEST_CELL)
    header = tag("p", "Calibrant report", class_="kind"), tag("h1", title)
    exhibits = Exhibits()
    topics = {topic: list(_shown(shown, exhibits)) for topic, shown in _by_topic(said)}
    topics["Method and provenance"] = [
        definitions([block for block in said if type(block) is blocks.Method], "methods"),
        definitions([block for block in said if type(block) is blocks.Provenance], "provenance"),
    ]
    if commands := [block for block in said if isinstance(block, blocks.Command)]:
        # Word by word, since markup shortens a very long text and this must stay whole.
        typed = ((term, tag("code", re.split("( )", text))) for term, text in commands)
        topics["To repeat it"] = [definitions(typed, "provenance")]
    links, sections = [], []
    for place, (topic, content) in enumerate(topics.items(), 1):
        anchor = "-".join(re.findall(r"\w+", topic.lower()))
        links.append(tag("li", tag("a", topic, href=f"#{anchor}")))
        numbered = tag("h2", tag("span", str(place)), topic)
        sections.append(tag("section", numbered, content, id=anchor))
    main = tag(
        "main",
        tag("header", header, tag("p", heading.facts, class_="facts")),
        _opening(said),
        tag("nav", tag("ol", links), aria_label="Contents"),
        sections,
    )
    scripts = [_asset(f"{name}.js") for name in exhibits.scripts]
    body = tag("body", main, (tag("script", Markup(script)) for script in scripts))
    return f"<!DOCTYPE html>\n{tag('html', _head(title, scripts), body, lang='en')}\n"


def framed(page: str) -> str:
    """For a notebook: in a frame, neither its styles nor its script can touch the notebook's."""
    # In such a frame, a link to a section would load the notebook's own address.
    page = page.replace("</style>", "nav { display: none; }</style>", 1)
    style = "width:100%;height:760px;border:1px solid #d5d9df;border-radius:4px;resize:vertical"
    return (
        f'<iframe title="Calibrant report" sandbox="allow-scripts" style="{style}" '
        f'srcdoc="{escape(page)}"></iframe>'
    )


def _opening(said: Sequence[Block]) -> Iterator[Content]:
    for alert in (block for block in said if isinstance(block, blocks.Alert)):
        yield tag("p", tag("strong", "Caution: "), alert.sentence, class_="caution")
    for block in said:
        if isinstance(block, Answer) and block.tone:
            lead, colon, rest = block.sentence.partition(": ")
            sign = tag("span", _SIGNS[block.tone], class_="sign", aria_hidden="true")
            headline = tag("p", tag("strong", lead, colon), rest)
            yield tag("div", sign, headline, class_=f"verdict {block.tone}")
    answers = [block[:2] for block in said if isinstance(block, Answer) and not block.tone]
    yield definitions(answers, "answers")
    if any(isinstance(block, blocks.Heading) and block.explains_terms for block in said):
        yield definitions(terms_in(b.sentence for b in said if isinstance(b, Answer)), "terms")


def _by_topic(said: Sequence[Block]) -> list[tuple[str, list[Exhibit]]]:
    topics: dict[str, list[Exhibit]] = {}
    explored = [b.chart for b in said if isinstance(b, ThresholdExplorer | Flipbook)]
    for block in said:
        if isinstance(block, Exhibit) and block not in explored:
            owner = block if isinstance(block, Chart | TextTable) else block.chart
            topics.setdefault(owner.topic, []).append(block)
    first = next((b.topic for b in said if isinstance(b, Chart) and b.leads), None)
    return sorted(topics.items(), key=lambda item: (item[0] != first, item[0] == blocks.EVIDENCE))


def _shown(topic: Sequence[Exhibit], exhibits: Exhibits) -> Iterator[Content]:
    """Narrow exhibits that follow each other stand in pairs, the charts first."""

    def show(block: Exhibit) -> Markup:
        match block:
            case Chart():
                return exhibits.figure(block)
            case TextTable():
                return exhibits.table(block.filled())
            case Flipbook():
                return flipbook(block, exhibits)
        return threshold_explorer(block, exhibits)

    for is_wide, run in groupby(topic, lambda block: getattr(block, "is_wide", True)):
        if is_wide:
            yield list(map(show, run))
            continue
        narrow = sorted(run, key=lambda block: isinstance(block, TextTable))
        for _, alike in groupby(narrow, type if len(narrow) > 2 else bool):
            yield side_by_side(*map(show, alike))


def _head(title: str, scripts: Sequence[str]) -> Markup:
    digests = (base64.b64encode(sha256(each.encode()).digest()).decode() for each in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests) or "'none'"
    policy = f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {allowed}"
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),
        tag("style", Markup(_asset("page.css"))),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
