"""Each statistic against an independent implementation, or its definition written out slowly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, optimize, stats
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import calibrant as cb
from calibrant.evidence.sorting import sorting_order
from calibrant.stats.recalibration.isotonic import rising_fits
from calibrant.stats.reliability import grades
from calibrant.stats.reliability.significance import holm
from calibrant.stats.roots import root
from tests import samples


@pytest.fixture(params=["continuous", "tied", "weighted", "large"])
def data(request):
    y, p = samples.draw(
        60_000 if request.param == "large" else 1500, lambda x: expit(0.8 * x + 0.2)
    )
    weights = (
        np.random.default_rng(1).lognormal(size=len(y)) if request.param == "weighted" else None
    )
    return y, np.clip(p.round(2), 0.01, 0.99) if request.param == "tied" else p, weights


def test_scores(data):
    y, p, w = data
    for ours, theirs in (
        (cb.brier_score, metrics.brier_score_loss),
        (cb.log_loss, metrics.log_loss),
        (cb.roc_auc, metrics.roc_auc_score),
        (cb.brier_skill, metrics.r2_score),
    ):
        expected = approx(theirs(y, p, sample_weight=w), rel=1e-11)
        assert ours(y, p, sample_weight=w) == expected
        assert ours(y, logit(p), sample_weight=w, scale="logit") == expected
        assert cb.interval(ours, y, p, sample_weight=w).value == expected


@given(samples.rows(least=2).filter(lambda rows: 0 < rows[0].mean() < 1))
def test_auc_under_any_ties(rows):
    expected = approx(metrics.roc_auc_score(*rows), abs=1e-12)
    assert cb.roc_auc(*rows) == expected
    assert cb.roc_auc(*rows, scale="raw") == expected


def test_ks(data):
    y, p, w = data
    false, true, _ = metrics.roc_curve(y, p, sample_weight=w)
    assert cb.ks(y, p, sample_weight=w) == approx(np.abs(true - false).max())


def test_slope_and_intercept(data):
    y, p, w = data
    line = LogisticRegression(alpha=0, tol=1e-12, solver="newton-cholesky").fit(
        logit(p)[:, None], y, w
    )
    g = cb.recalibrate(y, p, "platt", sample_weight=w)
    assert [g.slope, g.intercept] == approx([line.coef_[0, 0], line.intercept_[0]], abs=1e-7)
    assert cb.slope(y, p, sample_weight=w) == approx(line.coef_[0, 0], abs=1e-7)
    shift = optimize.brentq(lambda a: np.average(y - expit(logit(p) + a), weights=w), -5, 5)
    assert cb.intercept(y, p, sample_weight=w) == approx(shift, abs=1e-7)


def test_isotonic_and_decomposition(data):
    y, p, w = data
    reference, new = IsotonicRegression(out_of_bounds="clip").fit(p, y, w), np.linspace(0, 1, 301)
    assert cb.recalibrate(y, p, "isotonic", sample_weight=w)(new) == approx(
        reference.predict(new), abs=1e-10
    )
    saved = np.average((y - p) ** 2 - (y - reference.predict(p)) ** 2, weights=w)
    assert cb.mcb(y, p, sample_weight=w) == approx(saved)


def test_empirical_optima(data):
    y, p, w = data
    precision, recall, cuts = metrics.precision_recall_curve(y, p, sample_weight=w)
    for beta in (1, 2):
        f = (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-300)
        choice = cb.choose_threshold(y, p, beta=beta, method="empirical", sample_weight=w)
        assert (choice.threshold.value, choice.in_sample) == (cuts[f.argmax()], approx(f.max()))
    options = {"method": "empirical", "sample_weight": w}
    assert (
        cb.choose_threshold(y, p, min_recall=0.7, **options).threshold.value
        == cuts[recall[:-1] >= 0.7].max()
    )
    assert (
        cb.choose_threshold(y, p, min_precision=0.5, **options).threshold.value
        == cuts[precision[:-1] >= 0.5].min()
    )


def test_bins():
    y, p = samples.draw(3000)
    for strategy, key in (("uniform", "bins"), ("quantile", "quantile_bins")):
        rates, means = calibration_curve(y, p, n_bins=10, strategy=strategy)
        bins = cb.audit(y, p).to_dict()[key]
        assert [row["event_rate"] for row in bins] == approx(rates)
        assert [row["mean_score"] for row in bins] == approx(means)
        sizes, gaps = np.array([row["count"] for row in bins]), rates - means
        assert cb.ece(y, p, strategy=strategy) == approx(np.average(np.abs(gaps), weights=sizes))
        assert cb.maximum_ece(y, p, strategy=strategy) == approx(np.abs(gaps).max())


@given(st.integers(1, 1000), st.integers(0, 100))
def test_scores_on_and_beside_every_bin_edge(n_bins, seed):
    edges = np.arange(n_bins + 1) / n_bins
    p = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 1)])
    y = np.random.default_rng(seed).integers(2, size=len(p))
    bins = np.searchsorted(edges[1:-1], p, side="right")
    assert cb.ece(y, p, n_bins=n_bins) == approx(np.abs(np.bincount(bins, y - p)).sum() / len(p))


def test_debiased_ece():
    y, p = samples.draw(3000, lambda x: expit(x + 0.5))
    rates, means = calibration_curve(y, p, n_bins=10, strategy="quantile")
    expected = np.sqrt(np.mean((rates - means) ** 2 - rates * (1 - rates) / 299))
    assert cb.debiased_ece(y, p, strategy="quantile") == approx(expected)


def test_smooth_ece_is_its_own_bandwidth():
    y, p = samples.draw(800, lambda x: expit(x / 2))
    width, at = cb.smooth_ece(y, p), (np.arange(2000)[:, None] + 0.5) / 2000
    kernel = sum(stats.norm.pdf(at, image, width) for image in (p, -p, 2 - p))
    assert np.abs(kernel @ (y - p)).mean() / len(y) == approx(width, rel=2e-3)


def test_perfect_model_level():
    y, p = samples.draw(400)
    random = np.random.default_rng(0)
    simulated = np.mean([cb.ece(random.random(400) < p, p) for _ in range(3000)])
    assert cb.audit(y, p).to_dict()["metrics"]["ece"]["perfect_model"] == approx(
        simulated, rel=0.03
    )


def test_percentile_interval_matches_a_row_bootstrap():
    y, p = samples.draw(3000)
    reference = stats.bootstrap(
        (y, p),
        lambda y, p, axis: np.mean((y - p) ** 2, axis),
        paired=True,
        method="percentile",
        n_resamples=3000,
        random_state=0,
    ).confidence_interval
    ours = cb.interval(cb.brier_score, y, p, method="percentile", n_resamples=3000)
    assert [ours.low, ours.high] == approx(
        list(reference), abs=0.06 * (reference.high - reference.low)
    )


@given(samples.rows(st.integers(0, 10).map(lambda k: k / 10), most=25))
def test_venn_abers_by_definition(rows):
    y, p = rows
    new = np.arange(21) / 20
    for label, bound in enumerate(cb.recalibrate(y, p, "venn_abers").bounds(new)):
        refits = [IsotonicRegression().fit([*p, s], [*y, label]).predict([s])[0] for s in new]
        assert bound == approx(refits, abs=1e-12)


@given(
    st.integers(0, 100), st.sampled_from([1e-310, 1e-14, 1.0, 1e99]), st.sampled_from([0.0, 0.3])
)
def test_sorting_order_is_an_argsort(seed, spread, centre):
    scores = centre + np.random.default_rng(seed).normal(size=5000).round(2) * spread
    order = sorting_order(scores)
    assert np.array_equal(scores[order], np.sort(scores))
    assert len(set(order.tolist())) == len(scores)


def test_grade_tests():
    assert grades.binomial_test(9, 400, 0.01) == approx(
        stats.binomtest(9, 400, 0.01, "greater").pvalue
    )
    assert grades.jeffreys_test(9, 400, 0.01) == approx(stats.beta.cdf(0.01, 9.5, 391.5))
    assert grades.binomial_test(0, 400, 0.01) == 1

    def given_economy(z):
        pd = stats.norm.cdf((stats.norm.ppf(0.01) + 0.2 * z) / np.sqrt(0.96))
        return stats.binom.sf(8, 400, pd) * stats.norm.pdf(z)

    assert grades.binomial_test(9, 400, 0.01, 0.04) == approx(
        integrate.quad(given_economy, -8, 8)[0]
    )


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == approx([0.09, 0.04, 0.09, 0.5])


def test_multiclass_scaling():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (12_000, 4))
    y = (0.6 * logits + [0.5, 0, 0, -0.5] + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert cb.log_loss(y, logits, scale="logit") == approx(metrics.log_loss(y, softmax(logits, 1)))
    assert cb.brier_score(y, logits, scale="logit") == approx(
        4 * metrics.mean_squared_error(np.eye(4)[y], softmax(logits, 1))
    )
    best = optimize.minimize_scalar(
        lambda t: metrics.log_loss(y, softmax(logits / t, 1)), (1, 2), tol=1e-9
    )
    assert cb.recalibrate(y, logits, "temperature", scale="logit").temperature == approx(
        best.x, rel=1e-6
    )
    truth = softmax(0.6 * logits + [0.5, 0, 0, -0.5], 1)
    for method in ("vector", "matrix", "auto"):
        assert (
            np.abs(cb.recalibrate(y, logits, method, scale="logit")(logits) - truth).mean() < 0.01
        )


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 30, 400, 5000]), st.floats(0, 1))
def test_isotonic_fits_are_scipys(seed, size, noise):
    random = np.random.default_rng(seed)
    rates = (np.linspace(0, 1, size) + noise**4 * random.normal(size=(3, size))).clip(0, 1)
    weights = random.lognormal(0, 2, size)
    rates[0, -1], weights[-1] = 0, size  # its step must swallow the others one at a time
    expected = [optimize.isotonic_regression(line, weights=weights).x for line in rates]
    assert rising_fits(rates, weights) == approx(np.array(expected), abs=1e-10)


@given(
    st.floats(-30, 30), st.sampled_from([np.tanh, np.cbrt, np.sign, np.expm1, lambda x: -(x**3)])
)
def test_a_root_is_found_on_curves_steps_and_plateaus(zero, shape):
    assert root(lambda x: float(shape(x - zero)), -100, 300, 1e-13) == approx(zero, abs=1e-11)
