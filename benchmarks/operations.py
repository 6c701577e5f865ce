"""Each public operation, and how each peer that has it is called. All take (y, p, weights)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import probcal
import rapidstats
from model_diagnostics import scoring
from probcal import metrics as pc
from scipy import stats
from scipy.special import logit
from sklearn import calibration, metrics
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import calibrant as cb

NEW_SCORES = np.linspace(0.05, 0.6, 12)
RESAMPLES = 1000


@dataclass(frozen=True)
class Peer:
    """`agrees` is how near its result must be to ours; None where the definitions differ.

    On many rows, a peer that `resamples` runs a share of them, and its time is multiplied up.
    """

    call: Callable
    agrees: float | None = 1e-6
    takes_weights: bool = True
    resamples: bool = False


@dataclass(frozen=True)
class Operation:
    call: Callable
    peers: dict[str, Peer] = field(default_factory=dict)


def weighing(function, **options):
    return lambda y, p, w: function(y, p, sample_weight=w, **options)


def unweighted(function, agrees=1e-6, resamples=False):
    return Peer(lambda y, p, w: function(y, p), agrees, False, resamples)


def _our_map(method):
    return lambda y, p, w: cb.recalibrate(y, p, method, sample_weight=w)(NEW_SCORES)


def _probcal_map(name, agrees=None):
    def fit(y, p, w):
        return getattr(probcal, name)().fit(p, y, sample_weight=w).predict_proba(NEW_SCORES)

    return Peer(fit, agrees)


def _sklearn_platt(y, p, w):
    """The fit inside CalibratedClassifierCV, without that class's own overhead."""
    a, b = calibration._sigmoid_calibration(logit(p), y, w)
    return 1 / (1 + np.exp(a * logit(NEW_SCORES) + b))


def _sklearn_isotonic(y, p, w):
    return IsotonicRegression(out_of_bounds="clip").fit(p, y, w).predict(NEW_SCORES)


def _sklearn_slope(y, p, w):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-6)
    return model.fit(logit(p)[:, None], y, w).coef_[0, 0]


def _sklearn_best_f1(y, p, w):
    precision, recall, _ = metrics.precision_recall_curve(y, p, sample_weight=w)
    return np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300))


def _rapidstats_best_f1(y, p, w):
    table = rapidstats.metrics.confusion_matrix_at_thresholds(
        y, p, metrics=["fbeta"], sample_weight=w
    )
    return table["value"].max()


def _our_best_f1(y, p, w):
    return cb.choose_threshold(y, p, method="empirical", sample_weight=w).in_sample


def _decomposed(y, p, w):
    return scoring.decompose(y, p, weights=w, scoring_function=scoring.SquaredError())[
        "miscalibration"
    ][0]


def _our_interval(metric):
    return lambda y, p, w: cb.interval(metric, y, p, sample_weight=w, n_resamples=RESAMPLES).value


