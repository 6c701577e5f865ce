"""The page of a comparison."""

from calibrant.documents import Document
from calibrant.report import sections
from calibrant.report.charts import charts_of
from calibrant.report.page.method import comparison_methods, provenance
from calibrant.report.page.note import Note


def comparison_note(comparison: Document) -> Note:
    note = Note(sections.subject(comparison, "Model comparison"), sections.facts(comparison))
    charts, (models, *differences) = charts_of(comparison), sections.comparison_tables(comparison)
    note.open_with(
        "undecided" if comparison["winner"] is None else "winner",
        comparison["sentence"],
        [(model["name"], model["verdict"]["sentence"]) for model in comparison["models"]]
        + [("Note", each) for each in sections.notes(comparison)],
        sections.cautions(comparison),
    )
    note.section("Which model is better?", note.table(models), note.figure(charts["differences"]))
    note.section("Are the scores probabilities?", note.figure(charts.get("reliability")))
    note.section("The evidence in full", map(note.table, differences))
    note.close_with(comparison_methods(comparison), provenance(comparison))
    return note
