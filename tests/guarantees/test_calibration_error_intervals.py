"""The intervals of binned and smoothed errors, against a plain bootstrap and SciPy's bounds."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import calibrant as cb
from tests.guarantees.rows import GRADES, Rows, counted, ends, graded


def noise(rows, loadings):
    """The upper quantile of the summed absolute moves of residuals, spread by score as given."""
    scores, random = np.unique(rows.p), np.random.default_rng(1)
    if rows.clusters is None:
        cells = np.bincount(np.searchsorted(scores, rows.p) * 2 + rows.y, minlength=2 * len(scores))
        drawn = random.multinomial(len(rows.y), cells / len(rows.y), 4000).reshape(4000, -1, 2)
        means = (drawn[..., 1] - drawn.sum(axis=-1) * scores) / len(rows.y)
    else:
        weights, members = rows.bootstrap_weights(), rows.p[:, None] == scores
        means = weights * (rows.y - rows.p) @ members / weights.sum(axis=1, keepdims=True)
    moves = (means - [rows.mean((rows.p == p) * (rows.y - p)) for p in scores]) @ loadings
    return np.quantile(np.abs(moves).sum(axis=1), 0.975) * rows.inflation * rows.t() / 1.96


@pytest.mark.parametrize(
    ("design", "shift", "slope"), [("plain", 1.5, 1), ("plain", 0, -1), ("clusters", 2.5, 0.5)]
)
def test_the_ece_less_all_the_noise_and_plus_t_errors(design, shift, slope):
    rows = graded(design, shift=shift, slope=slope)
    members = rows.p[:, None] == GRADES
    signs = members @ np.sign((rows.y - rows.p) @ members)
    error = max(rows.error_of_mean(sign * (rows.y - rows.p)) for sign in (1, signs))
    found = rows.interval("ece", n_resamples=4000)
    assert found.value - found.low == approx(noise(rows, np.eye(5)), rel=0.12)
    assert found.high - found.value == approx(rows.t() * error)


@pytest.mark.parametrize("weight", [1, 0.001])
def test_noise_that_offsets_between_bins_still_widens_the_ece(weight):
    """Half the clusters have too many events at the low score and too few at the high one."""
    rows = counted([14, 6, 6, 12] * 6, 20, [0.3, 0.6] * 12)
    rows = Rows(rows.y, rows.p, np.full(480, weight), np.arange(480) // 40)
    found, signed = rows.interval("ece"), np.where(rows.p < 0.5, 1, -1) * (rows.y - rows.p)
    assert found.high - found.value == approx(rows.t() * rows.error_of_mean(signed))


@pytest.mark.parametrize(
    "rows",
    [
        graded(shift=0.9),
        graded(slope=0),
        graded("clusters", shift=2.5),
        counted(
            [400, 200, 600, 650],
            [150_000, 60_000, 45_000, 55_000],
            [0.0012, 0.0056, 0.0105, 0.0149],
        ),
    ],
    ids=["shifted", "flat", "clusters", "a narrow bandwidth"],
)
def test_the_smooth_ece_less_all_the_noise_and_plus_t_errors(rows):
    found = rows.interval("smooth_ece", n_resamples=4000)
    mesh, scores = (np.arange(2000) + 0.5) / 2000, np.unique(rows.p)[:, None]
    images = (scores, -scores, 2 - scores)
    kernel = sum(stats.norm.pdf(mesh, image, found.value) for image in images) / 2000
    residuals = (rows.p == scores) * (rows.y - rows.p)
    assert found.value == approx(np.abs(residuals.mean(axis=1) @ kernel).sum(), rel=0.02)
    assert found.value - found.low == approx(noise(rows, kernel), rel=0.12)
    assert 0.999 < (found.high - found.value) / rows.t() / rows.error_of_mean(rows.y - rows.p) < 1.2


@pytest.mark.parametrize("metric", ["ece", "smooth_ece"])
def test_an_error_within_its_noise_reaches_down_to_zero(metric):
    assert counted([10, 30], 50, [0.21, 0.59]).interval(metric).low == 0


def test_the_ece_is_at_most_one():
    assert counted([39, 1], 40, [0.001, 0.999]).interval("ece").high == 1


@pytest.mark.parametrize("events", [[20, 55, 190], [60, 50, 150], [21, 49, 211]])
def test_maximum_and_debiased_errors_from_bonferroni_bounds_on_the_bins(events):
    sizes, scores = np.array([200, 100, 300]), np.array([0.1, 0.5, 0.7])
    rows = counted(events, sizes, scores)
    level = 1 - 2 * stats.norm.sf(rows.t(1 - 0.05 / 6))
    bounds = [
        stats.binomtest(k, n).proportion_ci(level, "wilsoncc")
        for k, n in zip(events, sizes, strict=True)
    ]
    low, high = np.transpose(bounds)
    least = np.abs(np.clip(scores, low, high) - scores)
    most = np.maximum(np.abs(low - scores), np.abs(high - scores))
    assert ends(rows.interval("maximum_ece")) == approx((least.max(), most.max()))
    squares = [np.average(gaps**2, weights=sizes) for gaps in (least, most)]
    assert ends(rows.interval("debiased_ece")) == approx(np.sqrt(squares))


@pytest.mark.parametrize("metric", ["ece", "maximum_ece", "debiased_ece"])
def test_equal_weights_change_no_interval(metric):
    rows = graded(shift=0.8)
    weighted = Rows(rows.y, rows.p, np.full(400, 30.0))
    assert ends(weighted.interval(metric)) == approx(ends(rows.interval(metric)))


def test_the_debiased_error_by_hand_with_bins_of_one_and_two_rows():
    rows = counted([1, 1, 30], [1, 2, 40], [0.05, 0.95, 0.45])
    squares = 2 * (0.45**2 - 0.25 / 1) + 40 * (0.3**2 - 0.75 * 0.25 / 39)
    assert cb.debiased_ece(rows.y, rows.p) == approx(np.sqrt(squares / 43))


def test_the_debiased_error_takes_off_more_noise_under_clusters():
    rows = counted([16, 4] * 10, 20, 0.25)
    rows = Rows(rows.y, rows.p, clusters=np.arange(400) // 20)
    variance = stats.sem([0.8, 0.2] * 10) ** 2
    assert rows.interval("debiased_ece").value == approx(np.sqrt(0.25**2 - variance), rel=5e-3)


@pytest.mark.parametrize("weight", [None, 9.0])
def test_each_bins_event_rate_has_wilsons_interval(weight):
    rows = counted([300, 900], 2000, [0.15, 0.45])
    weights = weight and np.full(4000, weight)
    bins = cb.audit(rows.y, rows.p, sample_weight=weights, n_resamples=20).to_dict()["bins"]
    for found, events in zip(bins, (300, 900), strict=True):
        expected = stats.binomtest(events, 2000).proportion_ci(method="wilson")
        assert (found["low"], found["high"]) == approx(expected, rel=1e-3)


def test_the_smooth_ece_is_covered_where_a_clusters_errors_offset_each_other():
    """Each cluster has its own slope, which moves low and high scores in opposite ways."""
    draws = np.random.default_rng(11)

    def sample(clusters, size):
        logits = draws.normal(0, 1.5, (clusters, size))
        risks = expit(draws.normal(0.5, 0.4, (clusters, 1)) * logits).ravel()
        return draws.random(risks.size) < risks, expit(logits).ravel()

    truth, ids = cb.smooth_ece(*sample(50_000, 20)), np.arange(30).repeat(300)
    found = [
        cb.interval("smooth_ece", *sample(30, 300), cluster=ids, n_resamples=100)
        for _ in range(120)
    ]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.92
