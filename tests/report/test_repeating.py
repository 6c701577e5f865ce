"""The command and the call under "To repeat it" give the very result that printed them."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import calibrant as cb
from calibrant.cli import main

LOANS = pd.DataFrame(cb.simulated_portfolio(1500)).assign(
    points=lambda loans: -np.log(loans.pd), bad=lambda loans: loans.default.map({0: "no", 1: "-y"})
)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOANS.rename(columns={"region": "the 'region'"}).to_csv("my loans.csv", index=False)
    LOANS[:700].to_csv("other.csv", index=False)
    cb.fit_policy("default", "pd", data="other.csv", cost_ratio=3).save("policy.json")


@pytest.mark.long
@pytest.mark.parametrize(
    "line",
    [
        """audit --label default --score pd --by "the 'region'" --by grade --date opened"""
        " --period year --no-ignore-case --seed 4 --one-sided --tolerance 0.2",
        "audit --label bad --pos-label=-y --score points --scale raw --reverse --threshold=-1e-7"
        " --grid 1:3:0.5 --fn-cost exposure --fp-cost 2500 --weight exposure --cluster opened",
        "audit --label default --score pd --policy policy.json --validation other.csv"
        " --reference other.csv --grade grade --asset-correlation 0.04 --header",
        "audit --label default --score pd --class-weight 1 3 --threshold inf --min-recall 0.8",
        "audit --label default --score pd --prevalence 0.3 0.1 --n-bins 7 --drop-missing",
        "compare --label default --score pd --score points --scale raw --reverse-only points"
        " --threshold 0.2 --threshold 1.6 --cost-ratio 4",
    ],
)
def test_both_repeat_the_result(line, capsys):
    def printed(words):
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    name, *options = shlex.split(line)
    first = printed([name, "my loans.csv", *options, "--n-resamples", "20"])
    repeat = first["data"]["repeat"]
    assert printed(shlex.split(repeat["command"])[1:]) == first
    assert eval(repeat["call"], {"cb": cb}).to_dict() == first


def test_arrays_go_by_the_names_of_their_arguments_and_a_drawn_seed_is_kept():
    rows = {"y_true": LOANS.default, "y_score": LOANS.pd, "by": LOANS.region}
    result = cb.audit(**rows, random_state=None, threshold=np.float32(0.2), n_resamples=20)
    assert result.data.repeat.command is None
    assert eval(result.data.repeat.call, {"cb": cb, **rows}) == result


def test_a_loss_page_has_its_command(capsys):
    asked = ["loss", "focal(gamma=2)", "--eta", "2/3", "--fn-cost", "1/3", "--excess-risk", "0.05"]
    assert main([*asked, "--json"]) == 0
    first = capsys.readouterr().out
    page = cb.LossFindings.from_dict(json.loads(first)).to_html()
    command = page.partition("<code>")[2].partition("</code>")[0].replace("&#x27;", "'")
    assert main([*shlex.split(command)[1:], "--json"]) == 0
    assert capsys.readouterr().out == first
