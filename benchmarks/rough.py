"""The verdict on models with rough errors.

python -m benchmarks.rough [named] [verdicts] [parts] [--runs SHARE] [--seed WORD]
"""

import argparse
from collections import Counter, defaultdict

import numpy as np
from scipy.special import expit, logit, ndtri

import calibrant as cb
from benchmarks.designs import DESIGNS
from benchmarks.reporting import print_table, run_all, seeded
from benchmarks.rough_worlds import SHAPES, UNSEEN, edge_of, family
from calibrant.api.metrics import binary_sample
from calibrant.evidence.gather import Request, gather
from calibrant.sections.audit.verdict.headline import verdict_on
from calibrant.stats.reliability.bins import adaptive_bin_edges
from calibrant.stats.reliability.limits import Limits

GRADES = np.array([0.0005, 0.0015, 0.005, 0.02, 0.05, 0.12, 0.3])


def verdict_of(events, scores, options):
    """By the audit's own path, without the rest of the audit."""
    sample = binary_sample({"y_true": events, "y_score": scores, **options})
    evidence = gather(sample, Request(more_edges=adaptive_bin_edges))
    return verdict_on(evidence, Limits(0.1), 0.05)


def _accurate(rows, random):
    return random.normal(6.5, np.sqrt(13), rows) * random.choice([-1, 1], rows)


def _sharpened(rows, random):
    return expit(3 * (logits := _accurate(rows, random))), expit(logits)


def _hard(rows, random):
    return 1.0 * ((logits := _accurate(rows, random)) > 0), expit(logits)


def _top(rows, random):
    scores = expit(random.normal(-3.5, 1, rows))
    return scores, np.where(scores > np.quantile(scores, 0.99), scores / 2, scores)


def _override(rows, random):
    scores, ruled = expit(random.normal(-3.5, 1, rows)), random.random(rows) < 0.002
    return np.where(ruled, 0.9, scores), np.where(ruled, 0.4, scores)


def _zeros(rows, random):
    scores = random.beta(0.15, 1.5, rows).round(2)
    return scores, np.where(scores == 0, 0.005, scores)


def _grades(rows, random):
    scores = random.choice(GRADES, rows, p=np.array([15, 15, 20, 20, 15, 10, 5]) / 100)
    return scores, np.where(scores < 0.002, 5 * scores, scores)


def _overfitted(rows, random):
    logits = random.normal(-1.7, 1.3, rows)
    return expit(logits), expit(0.6 * (logits + 1.5) - 1.5)


def _harmless(rows, random):
    return expit(logits := random.normal(-2.2, 1.2, rows)), expit(logits + 0.04)


# Each gives the scores and the true risks.
NAMED = {
    "logits three times too large": (_sharpened, 10_000),
    "hard labels": (_hard, 5_000),
    "top 1% at half its risk": (_top, 200_000),
    "a rule's 0.9 is 0.4": (_override, 200_000),
    "zeros default at 0.5%": (_zeros, 100_000),
    "best grades five times worse": (_grades, 100_000),
    "slope 0.6": (_overfitted, 500),
    "log-odds off by 0.04, few rows": (_harmless, 2_000),
    "log-odds off by 0.04": (_harmless, 500_000),
}


def named_shares(name, is_sound, runs, seed):
    (world, rows), random, seen = NAMED[name], seeded(name, is_sound, seed), Counter()
    for _ in range(runs):
        scores, risks = world(rows, random)
        events = random.random(rows) < (scores if is_sound else risks)
        seen[verdict_of(events, scores, {}).status] += 1 / runs
    return seen


def report_named(share, seed):
    settings = [
        (name, sound, round(200 * share), seed) for name in NAMED for sound in (False, True)
    ]
    seen, keys = run_all(named_shares, settings), ("miscalibrated", "calibrated")
    rows = [
        [name, f"{NAMED[name][1]:,}", *(f"{each[key]:.1%}" for each in pair for key in keys)]
        for name, *pair in zip(NAMED, seen[::2], seen[1::2], strict=True)
    ]
    print_table(
        "Named worlds", ["world", "rows", *keys, *(f"if sound: {key}" for key in keys)], rows
    )


