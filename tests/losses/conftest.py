import pytest

from calibrant.cli import main


@pytest.fixture
def command(capsys):
    """Run `calibrant loss`, and give its exit code, output and error output."""

    def run(*words):
        return main(["loss", *words]), *capsys.readouterr()

    return run
