"""A quick, seeded slice of the simulations in benchmarks/, which docs/accuracy.md reports whole."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks import error_rates, recalibration, thresholds
from benchmarks.designs import DESIGNS


def is_consistent_with(share, runs, at_most):
    """Whether a true rate of `at_most` would give this share or more, one time in a hundred."""
    return binom.sf(round(share * runs) - 1, runs, at_most) > 0.01


@pytest.mark.long
@pytest.mark.parametrize("design", DESIGNS)
def test_a_perfect_model_is_rarely_called_miscalibrated(design):
    sizes = [(300, 0.2), (2_000, 0.005), (2_000, 0.05)]
    shares = [error_rates.verdict_shares(design, *size, "perfect", 0, 150) for size in sizes]
    assert np.mean([each["miscalibrated"] for each in shares]) <= 0.05


@pytest.mark.long
@pytest.mark.parametrize("kind", error_rates.ERRORS)
def test_verdicts_on_wrong_models(kind):
    assert error_rates.verdict_shares("plain", 5_000, 0.2, kind, 0.15, 100)["calibrated"] <= 0.05
    assert error_rates.verdict_shares("plain", 20_000, 0.2, kind, 0.2, 30)["miscalibrated"] >= 0.9


@pytest.mark.long
@pytest.mark.parametrize("kind", ["shifted", "shifted down"])
def test_the_upper_bound_holds_at_the_tolerance_itself(kind):
    passed = error_rates.verdict_shares("plain", 6_000, 0.2, kind, 0.1, 400)["calibrated"]
    assert is_consistent_with(passed, 400, at_most=0.05)


def test_a_perfect_model_passes_with_enough_rows():
    assert error_rates.verdict_shares("plain", 20_000, 0.2, "perfect", 0, 60)["calibrated"] >= 0.9
    assert error_rates.verdict_shares("plain", 1_000_000, 0.005, "perfect", 0, 2)["calibrated"] == 1


@pytest.mark.long
@pytest.mark.parametrize("design", ["plain", "exposure weights", "20 clusters"])
def test_intervals_cover(design):
    given, held = Counter(), Counter()
    for kind in ("perfect", "wavy"):
        for name, counts in error_rates.coverage_counts(design, 2_000, 0.2, kind, 30).items():
            given[name] += counts[0]
            held[name] += counts[1]
    assert held.total() / given.total() >= 0.93
    for name, runs in given.items():
        assert is_consistent_with(1 - held[name] / runs, runs, at_most=0.08), name


@pytest.mark.long
def test_fifty_segments_raise_few_false_alarms():
    assert is_consistent_with(
        error_rates.false_alarms_in_parts("plain", "50 segments", 10_000, 0.1, 20), 20, 0.05
    )


@pytest.mark.long
@pytest.mark.parametrize("design", ["plain", "20 clusters"])
def test_equal_rivals_rarely_have_a_winner(design):
    seen = error_rates.paired_rates(design, 2_000, 0.2, 100)
    assert is_consistent_with(seen.pop("winner"), 100, at_most=0.05)
    assert all(is_consistent_with(1 - covered, 100, at_most=0.08) for covered in seen.values())


@pytest.mark.long
def test_auto_has_half_the_excess_loss_of_platt_and_isotonic():
    names = ("auto", "scikit-learn sigmoid", "scikit-learn isotonic")
    auto, *others = np.mean(
        [recalibration.excess_log_losses(*each, 2, names) for each in recalibration.SETTINGS],
        axis=0,
    )
    assert auto < min(others) / 2


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["F1", "cost"])
def test_smooth_thresholds_have_less_regret(objective):
    results = np.array(
        [thresholds.regrets(objective, kind, 0.25, 3_000, 12) for kind in recalibration.DISTORTIONS]
    )
    assert np.exp(np.log(results[:, 0, 0] / results[:, 1, 0]).mean()) < 0.2
