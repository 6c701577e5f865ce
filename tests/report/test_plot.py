"""Charts on matplotlib axes."""

import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import calibrant as cb
from tests.report.cases import CASES, QUICK, result_of


def line(ax, label):
    (found,) = [each for each in ax.lines if each.get_label() == label]
    return found


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_every_chart_keeps_to_the_room_of_its_axes(case):
    for name in result_of(case).chart_names:
        figure = Figure()
        other, ax = figure.subplots(1, 2)
        room = ax.get_position().padded(1e-9)
        assert result_of(case).chart(name).plot(ax=ax) is ax
        assert ax.has_data()
        assert not other.has_data()
        for drawn in figure.axes[1:]:
            assert all(room.contains(*corner) for corner in drawn.get_position().corners())


@pytest.mark.parametrize(("case", "scale"), [("miscalibrated", "linear"), ("rare", "logit")])
def test_marks_are_at_the_findings_values(case, scale):
    result = result_of(case)
    ax = result.chart("reliability").plot(Figure().subplots())
    smooth, bins = result.curves.smooth, result.verdict_bins
    assert (ax.get_xscale(), ax.get_yscale()) == (scale, scale)
    assert ax.get_ylabel().startswith("Observed event rate")
    assert (
        pytest.approx(np.array([smooth.scores, smooth.values]))
        == line(ax, "smooth curve").get_xydata().T
    )
    points = [each.get_xydata()[0] for each in ax.lines if each.get_marker() == "o"]
    assert np.array(points) == pytest.approx(
        np.array([(row.mean_score, row.event_rate) for row in bins])
    )
    keys = [text.get_text() for text in ax.get_legend().get_texts()]
    assert keys[:3] == ["calibrated", "smooth curve", "bins"]


def test_each_panel_can_have_its_own_axes():
    result = result_of("miscalibrated")
    axes = Figure().subplots(1, 3)
    result.chart("maps").plot(axes)
    for ax, method in zip(axes, result.recalibration.methods[1:], strict=True):
        assert ax.get_title("left").startswith(method.method)
        assert line(ax, "probability under the map").get_ydata() == pytest.approx(method.curve)
    with pytest.raises(cb.InputError, match="one Axes or 3; got 2"):
        result.chart("maps").plot(axes[:2])
    with pytest.raises(cb.InputError, match="must be matplotlib axes; got Figure"):
        result.chart("maps").plot(Figure())


def test_names_stay_text():
    loans = cb.simulated_portfolio(2000)
    names = np.where(loans["pd"] > 0.1, r"$\frac$", "_low")
    result = cb.audit(loans["default"], loans["pd"], by=names, grade=names, **QUICK)
    for name in ("segments", "grades"):
        ax = result.chart(name).plot(Figure().subplots())
        ax.figure.savefig(io.BytesIO())
        ticks = ax.get_yticklabels() + ax.get_xticklabels()
        assert {r"$\frac$", "_low"} <= {tick.get_text() for tick in ticks}


def test_only_a_plot_without_axes_opens_a_figure(tmp_path):
    chart = result_of("one_class").chart("reliability")
    chart.save(tmp_path / "a.png")
    assert pyplot.get_fignums() == []
    ax = chart.plot()
    assert pyplot.get_fignums() == [ax.figure.number]
    assert ax.figure.get_suptitle() == chart.title
    pyplot.close(ax.figure)


def test_the_strip_and_the_labels_follow_a_zoom():
    ax = result_of("miscalibrated").chart("reliability").plot(Figure().subplots())
    ax.set_xlim(0, 0.1)
    strip = ax.figure.axes[1]
    assert strip.get_xlim() == (0, 0.1)
    assert {"4%", "10%"} <= {tick.get_text() for tick in strip.get_xticklabels()}


def test_an_inset_gets_the_diagram_without_its_strip():
    inset = Figure().subplots().inset_axes((0.5, 0.1, 0.4, 0.4))
    result_of("miscalibrated").chart("reliability").plot(inset)
    assert len(inset.figure.axes) == 1
    assert inset.xaxis.label.get_visible()
