import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pandas as pd
import pytest

import calibrant as cb

GATE = Path(__file__).resolve().parents[2] / "examples" / "ci_gate" / "gate.sh"


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("sh"), reason="the recipe needs a POSIX shell")
@pytest.mark.parametrize(
    ("rows", "score", "code", "said"),
    [
        (300, "challenger_pd --by absent", 2, "calibrant: error"),
        (40_000, "challenger_pd", 0, "Gate passed"),
        (20_000, "pd", 1, "miscalibrated. See"),
        (300, "challenger_pd", 3, "cannot tell"),
        (300, "absent", 2, "calibrant: error"),
    ],
)
def test_only_calibrated_scores_pass_the_gate(tmp_path, rows, score, code, said):
    pd.DataFrame(cb.simulated_portfolio(rows)).to_csv(tmp_path / "held out.csv", index=False)
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", GATE, "held out.csv", "default", *score.split()],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == code
    assert said in done.stdout + done.stderr
    assert (tmp_path / "calibration.html").exists() == (code != 2)
