"""A report as plain text: the answers first, then the tables."""

from collections.abc import Iterable

from calibrant.report.blocks import Alert, Answer, Block, Heading, Shown, TextTable
from calibrant.report.text import paragraph, table

_BRIEF_ROWS = 12


def text_of(blocks: Iterable[Block], full: bool) -> str:
    here = Shown.FULL if full else Shown.BRIEF
    headings, alerts, answers, tables = [], [], [], []
    for block in blocks:
        match block:
            case Heading(line=line):
                headings.append(paragraph(line))
            case Alert(sentence):
                alerts.append(("Caution", sentence))
            case Answer(label, sentence) if here in block.shown:
                answers.append((label, sentence))
            case TextTable() if here in block.shown:
                tables.append(_table(block.filled(), full))
    answers = alerts + answers
    width = max((len(label) + 2 for label, _ in answers), default=0)
    said = "\n".join(paragraph(sentence, label.ljust(width)) for label, sentence in answers)
    return "\n\n".join(filter(None, [*headings, said, *tables]))


def _table(block: TextTable, full: bool) -> str:
    rows = block.rows if full or not block.keep else block.cut(_BRIEF_ROWS)
    lines = [paragraph(block.title), table(rows, block.text_columns)]
    if hidden := len(block.rows) - len(rows):
        which = "earlier" if block.keep == "last" else "more"
        lines.append(f"  and {hidden:,} {which} (see --full)")
    return "\n".join(lines + [paragraph(note, "  ") for note in block.notes])
