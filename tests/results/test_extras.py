"""The core needs no optional library, and names the extra that a missing one is in."""

import subprocess
import sys

import pytest

import calibrant as cb
from tests.report.cases import result_of

OPTIONAL = ("matplotlib", "pandas", "polars", "sklearn", "pyreadstat", "distributed")
WITHOUT = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}));"


def run(program, folder):
    command = [sys.executable, "-c", WITHOUT + program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_core_runs_without_any(tmp_path):
    commands = [
        "demo --out l.csv",
        "audit l.csv --label default --score pd --by region --html a.html",
        "fit l.csv --label default --score pd --out p.json",
        "apply p.json l.csv --out o.parquet",
        "loss hinge",
    ]
    program = f"from calibrant.cli import main; sys.exit(sum(main(c.split()) for c in {commands}))"
    done = run(program, tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.long
@pytest.mark.parametrize(
    ("call", "extra"),
    [
        ("r.bins.to_pandas()", "pandas"),
        ("r.bins.to_polars()", "polars"),
        ("r.chart('reliability').plot()", "plot"),
        ("r.chart('reliability').save('a.png')", "plot"),
        ("import calibrant.estimators", "sklearn"),
    ],
)
def test_a_missing_library_names_its_extra(call, extra, tmp_path):
    (tmp_path / "a.json").write_text(result_of("one_class").to_json())
    done = run(f"import calibrant as cb; r = cb.Audit.load('a.json'); {call}", tmp_path)
    assert done.stderr.endswith(f"needs the extra '{extra}': pip install 'calibrant[{extra}]'.\n")
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]


def test_that_error_is_both_bad_input_and_a_failed_import(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(cb.InputError) as raised:
        result_of("one_class").bins.to_polars()
    assert isinstance(raised.value, ImportError)
