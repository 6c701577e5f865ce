import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@dataclass
class Visit:
    """`trouble` is every request beyond the file, console message, script error and dialog."""

    page: object
    trouble: list = field(default_factory=list)

    def readings(self):
        pairs = "all => Object.fromEntries(all.map(e => [e.dataset.shows, e.textContent]))"
        return self.page.eval_on_selector_all("[data-shows]", pairs)

    def slide(self, name, stop):
        self.page.locator(f"#{name}").fill(str(stop))


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from a file, with the network blocked."""
    with ExitStack() as contexts:

        def opened(html, **options):
            path = tmp_path / "page.html"
            path.write_text(html, encoding="utf-8")
            page = contexts.enter_context(browser.new_context(offline=True, **options)).new_page()
            seen = Visit(page)
            note = seen.trouble.append
            page.route(lambda url: url != path.as_uri(), lambda route: route.abort())
            page.on("request", lambda asked: asked.url == path.as_uri() or note(asked.url))
            page.on("console", lambda message: note(message.text))
            page.on("pageerror", note)
            page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
            page.goto(path.as_uri())
            return seen

        yield opened
