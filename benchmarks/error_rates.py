"""How often the audit's verdicts are wrong and its intervals miss, where the truth is known.

python -m benchmarks.error_rates [verdicts] [coverage] [parts] [pairs] [--runs SHARE]
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from scipy.special import expit, logit

import calibrant as cb
from benchmarks import truths
from benchmarks.designs import DESIGNS, one_economy
from benchmarks.reporting import print_table, run_all, seeded
from benchmarks.rough import verdict_of
from benchmarks.worlds import world_with_error

ROWS = (300, 2_000, 6_000, 20_000, 1_000_000)
RATES = (0.005, 0.05, 0.2, 0.5)
ERRORS = ("shifted", "shifted down", "over-confident", "wavy")


def verdict_shares(design, rows, rate, kind, error, runs):
    world, random = world_with_error(kind, rate, error), seeded(design, rows, rate, kind, error)
    seen = Counter()
    for _ in range(runs):
        seen[verdict_of(*DESIGNS[design](world, rows, random)).status] += 1 / runs
    return seen


def _decision_truths(world, found, estimates):
    """The true worth of what this audit chose. Its estimates of the same go into `estimates`."""
    best, benefits = found["best_threshold"], found["decision_curve"]
    if not best:
        return {}
    current, chosen = found["threshold"]["value"], float(best["smooth"]["threshold"]["value"])
    place = min(np.searchsorted(benefits["thresholds"], current), len(benefits["thresholds"]) - 1)
    risk = benefits["thresholds"][place]
    estimates["net_benefit"] = {end: benefits[end][place] for end in ("low", "high")}
    estimates["f1_out_of_sample"] = best["smooth"]["out_of_sample"]
    estimates["gain_by_moving"] = best["regret"]["measured"]
    return {
        "net_benefit": world.rate - world.cost(risk, (1 - risk) / risk) * risk / (1 - risk),
        "f1_out_of_sample": world.f1(chosen),
        "gain_by_moving": world.f1(chosen) - world.f1(current),
    }


def coverage_counts(design, rows, rate, kind, runs):
    """For each interval: how often it was given, and how often it held the truth."""
    world, random = world_with_error(kind, rate, 0.2), seeded(design, rows, rate, kind)
    best = truths.best_f1_threshold(world)
    threshold = float(f"{best:.2g}")
    risk = world.risk_at(threshold)
    true = truths.metrics(world) | {
        "cost_ratio": (1 - risk) / risk,
        "f1_at_threshold": world.f1(threshold),
        "smooth_threshold": best,
        "empirical_threshold": best,
    }
    counts = defaultdict(lambda: np.zeros(2))
    for run in range(runs):
        events, scores, options = DESIGNS[design](world, rows, random)
        found = cb.audit(events, scores, threshold=threshold, random_state=run, **options).to_dict()
        estimates = found["metrics"] | {
            "cost_ratio": found["threshold"]["cost_ratio"],
            "f1_at_threshold": found["threshold"]["f1"],
        }
        for method in ("smooth", "empirical") if found["best_threshold"] else ():
            estimates[f"{method}_threshold"] = found["best_threshold"][method]["threshold"]
        for name, value in (true | _decision_truths(world, found, estimates)).items():
            if estimates.get(name, {}).get("low") is not None:
                low, high = (float(estimates[name][end]) for end in ("low", "high"))
                counts[name] += 1, low - 1e-9 <= value <= high + 1e-9
        if kind == "perfect":
            counts["no recalibration"] += 1, found["recalibration"]["recommended"] == "none"
    return dict(counts)


def false_alarms_in_parts(design, parts, rows, rate, runs):
    """How often a perfect model's headline says miscalibrated, when it has parts."""
    world, random = world_with_error("perfect", rate, 0), seeded(design, parts, rows, rate)
    draw, alarms = (DESIGNS | {"correlated 0.04": one_economy})[design], 0
    for _ in range(runs):
        events, scores, options = draw(world, rows, random)
        if parts == "10 classes":
            logits = random.normal(0, 2, (rows, 10))
            events = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
            scores, options = logits, {"scale": "logit"}
        elif parts == "50 segments":
            options["by"] = (50 * random.random(len(events)) ** 2).astype(int)
        elif parts == "24 months":
            options["date"] = np.datetime64("2024-01-01") + random.integers(0, 731, len(events))
        alarms += cb.audit(events, scores, n_resamples=20, **options).verdict == "miscalibrated"
    return alarms / runs


def paired_rates(design, rows, rate, runs):
    """Two equally noisy copies of a model: how often one wins, and each interval holds zero."""
    world, random = world_with_error("perfect", rate, 0), seeded(design, rows, rate)
    seen = Counter()
    for _ in range(runs):
        events, scores, options = DESIGNS[design](world, rows, random)
        twins = {name: expit(logit(scores) + random.normal(0, 0.4, len(scores))) for name in "ab"}
        found = cb.compare(events, twins, threshold=2 * rate, n_resamples=20, **options).to_dict()
        seen["winner"] += (found["winner"] is not None) / runs
        for name, difference in found["differences"][0]["metrics"].items():
            seen[name] += (
                difference["low"] is None or difference["low"] <= 0 <= difference["high"]
            ) / runs
    return seen


