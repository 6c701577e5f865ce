"""The manual's examples run and print what it shows, and its references are complete."""

import inspect
import re

import pytest

import calibrant as cb
from calibrant import estimators
from calibrant.api.documenting import ENTRY
from docs.generate import DOCS, references, with_outputs

PAGES = [
    *(DOCS.parent / name for name in ("README.md", "CONTRIBUTING.md")),
    *sorted(DOCS.glob("*.md")),
]
PUBLIC = [getattr(module, name) for module in (cb, estimators) for name in module.__all__]
FUNCTIONS = list(filter(inspect.isfunction, PUBLIC))
FIGURE = re.compile(r"\d+\.\d+")


def words_and_figures(text):
    """Other machines may differ in a last digit, and so in a checksum or a simulated size."""
    text = re.sub(r"(verdict needs about|80% of the time) +[\d,]+[ rows(]+[\d,]+", "", text)
    text = re.sub(r"\b[0-9a-f]{16}\b", "", text)
    return FIGURE.sub("", text).split(), list(map(float, FIGURE.findall(text)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_is_shown_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / target).exists(), target
    (words, figures), (shown_words, shown) = map(words_and_figures, (with_outputs(page), text))
    assert words == shown_words, "Run make docs."
    assert figures == pytest.approx(shown, rel=1e-3), "Run make docs."


def test_the_references_are_current():
    for path, text in references().items():
        assert path.read_text(encoding="utf-8") == text, "Run make docs."


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f.__name__)
def test_each_public_function_documents_its_options_and_has_an_example(function):
    text = inspect.getdoc(function)
    documented = {name for _, names in ENTRY.findall(text) for name in names.split(", ")}
    assert set(inspect.signature(function).parameters) <= documented
    assert re.search(rf"^>>> .*\b{function.__name__}\(", text, re.MULTILINE)
