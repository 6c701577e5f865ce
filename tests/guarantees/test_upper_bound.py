"""The verdict's upper bound on the relative error: its coverage, and the two bounds behind it."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.optimize import brentq

import calibrant as cb
from calibrant.stats.reliability.bins import Bins
from calibrant.stats.reliability.calibration_error import chi_square_bound
from tests.guarantees.rows import audited, counted, graded

SCORES, ROWS = np.array([0.1, 0.2, 0.3, 0.4]), 2000


@pytest.mark.long
@pytest.mark.parametrize("rarer", ["events", "non-events"])
def test_the_bound_covers_when_the_rarer_outcome_is_overstated(rarer):
    """A lucky surplus of events both shrinks the gap and swells the rate that divides it.

    A bound that takes that rate as known misses one time in four here.
    """
    random, runs, risks = np.random.default_rng(0), 80, SCORES / 3
    bounds = []
    for events in random.binomial(ROWS, risks, (runs, 4)):
        table = (events, ROWS, SCORES) if rarer == "events" else (ROWS - events, ROWS, 1 - SCORES)
        bounds.append(audited(*table)["verdict"]["upper_bound"])
    true_error = (SCORES - risks).sum() / risks.sum()
    misses = int(np.sum(np.array(bounds) < true_error))
    assert stats.binomtest(misses, runs, 0.05, alternative="greater").pvalue > 0.01


def bootstrap_errors(events):
    """The relative error's spread with its denominator held, and with that resampled too."""
    counts = np.concatenate([events, ROWS - events])
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), 40_000)
    gaps = drawn[:, :4] - (drawn[:, :4] + drawn[:, 4:]) * SCORES
    signed = gaps @ np.sign(events - ROWS * SCORES)
    held = max(signed.std(), gaps.sum(axis=1).std()) / events.sum()
    return held, np.std(signed / drawn[:, :4].sum(axis=1))


def bound_by_root_finding(events, level, scores=SCORES, rows=ROWS):
    """Cauchy-Schwarz on the largest noncentrality that the bins' chi-square allows."""
    rates, bins = events / rows, len(events)
    variances = rows * np.maximum(scores * (1 - scores), rates * (1 - rates))
    statistic = max(np.sum((events - rows * scores) ** 2 / variances), bins - 1)
    most = brentq(lambda size: stats.ncx2.cdf(statistic, bins, size) - (1 - level), 1e-9, 1e4)
    return np.sqrt(most * variances.sum()) / events.sum()


@pytest.mark.parametrize(
    ("events", "confidence", "mirrored"),
    [
        ([100, 200, 300, 400], 0.95, False),
        ([100, 200, 300, 400], 0.95, True),
        ([260, 480, 690, 890], 0.95, False),
        ([260, 440, 520, 650], 0.9, True),
        ([175, 365, 560, 755], 0.95, False),
        ([185, 381, 578, 776], 0.99, False),
        ([201, 399, 601, 799], 0.95, False),
        ([212, 385, 618, 780], 0.9, False),
        ([212, 385, 618, 780], 0.8, False),
    ],
)
def test_the_bound_is_the_lower_of_the_plain_and_the_chi_square_one(events, confidence, mirrored):
    events = np.array(events)
    table = (ROWS - events, ROWS, 1 - SCORES) if mirrored else (events, ROWS, SCORES)
    found = audited(*table, confidence=confidence)["verdict"]
    error = np.abs(events - ROWS * SCORES).sum() / events.sum()
    held, resampled = bootstrap_errors(events)
    margin = stats.norm.ppf(confidence) * max(held, resampled)
    other = bound_by_root_finding(events, confidence) * max(resampled / held, 1)
    assert (found["n_bins"], found["relative_error"]) == (4, approx(error))
    assert found["margin"] == approx(margin, rel=0.015)
    bound = min(error + margin, other if confidence >= 0.9 else np.inf)
    assert found["upper_bound"] - error == approx(bound - error, rel=0.03)


@pytest.mark.parametrize(("grades", "is_tighter"), [(2, False), (3, True)])
def test_the_chi_square_bound_needs_three_bins(grades, is_tighter):
    events = np.array([214, 382, 620])[:grades]
    found = audited(events, ROWS, SCORES[:grades])["verdict"]
    assert (found["upper_bound"] < found["relative_error"] + found["margin"]) == is_tighter


def test_clusters_get_the_plain_bound_as_their_bins_move_together():
    rows = graded(rows=4000)
    found = cb.audit(rows.y, rows.p, cluster=np.arange(4000) % 200).to_dict()["verdict"]
    assert found["upper_bound"] == approx(found["relative_error"] + found["margin"])


def test_the_noise_level_is_the_mean_error_of_a_perfect_model():
    scores, rows = np.array([0.104, 0.33, 0.71]), np.array([310, 125, 140])
    found = audited([40, 35, 90], rows, scores)["verdict"]
    deviations = [
        stats.binom.pmf(np.arange(n + 1), n, p) @ np.abs(np.arange(n + 1) - n * p)
        for n, p in zip(rows, scores, strict=True)
    ]
    assert found["noise_level"] == approx(sum(deviations) / 165)
    assert found["estimated_error"] == approx(
        np.sqrt(found["relative_error"] ** 2 - found["noise_level"] ** 2)
    )


def test_over_many_bins_the_chi_square_bound_is_the_tighter():
    scores = np.linspace(0.02, 0.05, 8)
    rows = np.rint(100 / (scores * (1 - scores)))
    events = np.rint(rows * scores) + [13, -13] * 4
    found = audited(events, rows, scores)["verdict"]
    assert found["n_bins"] == 8
    assert found["upper_bound"] == approx(
        bound_by_root_finding(events, 0.95, scores, rows), rel=0.015
    )
    assert found["upper_bound"] < found["relative_error"] + found["margin"]


def test_the_bound_does_not_depend_on_the_scale_of_weights():
    rows = counted([212, 385, 618, 780], ROWS, SCORES)
    small, large = (
        cb.audit(rows.y, rows.p, sample_weight=rows.w * scale).to_dict()["verdict"]
        for scale in (1e-6, 1)
    )
    assert small["upper_bound"] == approx(large["upper_bound"])
    assert small["upper_bound"] < small["relative_error"] + small["margin"]


def test_a_bin_without_events_keeps_the_variance_of_its_forecast():
    events = np.array([0, 14, 9, 22])
    bins = Bins(counted(events, 50, SCORES).evidence(), SCORES)
    expected = bound_by_root_finding(events, 0.95, rows=50) * events.sum() / 200
    assert chi_square_bound(bins, 0.95) == approx(expected)
