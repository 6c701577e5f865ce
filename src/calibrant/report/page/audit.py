"""The page of an audit, of two classes or of many."""

from calibrant.documents import Document
from calibrant.report import sections
from calibrant.report.charts import charts_of
from calibrant.report.page.explorer import explorer
from calibrant.report.page.method import audit_methods, provenance
from calibrant.report.page.note import Note, is_long, side_by_side

_PARTS = ("classes", "segments", "periods", "grades")


def audit_note(audit: Document) -> Note:
    note = Note(sections.subject(audit, "Calibration audit"), sections.facts(audit))
    verdict, charts = audit["verdict"], charts_of(audit)
    tables = {table.key: table for table in sections.page_tables(audit)}
    answers = [answer for answer in sections.answers(audit) if answer[1] != verdict["sentence"]]
    note.open_with(verdict["status"], verdict["sentence"], answers, sections.cautions(audit))

    set_aside = [key for key in _PARTS if key in tables and is_long(tables[key])]

    def figures(*names: str) -> list[str | None]:
        return [note.figure(charts.get(name)) for name in names]

    def tabled(*keys: str) -> list[str | None]:
        return [note.table(tables.get(key)) for key in keys]

    note.section(
        "Are the scores probabilities?" if audit["curves"] else "How well do the scores rank?",
        side_by_side(*figures("reliability", "isotonic")),
        side_by_side(*tabled("verdict", "metrics")),
    )
    note.section(
        "Does that hold in every part?",
        [[figures(key), None if key in set_aside else tabled(key)] for key in _PARTS],
    )
    note.section("Would recalibration help?", figures("maps"), tabled("recalibration"))
    note.section(
        "Which threshold, and what does it imply?",
        figures("objective"),
        tabled("thresholds"),
        explorer(note, audit, charts.get("operating_points")),
        side_by_side(*figures("decision_curve", "cost_curve")),
    )
    note.section(
        "The evidence in full",
        tabled("all_metrics", "tests", "verdict_bins", "bins", "quantile_bins", *set_aside),
    )
    note.close_with(audit_methods(audit), provenance(audit))
    return note
