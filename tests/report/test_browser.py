"""Pages as a reader meets them, in headless Chromium."""

import numpy as np
import pytest

import calibrant as cb
from tests.report.cases import CASES, MARKUP, result_of

DRAWINGS = """() => [...document.querySelectorAll("figure svg[role=img]")]
  .filter(svg => svg.checkVisibility())
  .map(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].filter(text => text.textContent);
    const boxes = texts.map(text => text.getBoundingClientRect());
    const touch = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
      && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const isCut = box => box.left < frame.left - 1 || box.right > frame.right + 1
      || box.top < frame.top - 1 || box.bottom > frame.bottom + 1;
    return {
      title: svg.getAttribute("aria-label"),
      scale: frame.width / svg.viewBox.baseVal.width,
      marks: [...svg.querySelectorAll(":scope > g > svg > path, path:has(title)")]
        .filter(mark => mark.getTotalLength() > 0).length,
      illegible: texts
        .filter((_, i) => isCut(boxes[i]) || boxes.slice(0, i).some(b => touch(b, boxes[i])))
        .map(text => text.textContent),
    };
  })"""


def numeric(text):
    return float(text.replace(",", "").rstrip("%")) / (100 if text.endswith("%") else 1)


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_every_report_is_drawn_offline_on_a_desk_and_on_a_phone(visit, case):
    result = result_of(case)
    seen = visit(result.to_html())
    titles = sorted(result.chart(name).title for name in result.chart_names)
    if getattr(getattr(result, "data", None), "is_tiny", False):
        titles = ["Reliability diagram"]
    for width in (1280, 360):
        seen.page.set_viewport_size({"width": width, "height": 800})
        drawings = seen.page.evaluate(DRAWINGS)
        assert sorted(each["title"] for each in drawings) == titles != []
        for each in drawings:
            assert each["marks"] >= 2, each
            assert 0.75 < each["scale"] < 1.25, each
            assert each["illegible"] == [], each
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
    assert seen.trouble == []


def test_the_watch_for_trouble_sees_requests_and_errors(visit):
    seen = visit('<img src="other.png"><script>undefinedName</script>')
    assert any("other.png" in str(each) for each in seen.trouble)
    assert any("undefinedName" in str(each) for each in seen.trouble)


def test_the_explorer_agrees_with_counts_made_from_the_rows(visit):
    loans, result = cb.simulated_portfolio(), result_of("segmented")
    events, findings = loans["default"] == 1, result.to_dict()
    fitted = cb.recalibrate(loans["default"], loans["pd"])
    seen = visit(result.to_html())
    assert seen.readings()["threshold"] == "0.2137"
    measured = findings["threshold"]["cost_ratio"]["value"]
    assert numeric(seen.readings()["measured"]) == pytest.approx(measured, rel=2e-3)
    stops = findings["operating_points"]["thresholds"]
    for stop in (stops.index(0.2137), 1, 30, 70):
        seen.slide("threshold", stop)
        shown = {name: numeric(text) for name, text in seen.readings().items()}
        threshold = shown["threshold"]
        flagged = loans["pd"] >= threshold
        tp, fp, fn, tn = (np.sum(a & b) for a in (flagged, ~flagged) for b in (events, ~events))
        assert threshold == stops[stop]
        assert [shown[key] for key in ("tp", "fp", "fn", "tn")] == [tp, fp, fn, tn]
        rates = [shown[key] for key in ("recall", "precision", "flagged")]
        assert rates == pytest.approx([tp / (tp + fn), tp / (tp + fp), flagged.mean()], rel=5e-3)
        assert shown["cost"] == pytest.approx((fp + shown["ratio"] * fn) / len(events), rel=5e-4)
        assert shown["stated"] == pytest.approx(1 / threshold - 1, rel=5e-4)
        assert shown["fitted"] == pytest.approx(1 / fitted([threshold])[0] - 1, rel=5e-3)
    assert seen.trouble == []


@pytest.mark.parametrize(
    ("case", "flag_more"), [("miscalibrated", "ArrowLeft"), ("reversed", "ArrowRight")]
)
def test_moving_the_cost_moves_the_threshold_to_where_it_breaks_even(visit, case, flag_more):
    seen = visit(result_of(case).to_html())
    cursors = set()
    for stop in (15, 40):
        seen.slide("ratio", stop)
        cursors.add(seen.page.get_attribute(".cursor", "transform"))
        at = seen.readings()
        seen.page.press("#threshold", flag_more)
        assert numeric(at["fitted"]) <= numeric(at["ratio"]) < numeric(seen.readings()["fitted"])
    assert len(cursors) == 2


def test_the_explorer_opens_at_the_stated_costs(visit):
    shown = visit(result_of("rare").to_html()).readings()
    assert (shown["threshold"], shown["ratio"]) == ("0.02", "50")


def test_the_slider_for_eta_shows_the_infima_of_that_eta(visit):
    loss = result_of("logistic_loss")
    seen = visit(loss.to_html())
    assert seen.readings() == {"eta": "2/3"}
    for stop, eta in ((20, 0.2), (91, 0.9)):
        seen.slide("eta", stop)
        texts = seen.page.locator(".infima dd:visible").all_inner_texts()
        found = loss.at(eta)
        assert seen.readings() == {"eta": str(eta)}
        assert [float(text.split(",")[0]) for text in texts] == pytest.approx(
            [found.c_star, found.c_opp, found.gap], rel=1e-5
        )
        drawing = seen.page.locator("#explorer svg[role=img]:visible")
        assert f"Risk at η = {eta}" in drawing.text_content()
        shaded = drawing.locator("svg path[fill-opacity]").bounding_box()
        assert (shaded["x"] - drawing.bounding_box()["x"] < 100) == (eta > 0.5)
    assert seen.trouble == []


def test_markup_in_names_shows_as_text(visit):
    seen = visit(result_of("hostile").to_html())
    assert f"By {MARKUP}, worst first" in seen.page.inner_text("main")
    assert MARKUP in seen.page.locator("td").all_inner_texts()
    assert any(text.startswith("<img") for text in seen.page.locator("text").all_text_contents())
    assert seen.page.locator("img").count() == 0
    assert seen.trouble == []


def test_without_scripts_the_charts_stay_and_the_dead_controls_go(visit):
    page = visit(result_of("miscalibrated").to_html(), java_script_enabled=False).page
    assert page.locator("svg[role=img]:visible").count() == 9
    assert page.locator("input:visible").count() == 0


@pytest.mark.long
@pytest.mark.parametrize("case", ["segmented", "rare", "drifted", "ten_classes", "logistic_loss"])
def test_on_paper_no_table_is_wider_than_the_page(visit, case):
    page = visit(result_of(case).to_html(), viewport={"width": 673, "height": 900}).page
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 673
    assert page.locator("input:visible").count() == 0


def test_in_a_notebook_two_results_work_side_by_side(visit):
    cells = [result_of(case)._repr_html_() for case in ("miscalibrated", "rare")]
    seen = visit('<meta charset="utf-8">' + "".join(cells))
    frames = seen.page.frames[1:]
    assert [frame.inner_text("[data-shows=threshold]") for frame in frames] == ["0.2", "0.02"]
    assert seen.trouble == []