def random_setting(shape, design, place, seed):
    random = seeded(shape, design, place, seed)
    most = 1e6 if design == "plain" else 6e4
    rows, rate = np.exp(random.uniform(np.log([300, 0.002]), np.log([most, 0.5])))
    return round(rows), family(shape, rate, random), random


def verdict_errors(shape, design, place, seed, runs=10):
    """For each case that this family of errors can reach: the runs, and the wrong verdicts."""
    rows, worlds, random = random_setting(shape, design, place, seed)
    cases = {
        "at its limit": (lambda world: not world.is_within_limits(), 0),
        "level 1.5x": (lambda world: world.level >= 0.15, 1),
        "slope 5 SE": (lambda world: world.spread_excess(rows) >= 5, 1),
        "stretch 5 SE": (lambda world: world.stretch_excess(rows) >= 5, 1),
    }
    counts = {}
    for case, (is_beyond, side) in cases.items():
        # Standard errors are worked out for plain rows only.
        if (design == "plain" or "SE" not in case) and (pair := edge_of(worlds, is_beyond)):
            wrong = "calibrated" if side else "miscalibrated"
            drawn = (pair[side].draw(rows, random, design) for _ in range(runs))
            counts[case] = np.array([runs, sum(verdict_of(*each) == wrong for each in drawn)])
    return rows, counts


def shapes_for(seed):
    return [*SHAPES, "override", *(() if seed == "tuning" else UNSEEN)]


def random_settings(share, seed):
    return [
        (shape, design, place, seed)
        for shape in shapes_for(seed)
        for design in DESIGNS
        for place in range(round(share * (60 if design == "plain" else 12)))
    ]


def report_verdicts(share, seed):
    settings = random_settings(share, seed)
    totals = defaultdict(lambda: defaultdict(lambda: np.zeros(2)))
    for (shape, design, *_), (rows, counts) in zip(
        settings, run_all(verdict_errors, settings), strict=True
    ):
        size = (
            "under 3,000 rows" if rows < 3e3 else "over 100,000 rows" if rows > 1e5 else "between"
        )
        for case, count in counts.items():
            for line in ("all", shape, size) if design == "plain" else (design,):
                totals[line][case] += count
    cases = ("at its limit", "level 1.5x", "slope 5 SE", "stretch 5 SE")
    lines = [
        "all",
        *shapes_for(seed),
        "under 3,000 rows",
        "between",
        "over 100,000 rows",
        *list(DESIGNS)[1:],
    ]
    rows = [
        [
            line,
            *(
                f"{n[1] / n[0]:.1%} of {n[0]:,.0f}" if (n := totals[line][c])[0] else ""
                for c in cases
            ),
        ]
        for line in lines
    ]
    header = [
        "worlds",
        "at its limit: miscalibrated",
        *(f"{case}: calibrated" for case in cases[1:]),
    ]
    print_table("Wrong verdicts in random rough worlds", header, rows)


def _centres(random, shift):
    centre, logits = np.arange(60_000) % 12, random.normal(-2, 1.2, 60_000)
    events = random.random(60_000) < expit(logits + shift * (centre == 0))
    return events, expit(logits), {"by": centre, "cluster": centre}


def _repeated(random, sizes, odds=1):
    """The rows of a cluster are copies, as the facilities of one borrower may be."""
    scores, cluster = expit(random.normal(-2.5, 1.2, 3000)), np.repeat(np.arange(3000), sizes)
    events = random.random(3000) < expit(logit(scores) + np.log(odds))
    return events[cluster], scores[cluster], {"cluster": cluster}


