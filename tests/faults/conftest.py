import shlex

import pandas as pd
import pytest

import calibrant as cb
from calibrant.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder with loans.csv. It gives the error, or else the output."""
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(cb.simulated_portfolio(12_000)).to_csv("loans.csv", index=False)

    def command(line, status=0):
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code
        output = capsys.readouterr()
        assert found == status, output.err
        return output.err if status == 2 else output.out

    return command
