"""What a page holds, how it is written, and `calibrant report`."""

import json
import random
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import pytest

import calibrant as cb
from calibrant.cli import main
from tests.report.cases import CASES, MARKUP, QUICK, result_of

LOANS = cb.simulated_portfolio(1500)
Y, P = LOANS["default"], LOANS["pd"]


@pytest.mark.parametrize("case", CASES)
def test_the_saved_json_alone_gives_the_same_page(case, tmp_path):
    result = result_of(case)
    (tmp_path / "result.json").write_text(result.to_json())
    assert main(["report", str(tmp_path / "result.json")]) == 0
    assert (tmp_path / "result.html").read_text(encoding="utf-8") == result.to_html()


def test_the_answers_come_first_then_the_evidence_then_the_provenance():
    result = result_of("segmented")
    page, findings = unescape(result.to_html()), result.to_dict()
    said = [
        each["sentence"].split(": ", 1)[-1]
        for each in findings.values()
        if "sentence" in (each if isinstance(each, dict) else ()) and not each.get("is_default")
    ]
    places = [page.index(text) for text in (*said, "<figure", findings["data"]["fingerprint"])]
    assert len(said) == 7
    assert places == sorted(places)
    assert "random_state=0" in page


@pytest.mark.parametrize(
    ("outcomes", "scores", "options"),
    [
        ([1], [0.3], {}),
        (Y, np.full(len(Y), 0.3), {"threshold": 0.3}),
        (Y, Y * 1.0, {}),
        (Y, P * 1e-12, {}),
        (Y, 900 * P - 300, {"scale": "logit", "threshold": -250}),
        (Y, P + 1e12, {"scale": "raw"}),
        (Y, P, {"threshold": np.inf}),
        (Y, P, {"min_precision": 1.0, "assurance": 0.99}),
        (Y, P, {"negatives_kept": 0.5, "threshold": 0.3}),
        (Y, P, {"validation": (Y[:700], P[:700]), "fp_cost": 3, "fn_cost": 7}),
        (Y, P, {"sample_weight": LOANS["exposure"], "cluster": LOANS["region"]}),
    ],
)
def test_awkward_audits_have_pages_with_finite_drawings(outcomes, scores, options):
    page = cb.audit(outcomes, scores, **options, **QUICK).to_html()
    geometry = re.findall(r' (?:d|x|y|transform)="([^"]*)"', page)
    assert geometry
    assert not re.search("nan|inf", " ".join(geometry))


def test_a_page_stays_small_however_many_parts_and_however_long_their_names():
    names = np.char.add("<é" * 1500, (np.arange(len(Y)) % 300).astype(str))
    page = cb.audit(Y, P, by=names, grade=names, n_bins=1000, **QUICK).to_html()
    assert len(page.encode()) < 2e6
    assert "These are the first 250 of 300" in page


def test_a_finely_sampled_loss_gets_fewer_stops_and_keeps_the_one_asked_for():
    findings, scores = result_of("logistic_loss").to_dict(), np.linspace(-5, 5, 2001)
    findings["curves"] |= {"scores": scores.tolist(), "losses": np.logaddexp(0, -scores).tolist()}
    page = cb.LossFindings.from_dict(findings).to_html()
    assert len(page.encode()) < 2e6
    assert "Risk at η = 2/3" in page


def test_a_page_holds_no_rows():
    draws = np.random.default_rng(0)
    scores = draws.uniform(0.01, 0.99, 300_000)
    outcomes = draws.random(len(scores)) < scores
    result = cb.audit(outcomes, scores, **QUICK)
    assert len(result.to_html()) < len(scores)
    written = set(map(float, re.findall(r"0\.\d{10,}", result.to_html())))
    chosen = result.to_dict()["best_threshold"]["empirical"]["threshold"]["value"]
    assert written & set(scores.tolist()) <= {chosen}


def test_control_characters_in_names_are_spelled_out():
    names = np.where(P > 0.1, "a\x1b[2Jb\u202e", "plain")
    result = cb.audit(Y, P, by=names, **QUICK)
    for text in (result.to_html(), result.chart("segments").to_svg(), str(result)):
        assert r"a\x1b[2Jb\u202e" in text


def test_a_failed_write_leaves_the_old_page(tmp_path, monkeypatch):
    def fill_the_disk(path, text, encoding):
        path.write_bytes(text[:99].encode(encoding))
        raise OSError("No space left on device")

    result, out = result_of("one_class"), tmp_path / "report.html"
    page = result.to_html(out)
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        result_of("raw").to_html(out)
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text(encoding="utf-8") == page


def test_a_part_of_a_loss_analysis_has_text_but_no_page():
    part = result_of("refuted_loss").at(0.75)
    assert part._repr_html_() is None
    assert part.chart_names == []
    with pytest.raises(cb.InputError, match="only a whole result has a page"):
        part.to_html()


def test_the_loss_command_puts_what_was_asked_on_its_page(tmp_path, capsys):
    asked = [
        "--excess-risk",
        "0.05",
        "--fn-cost",
        "3",
        "--json",
        "--html",
        str(tmp_path / "a.html"),
    ]
    assert main(["loss", "hinge", *asked]) == 0
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page == cb.LossFindings.from_dict(json.loads(capsys.readouterr().out)).to_html()
    assert "A model within 0.05 of the least surrogate risk" in page
    assert "For c_FN / c_FP = 3" in page


def test_an_audit_without_a_page_loads_no_drawing_code():
    script = (
        "import sys; from calibrant.cli import main; main(['demo']);"
        "print([m for m in sys.modules if 'matplotlib' in m or 'g.svg' in m or 't.page' in m])"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.startswith("Audit")
    assert printed.splitlines()[-1] == "[]"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("{", "is not JSON"),
        ('{"kind": "policy", "format_version": 1}', "is not a Calibrant"),
        ('{"kind": "audit", "format_version": 99}', "Upgrade Calibrant"),
        ('{"kind": "audit", "format_version": 1}', "is damaged: it lacks verdict"),
    ],
)
def test_a_file_that_is_no_result_is_refused(content, complaint, tmp_path, capsys):
    (tmp_path / "a.json").write_text(content)
    assert main(["report", str(tmp_path / "a.json")]) == 2
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "a.html").exists()


def test_the_page_cannot_replace_its_json(tmp_path, capsys):
    saved = tmp_path / "a.json"
    saved.write_text(result_of("one_class").to_json())
    assert main(["report", str(saved), "--out", str(saved)]) == 2
    assert "is an input" in capsys.readouterr().err
    assert json.loads(saved.read_text())["kind"] == "audit"


def places_in(value):
    """Every key of a document, and the first item of each list."""
    keys = (
        list(value) if isinstance(value, dict) else [0] * (isinstance(value, list) and value != [])
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


@pytest.mark.long
@pytest.mark.parametrize("case", ["hostile", "comparison", "multiclass"])
def test_a_tampered_result_gives_an_error_or_inert_text(case, tmp_path):
    findings, draws = result_of(case).to_dict(), random.Random(0)
    strangers = [MARKUP, [MARKUP], {MARKUP: MARKUP}, None, [], -1e308, 10**400, float("nan")]
    saved, codes = tmp_path / "a.json", set()
    for holder, key in draws.sample(list(places_in(findings)), 60):
        original, holder[key] = holder[key], draws.choice(strangers)
        saved.write_text(json.dumps(findings))
        holder[key] = original
        codes.add(code := main(["report", str(saved)]))
        assert code == 2 or "<img" not in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert codes == {0, 2}
