"""A document's answers and tables as text, once for the terminal and the page alike."""

from calibrant.report.sections.audit import page_tables, tables
from calibrant.report.sections.comparison import comparison_tables
from calibrant.report.sections.metrics import LEADING_METRICS, is_moot, metric_notes
from calibrant.report.sections.opening import (
    answers,
    cautions,
    facts,
    flagging,
    heading,
    notes,
    subject,
)
from calibrant.report.sections.section import Section

__all__ = [
    "LEADING_METRICS",
    "Section",
    "answers",
    "cautions",
    "comparison_tables",
    "facts",
    "flagging",
    "heading",
    "is_moot",
    "metric_notes",
    "notes",
    "page_tables",
    "subject",
    "tables",
]
