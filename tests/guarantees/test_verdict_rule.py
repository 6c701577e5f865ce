"""The rule that turns findings into a status, a pattern and a number of rows, at its edges."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.guarantees.rows import audited

SCORES = np.array([0.1, 0.2, 0.3, 0.4])


def verdict(*table, **options):
    return audited(*table, **options)["verdict"]


def test_the_status_turns_where_the_tolerance_passes_the_bounds_on_the_error():
    """The total has a quarter of the false alarms, and the error is a share of the true rate."""
    table = (1200, 5000, 0.2)
    least = 1 - 0.2 / stats.beta.ppf(0.05 / 4, 1200, 5000 - 1200 + 1)
    bound = verdict(*table)["upper_bound"]
    tolerances = [0.98 * least, 1.05 * least, 0.99 * bound, 1.01 * bound]
    judged = [verdict(*table, tolerance=tolerance) for tolerance in tolerances]
    statuses = [each["status"] for each in judged]
    assert statuses == ["miscalibrated", "inconclusive", "inconclusive", "calibrated"]
    assert all(each["sentence"].lower().startswith(each["status"]) for each in judged)
    assert judged[0]["rows_needed"] is judged[-1]["rows_needed"] is None


@pytest.mark.parametrize("confidence", [0.9, 0.95, 0.99])
def test_a_large_error_must_be_significant_against_the_limit_itself(confidence):
    at_limit, counts = stats.binom(200, 0.1 / 0.9), np.arange(200)
    first = np.argmax(at_limit.sf(counts) + at_limit.pmf(counts) / 2 <= (1 - confidence) / 4)
    statuses = [verdict(k, 200, 0.1, confidence=confidence)["status"] for k in (first - 1, first)]
    assert statuses == ["inconclusive", "miscalibrated"]


@pytest.mark.parametrize(
    ("gaps", "pattern"),
    [
        ([60, 60, -18, 80], "too_low"),
        ([-60, -60, 18, -80], "too_high"),
        ([-18, 60, 60, 80], "too_low"),
        ([-3, -3, -3, 120], "too_low"),
        ([60, 60, -30, 80], "uneven"),
        ([60, -15, 40, -100], "too_extreme"),
        ([-60, 15, -40, 100], "too_timid"),
        ([60, -30, 40, -100], "uneven"),
    ],
)
def test_a_pattern_is_named_if_it_accounts_for_four_fifths_of_the_error(gaps, pattern):
    assert verdict(2000 * SCORES + gaps, 2000, SCORES)["pattern"] == pattern


@pytest.mark.parametrize(
    ("events", "score", "rate"), [(0, 0.1, 0.1), (200, 0.9, 0.1), (0, 1e-6, 0.5 / 200)]
)
def test_with_one_outcome_the_error_is_relative_to_the_forecast_or_half_a_row(events, score, rate):
    found = verdict(events, 200, score)
    assert found["relative_error"] == approx(abs(events / 200 - score) / rate)
    assert found["status"] == ("miscalibrated" if rate == 0.1 else "inconclusive")


@pytest.mark.parametrize(("rate", "status"), [(0.21, "calibrated"), (0.237, "miscalibrated")])
def test_the_rows_needed_settle_an_error_that_is_shown_and_far_fewer_do_not(rate, status):
    rows, tolerance = (10_000, 0.065) if status == "calibrated" else (1000, 0.12)
    found = verdict(round(rate * rows), rows, 0.2, tolerance=tolerance)
    assert (found["status"], found["p_value"] < 0.05) == ("inconclusive", True)
    # A true error of the size that was estimated, seen with the noise of so many rows.
    size, needed = found["estimated_error"], found["rows_needed"]

    def settles(more):
        shrink = np.sqrt(rows / more)
        noise, margin = found["noise_level"] * shrink, found["margin"] * shrink
        seen = np.hypot(size, noise)
        return seen + margin <= tolerance or size - 2 * margin > tolerance

    assert settles(needed)
    assert not settles(needed / 1.25)
    later = verdict(round(0.2 / (1 - size) * needed), needed, 0.2, tolerance=tolerance)
    assert later["status"] == status


def test_an_error_that_may_be_noise_is_taken_as_half_the_tolerance():
    found = verdict(56, 250, 0.19)
    assert found["p_value"] > 0.05
    assert found["estimated_error"] > 0.1
    needed = found["rows_needed"]
    statuses = [verdict(round(0.2 * n), n, 0.19)["status"] for n in (needed // 2, needed)]
    assert statuses == ["inconclusive", "calibrated"]


@pytest.mark.parametrize("tolerance", [0.1, 0.25])
def test_with_too_few_events_the_rows_needed_allow_three_and_a_half_errors(tolerance):
    found = verdict(5, 500, 0.01, tolerance=tolerance)
    assert "too few events" in found["reason"]
    assert 0.01 * found["rows_needed"] == approx((3.5 / tolerance) ** 2, rel=0.1)


def test_a_near_miss_needs_few_more_rows():
    bound = verdict(208, 1000, 0.2)["upper_bound"]
    assert verdict(208, 1000, 0.2, tolerance=bound / 1.01)["rows_needed"] < 1600


def test_no_number_of_rows_is_promised_for_an_error_next_to_the_tolerance():
    size = verdict(2250, 10_000, 0.2)["estimated_error"]
    assert verdict(2250, 10_000, 0.2, tolerance=1.02 * size)["rows_needed"] is None
