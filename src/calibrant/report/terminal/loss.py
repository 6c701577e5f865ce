"""A loss document as text."""

from calibrant.documents import Document
from calibrant.report.sections import Section
from calibrant.report.sections import loss as worded
from calibrant.report.text import paragraph, table

_MAX_STEPS = 12
_ADVICE = " Pass this loss as --trained-with, or trained_with= in Python, to read them so."


def draw(document: Document) -> str:
    verdict, link = document["verdict"], document["link"]
    blocks = [
        paragraph(worded.formula(document), "Loss  "),
        paragraph(f"{worded.STATUSES[verdict['status']].upper()}. {verdict['reason']}"),
        *map(draw_eta, document["at"]),
    ]
    if not document["at"]:
        witness = verdict["witness"]
        blocks.append(draw_eta(witness) if witness else _whole(worded.overview_table(document)))
    if verdict["status"] == "calibrated":
        blocks.append(_certificate(verdict["certificate"]))
        blocks.append(_said("Probabilities", worded.link_sentence(link) + _ADVICE * link["exists"]))
    if bound := document.get("excess"):
        blocks.append(_said("What the gap buys", worded.excess_sentence(bound)))
    if costs := document.get("costs"):
        blocks.append(draw_costs(costs))
    return "\n\n".join(blocks)


def draw_eta(findings: Document) -> str:
    section = worded.eta_table(findings)
    blocks = [_with_rows(section, section.rows[1:])]
    if findings.get("score"):
        blocks.append(_whole(worded.score_table(findings["score"])))
    return "\n\n".join(blocks)


def draw_costs(costs: Document) -> str:
    return _said("Unequal costs", worded.costs_sentence(costs))


def _certificate(steps: list[Document]) -> str:
    section = worded.certificate_table(steps[:_MAX_STEPS])
    rows = section.rows[1:]
    if len(steps) > _MAX_STEPS:
        rows.append(["...", "", f"and {len(steps) - _MAX_STEPS} more steps, all in the JSON"])
    return _with_rows(section, rows)


def _whole(section: Section) -> str:
    return _with_rows(section, section.rows)


def _with_rows(section: Section, rows: list[list[str]]) -> str:
    notes = (paragraph(note, "  ") for note in section.notes)
    return "\n".join([section.title, table(rows, section.text_columns), *notes])


def _said(heading: str, text: str) -> str:
    return f"{heading}\n{paragraph(text, '  ')}"
