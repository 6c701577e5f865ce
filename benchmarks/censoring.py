"""Error rates under censoring, and the speed beside a plain audit and scikit-survival.

Run with `python -m benchmarks.censoring [SEED] [TRIALS]`, where the peers are installed.
"""

import sys
import warnings
from functools import cache

import numpy as np
from scipy.special import expit

import calibrant as cb
from benchmarks.reporting import print_rates, print_table, seeded
from benchmarks.timed_worlds import HORIZON, draw, first_days, loan_book

METRICS = ("event_rate", "observed_expected", "brier", "roc_auc", "intercept", "slope")
# Each gives a cohort's further options.
DESIGNS = {
    "plain": lambda random, rows: {},
    "segments": lambda random, rows: {"by": rows.group % 4},
    "60 segments": lambda random, rows: {"by": rows.group},
    "weights": lambda random, rows: {"sample_weight": random.lognormal(0, 0.7, len(rows.time))},
    "clusters": lambda random, rows: {"cluster": random.integers(60, size=len(rows.time))},
}


@cache
def population(risks):
    """Evenly spaced quantiles of the risks of two million rows."""
    return np.sort(draw(np.random.default_rng(1), 2_000_000, risks, share=0).risk)[25::50]


def cut_of(risks):
    return float(np.quantile(population(risks), 0.7).round(3))


@cache
def truths(risks, below=np.inf):
    """Of the rows with a risk below this, each with both outcomes in their true shares."""
    risk, cut = population(risks)[population(risks) < below], cut_of(risks)
    rows = np.repeat([1, 0], len(risk)), np.tile(risk, 2)
    shares, flagged = np.append(risk, 1 - risk), risk >= cut
    return {
        "event_rate": risk.mean(),
        "observed_expected": 1,
        "brier": np.mean(risk * (1 - risk)),
        "roc_auc": cb.roc_auc(*rows, sample_weight=shares),
        "intercept": 0,
        "slope": 1,
        "recall": risk[flagged].sum() / risk.sum(),
        "precision": risk[flagged].mean(),
        "difference": np.mean((risk**1.2 - risk) ** 2),
    }


def _holds(estimate, truth):
    return estimate.low <= truth <= estimate.high if estimate.has_interval else None


def right_model(random, rows, risks, censoring, share, design="plain"):
    warnings.simplefilter("ignore")
    cohort = draw(random, rows, risks, censoring, share, monthly=risks == "grades")
    options, cut = cohort.timing | DESIGNS[design](random, cohort), cut_of(risks)
    result = cb.audit(cohort.event, cohort.risk, threshold=cut, n_resamples=200, **options)
    if "by" in options:
        options["strata"] = options.pop("by")
    models = {"right": cohort.risk, "other": cohort.risk**1.2}
    compared = cb.compare(cohort.event, models, n_resamples=20, **options)
    found = {key: result.metrics[key] for key in METRICS}
    found |= {key: getattr(result.threshold, key) for key in ("recall", "precision")}
    found["difference"] = compared.differences[0].metrics["brier"]
    # Where none of the riskiest scores is followed to the horizon, the figures are of the others.
    censored = result.data.censoring
    left_out = censored.left_out if censored.young_scores else 0
    truth = truths(risks, np.sort(cohort.risk)[-left_out]) if left_out else truths(risks)
    covered = {key: _holds(each, truth[key]) for key, each in found.items()}
    verdict = {"miscalibrated": result.verdict == "miscalibrated"}
    return verdict | covered | {"scores left out": left_out > 0}


def vintages(random, rows, period, shift=0.0):
    book = loan_book(random, rows)
    parts = {"date": first_days(book.group), "period": period} if period else {}
    scores = expit(book.log_odds - shift)
    result = cb.audit(book.event, scores, n_resamples=50, **book.timing, **parts)
    is_young = 30 - book.group < HORIZON
    dropped = cb.audit(book.truth[~is_young], scores[~is_young], n_resamples=50)
    as_none = cb.audit((book.event == 1) & (book.time <= HORIZON), scores, n_resamples=50)
    is_known = (book.event > 0) | (book.time >= HORIZON)
    known = cb.audit(book.truth[is_known], scores[is_known], n_resamples=50)
    verdicts = {
        "with time": result,
        "mature loans alone": dropped,
        "censored as non-events": as_none,
        "censored dropped": known,
    }
    return {name: each.verdict == "miscalibrated" for name, each in verdicts.items()}


TABLES = {
    "A right model: rows, risks, censoring, its share, design": (
        right_model,
        [
            (500, "clinical", "uniform", 0.3),
            (500, "clinical", "uniform", 0.6),
            (3000, "clinical", "late", 0.6),
            (3000, "sharp", "early", 0.6),
            (10_000, "credit", "uniform", 0.6),
            (3000, "grades", "uniform", 0.5),
            (3000, "clinical", "uniform", 0.6, "weights"),
            (3000, "clinical", "uniform", 0.6, "clusters"),
            (3000, "clinical", "by group", 0.45, "segments"),
            (3000, "clinical", "by group", 0.6, "segments"),
            (3000, "clinical", "by group", 0.5, "60 segments"),
            (500, "clinical", "by score", 0.5),
            (10_000, "clinical", "by score", 0.5),
            (10_000, "sharp", "a little by score", 0.5),
            (10_000, "credit", "top tenth", 0.5),
        ],
    ),
    "A loan book of 30 vintages is called miscalibrated: rows, period, error in log-odds": (
        vintages,
        [
            (rows, period, shift)
            for shift in (0.0, 0.3)
            for rows, period in (
                (20_000, None),
                (20_000, "month"),
                (20_000, "year"),
                (3000, "month"),
            )
        ],
    ),
}


def report_speed(seed):
    from sksurv import metrics, util

    from benchmarks.speed import duration, timed

    rows = draw(seeded(seed, "speed"), 1_000_000, share=0.4, competing=0)
    event, risk, timing = rows.event > 0, rows.risk, {"time": rows.time, "horizon": HORIZON}
    both = (util.Surv.from_arrays(event, rows.time),) * 2
    pairs = {
        "audit, to a plain one": (
            lambda: cb.audit(event, risk, **timing),
            lambda: cb.audit(rows.truth, risk),
        ),
        "Brier score, to scikit-survival's": (
            lambda: cb.brier_score(event, risk, **timing),
            lambda: metrics.brier_score(*both, 1 - risk, HORIZON)[1][0],
        ),
        "AUC, to scikit-survival's": (
            lambda: cb.roc_auc(event, risk, **timing),
            lambda: metrics.cumulative_dynamic_auc(*both, risk, HORIZON)[1],
        ),
    }
    lines = []
    for name, calls in pairs.items():
        (ours, value), (theirs, other) = (timed(call, budget=2) for call in calls)
        if "audit" not in name:
            np.testing.assert_allclose(value, other, atol=1e-6)
        lines.append([name, duration(ours), duration(theirs), f"{ours / theirs:.2f}"])
    print_table("A million rows, 40% censored", ["work", "ours", "theirs", "ratio"], lines)


if __name__ == "__main__":
    seed, trials = (sys.argv[1:2] or ["held out"])[0], int((sys.argv[2:3] or [400])[0])
    report_speed(seed)
    print_rates(TABLES, seed, trials)