def _sizes(design):
    if design == "plain":
        return [(rows, rate) for rows in ROWS for rate in RATES]
    return [(2_000, 0.05), (2_000, 0.3), (20_000, 0.05), (20_000, 0.3)]


def _runs(share, rows, small, large):
    return max(round(share * (large if rows > 100_000 else small)), 2)


def report_verdicts(share):
    cases = [("perfect", 0), *((kind, error) for error in (0.15, 0.2) for kind in ERRORS)]
    groups = [(design, *size) for design in DESIGNS for size in _sizes(design)]
    settings = [
        (*group, *case, _runs(share, group[1], 200 if case[1] else 1500, 5 if case[1] else 60))
        for group in groups
        for case in cases
    ]
    results = run_all(verdict_shares, settings)
    rows = []
    for place, (design, size, rate) in enumerate(groups):
        perfect, *wrong = results[place * len(cases) : (place + 1) * len(cases)]
        shares = (
            perfect["miscalibrated"],
            max(each["calibrated"] for each in wrong[: len(ERRORS)]),
            perfect["calibrated"],
            min(each["miscalibrated"] for each in wrong[len(ERRORS) :]),
        )
        rows.append([design, f"{size:,}", f"{rate:.1%}", *(f"{each:.1%}" for each in shares)])
    header = [
        "rows are",
        "rows",
        "event rate",
        "perfect: miscalibrated",
        "1.5x: calibrated (worst)",
    ]
    print_table("Verdicts", [*header, "perfect: calibrated", "2x: miscalibrated (worst)"], rows)


def report_coverage(share):
    kinds = ("perfect", "shifted", "over-confident", "wavy")
    settings = [
        (design, rows, rate, kind, _runs(share, rows, 40, 8))
        for design in DESIGNS
        for rows, rate in _sizes(design)
        for kind in kinds
    ]
    totals = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for (design, rows, _, kind, _), counts in zip(
        settings, run_all(coverage_counts, settings), strict=True
    ):
        for name, count in counts.items():
            for column in (design, *((f"{rows:,} rows", kind) if design == "plain" else ())):
                totals[name][column] += count
    for title, columns in (
        ("Coverage, by design", DESIGNS),
        ("Coverage of plain rows, by size and by error", [*(f"{n:,} rows" for n in ROWS), *kinds]),
    ):
        rows = [
            [name, *(f"{sums[c][1] / sums[c][0]:.1%}" if sums[c][0] else "" for c in columns)]
            for name, sums in totals.items()
        ]
        rows.append(["audits with intervals", *(f"{totals['brier'][c][0]:,.0f}" for c in columns)])
        print_table(title, ["interval", *columns], rows)


def report_parts(share):
    settings = [
        (design, parts, 20_000, rate, _runs(share, 0, 100, 0))
        for design, parts, rate in (
            ("plain", "50 segments", 0.02),
            ("plain", "50 segments", 0.2),
            ("exposure weights", "50 segments", 0.2),
            ("20 clusters", "50 segments", 0.2),
            ("500 clusters", "50 segments", 0.2),
            ("plain", "24 months", 0.05),
            ("plain", "10 classes", 0.1),
            ("correlated 0.04", "no parts", 0.05),
            ("correlated 0.04", "50 segments", 0.05),
        )
    ]
    shares = run_all(false_alarms_in_parts, settings)
    rows = [
        [s[0], s[1], f"{s[3]:.0%}", f"{share:.1%}"]
        for s, share in zip(settings, shares, strict=True)
    ]
    print_table(
        "False alarms in the headline, 20,000 rows",
        ["rows are", "with", "event rate", "miscalibrated"],
        rows,
    )


def report_pairs(share):
    sizes = ((1_000, 0.05), (10_000, 0.2))
    settings = [(design, *size, _runs(share, 0, 600, 0)) for design in DESIGNS for size in sizes]
    keys = ("winner", "brier", "log_loss", "roc_auc", "ece", "cost")
    rows = [
        [design, f"{size:,}", f"{rate:.0%}", *(f"{seen[key]:.1%}" for key in keys)]
        for (design, size, rate, _), seen in zip(
            settings, run_all(paired_rates, settings), strict=True
        )
    ]
    print_table(
        "Equal rivals: false winners, then coverage",
        ["rows are", "rows", "event rate", *keys],
        rows,
    )


REPORTS = {
    "verdicts": report_verdicts,
    "coverage": report_coverage,
    "parts": report_parts,
    "pairs": report_pairs,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", help=f"any of {', '.join(REPORTS)}; by default all")
    parser.add_argument("--runs", type=float, default=1, help="a multiple of the usual number")
    arguments = parser.parse_args()
    for name in arguments.reports or REPORTS:
        REPORTS[name](arguments.runs)
