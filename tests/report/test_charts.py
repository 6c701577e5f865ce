"""Charts alone: their names, their files, and that marks lie where their values say."""

import re
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

import calibrant as cb
from calibrant.report.drawing.axes import Axis, spanning
from calibrant.report.drawing.panel import Line, Panel, Point
from calibrant.report.drawing.styles import BY_STATUS, MAIN, SECOND, THIRD
from tests.report.cases import result_of

SVG = "{http://www.w3.org/2000/svg}"


def drawing(case, name):
    return ElementTree.fromstring(result_of(case).chart(name).to_svg())


def markers(svg):
    """The x, y and radius of each point that has a tooltip."""
    tipped = [path for path in svg.iter(f"{SVG}path") if path.find(f"{SVG}title") is not None]
    return np.array([re.findall(r"[\d.]+", path.get("transform")) for path in tipped], float).T


def read_off(svg, places, anchor, stretch=lambda value: value):
    """The values at these places, as a reader would take them from the labels of an axis."""
    coordinate, baseline = ("x", 0) if anchor == "middle" else ("y", 4)
    labels = [
        (float(text.get(coordinate)) - baseline, stretch(value))
        for text in svg.iter(f"{SVG}text")
        if text.get("text-anchor") == anchor and re.fullmatch(r"−?[\d.]+%?", text.text)
        for value in [float(text.text.replace("−", "-").replace("%", "e-2"))]
    ]
    return np.polyval(np.polyfit(*np.transpose(labels[:-1] if labels[2:] else labels), 1), places)


@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("one_class", "reliability isotonic"),
        ("raw", "roc precision_recall maps objective operating_points cost_curve"),
        ("multiclass", "reliability isotonic failing_classes classes"),
        ("comparison", "differences reliability"),
        ("logistic_loss", "loss conditional_risk gap psi link"),
        ("estimated_loss", "loss conditional_risk gap"),
        (
            "segmented",
            "reliability isotonic failing_segments segments pooled periods gini_over_time grades "
            "roc precision_recall maps objective operating_points decision_curve cost_curve",
        ),
    ],
)
def test_a_result_has_the_charts_that_its_findings_allow(case, names):
    assert result_of(case).chart_names == names.split()
    for name in names.split():
        assert drawing(case, name).get("aria-label") == result_of(case).chart(name).title


@pytest.mark.parametrize(("case", "stretch"), [("miscalibrated", np.asarray), ("rare", logit)])
def test_bins_are_drawn_at_their_values_with_area_by_count(case, stretch):
    svg, bins = drawing(case, "reliability"), result_of(case).to_dict()["verdict_bins"]
    scores, rates, counts = (
        np.array([row[key] for row in bins]) for key in ("mean_score", "event_rate", "count")
    )
    x, y, radius = (each[: len(bins)] for each in markers(svg))  # the stretch follows
    pixel = np.ptp(stretch(scores)) / np.ptp(x)
    assert read_off(svg, x, "middle", stretch) == pytest.approx(stretch(scores), abs=pixel)
    assert read_off(svg, y, "end", stretch) == pytest.approx(stretch(rates), abs=pixel)
    areas = (radius / radius.max()) ** 2
    assert areas == pytest.approx(np.maximum(counts / counts.max(), 0.09), rel=0.01)


def test_both_infima_are_marked_on_the_curve_of_conditional_risk():
    svg = drawing("logistic_loss", "conditional_risk")
    x, y, _ = markers(svg)
    assert read_off(svg, x, "middle") == pytest.approx([0, np.log(2)], abs=0.02)
    least = np.log(3) - 2 * np.log(2) / 3
    assert read_off(svg, y, "end") == pytest.approx([np.log(2), least], abs=0.005)
    curve = max((path.get("d") for path in svg.iter(f"{SVG}path")), key=len)
    across, down = np.array(re.findall(r"(-?[\d.]+) (-?[\d.]+)", curve), float).T
    assert np.interp(x, across, down) == pytest.approx(y, abs=0.3)


def test_a_chart_saves_in_three_formats(tmp_path):
    chart = result_of("hostile").chart("segments")
    for name in ("a.svg", "a.PNG", "a.pdf"):
        chart.save(tmp_path / name, width=400)
    assert (tmp_path / "a.svg").read_text(encoding="utf-8") == chart.to_svg(400)
    png = (tmp_path / "a.PNG").read_bytes()
    assert (png[1:4], struct.unpack(">I", png[16:20])) == (b"PNG", (1200,))
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/Font" in pdf


def test_bad_requests_for_a_chart_say_what_would_do(tmp_path):
    result = result_of("one_class")
    with pytest.raises(cb.InputError, match="its charts are reliability, isotonic"):
        result.chart("objective")
    chart = result.chart("reliability")
    with pytest.raises(cb.InputError, match=r"must end in \.svg, \.png or \.pdf"):
        chart.save(tmp_path / "a.jpg")
    with pytest.raises(cb.InputError, match="width must be a number from 320"):
        chart.save(tmp_path / "a.svg", width=10)
    with pytest.raises(cb.InputError, match="folder does not exist"):
        chart.save(tmp_path / "none" / "a.svg")
    assert list(tmp_path.iterdir()) == []


def test_colour_is_never_the_only_signal():
    for names in (("calibrated", "inconclusive", "miscalibrated"), ("green", "amber", "red")):
        assert len({(BY_STATUS[name].shape, BY_STATUS[name].hollow) for name in names}) == 3
    assert len({MAIN.dash, SECOND.dash, THIRD.dash}) == 3


def test_a_line_breaks_at_missing_values_and_a_stray_point_is_flagged():
    panel = Panel(Axis("", 0, 4), Axis("", 0, 1), 445, 100)
    panel.add(Line([0, 1, 2, 3, 4], [0, 1, np.nan, 0.5, 0.5], MAIN), Point(1, np.inf, MAIN, "dot"))
    svg = cb.Chart("toy", "", "", "", lambda width: [[panel]]).to_svg()
    assert 'd="M0.0 100.0L100.0 0.0M300.0 50.0L400.0 50.0"' in svg
    assert ">off the scale<" in svg
    assert ">dot<" not in svg


@given(st.lists(st.floats(-1e100, 1e100), max_size=4), st.sampled_from(["linear", "log", "logit"]))
def test_an_axis_holds_its_values_and_its_labels_tell_the_truth(values, kind):
    low, high = {"linear": (-np.inf, np.inf), "log": (1e-12, 1e12), "logit": (1e-12, 1 - 1e-9)}[
        kind
    ]
    values = [value for value in values if low < value < high]
    axis = spanning("", values, kind)
    assert all(0 <= axis.share(value) <= 1 for value in values)
    assert axis.ticks(5)
    for value, label in axis.ticks(5):
        written = float(label.replace("−", "-").replace(",", ""))
        assert written == pytest.approx(value, rel=1e-8, abs=0)
