"""What every interval rests on: errors, degrees of freedom, and when there are too few units."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

from calibrant.stats.metrics import ROC_AUC
from tests.guarantees.rows import DESIGNS, GRADES, Rows, counted, ends, graded

NOISE = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("shift", [-1.5, 3])
def test_critical_values_are_students_on_the_scarcest_units(design, shift):
    rows = graded(design, shift=shift)
    evidence = rows.evidence(confidence=0.9)
    assert evidence.critical_value() == approx(rows.t(0.95))
    assert evidence.critical_value(0.8) == approx(rows.t(0.8))
    assert evidence.inflation == approx(rows.inflation, rel=1e-3)
    assert evidence.widening == approx(rows.inflation * rows.t(0.95) / 1.644854, rel=1e-3)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize(("holding", "freedom"), [(4, 3), (1, 1)])
def test_clusters_count_only_as_far_as_they_hold_the_rarer_outcome(flipped, holding, freedom):
    y = counted(10 * (np.arange(20) < holding), 30, 0.1).y
    rows = Rows(1 - y if flipped else y, np.full(600, 0.1), clusters=np.arange(600) // 30)
    assert rows.evidence().degrees_of_freedom == approx(freedom)


def test_one_large_cluster_costs_degrees_of_freedom():
    sizes = np.array([120] + [30] * 19)
    rows = counted([5] * 20, sizes, 0.1)
    rows = Rows(rows.y, rows.p, clusters=np.repeat(np.arange(20), sizes))
    assert rows.evidence().degrees_of_freedom == approx((16 + 19) ** 2 / (256 + 19) - 1)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_error_of_a_sum_is_the_sandwich(design):
    rows = graded(design, shift=0.8)
    error = rows.evidence().error_of_residuals(2 - GRADES, GRADES) / rows.w.sum()
    assert error == approx(rows.error_of_mean((2 - rows.p) * (rows.y - rows.p)), rel=1e-3)


@pytest.mark.parametrize("design", DESIGNS)
def test_resamples_spread_as_the_sandwich_says(design):
    rows = graded(design)
    evidence = rows.evidence(n_resamples=4000)
    means = [evidence.resampled_mean(evidence.buckets.total_events)]
    for tables in (evidence.replicates(), evidence.replicates_between(GRADES[2:3])):
        means.append(np.concatenate([table.total_events / table.total for table in tables]))
    for each in means:
        assert each.mean() == approx(rows.mean(rows.y), rel=0.01)
        assert evidence.standard_error(each) == approx(rows.error_of_mean(rows.y), rel=0.12)


@pytest.mark.parametrize("metric", ["brier_score", "roc_auc", "slope", "ece", "ks", "unc"])
def test_an_interval_needs_ten_of_each_outcome_and_five_clusters(metric):
    for events, expected in (([3, 6], False), ([4, 6], True), ([44, 46], True), ([44, 47], False)):
        assert counted(events, 50, [0.2, 0.4]).interval(metric).has_interval == expected
    rows = graded()
    for clusters in (4, 5):
        grouped = Rows(rows.y, rows.p, clusters=np.arange(400) % clusters)
        assert grouped.interval(metric).has_interval == (clusters == 5)


@pytest.mark.parametrize(
    ("link", "forward", "back"),
    [("linear", float, np.asarray), ("log", np.log, np.exp), ("logit", logit, expit)],
)
def test_an_interval_is_t_errors_wide_on_the_scale_of_its_link(link, forward, back):
    rows = graded("clusters")
    replicates = back(forward(0.3) + 0.2 * NOISE)
    for least, error in ((0, 0.2 * rows.inflation), (0.5, 0.5)):
        expected = back(forward(0.3) + rows.t() * error * np.array([-1, 1]))
        found = rows.evidence().estimate(0.3, replicates, link, least)
        assert ends(found) == approx(expected, rel=2e-3)


@pytest.mark.parametrize(("lost", "expected"), [(190, True), (210, False)])
def test_nine_resamples_in_ten_must_be_off_the_limit(lost, expected):
    replicates = np.where(np.arange(2000) < lost, 0, np.exp(NOISE))
    assert graded().evidence().estimate(1.0, replicates, "log").has_interval == expected


def test_percentiles_of_normal_resamples_give_the_t_interval():
    rows = graded("clusters")
    found = rows.evidence(confidence=0.8).percentile(0.0, np.append(NOISE, [np.nan] * 50))
    reach = rows.t(0.9) * rows.inflation
    assert ends(found) == approx((-reach, reach), rel=0.01)
    assert "50 of 2050" in found.reason


def test_too_few_events_get_no_percentile_interval_either():
    found = counted([3, 6], 50, [0.2, 0.4]).interval("brier_score", method="percentile")
    assert (found.has_interval, "too few events" in found.reason) == (False, True)


def test_resamples_of_coarse_cells_are_centred_on_the_exact_value():
    evidence = graded().evidence()
    coarse = replace(evidence, cells=evidence.tally.pooled(GRADES[3:4]))
    exact = ROC_AUC.formula(evidence.tally)
    assert ROC_AUC.formula(coarse.cells) < exact - 0.05
    assert ROC_AUC.replicates(coarse, exact).mean() == approx(exact, abs=0.005)


def test_folds_are_five_equal_shares_of_the_rows():
    evidence = graded(rows=5000).evidence()
    assert np.bincount(evidence.fold_of_bucket, evidence.buckets.total) == approx(
        [1000] * 5, rel=0.05
    )


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_seeded_generator_repeats_its_interval(generator):
    first, again, other = (
        graded().interval("brier_score", random_state=generator(seed)) for seed in (1, 1, 2)
    )
    assert first == again != other
