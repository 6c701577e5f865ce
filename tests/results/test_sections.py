"""A section is one unit: its own code and one line in the list put it in every medium."""

import json
import pickle

import pytest

import calibrant as cb
from calibrant.api import audit as door
from calibrant.cli import main
from calibrant.records import Absent, Record, Table, Tabulated
from calibrant.report.blocks import Answer, Method, TextTable
from calibrant.report.drawing.axes import Axis
from calibrant.report.drawing.panel import Panel, Point
from calibrant.report.drawing.styles import MAIN
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.section import Section, found_by
from tests.report.cases import CASES, QUICK

LOANS = cb.simulated_portfolio(40_000)
Y, P = LOANS["default"], LOANS["challenger_pd"]


class End(Record):
    name: str
    score: float


class Extremes(Tabulated[End], Section):
    rows: Table[End]

    def objection(self):
        return "a score is certain" if self.rows[1].score == 1 else None

    def view(self, audit):
        yield Answer("Extremes", f"The scores reach {self.rows[1].score}.")
        cells = [[end.name, str(end.score)] for end in self.rows]
        yield TextTable("How far do the scores go?", "The two ends", [["end", "score"], *cells])
        yield cb.Chart("extremes", "How far do the scores go?", "Both ends", "A toy.", self.draw)
        yield Method("Extremes", "The least and the greatest score.")

    def draw(self, width):
        panel = Panel(Axis("Score", 0, 1), Axis("", -1, 1), width, 100)
        panel.add(*(Point(end.score, 0, MAIN, end.name) for end in self.rows))
        return [[panel]]


def find_extremes(study: BinaryStudy):
    scores = study.evidence.tally.scores
    return Extremes(Table([End("lowest", scores[0]), End("highest", scores[-1])]))


class Extended(cb.Audit, kw_only=True):
    extremes: Extremes | Absent = found_by(find_extremes)


@pytest.fixture
def extended(monkeypatch):
    monkeypatch.setattr(door, "Audit", Extended)
    monkeypatch.setattr(cb, "Audit", Extended)


@pytest.mark.usefixtures("extended")
def test_a_toy_section_is_in_every_medium(tmp_path):
    result, top = cb.audit(Y, P, **QUICK), P.max()
    assert result.extremes[1] == End("highest", top)
    assert f"The scores reach {top}." in str(result)
    assert f"highest  {top}" in str(result)
    assert json.loads(result.to_json())["extremes"]["rows"][1] == {"name": "highest", "score": top}
    page = result.to_html()
    for text in (f"reach {top}", "How far do the scores go?</a>", "The two ends", "the greatest"):
        assert text in page
    assert 'aria-label="Both ends"' in page
    assert result.extremes.to_pandas().score.tolist() == [P.min(), top]
    assert "highest" in result.chart("extremes").to_svg()
    assert pickle.loads(pickle.dumps(result)) == result
    (tmp_path / "a.json").write_text(result.to_json())
    assert main(["report", str(tmp_path / "a.json")]) == 0
    assert (tmp_path / "a.html").read_text(encoding="utf-8") == page


@pytest.mark.usefixtures("extended")
def test_it_can_overrule_the_verdict():
    scores = P.copy()
    assert cb.audit(Y, scores, **QUICK).verdict == "calibrated"
    scores[Y.argmax()] = 1
    verdict = cb.audit(Y, scores, **QUICK).verdict
    assert (verdict, verdict.overall_status) == ("miscalibrated", "calibrated")
    assert verdict.sentence.endswith("but a score is certain.")


def test_it_is_absent_from_other_kinds_and_from_older_files(monkeypatch):
    older = cb.audit(Y[:500], P[:500], **QUICK).to_dict()
    assert Extended.from_dict(older).extremes is None
    monkeypatch.setattr(door, "Audit", Extended)
    assert CASES["multiclass"]().extremes is None
