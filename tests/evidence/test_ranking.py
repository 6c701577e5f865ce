"""Average precision, Gini by period, and the AUC and comparison of many classes."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from pytest import approx
from scipy.special import softmax
from sklearn import metrics

import calibrant as cb
from calibrant.cli import main
from tests import samples

RANDOM, QUICK = np.random.default_rng(0), {"n_resamples": 50}
LOGITS = RANDOM.normal(0, 1.5, (3000, 3))
PLACES = (LOGITS + RANDOM.gumbel(size=LOGITS.shape)).argmax(axis=1)
CLASSES, WEIGHTS = np.array(["cat", "dog", "fox"]), RANDOM.lognormal(size=3000)
GOOD = softmax(LOGITS, axis=1)
POOR = softmax(np.round(LOGITS + RANDOM.normal(size=LOGITS.shape)), axis=1)


@given(samples.rows(least=2))
def test_average_precision_is_scikit_learns(rows):
    (y, p), weights = rows, 1 + np.arange(len(rows[0])) % 3 / 2
    assume(y.any())
    expected = metrics.average_precision_score(y, p, sample_weight=weights)
    assert cb.average_precision(y, p, sample_weight=weights) == approx(expected)


def test_the_curves_pass_through_the_rates_of_real_thresholds():
    loans = cb.simulated_portfolio(5000)
    curve = cb.audit("default", "pd", data=loans, **QUICK).ranking
    precision, recall, _ = metrics.precision_recall_curve(loans["default"], loans["pd"])
    known = set(zip(recall.round(9), precision.round(9), strict=True))
    assert set(zip(curve.recall.round(9), curve.precision.round(9), strict=True)) <= known
    area = np.trapezoid([0, *curve.recall], [0, *curve.false_alarm_rate])
    assert area == approx(cb.roc_auc(loans["default"], loans["pd"]), abs=1e-3)


def test_each_period_has_its_gini_and_the_portfolio_its_jeffreys_test():
    from scipy import stats

    loans = pd.DataFrame(cb.simulated_portfolio(6000))
    result = cb.audit("default", "pd", data=loans, date="opened", period="year", grade="grade")
    year = loans[loans.opened.dt.year == 2025]
    delong, gini = (
        cb.interval("roc_auc", year.default, year.pd, method="delong"),
        result.periods[1].gini,
    )
    assert gini.value == approx(2 * metrics.roc_auc_score(year.default, year.pd) - 1)
    assert gini.high - gini.low == approx(2 * (delong.high - delong.low), rel=0.02)
    defaults = loans.default.sum()
    expected = stats.beta.cdf(loans.pd.mean(), defaults + 0.5, 6000 - defaults + 0.5)
    assert (
        result.grades.portfolio.jeffreys_p == result.tests["jeffreys"].p_value == approx(expected)
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_auc_of_many_classes_is_the_mean_of_each_against_the_rest(weights):
    expected = metrics.roc_auc_score(PLACES, POOR, multi_class="ovr", sample_weight=weights)
    audited = cb.audit(PLACES, POOR, sample_weight=weights, **QUICK).metrics["roc_auc"]
    assert cb.roc_auc(PLACES, POOR, sample_weight=weights) == audited.value == approx(expected)
    assert cb.interval("roc_auc", PLACES, POOR, sample_weight=weights) == audited


def test_a_class_that_never_occurs_has_no_part_in_the_auc():
    kept = PLACES < 2
    each = [metrics.roc_auc_score(PLACES[kept] == k, GOOD[kept, k]) for k in (0, 1)]
    assert cb.roc_auc(PLACES[kept], GOOD[kept]) == approx(np.mean(each))


def test_many_classes_are_compared_by_paired_differences():
    costs = np.array([[0, 1, 4], [2, 0, 1], [9, 1, 0]])
    result = cb.compare(PLACES, {"poor": POOR, "good": GOOD}, cost_matrix=costs, **QUICK)
    gaps, rows = result.differences[0].metrics, np.arange(3000)
    assert (result.winner, result.judged_by) == ("good", "cost")
    losses = np.log(POOR[rows, PLACES] / GOOD[rows, PLACES])
    reach = 1.96 * losses.std() / np.sqrt(3000)
    assert (gaps["log_loss"].value, gaps["log_loss"].high) == approx(
        (losses.mean(), losses.mean() + reach), rel=1e-3
    )
    good, poor = (costs[PLACES, (each @ costs).argmin(axis=1)].mean() for each in (GOOD, POOR))
    assert gaps["cost"].value == approx(good - poor)
    assert gaps["roc_auc"].value == approx(cb.roc_auc(PLACES, GOOD) - cb.roc_auc(PLACES, POOR))


def test_each_models_columns_are_read_by_their_names(tmp_path, capsys):
    frame = pd.DataFrame(
        np.hstack([POOR, GOOD]), columns=[m + c for m in ("p_", "g_") for c in CLASSES]
    )
    frame.assign(y=CLASSES[PLACES]).to_csv(path := tmp_path / "t.csv", index=False)
    models = "--model poor p_cat p_dog p_fox --model good g_fox g_cat g_dog"
    assert main(["compare", str(path), "--label", "y", "--json", *models.split()]) == 0
    found = json.loads(capsys.readouterr().out)["differences"]
    expected = cb.compare(PLACES, {"poor": POOR, "good": GOOD}).to_dict()["differences"]
    assert samples.leaves(found) == samples.alike(expected)


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        (GOOD[:, 0], {}, "a column for each"),
        (np.full((3000, 4), 0.25), {}, "the same classes"),
        (GOOD, {"threshold": 0.5}, "threshold .* many classes"),
        (GOOD, {"cost_ratio": 2}, "cost_ratio .* many classes"),
    ],
)
def test_models_that_do_not_match_are_refused(other, options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.compare(PLACES, {"a": POOR, "b": other}, **options)