def _years(random, factor, years=10, correlation=0.04, drift=0.05, **parts):
    """The book drifts over the years, and each year has its own economy."""
    year = np.arange(50_000) % years
    scores = expit(random.normal(-3.7 + drift * year, 1))
    luck = np.sqrt(1 - correlation) * random.normal(size=len(year))
    luck += np.sqrt(correlation) * random.normal(size=years)[year]
    dates = np.datetime64("2010-06-01") + np.timedelta64(365, "D") * year
    options = {"date": dates, "period": "year", "asset_correlation": correlation}
    options |= {name: of(scores, random) for name, of in parts.items()}
    return luck < ndtri(np.minimum(factor * scores, 1)), scores, options


def _graded(random, odds):
    grade = random.integers(7, size=60_000)
    risks = expit(logit(GRADES) + np.log(odds) * (np.arange(7) == 3))[grade]
    return (
        random.random(len(grade)) < risks,
        GRADES[grade],
        {"grade": grade, "by": random.integers(8, size=len(grade))},
    )


def _cautious(random, factor):
    scores = expit(random.normal(-4, 1, 20_000))
    return random.random(len(scores)) < factor * scores, scores, {"one_sided": True}


_MORE_PARTS = {
    "by": lambda scores, random: random.integers(5, size=len(scores)),
    "grade": lambda scores, random: np.searchsorted(GRADES, scores),
}
PARTS = {
    "12 sound centres, by and cluster": lambda random: _centres(random, 0),
    "the same, one off by 1 in log-odds": lambda random: _centres(random, 1),
    "sound, clusters of 10 copies": lambda random: _repeated(random, 10),
    "sound, clusters of very uneven copies": lambda random: _repeated(
        random, random.zipf(2, 3000).clip(max=300)
    ),
    "odds doubled, clusters of 10 copies": lambda random: _repeated(random, 10, 2),
    "5 years of strong drift, right PDs": lambda random: _years(random, 1, 5, 0.12, 0.25),
    "10 years, right PDs": lambda random: _years(random, 1),
    "the same, with segments and grades": lambda random: _years(random, 1, **_MORE_PARTS),
    "10 years, PDs 10% too low": lambda random: _years(random, 1 / 0.9),
    "10 years, true PDs 1.6 times higher": lambda random: _years(random, 1.6),
    "1 year, true PDs 1.6 times higher": lambda random: _years(random, 1.6, years=1),
    "a grade at 1.5 times the odds, 8 segments": lambda random: _graded(random, 1.5),
    "one-sided, risk overstated twice": lambda random: _cautious(random, 0.5),
    "one-sided, at its limit": lambda random: _cautious(random, 1 / 0.9),
    "one-sided, at 1.5 times its limit": lambda random: _cautious(random, 1 / 0.85),
    "one-sided, true PDs 1.4 times higher": lambda random: _cautious(random, 1.4),
}


def part_shares(name, runs, seed):
    random, seen = seeded(name, seed), Counter()
    for _ in range(runs):
        events, scores, options = PARTS[name](random)
        seen[cb.audit(events, scores, n_resamples=20, **options).verdict.status] += 1 / runs
    return seen


def report_parts(share, seed):
    seen = run_all(part_shares, [(name, round(100 * share), seed) for name in PARTS])
    keys = ("miscalibrated", "calibrated")
    rows = [
        [name, *(f"{each[key]:.0%}" for key in keys)]
        for name, each in zip(PARTS, seen, strict=True)
    ]
    print_table("Parts, economies and one side", ["world", *keys], rows)


def main(description, reports):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("reports", nargs="*", help=f"any of {', '.join(reports)}; by default all")
    parser.add_argument("--runs", type=float, default=1, help="a multiple of the usual number")
    parser.add_argument("--seed", default="report", help='"tuning" leaves out the unseen shapes')
    arguments = parser.parse_args()
    for name in arguments.reports or reports:
        reports[name](arguments.runs, arguments.seed)


if __name__ == "__main__":
    main(__doc__, {"named": report_named, "verdicts": report_verdicts, "parts": report_parts})
