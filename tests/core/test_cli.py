import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax

import calibrant as cb
from calibrant.cli import main
from tests import samples


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(cb.simulated_portfolio(12_000)).to_csv("loans.csv", index=False)

    def command(line, status=0):
        assert main(line.split()) == status
        output = capsys.readouterr()
        return output.err if status == 2 else output.out

    return command


def test_json_is_the_python_result(run):
    options = "--by region --date opened --period year --grade grade"
    options += " --weight exposure --fn-cost exposure --fp-cost 2000"
    found = json.loads(
        run(f"audit loans.csv --label default --score pd --threshold 0.2 --json {options}")
    )
    expected = cb.audit(
        "default",
        "pd",
        data=cb.simulated_portfolio(12_000),
        threshold=0.2,
        by="region",
        date="opened",
        period="year",
        grade="grade",
        sample_weight="exposure",
        fn_cost="exposure",
        fp_cost=2000,
    ).to_dict()
    assert found["data"].pop("name") == "loans.csv"
    assert found["data"].pop("columns")["sample_weight"] == "exposure"
    assert samples.leaves(found) == samples.alike(expected)


def test_the_answers_come_first_on_one_screen(run):
    lines = run("audit loans.csv --label default --score pd --threshold 0.2").splitlines()
    assert lines[2].startswith("Verdict")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("--score challenger_pd --tolerance 0.2", 0),
        ("--score pd", 1),
        ("--score challenger_pd --tolerance 0.02", 3),
    ],
)
def test_the_gate(run, options, status):
    assert "Verdict" in run(f"audit loans.csv --label default {options} --gate", status)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("audit loans.csv --label default --score nope", "challenger_pd"),
        ("audit loans.csv --label pd --score default", "swapped"),
        ("audit loans.csv --label default --score exposure", "loans.csv, line 2"),
        ("audit loans.csv --label region --score pd", "two labels"),
        ("audit absent.csv --label default --score pd", "absent.csv"),
        ("audit loans.csv --label default --score pd --policy loans.csv", "not JSON"),
        ("audit loans.csv --label default --score pd --html loans.csv", "is an input"),
        ("compare loans.csv --label default --score pd", "two or more"),
        ("fit loans.csv --label default --score pd --out loans.csv", "is an input"),
        ("fit loans.csv --label default --score pd --out no/p.json", "folder does not exist"),
        ("fit loans.csv --label default --score pd --method magic --out p.json", "venn_abers"),
        ("fit loans.csv --score pd --out p.json", "needs outcomes"),
    ],
)
def test_bad_input_exits_with_2_and_the_cause(run, line, cause):
    assert cause in run(line, 2)


@pytest.mark.parametrize("out", ["scored.csv", "scored.parquet"])
def test_fit_apply_and_audit_again(run, out):
    assert "flag when" in run(
        "fit loans.csv --label default --score pd --cost-ratio 4 --out p.json"
    )
    run(f"apply p.json loans.csv --out {out}")
    policy, loans = cb.Policy.load("p.json"), pl.read_csv("loans.csv")
    scored = pl.read_parquet(out) if "parquet" in out else pl.read_csv(out)
    assert scored.columns == [*loans.columns, "probability", "decision"]
    assert np.array_equal(scored["probability"], policy.probability(loans["pd"]))
    assert np.array_equal(scored["decision"], policy.decide(loans["pd"]))
    assert run("apply p.json --sql").strip() == policy.to_sql("pd")
    pd.DataFrame(cb.simulated_portfolio(60_000, random_state=1)).to_parquet("later.parquet")
    later = "audit later.parquet --label default --score pd --policy p.json --tolerance 0.2 --gate"
    assert "Calibrated" in run(later)


def test_apply_refuses_missing_scores_unless_told(run, tmp_path):
    run("fit --negatives-kept 0.5 --threshold 0.3 --score pd --out p.json")
    (tmp_path / "new.csv").write_text("id,pd\n007,0.3\n008,\n")
    assert "line 3" in run("apply p.json new.csv --out out.csv", 2)
    assert not (tmp_path / "out.csv").exists()
    run("apply p.json new.csv --out out.csv --keep-missing")
    _, first, second = (tmp_path / "out.csv").read_text().splitlines()
    assert (first[:13], first[-2:], second) == ("007,0.3,0.176", ",1", "008,,,")


def test_many_classes_from_files(run):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (500, 3))
    rows = pd.DataFrame(softmax(logits, 1), columns=["a", "b", "c"])
    rows.assign(
        y=np.array(["x", "y", "z"])[(logits + random.gumbel(size=(500, 3))).argmax(1)]
    ).to_csv("m.csv", index=False)
    columns = "m.csv --label y --score a --score b --score c --classes x,y,z"
    assert "3 classes" in run(f"audit {columns} --cost-matrix [[0,1,1],[1,0,1],[9,9,0]]")
    run(f"fit {columns} --out p.json")
    run("apply p.json m.csv --out out.csv")
    assert (
        pd.read_csv("out.csv").decision.tolist() == cb.Policy.load("p.json").decide(rows).tolist()
    )


def test_compare_and_demo(run):
    assert "challenger_pd wins" in run(
        "compare loans.csv --label default --score pd --score challenger_pd"
    )
    assert "simulated" in run("demo").splitlines()[0]


def test_help_loads_no_numerics():
    program = "import sys, calibrant.cli as cli; cli.build_parser('audit');"
    program += "print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_an_interrupted_apply_leaves_the_old_output(run, tmp_path, monkeypatch):
    run("fit loans.csv --label default --score pd --out p.json")
    (tmp_path / "out.csv").write_text("earlier")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cb.Policy, "_scored", interrupt)
    run("apply p.json loans.csv --out out.csv", 130)
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"loans.csv", "p.json", "out.csv"}


def test_a_class_named_like_a_formula_stays_text(run, tmp_path):
    (tmp_path / "m.csv").write_text("y,a,b,c\n=1+1,0.8,0.1,0.1\nb,0.1,0.8,0.1\nc,0.1,0.1,0.8\n")
    run("fit m.csv --label y --score a --score b --score c --classes =1+1,b,c --out p.json")
    run("apply p.json m.csv --out out.csv")
    assert pd.read_csv("out.csv").decision.tolist() == ["'=1+1", "b", "c"]


@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).with_name("stored").glob("result-*.json")),
    ids=lambda path: path.name,
)
def test_stored_results_still_make_reports(path, tmp_path):
    assert main(["report", str(path), "--out", str(tmp_path / "page.html")]) == 0
    stored = json.loads(path.read_text())
    verdict = stored.get("verdict", stored)
    sentence = verdict.get("sentence") or verdict["reason"]
    assert sentence[-25:] in (tmp_path / "page.html").read_text(encoding="utf-8")
