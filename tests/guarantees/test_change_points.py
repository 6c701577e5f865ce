"""When calibration broke, on tables of months whose gaps are known."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

import calibrant as cb
from tests.guarantees.rows import audited

SCORES = np.array([0.1, 0.2, 0.3, 0.5, 0.7, 0.8])
SHIFTED, FLATTENED = expit(logit(SCORES) + 0.6), expit(0.4 * logit(SCORES) - 0.2)


def months(count):
    return [f"2024-{month + 1:02}-15" for month in range(count)]


def by_month(risks, rows=1000, scores=SCORES, dates=None, **options):
    """Each month has as many events at each score as its risks lead one to expect."""
    risks = np.reshape(risks, (len(risks), -1))
    rows = np.broadcast_to(np.reshape(rows, (-1, 1)), risks.shape).ravel()
    dates = np.repeat(np.array(dates or months(len(risks)), object), risks.shape[1])
    events = np.rint(rows * risks.ravel())
    table = (events, rows, np.tile(scores, len(risks)))
    return audited(*table, date=dates, period="month", **options)


@pytest.mark.parametrize(("sound", "broken"), [(1, 1), (1, 5), (3, 3), (5, 1)])
@pytest.mark.parametrize("mends", [True, False])
def test_the_break_is_found_at_any_boundary(sound, broken, mends):
    found = by_month([SCORES] * sound + [SHIFTED if mends else FLATTENED] * broken)
    periods = found["periods"]
    assert (periods["broke_at"], periods["shift"]["mends"]) == (f"2024-0{sound + 1}", mends)
    assert found["verdict"]["status"] == "miscalibrated"
    assert not mends or periods["shift"]["log_odds"] == approx(0.6, abs=0.01)


def test_sound_months_have_no_break():
    found = by_month([SCORES] * 4)
    assert [found["periods"][key] for key in ("problem", "broke_at", "shift")] == [None] * 3
    assert found["verdict"]["status"] == "calibrated"


def test_one_month_has_no_boundary():
    periods = by_month([SHIFTED])["periods"]
    assert (periods["broke_at"], periods["shift"]["mends"]) == (None, True)


@pytest.mark.parametrize(("dated", "broke_at"), [(SCORES, None), (SHIFTED, "2024-01")])
def test_rows_without_a_date_are_not_a_month(dated, broke_at):
    periods = by_month([dated, dated, SHIFTED], dates=[*months(2), None])["periods"]
    assert periods["broke_at"] == broke_at
    assert periods["shift"]["log_odds"] == approx(0.6, abs=0.01)


def test_an_error_that_has_ended_is_no_break():
    periods = by_month([SHIFTED] * 3 + [SCORES])["periods"]
    assert periods["broke_at"] is None
    assert periods["shift"]["log_odds"] == approx(0.6, abs=0.01)


def test_on_few_rows_it_stays_open_whether_a_shift_mends():
    assert (
        by_month([SCORES, expit(logit(SCORES) + 1.5)], rows=25)["periods"]["shift"]["mends"] is None
    )


def test_a_change_in_the_mix_of_scores_is_no_change_in_calibration():
    rows = np.array([[6000, 300] * 3] + [[300, 6000] * 3] * 3)
    events = np.rint(rows * np.array([SCORES] * 3 + [SCORES + 0.06])).ravel()
    found = audited(events, rows.ravel(), np.tile(SCORES, 4), date=np.repeat(months(4), 6))
    assert found["periods"]["broke_at"] == "2024-04"


@pytest.mark.parametrize("rows", [200, 240, 280])
def test_the_test_of_a_break_pays_for_every_boundary(rows):
    """A break gets a quarter of the false alarms, and four months have three boundaries.

    One score has a level and a stretch, and the level's total has half of the level's share.
    """
    at_limit, counts = stats.binom(2 * rows, 0.1 / 0.9), np.arange(rows)
    first = np.argmax(at_limit.sf(counts) + at_limit.pmf(counts) / 2 <= 0.05 / 4 / 3 / 2 / 2)
    breaks = []
    for events in (first - 1, first):
        risks = np.array([rows / 10, rows / 10, events - events // 2, events // 2]) / rows
        breaks.append(by_month(risks, rows, [0.1])["periods"]["broke_at"])
    assert breaks == [None, "2024-03"]


@pytest.mark.parametrize(("share", "changed"), [(1.15, False), (0.87, True)])
@pytest.mark.parametrize("weight", [None, 0.001])
def test_a_change_in_an_old_error_must_be_significant_after_the_search(share, changed, weight):
    """A chi-square over three ranges of scores, at 5% shared among the three boundaries."""
    rows, variances = 20_000, SCORES * (1 - SCORES)
    size = np.sqrt(stats.chi2.isf(share * 0.05 / 3, 3) / (rows * variances.sum()))
    step = size * variances * [1, 1, -1, -1, 1, 1]
    events = np.rint(rows * (SCORES + 0.1 + np.outer([0, 0, 1, 1], step))).ravel()
    found = cb.audit(
        np.repeat([1, 0], 24),
        np.tile(SCORES, 8),
        counts=np.concatenate([events, rows - events]),
        sample_weight=weight and np.full(48, weight),
        date=np.tile(np.repeat(months(4), 6), 2),
        n_resamples=20,
    ).to_dict()["periods"]
    assert found["broke_at"] == "2024-01"
    assert ("2024-03" in found["problem"]) == changed
