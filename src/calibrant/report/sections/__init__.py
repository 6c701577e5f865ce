"""A document's answers and tables as text, once for the terminal and the page alike."""

from calibrant.report.sections.audit import page_tables, tables
from calibrant.report.sections.comparison import comparison_tables
from calibrant.report.sections.metrics import LEADING_METRICS, is_moot, metric_notes
from calibrant.report.sections.opening import answers, facts, heading, subject
from calibrant.report.sections.section import Section

__all__ = [
    "LEADING_METRICS",
    "Section",
    "answers",
    "comparison_tables",
    "facts",
    "heading",
    "is_moot",
    "metric_notes",
    "page_tables",
    "subject",
    "tables",
]
