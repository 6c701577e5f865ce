"""Intervals and tails for a share of rows, against SciPy's."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from calibrant.stats.rates import at_least, at_most, binomial_z, critical_normal, wilson
from tests.guarantees.rows import Rows, counted, ends, graded, wilson_by_roots


@pytest.mark.parametrize(("method", "continuity"), [("wilson", 0), ("wilsoncc", 0.5)])
@pytest.mark.parametrize("confidence", [0.8, 0.99])
def test_wilsons_interval(method, continuity, confidence):
    for rows in (1, 2, 13):
        for hits in range(rows + 1):
            expected = stats.binomtest(hits, rows).proportion_ci(confidence, method)
            assert wilson(hits, rows, critical_normal(confidence), continuity) == approx(expected)


@pytest.mark.parametrize("rate", [0.002, 0.3, 0.9])
def test_binomial_tails(rate):
    hits = np.arange(-1, 15)
    assert at_least(hits, 12, rate) == approx(stats.binom.sf(hits - 1, 12, rate), rel=1e-9, abs=0)
    assert at_most(hits, 12, rate) == approx(stats.binom.cdf(hits, 12, rate), rel=1e-9, abs=0)


@pytest.mark.parametrize("rate", [0.002, 0.3, 0.998])
def test_mid_p_deviates_stay_exact_far_into_both_tails(rate):
    hits, count = np.arange(41), stats.binom(40, rate)
    above, below = (tail + count.pmf(hits) / 2 for tail in (count.sf(hits), count.cdf(hits - 1)))
    expected = np.where(hits > 40 * rate, stats.norm.isf(above), stats.norm.ppf(below))
    assert binomial_z(hits, 40, rate) == approx(expected)


@pytest.mark.parametrize(("events", "method"), [(0, "wilsoncc"), (9, "wilsoncc"), (10, "wilson")])
def test_the_event_rate_of_independent_rows(events, method):
    expected = stats.binomtest(events, 60).proportion_ci(0.9, method)
    assert ends(counted(events, 60, 0.2).interval("event_rate", confidence=0.9)) == approx(expected)


@pytest.mark.parametrize("design", ["weights", "clusters"])
def test_the_event_rate_on_the_effective_number_of_rows(design):
    rows = graded(design)
    rate = rows.mean(rows.y)
    effective = rate * (1 - rate) / rows.error_of_mean(rows.y) ** 2
    effective = min(effective, rows.w.sum() / rows.evidence().tally.unit)
    assert ends(rows.interval("event_rate")) == approx(wilson_by_roots(rate, effective, rows.t()))


def test_clusters_that_happen_to_be_alike_are_worth_no_more_than_their_rows():
    rows = counted(40, 200, 0.2)
    alike = Rows(rows.y, rows.p, clusters=np.arange(200) % 20)
    expected = approx(wilson_by_roots(0.2, 200, alike.t()))
    assert ends(alike.interval("event_rate")) == expected
    assert ends(replace(alike, weights=np.full(200, 9.0)).interval("event_rate")) == expected


def test_few_weighted_events_or_few_clusters_give_no_interval():
    few, many = counted(5, 200, 0.2), counted(50, 200, 0.2)
    assert not Rows(few.y, few.p, np.linspace(1, 2, 200)).interval("event_rate").has_interval
    assert not Rows(many.y, many.p, None, np.arange(200) % 4).interval("event_rate").has_interval


def test_tails_between_whole_counts_follow_the_beta_distribution():
    hits = np.array([0.3, 2.5, 12.4])
    assert at_least(hits, 12, 0.3) == approx(stats.beta.cdf(0.3, hits, 13 - hits))
