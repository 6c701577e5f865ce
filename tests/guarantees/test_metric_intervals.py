"""The intervals of scores and coefficients, against sandwiches and a plain bootstrap."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from tests.guarantees.rows import DESIGNS, GRADES, Rows, counted, ends, graded

SIDES = np.array([-1, 1])


def by_grade(rows, weights):
    """The shares of events, and of non-events, at each grade under each line of weights."""
    tables = (weights @ ((rows.p[:, None] == GRADES) * y[:, None]) for y in (rows.y, 1 - rows.y))
    return (table / table.sum(axis=-1, keepdims=True) for table in tables)


def auc(rows, weights):
    events, others = by_grade(rows, weights)
    return np.sum(events * (others.cumsum(axis=-1) - others / 2), axis=-1)


def brier(rows, weights):
    return weights @ (rows.y - rows.p) ** 2 / weights.sum(axis=-1)


def observed_expected(rows, weights):
    return weights @ rows.y / (weights @ rows.p)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("metric", "formula", "link"),
    [
        ("brier_score", brier, np.log),
        ("observed_expected", observed_expected, np.log),
        ("roc_auc", auc, logit),
    ],
)
def test_bootstrap_intervals(design, metric, formula, link):
    rows = graded(design)
    reach = rows.t() * link(formula(rows, rows.bootstrap_weights(2000))).std() * rows.inflation
    found = link(ends(rows.interval(metric, n_resamples=2000))) - link(formula(rows, rows.w))
    assert found == approx(reach * SIDES, rel=0.15)


def test_ginis_interval_is_that_of_the_auc():
    rows = graded()
    assert ends(rows.interval("gini")) == approx(2 * np.array(ends(rows.interval("roc_auc"))) - 1)


@pytest.mark.parametrize("events", [[5, 10, 15], [1, 0, 19], [19, 0, 1]])
def test_delongs_interval_from_all_pairs(events):
    rows = counted(events, 20, [0.2, 0.4, 0.6])
    wins = (1 + np.sign(rows.p[rows.y == 1, None] - rows.p[rows.y == 0])) / 2
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    expected = np.clip(stats.norm.interval(0.95, wins.mean(), error), 0, 1)
    assert ends(rows.interval("roc_auc", method="delong")) == approx(expected)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_mean_score_by_the_delta_method(design):
    rows = graded(design)
    mean = rows.mean(rows.p)
    reach = rows.t() * rows.error_of_mean(rows.p) / (mean * (1 - mean))
    assert ends(rows.interval("mean_score")) == approx(expit(logit(mean) + reach * SIDES), rel=1e-4)


@pytest.mark.parametrize("events", [20, 48, 80])
def test_unc_ranges_over_the_event_rates_interval(events):
    rates = np.linspace(*stats.binomtest(events, 100).proportion_ci(method="wilson"), 2001)
    variances = rates * (1 - rates)
    assert ends(counted(events, 100, 0.3).interval("unc")) == approx(
        (variances.min(), variances.max())
    )


@pytest.mark.parametrize(("design", "slope"), [("plain", 1), ("plain", -1), ("clusters", 1)])
def test_ks_allows_for_noise_at_any_cut(design, slope):
    rows = graded(design, slope=slope)

    def gaps(weights):
        events, others = by_grade(rows, weights)
        return (others - events).cumsum(axis=-1)

    seen, resampled = gaps(rows.w), gaps(rows.bootstrap_weights())
    value, widening = np.abs(seen).max(), rows.inflation * rows.t()
    noise = np.quantile(np.abs(resampled - seen).max(axis=1), 0.95) * widening / 1.96
    high = np.max(np.abs(seen) + widening * resampled.std(axis=0))
    found = rows.interval("ks", n_resamples=4000)
    assert (value - found.low, found.high - value) == approx((noise, high - value), rel=0.12)


def test_ks_stays_between_zero_and_one():
    assert counted([15, 16], 40, [0.3, 0.6]).interval("ks").low == 0
    assert counted([1, 39], 40, [0.3, 0.6]).interval("ks").high == 1


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("slope", [0.4, 1.8])
@pytest.mark.parametrize("metric", ["intercept", "slope"])
def test_coefficients_take_the_wider_of_the_sandwich_and_the_models_error(design, slope, metric):
    rows = graded(design, shift=0.6, slope=slope)
    found, logits = rows.interval(metric), logit(rows.p)
    if metric == "slope":
        model = LogisticRegression(alpha=0, tol=1e-10).fit(logits[:, None], rows.y, rows.w)
        features, fitted = (
            np.stack([logits, logits**0]),
            expit(model.decision_function(logits[:, None])),
        )
    else:
        features, fitted = np.ones((1, len(logits))), expit(logits + found.value)
    inverse = np.linalg.inv(features * rows.w * fitted * (1 - fitted) @ features.T)
    robust = rows.error_of_mean(inverse[0] @ features * (rows.y - fitted)) * rows.w.sum()
    modelled = np.sqrt(inverse[0, 0] * rows.evidence().tally.row_unit)
    reach = rows.t() * max(robust, modelled)
    assert np.array(ends(found)) - found.value == approx(reach * SIDES, rel=1e-3)


@pytest.mark.parametrize("metric", ["intercept", "slope"])
def test_certain_forecasts_add_no_precision_to_a_coefficient(metric):
    rows = graded(shift=0.6)
    more = Rows(np.append(rows.y, [0, 1] * 20), np.append(rows.p, [0, 1, 1, 0] * 10))
    assert ends(more.interval(metric)) == approx(ends(rows.interval(metric)), rel=2e-3)
    assert "40 rows" in more.interval(metric).reason


def test_two_scores_give_a_slope_unless_they_separate_the_outcomes():
    assert counted([20, 80], 100, expit([-1, 1])).interval("slope").value == approx(logit(0.8))
    for events in ([0, 100], [100, 0]):
        assert np.isnan(counted(events, 100, [0.2, 0.8]).interval("slope").value)


@pytest.mark.parametrize("metric", ["slope", "mcb"])
def test_percentile_intervals_do_not_depend_on_the_scale_of_weights(metric):
    rows = graded("weights", shift=0.8)
    found = [
        Rows(rows.y, rows.p, rows.w * scale).interval(metric, method="percentile", n_resamples=40)
        for scale in (1, 1e-4)
    ]
    assert ends(found[0]) == approx(ends(found[1]))
    assert found[0].low < found[0].value < found[0].high


def test_the_upper_bound_of_ks_may_come_from_a_noisier_cut_than_the_widest():
    """The first cut is widest, at 0.3, but has only the non-events' noise, which is slight."""
    rows = counted([0, 20, 20], [1200, 1980, 860], [0.1, 0.2, 0.3])
    found = rows.interval("ks", n_resamples=4000)
    error = np.sqrt(0.5 * 0.5 / 40 + 0.79 * 0.21 / 4000)
    assert (found.value, found.high) == approx((0.3, 0.29 + rows.t() * error), abs=0.015)
