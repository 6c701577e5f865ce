"""The page of a loss."""

from collections.abc import Callable, Iterator

from calibrant.documents import Document
from calibrant.report.charts import charts_of
from calibrant.report.charts.loss import conditional_risk, conditional_risk_at, featured
from calibrant.report.markup import Content, Markup, tag
from calibrant.report.page.method import loss_methods, software
from calibrant.report.page.note import COLUMN_WIDTH, Note, definitions, side_by_side, slider
from calibrant.report.sections import loss as worded

_MOST_BYTES = 1_200_000


def loss_note(loss: Document) -> Note:
    verdict, charts = loss["verdict"], charts_of(loss)
    note = Note("Analysis of a margin loss", worded.formula(loss))
    status, reason = worded.STATUSES[verdict["status"]].capitalize(), verdict["reason"]
    note.open_with(verdict["status"], f"{status}: {reason[:1].lower()}{reason[1:]}", _answers(loss))
    note.section(
        "Can a score of the wrong sign be the best?",
        _eta_explorer(note, loss),
        side_by_side(note.figure(charts["loss"]), note.figure(charts["gap"])),
    )
    note.section(
        "What does minimising it buy?",
        side_by_side(note.figure(charts.get("psi")), note.figure(charts.get("link"))),
    )
    tables = []
    for findings in filter(None, [*loss["at"], None if loss["at"] else verdict["witness"]]):
        tables.append(worded.eta_table(findings))
        if findings.get("score"):
            tables.append(worded.score_table(findings["score"]))
    tables.append(worded.overview_table(loss))
    if verdict["status"] == "calibrated":
        tables.append(worded.certificate_table(verdict["certificate"]))
    note.section("The evidence in full", map(note.table, tables))
    note.close_with(loss_methods(loss), [("Loss", worded.formula(loss)), software(loss)])
    return note


def _answers(loss: Document) -> Iterator[tuple[str, str]]:
    yield "Probabilities?", worded.link_sentence(loss["link"])
    if "excess" in loss:
        yield "Excess error", worded.excess_sentence(loss["excess"])
    if "costs" in loss:
        yield "Unequal costs", worded.costs_sentence(loss["costs"])


def _eta_explorer(note: Note, loss: Document) -> Markup:
    """Each η has its own drawing and figures, and the slider shows one of them."""
    first = featured(loss)
    by_eta = {row["eta"]: row for row in (*loss["curves"]["by_eta"], first)}
    drawn = {
        eta: conditional_risk_at(loss, row).inline(COLUMN_WIDTH) for eta, row in by_eta.items()
    }
    etas = sorted(by_eta)
    # A loss with many minima takes many points to draw, so it gets fewer stops.
    while len(etas) > 3 and sum(len(drawn[eta]) for eta in etas) > _MOST_BYTES:
        etas = sorted({*etas[::2], first["eta"]})
    start = etas.index(first["eta"])

    def frames(content: Callable[[float], Content]) -> list[Markup]:
        return [
            tag("div", content(eta), data_frame=place, hidden=None if place == start else "")
            for place, eta in enumerate(etas)
        ]

    control = slider("eta", "η, the probability of the label +1", len(etas), start)
    return tag(
        "div",
        side_by_side(
            note.figure(conditional_risk(loss), frames(drawn.get)),
            tag("div", control, frames(lambda eta: _readings(by_eta[eta])), class_="beside"),
        ),
        note.script("eta", {"labels": [by_eta[eta]["eta_text"] for eta in etas]}),
        id="explorer",
    )


def _readings(findings: Document) -> Content:
    table = worded.eta_table(findings, exactly=False)
    entries = [(name, f"{value}, {remark}") for name, value, remark in table.rows[1:]]
    return [definitions(entries, "infima"), (tag("p", text, class_="note") for text in table.notes)]