def _scipy_interval(y, p, w):
    def brier(y, p, *w, axis):
        return np.average((y - p) ** 2, axis, *w)

    columns = (y, p) if w is None else (y, p, w)
    batch = max(10**6 // len(y), 1)
    return stats.bootstrap(
        columns,
        brier,
        paired=True,
        n_resamples=RESAMPLES // _share(y),
        batch=batch,
        method="percentile",
    )


def _rapidstats_interval(name, y, p, w=None):
    weights = {} if w is None else {"sample_weight": w}
    return getattr(rapidstats.Bootstrap(iterations=RESAMPLES // _share(y), seed=0), name)(
        y, p, **weights
    )


def _probcal_report(y, p, w):
    return pc.evaluate(y, p, sample_weight=w, n_boot=max(RESAMPLES // 10 // _share(y), 2))


def _share(y):
    return int(np.clip(len(y) // 5000, 1, 100))


def resample_share(name, rows):
    """By how much a resampling peer's time is multiplied to stand for all the resamples."""
    share = _share(range(rows))
    return RESAMPLES / max(RESAMPLES // 10 // share, 2) if name == "probcal" else share


def _same(function, agrees=1e-6, **options):
    return Peer(weighing(function, **options), agrees)


OPERATIONS = {
    "brier_score": Operation(
        weighing(cb.brier_score),
        {
            "scikit-learn": _same(metrics.brier_score_loss),
            "probcal": _same(pc.brier_score),
            "rapidstats": unweighted(rapidstats.metrics.brier_loss),
            "model-diagnostics": Peer(scoring.SquaredError()),
        },
    ),
    "log_loss": Operation(
        weighing(cb.log_loss),
        {
            "scikit-learn": _same(metrics.log_loss),
            "probcal": _same(pc.log_loss),
            "model-diagnostics": Peer(scoring.LogLoss()),
        },
    ),
    "brier_skill": Operation(
        weighing(cb.brier_skill),
        {
            "scikit-learn": _same(metrics.d2_brier_score, 1e-5),
            "probcal": _same(pc.brier_skill_score),
        },
    ),
    "roc_auc": Operation(
        weighing(cb.roc_auc),
        {
            "scikit-learn": _same(metrics.roc_auc_score),
            "rapidstats": _same(rapidstats.metrics.roc_auc),
        },
    ),
    "ks": Operation(weighing(cb.ks), {"rapidstats": unweighted(rapidstats.metrics.max_ks)}),
    "ece": Operation(
        weighing(cb.ece), {"probcal": _same(pc.ece, None, n_bins=10, strategy="width")}
    ),
    "ece, quantile": Operation(
        weighing(cb.ece, strategy="quantile"), {"probcal": _same(pc.ece, None, n_bins=10)}
    ),
    "debiased_ece": Operation(
        weighing(cb.debiased_ece, strategy="quantile"),
        {"probcal": _same(pc.ece_debiased, None, n_bins=10)},
    ),
    "smooth_ece": Operation(weighing(cb.smooth_ece), {"probcal": _same(pc.smooth_ece, None)}),
    "ici": Operation(weighing(cb.ici), {"probcal": _same(pc.ici, None)}),
    "intercept": Operation(weighing(cb.intercept), {"probcal": _same(pc.calibration_intercept)}),
    "slope": Operation(
        weighing(cb.slope),
        {"probcal": _same(pc.calibration_slope), "scikit-learn": Peer(_sklearn_slope, 1e-3)},
    ),
    "mcb": Operation(weighing(cb.mcb), {"model-diagnostics": Peer(_decomposed)}),
    "spiegelhalter_test": Operation(
        lambda y, p, w: cb.spiegelhalter_test(y, p, sample_weight=w).statistic,
        {"probcal": Peer(lambda y, p, w: pc.spiegelhalter_z(y, p, sample_weight=w).z, None)},
    ),
    "hosmer_lemeshow_test": Operation(
        weighing(cb.hosmer_lemeshow_test), {"probcal": _same(pc.hosmer_lemeshow, None)}
    ),
    "calibration_test": Operation(
        weighing(cb.calibration_test), {"probcal": _same(pc.calibration_test, None)}
    ),
    "temperature": Operation(
        _our_map("temperature"), {"probcal": _probcal_map("TemperatureCalibrator", 1e-4)}
    ),
    "platt": Operation(
        _our_map("platt"),
        {
            "scikit-learn": Peer(_sklearn_platt, 0.02),
            "probcal": _probcal_map("PlattCalibrator", 0.02),
        },
    ),
    "beta": Operation(_our_map("beta"), {"probcal": _probcal_map("BetaCalibrator", 1e-3)}),
    "spline": Operation(_our_map("spline"), {"probcal": _probcal_map("SplineCalibrator")}),
    "isotonic": Operation(
        _our_map("isotonic"),
        {
            "scikit-learn": Peer(_sklearn_isotonic, 1e-3),
            "probcal": _probcal_map("IsotonicCalibrator"),
        },
    ),
    "venn_abers": Operation(
        _our_map("venn_abers"), {"probcal": _probcal_map("VennAbersCalibrator")}
    ),
    "auto": Operation(_our_map("auto"), {"probcal": _probcal_map("CalibratorSelector")}),
    "best F1": Operation(
        _our_best_f1,
        {"scikit-learn": Peer(_sklearn_best_f1), "rapidstats": Peer(_rapidstats_best_f1)},
    ),
    "interval of Brier": Operation(
        _our_interval(cb.brier_score),
        {
            "scipy": Peer(_scipy_interval, None, resamples=True),
            "rapidstats": unweighted(partial(_rapidstats_interval, "brier_loss"), None, True),
        },
    ),
    "interval of AUC": Operation(
        _our_interval(cb.roc_auc),
        {"rapidstats": Peer(partial(_rapidstats_interval, "roc_auc"), None, resamples=True)},
    ),
    "audit": Operation(
        weighing(cb.audit, threshold=0.24), {"probcal": Peer(_probcal_report, None, resamples=True)}
    ),
    "smooth threshold": Operation(
        lambda y, p, w: cb.choose_threshold(y, p, sample_weight=w).threshold
    ),
    "decision_curve": Operation(weighing(cb.decision_curve)),
    "compare": Operation(lambda y, p, w: cb.compare(y, {"a": p, "b": p**1.1}, sample_weight=w)),
    "fit_policy": Operation(weighing(cb.fit_policy)),
}
