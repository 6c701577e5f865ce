"""Segments share their false alarms, by Holm's, Bonferroni's and Fisher's methods."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import calibrant as cb
from tests.guarantees.rows import audited, counted, graded


def in_segments(events, rows, scores, **options):
    names = [f"s{place:02}" for place in range(len(events))]
    return audited(events, rows, scores, by=names, **options)


def in_order(found):
    return sorted(found["segments"]["rows"], key=lambda row: row["name"])


def test_p_values_are_holms_among_the_segments_that_can_be_tested():
    rows = in_order(in_segments([130, 120, 140, 9], [500, 500, 500, 20], 0.2))
    exact = 2 * stats.binom.sf(np.array([130, 120, 140]) - 1, 500, 0.2)
    assert [row["unadjusted_p_value"] for row in rows[:3]] == approx(exact)
    assert [row["p_value"] for row in rows[:3]] == approx(exact * [2, 1, 3])
    assert rows[3]["p_value"] is None


def test_bounds_are_bonferronis():
    among_five = in_order(in_segments([130, 100, 100, 100, 100], 500, 0.2))[0]
    alone = audited(130, 500, 0.2, confidence=0.99)["verdict"]
    assert among_five["upper_bound"] == approx(alone["upper_bound"])


@pytest.mark.parametrize("groupings", [["by"], ["date"], ["by", "date"]])
@pytest.mark.parametrize("has_classes", [False, True])
def test_all_the_ways_to_fail_share_the_false_alarms(groupings, has_classes):
    """The whole can fail in one way, and each family of parts in two."""
    random = np.random.default_rng(0)
    scores = random.dirichlet([2, 2, 2], 200)
    labels = (np.log(scores) + random.gumbel(size=scores.shape)).argmax(axis=1)
    y, p = (labels, scores) if has_classes else (labels == 0, scores[:, 0])
    options = dict.fromkeys(groupings, ["2024-01-15", "2024-02-15"] * 100)
    found = cb.audit(y, p, n_resamples=20, **options).to_dict()
    families = [found[key] for key in ("segments", "periods", "classes") if found.get(key)]
    assert len(families) == len(groupings) + has_classes
    assert found["verdict"]["significance"] == approx(0.025)
    assert sum(2 * family["rows"][0]["significance"] for family in families) == approx(0.025)


def test_a_segment_needs_thirty_rows_and_ten_forecast_of_an_outcome_that_it_lacks():
    rows = in_order(in_segments([15, 15, 0, 200], [29, 30, 200, 200], [0.1, 0.1, 0.049, 0.949]))
    assert [row["status"] == "miscalibrated" for row in rows] == [False, True, False, True]
    assert [row["upper_bound"] is None for row in rows] == [True, False, True, True]


def test_the_worst_segment_comes_first_and_those_not_judged_after_the_other_open_ones():
    events, rows = [4000, 9, 22, 27, 46, 5800], [20_000, 20, 100, 100, 150, 20_000]
    found = in_segments(events, rows, [0.2, 0.2, 0.2, 0.2, 0.16, 0.16])["segments"]
    assert [row["name"] for row in found["rows"]] == ["s05", "s04", "s03", "s02", "s01", "s00"]
    assert found["problem"].index("s05") < found["problem"].index("s04")


def test_segments_are_combined_by_fishers_method():
    events, rows = np.array([30, 70, 170]), np.array([100, 400, 200])
    found = in_segments(events, rows, [0.2, 0.2, 0.8])
    judged, together = in_order(found), found["segments"]["together"]
    fisher = stats.combine_pvalues([row["unadjusted_p_value"] for row in judged])
    assert together["p_value"] == approx(fisher.pvalue)
    rarer = np.minimum(events, rows - events)
    assert together["relative_error"] == approx((10 + 10 + 10) / rarer.sum())
    noise = np.average([row["noise_level"] for row in judged], weights=rarer)
    assert together["noise_level"] == approx(noise)


@pytest.mark.parametrize(
    ("pairs", "options", "fails"),
    [
        (6, {}, True),
        (1, {}, False),
        (6, {"tolerance": 0.2}, False),
        (6, {"asset_correlation": 1e-4}, False),
    ],
)
def test_segments_fail_together_if_the_error_is_large_shown_and_independent(pairs, options, fails):
    found = in_segments([51, 29] * pairs, 200, 0.2, **options)
    assert all(row["status"] == "inconclusive" for row in found["segments"]["rows"])
    assert (found["verdict"]["status"] == "miscalibrated") == fails


def test_segments_that_share_clusters_are_not_combined():
    rows = counted([51, 29] * 6, 200, 0.2)
    place = np.arange(len(rows.y))
    found = cb.audit(rows.y, rows.p, by=place // 200, cluster=place % 50, n_resamples=20)
    assert found.to_dict()["segments"]["together"] is None


@pytest.mark.parametrize("design", ["plain", "clusters"])
def test_a_segments_observed_over_expected_has_the_delta_methods_interval(design):
    rows = graded(design, shift=0.7)
    found = cb.audit(y_score=rows.p, **rows.arguments, by=["all"] * 400, n_resamples=20).to_dict()
    estimate = found["segments"]["rows"][0]["observed_expected"]
    value = rows.y.sum() / rows.p.sum()
    reach = rows.t() * rows.error_of_mean(rows.y / rows.y.mean() - rows.p / rows.p.mean())
    assert [estimate[key] for key in ("low", "value", "high")] == approx(
        value * np.exp([-reach, 0, reach])
    )
    assert found["segments"]["rows"][0]["events"] == rows.y.sum()
