"""An audit for the terminal: the answers first, then the evidence, on about one screen."""

from collections.abc import Iterator

from calibrant.documents import Document
from calibrant.report import sections
from calibrant.report.numbers import level, number, span
from calibrant.report.text import paragraph, table

_SHOWN_ROWS = 12


def audit_text(audit: Document, full: bool = False) -> str:
    answers = [("Caution", each) for each in sections.cautions(audit)] + sections.answers(audit)
    width = max(len(label) for label, _ in answers) + 2
    blocks = [
        paragraph(sections.heading(audit)),
        "\n".join(paragraph(sentence, label.ljust(width)) for label, sentence in answers),
        "\n".join(_metrics(audit, full)),
    ]
    for section in sections.tables(audit, full):
        blocks.append(section_text(section, None if full else _SHOWN_ROWS))
    return "\n\n".join(blocks)


def section_text(section: sections.Section, most: int | None = None) -> str:
    header, *rows = section.rows
    hidden = max(len(rows) - most, 0) if most and section.may_be_cut else 0
    shown = rows[hidden:] if section.latest_matter else rows[: len(rows) - hidden]
    lines = [paragraph(section.title), table([header, *shown], section.text_columns)]
    if hidden:
        lines.append(
            f"  and {hidden:,} {'earlier' if section.latest_matter else 'more'} (see --full)"
        )
    return "\n".join(lines + [paragraph(note, "  ") for note in section.notes])


def _metrics(audit: Document, full: bool) -> Iterator[str]:
    metrics = {key: each for key, each in audit["metrics"].items() if not sections.is_moot(each)}
    keys = list(metrics) if full else [key for key in sections.LEADING_METRICS if key in metrics]
    cells = [
        [
            metrics[key]["title"] if full else _short(metrics[key]["title"]),
            number(metrics[key]["value"], 7),
            span(metrics[key]),
        ]
        for key in keys
    ]
    half = (len(cells) + 1) // 2
    right = [*cells[half:], ["", "", ""]]
    yield f"Metrics, with {level(audit)} intervals"
    if full:
        yield table(cells)
    else:
        yield table([[*a, *b] for a, b in zip(cells[:half], right, strict=False)], (0, 3))
    for note in sections.metric_notes(audit, keys):
        yield paragraph(note, "  ")


def _short(title: str) -> str:
    return title.replace(" uniform", "").replace("Observed / expected", "Obs./expected")
