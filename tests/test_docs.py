"""The manual's examples run as they stand, and its references are complete."""

import re
import shlex
import sqlite3
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import calibrant as cb
from calibrant.cli import build_parser, main
from tests.samples import draw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch, capsys):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
            if line.startswith("calibrant "):
                command, _, redirected = line.partition(" > ")
                capsys.readouterr()
                assert main(shlex.split(command, comments=True)[1:]) == 0, line
                if redirected:
                    Path(redirected).write_text(capsys.readouterr().out, encoding="utf-8")


@pytest.mark.parametrize("command", ["demo", "audit", "compare", "fit", "apply"])
def test_every_option_is_in_the_command_reference(command, capsys):
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    options = set(re.findall(r"(?<=\s)--[a-z-]+[a-z](?=[\s,])", capsys.readouterr().out))
    assert options <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/commands.md").read_text()))


def test_every_public_name_is_in_the_manual():
    manual = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in cb.__all__ if name not in manual] == []


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_the_aggregate_query_gives_the_audit_of_its_rows(engine):
    (query,) = (text for language, text in blocks(ROOT / "docs/large-data.md") if language == "sql")
    y, p = draw(200_000)
    p[:9000], p[9000:9010], y[9000:9010] = np.repeat([0.24, 0.3, 0.7], 3000), 0, 0
    predictions = pd.DataFrame({"label": y, "score": p})
    if engine == "duckdb":
        table = duckdb.connect().register("predictions", predictions).sql(query).df()
    else:
        database = sqlite3.connect(":memory:")
        predictions.to_sql("predictions", database)
        table = pd.read_sql(query, database)
    assert len(table) < 20_000
    aggregated = cb.audit("events", "score", rows="n", data=table, threshold=0.24).to_dict()
    exact = cb.audit(y, p, threshold=0.24).to_dict()
    assert aggregated["threshold"]["confusion"] == exact["threshold"]["confusion"]
    assert [row["count"] for row in aggregated["bins"]] == [row["count"] for row in exact["bins"]]
    for name in ("brier", "log_loss", "ece", "roc_auc", "slope", "mcb"):
        assert aggregated["metrics"][name]["value"] == approx(
            exact["metrics"][name]["value"], abs=1e-5
        )
