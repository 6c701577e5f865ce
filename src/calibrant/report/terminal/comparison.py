"""A comparison for the terminal."""

from calibrant.documents import Document
from calibrant.report import sections
from calibrant.report.terminal.audit import section_text
from calibrant.report.text import paragraph


def comparison_text(comparison: Document) -> str:
    opening = [
        paragraph(sections.heading(comparison)),
        *(paragraph(caution, "Caution: ") for caution in sections.cautions(comparison)),
        paragraph(comparison["sentence"]),
        *(paragraph(note, "Note: ") for note in sections.notes(comparison)),
    ]
    return "\n\n".join([*opening, *map(section_text, sections.comparison_tables(comparison))])
