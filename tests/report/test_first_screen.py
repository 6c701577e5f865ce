"""In a browser: what a reader sees first, finds, copies and comes back to."""

import pytest

from tests.report.cases import result_of

PAGES = ["calibrated", "tail", "opposite", "sixty_rows", "ten_classes"]
FIRST_FIGURE = "figure >> nth=0"


@pytest.mark.long
@pytest.mark.parametrize("size", [(1280, 720), (390, 780)])
@pytest.mark.parametrize("case", PAGES)
def test_what_to_do_is_on_the_first_screen(visit, case, size):
    result = result_of(case)
    page = visit(result.to_html(), viewport={"width": size[0], "height": size[1]}).page
    for sentence in (result.advice.use_sentence, result.advice.sentence):
        box = page.get_by_text(sentence).bounding_box()
        assert box["y"] + box["height"] <= size[1]


def test_terms_are_explained_beside_the_answers_that_use_them(visit):
    page = visit(result_of("miscalibrated").to_html()).page
    assert {"slope", "AUC", "log loss"} <= set(page.locator(".terms dt").all_inner_texts())
    assert "PSI" not in page.locator(".terms dt").all_inner_texts()
    assert page.inner_text("main").partition("auto")[2].startswith(", a map that")


def test_the_first_chart_marks_the_stretch_that_the_headline_names(visit):
    result = result_of("tail")
    page, stretch = visit(result.to_html()).page, result.verdict.stretch
    figure = page.locator(FIRST_FIGURE)
    shade = figure.locator('svg svg path[fill="#b3261e"]').bounding_box()
    zero, full = (figure.get_by_text(t, exact=True).last.bounding_box() for t in ("0%", "60%"))
    left, right = (box["x"] + box["width"] / 2 for box in (zero, full))
    ends = [0.6 * (x - left) / (right - left) for x in (shade["x"], shade["x"] + shade["width"])]
    assert ends == pytest.approx([stretch.lowest, stretch.highest], abs=0.01)


@pytest.mark.parametrize(
    ("case", "titles"),
    [
        ("opposite", ["East: too low", "North: too high"]),
        ("ten_classes", ["class 3: too high", "class 7: too low"]),
    ],
)
def test_parts_that_fail_the_headline_open_the_page_with_a_diagram_each(visit, case, titles):
    figure = visit(result_of(case).to_html()).page.locator(FIRST_FIGURE)
    assert figure.locator("svg.wide text[font-weight]").all_text_contents() == titles


def test_a_tiny_sample_has_a_short_page_that_says_what_is_missing(visit):
    page = visit(result_of("sixty_rows").to_html()).page
    assert "too few events, 7 of the 10 needed" in page.inner_text(".answers")
    assert page.locator("td.none").count() == 0
    assert page.evaluate("document.documentElement.scrollHeight") < 2200


@pytest.mark.long
@pytest.mark.parametrize("case", ["segmented", "drifted", "comparison", "logistic_loss"])
def test_the_contents_lead_to_every_section(visit, case):
    page = visit(result_of(case).to_html()).page
    targets = page.eval_on_selector_all("nav a", "all => all.map(a => a.hash.slice(1))")
    assert targets == page.eval_on_selector_all("section", "all => all.map(s => s.id)")
    assert len(set(targets)) == len(targets)
    page.get_by_role("link", name="To repeat it").click()
    assert page.locator(":target code").count()


@pytest.mark.long
@pytest.mark.parametrize("case", ["segmented", "drifted", "comparison"])
def test_each_cell_of_figures_copies_as_one_number(visit, case):
    page = visit(result_of(case).to_html()).page
    cells = set(page.locator(".table td:not(.text)").all_inner_texts()) - {"", "∞", "<0.0001"}
    numbers = [float(cell.replace(",", "").removesuffix("%")) for cell in cells]
    assert min(numbers) < 0
    assert all(cell.isascii() for cell in cells)


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "slider"), [("miscalibrated", "threshold"), ("logistic_loss", "eta")]
)
def test_sliders_and_readings_agree_after_back(visit, case, slider):
    seen = visit(result_of(case).to_html())
    seen.slide(slider, 7)
    seen.page.goto("about:blank")
    seen.page.go_back()
    seen.page.wait_for_timeout(100)
    shown = seen.readings()
    seen.page.dispatch_event(f"#{slider}", "input")
    assert seen.readings() == shown
