"""The manual's examples run as they stand, and its references are complete."""

import re
import shlex
from pathlib import Path

import pytest

import calibrant as cb
from calibrant.cli import build_parser, main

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
