"""The tests of calibration, against their formulas worked with SciPy's distributions."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import calibrant as cb
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.significance import binned_p_value, holm, hosmer_lemeshow
from tests.guarantees.rows import DESIGNS, GRADES, Rows, counted, graded

# These rows give each score the same forecast variance, and so a bin of its own.
SCORES = np.array([0.1, 0.2, 0.4, 0.5, 0.6, 0.8])
ROWS = np.rint(360 / (SCORES * (1 - SCORES))).astype(int)


def look(gaps, bins):
    """The p-value in so many bins, by the normal approximation."""
    sums = gaps.reshape(bins, -1).sum(axis=1)
    return stats.chi2.sf(sums @ sums / (360 * 6 / bins), bins)


@pytest.mark.parametrize(
    ("gaps", "best"),
    [([20] * 6, 1), ([30, 30, -30, -30, 30, 30], 3), ([35, -35] * 3, 6)],
)
def test_the_best_of_three_looks_pays_for_all_three(gaps, best):
    gaps = np.array(gaps)
    found = cb.calibration_test(np.rint(ROWS * SCORES) + gaps, SCORES, rows=ROWS)
    assert found.p_value == approx(3 * look(gaps, best), rel=0.12)
    assert (found.statistic, found.degrees_of_freedom) == (approx(gaps @ gaps / 360, rel=0.02), 6)


def test_two_bins_are_two_looks():
    found = cb.calibration_test([3100, 6900], [0.3, 0.7], rows=[10_000, 10_000])
    assert found.p_value == approx(2 * stats.chi2.sf(2 * 100**2 / 2100, 2), rel=0.05)


@pytest.mark.parametrize("events", [0, 3, 6, 14])
def test_one_score_gets_the_exact_binomial_test(events):
    tail = min(stats.binom.cdf(events, 200, 0.03), stats.binom.sf(events - 1, 200, 0.03))
    assert cb.calibration_test([events], [0.03], rows=[200]).p_value == approx(min(2 * tail, 1))


def test_hosmer_lemeshow_out_of_sample_whatever_the_scale_of_weights():
    events, rows = np.array([9, 10, 44, 50, 80]), 100
    table = np.array([events, rows - events]), rows * np.array([GRADES, 1 - GRADES])
    statistic = stats.chisquare(*(part.ravel() for part in table)).statistic
    each = counted(events, rows, GRADES)
    for weights in (None, np.full(500, 7.0)):
        found = hosmer_lemeshow(Bins(Rows(each.y, each.p, weights).evidence(), GRADES))
        assert (found.statistic, found.p_value) == approx((statistic, stats.chi2.sf(statistic, 5)))


@pytest.mark.parametrize("edges", [GRADES, GRADES[:1]])
def test_clusters_cost_degrees_of_freedom_as_rao_and_scott_say(edges):
    rows = graded("clusters", rows=3000, shift=0.5)
    bins = Bins(rows.evidence(), edges)
    members = np.searchsorted(edges, rows.p, "right") - 1 == np.arange(len(edges))[:, None]
    residuals = rows.y - rows.p
    sums = np.array([rows.by_unit(own * (residuals - residuals[own].mean())) for own in members])
    eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(sums)))
    freedom = eigenvalues.sum() ** 2 / (eigenvalues**2).sum()
    tail = stats.f(freedom, freedom * rows.freedom).sf
    found = hosmer_lemeshow(bins)
    assert found.p_value == approx(tail(found.statistic / len(edges)))
    if len(edges) == 1:
        z = residuals.mean() / rows.error_of_mean(residuals)
        assert binned_p_value(bins) == approx(tail(z**2), rel=0.3)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("slope", [0.6, 1.6])
def test_spiegelhalters_z_takes_the_wider_error_unless_rows_are_plain(design, slope):
    rows = graded(design, slope=slope)
    y, p, w = rows.y, rows.p, rows.w
    excess = (y - p) ** 2 - p * (1 - p)
    error = np.sqrt(w @ ((1 - 2 * p) ** 2 * p * (1 - p)) * rows.evidence().tally.row_unit)
    law = stats.norm
    if design != "plain":
        error, law = max(error, rows.error_of_mean(excess) * w.sum()), stats.t(rows.freedom)
    found, z = cb.spiegelhalter_test(y_score=p, **rows.arguments), w @ excess / error
    assert (found.statistic, found.p_value) == approx((z, 2 * law.sf(abs(z))), rel=2e-3)


def test_holms_p_values_step_down_and_stop_at_one():
    adjusted = holm(np.array([0.6, 0.011, 0.01, 0.7, 0.04]))
    assert adjusted == approx([1, 0.05, 0.05, 1, 0.12])


def test_a_bin_that_is_exactly_right_adds_nothing_even_if_its_score_is_certain():
    found = cb.hosmer_lemeshow_test([0, 60], [0, 0.5], rows=[100, 100])
    assert found.statistic == approx(10**2 / 25)
