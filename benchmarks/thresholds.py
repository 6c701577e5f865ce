"""The regret of smooth and of empirical thresholds, and how often their intervals cover.

python -m benchmarks.thresholds [--runs N]
"""

import argparse
from functools import partial

import numpy as np

import calibrant as cb
from benchmarks.recalibration import DISTORTIONS, SETTINGS
from benchmarks.reporting import print_table, run_all, seeded
from benchmarks.worlds import world

METHODS = ("smooth", "empirical")


def regrets(objective, kind, rate, rows, runs):
    """For each method: the mean regret, the number of intervals, and of those that covered."""
    population, random = world(kind, rate, DISTORTIONS[kind]), seeded(objective, kind, rate, rows)
    ratio = round(0.75 / rate)
    cost = partial(population.cost, ratio=ratio)
    merit, goal = (
        (population.f1, {}) if objective == "F1" else (lambda t: -cost(t), {"cost_ratio": ratio})
    )
    best, best_merit = population.best(merit)
    sums = np.zeros((len(METHODS), 3))
    for run in range(runs):
        events, scores = population.draw(rows, random)
        for line, method in zip(sums, METHODS, strict=True):
            chosen = cb.choose_threshold(
                events, scores, method=method, random_state=run, **goal
            ).threshold
            line += (
                (best_merit - merit(chosen.value)) / runs,
                chosen.has_interval,
                chosen.low <= best <= chosen.high,
            )
    return sums


def assured_share(rate_name, limit, rows, runs):
    """How often a limit that was asked for with 95% assurance truly holds."""
    population, random = world("over-confident", 0.25, 0.6), seeded(rate_name, limit, rows)
    held = []
    for _ in range(runs):
        events, scores = population.draw(rows, random)
        try:
            choice = cb.choose_threshold(events, scores, assurance=0.95, **{rate_name: limit})
        except cb.InputError:
            continue
        flagged = population.scores >= choice.threshold.value
        found = population.risks @ flagged
        held.append(
            {
                "min_recall": found >= limit * population.risks.sum(),
                "min_precision": found >= limit * flagged.sum(),
                "max_alerts": flagged.mean() <= limit,
            }[rate_name]
        )
    return np.mean(held)


def report(runs):
    rows = []
    for objective in ("F1", "cost"):
        results = np.array(run_all(regrets, [(objective, *each, runs) for each in SETTINGS]))
        ratios = results[:, 0, 0] / results[:, 1, 0]
        groups = {"all": slice(None)} | {
            kind: [each[0] == kind for each in SETTINGS] for kind in DISTORTIONS
        }
        for name, chosen in groups.items():
            covered = results[chosen, :, 2].sum(axis=0) / results[chosen, :, 1].sum(axis=0)
            mean, worst = np.exp(np.log(ratios[chosen]).mean()), ratios[chosen].max()
            rows.append(
                [objective, name, f"{mean:.3f}", f"{worst:.2f}", *(f"{c:.1%}" for c in covered)]
            )
    header = [
        "objective",
        "truth",
        "geometric mean",
        "worst setting",
        "smooth covers",
        "empirical covers",
    ]
    print_table(
        f"Regret of smooth over empirical, {len(SETTINGS)} settings of {runs} runs", header, rows
    )

    limits = (("min_recall", 0.8), ("min_precision", 0.45), ("max_alerts", 0.1))
    settings = [(*limit, size, 10 * runs) for limit in limits for size in (500, 5_000)]
    shares = run_all(assured_share, settings)
    rows = [[*each[:3], f"{share:.1%}"] for each, share in zip(settings, shares, strict=True)]
    print_table("Limits with 95% assurance", ["limit", "value", "rows", "truly held"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    report(parser.parse_args().runs)
