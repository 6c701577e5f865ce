"""Pluto and Tasche's tables, pmvalsampsize and metafor. The folder's SOURCE.md says where from."""

import json

import numpy as np
import pytest
from pytest import approx

import calibrant as cb


@pytest.fixture(scope="module")
def published(shared_data):
    return json.loads((shared_data / "published-tables" / "reference.json").read_text())


@pytest.mark.parametrize("table", range(4))
def test_most_prudent_pds(published, table):
    source = published["pluto_tasche"]
    table = source["tables"][table]
    for place, confidence in enumerate(source["confidence"]):
        grades = cb.audit(
            table["defaults"],
            [0.001, 0.002, 0.004],
            rows=source["obligors"],
            grade=list("ABC"),
            confidence=confidence,
            asset_correlation=table["correlation"],
            n_resamples=20,
        ).grades
        for row in grades:
            assert row.prudent_pd == approx(table["recomputed"][row.grade][place], rel=1e-7)
            printed = float(table["published_percent"][row.grade][place])
            assert 100 * row.prudent_pd == approx(printed, abs=0.0125)


@pytest.mark.long
@pytest.mark.parametrize(
    ("run", "options", "noise"),
    [
        ("normal_1000", {"log_odds": (-5, 2.5)}, 0.02),
        ("beta_1000", {"risk_beta": (0.5, 0.5)}, 0.01),
        ("cstat_10000", {}, 0.07),
        ("normal_default", {"log_odds": (-5, 2.5)}, 0.003),
        ("beta_default", {"risk_beta": (0.5, 0.5)}, 0.003),
    ],
)
def test_rileys_sample_sizes(published, run, options, noise):
    """The package simulates the slope's size, so that agrees only within its `noise`."""
    sizes = published["riley_sample_size"]["runs"][run]["n"]
    plan = cb.plan_validation(0.018, 0.8, oe_width=1, **options)
    assert plan.needs["observed_expected"].rows == approx(sizes["oe"], abs=1)
    assert plan.needs["roc_auc"].rows == sizes["c_statistic"]
    assert plan.needs["slope"].rows == approx(sizes["slope"], rel=noise)
    assert plan.rows == approx(sizes["final"], rel=noise)


def test_rileys_sizes_without_simulation_and_for_net_benefit(published):
    source = published["riley_sample_size"]
    exact, sizes = (
        source["without_simulation_or_rounding"],
        source["runs"]["normal_net_benefit"]["n"],
    )
    rates = {"threshold": 0.08, "sensitivity": 0.53, "specificity": 0.96}
    # The package rounds this standard error to 0.051.
    width = 2 * 1.959964 * 0.051
    plan = cb.plan_validation(
        0.018, 0.8, oe_width=1, log_odds=(-5, 2.5), net_benefit_width=width, **rates
    )
    assert plan.needs["observed_expected"].rows == np.ceil(exact["oe"])
    assert plan.needs["slope"].rows == np.ceil(exact["slope_normal"])
    assert plan.rows == plan.needs["net_benefit"].rows == sizes["net_benefit"]


def test_centres_are_pooled_as_metafor_pools_them(published):
    source = published["meta_analysis"]
    name, rows, events, expected = (
        np.array([centre[key] for centre in source["inputs"]])
        for key in ("centre", "n", "observed", "expected")
    )
    pooled = cb.audit(events, expected / rows, rows=rows, by=name).pooled["observed_expected"]
    mean, new, known = pooled.mean, pooled.prediction, source["reml_hartung_knapp"]
    assert np.log([mean.value, mean.low, mean.high]) == approx([known["mu"], *known["ci"]])
    assert np.log([new.low, new.high]) == approx(known["prediction_t_k_minus_2"])
    assert (pooled.tau_squared, 100 * pooled.i_squared, pooled.q, pooled.q_p_value) == approx(
        [known[key] for key in ("tau2", "i2_percent", "q", "q_p")]
    )
