"""A user's script that reads results passes strict mypy, and a misspelt field fails it."""

import re
import subprocess
import sys

import pytest

SCRIPT = """
from typing import assert_type

import calibrant as cb

loans = cb.simulated_portfolio()
result = cb.audit("default", "pd", data=loans, threshold=0.2, by="region", grade="grade")
ratio: cb.Estimate = result.threshold.cost_ratio
print(f"{ratio:.1f}", result.threshold.confusion.tp + 1, result.verdict.upper_bound < 0.1)
if result.verdict == "miscalibrated" and result.periods is None:
    names: list[str] = [part.name for part in result.segments if part.p_value < 0.05]
assert_type(result.metrics["brier"].low, float)
assert_type(result.bins[0].count, int)
assert_type(cb.roc_auc(loans["default"], loans["pd"], sample_weight=loans["exposure"]), float)
print(result.grades.to_pandas().shape, result.recalibration.methods[1].gain.log_loss.high)
result.chart("reliability").plot().set_title("Ours")
winner: str | None = cb.compare("default", ["pd", "challenger_pd"], data=loans).winner
cut: float = cb.fit_policy("default", "pd", data=loans).threshold
moved: float = cb.choose_threshold("default", "pd", data=loans, current=0.3).regret.measured.value
gap: float = cb.analyze_loss("hinge").at(0.75).gap + cb.Audit.load("a.json").data.rows
print(cb.recalibrate([0], [0.5]).lowest_scores([0.5]), result.segments[:2], result.grades["A"].pd)
cb.interval(cb.ece, [0], [0.5], random_state=None)

result.treshold  # wrong
result.threshold.cost_ration  # wrong
result.threshold.cost_ratio.hgih  # wrong
result.segments[0].nmae  # wrong
[grade.pdd for grade in result.grades]  # wrong
result.metrics["ece"].vlaue  # wrong
result.verdict.upper_bnd  # wrong
result.verdict.status == "miscalibarted"  # wrong
result.threshold.value = 0.3  # wrong
text: str = result.threshold.recall.value  # wrong
cb.fit_policy("default", "pd", data=loans).treshold  # wrong
cb.ece([0], [0.5], nbins=3)  # wrong
cb.analyze_loss("hinge").findings.overview[0].gapp  # wrong
cb.adit  # wrong
"""


@pytest.mark.long
def test_only_the_wrong_lines_fail(tmp_path, pytestconfig):
    (tmp_path / "script.py").write_text(SCRIPT)
    cache = pytestconfig.rootpath / ".mypy_cache"
    command = [sys.executable, "-m", "mypy", "--strict", f"--cache-dir={cache}", "script.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    failed = {int(line) for line in re.findall(r"^script.py:(\d+): error", said, re.MULTILINE)}
    wrong = {at for at, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert failed == wrong, said
