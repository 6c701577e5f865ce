import re
import runpy
from pathlib import Path


def test_the_link_repairs_focal_and_exponential_and_refuses_hinge(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "loss_links.py", run_name="__main__")
    _, *repaired, hinge = capsys.readouterr().out.split("\n\n")
    assert len(repaired) == 2
    for block in repaired:
        before, after = map(float, re.findall(r"\d\.\d{4}", block))
        assert after < 0.01 < 0.08 < before
    assert "right signs, but no probabilities" in hinge
