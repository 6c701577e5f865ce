"""The default map, the default threshold and assured limits, on models with rough errors.

python -m benchmarks.rough_decisions [steps] [intervals] [assurance] [--runs SHARE] [--seed WORD]
"""

import numpy as np
from scipy.special import expit, logit, rel_entr

import calibrant as cb
from benchmarks.designs import DESIGNS
from benchmarks.reporting import print_table, run_all, seeded
from benchmarks.rough import main, random_setting, random_settings, shapes_for
from benchmarks.worlds import World

METHODS = ("smooth", "empirical")


def _steps(logits):
    return np.array([0.04, 0.15, 0.45])[np.searchsorted(logit([0.1, 0.3]), logits)]


TRUTHS = {
    "steps": _steps,
    "a jump on a slope": lambda logits: expit(logits + np.where(logits > -1.2, 0.5, -0.5)),
    "a fall above 0.6": lambda logits: np.where(logits > logit(0.6), 0.02, expit(logits)),
}


def on_steps(name, rows, runs, seed):
    """Each method's excess cost and coverage, then the excess log loss and mean of two maps."""
    world, random, found = World(-1.7, 1.3, TRUTHS[name]), seeded(name, rows, seed), []
    best, merit = world.best(lambda threshold: -world.cost(threshold, 4))
    for _ in range(runs):
        events, scores = world.draw(rows, random)
        cuts = [cb.choose_threshold(events, scores, fn_cost=4, method=m).threshold for m in METHODS]
        maps = [cb.recalibrate(events, scores, m)(world.scores) for m in ("auto", "isotonic")]
        risks, clipped = world.risks, np.clip(maps, 1e-6, 1 - 1e-6)
        losses = (rel_entr(risks, clipped) + rel_entr(1 - risks, 1 - clipped)).mean(axis=1)
        excess = [world.cost(cut.value, 4) / -merit - 1 for cut in cuts]
        mean = cb.recalibrate(events, scores)(scores).mean() / events.mean() - 1
        found.append([*excess, *(cut.low <= best <= cut.high for cut in cuts), *losses, abs(mean)])
    return np.mean(found, axis=0)


def report_steps(share, seed):
    settings = [
        (name, rows, round(100 * share), seed) for name in TRUTHS for rows in (5_000, 50_000)
    ]
    rows = [
        [
            name,
            f"{size:,}",
            *(f"{x:.2%}" for x in r[:2]),
            *(f"{x:.0%}" for x in r[2:4]),
            f"{r[4] / r[5]:.2f}",
            f"{r[6]:.2%}",
        ]
        for (name, size, *_), r in zip(settings, run_all(on_steps, settings), strict=True)
    ]
    header = [f"{method} {what}" for what in ("excess cost", "covers") for method in METHODS]
    print_table(
        "Steps and falls",
        ["truth", "rows", *header, "auto over isotonic", "error of auto's mean"],
        rows,
    )


def on_a_rough_world(shape, design, place, seed, runs=5):
    """Intervals, those that held a best cut, and the regret of each method."""
    rows, worlds, random = random_setting(shape, design, place, seed)
    world = worlds(random.uniform(0.2, 1.2))
    rate = world.shares @ world.risks
    ratio = (1 - rate) / rate * random.uniform(0.3, 1.5)
    costs = np.append(0, np.cumsum(world.shares * (ratio * world.risks - (1 - world.risks))))
    costs = (costs + 1 - rate) / (costs + 1 - rate).min() - 1
    # Every threshold above one score and up to the next makes the same decisions.
    ends = np.concatenate([[-np.inf], world.scores, [np.inf]])
    lowest, highest, sums = *ends[np.argmin(costs) :][:2], np.zeros(4)
    for _ in range(runs):
        events, scores, options = world.draw(rows, random, design)
        try:
            cut, plain = (
                cb.choose_threshold(events, scores, cost_ratio=ratio, method=m, **options)
                for m in METHODS
            )
        except cb.InputError:
            continue
        interval = cut.threshold
        regrets = costs[
            np.searchsorted(
                world.scores * (1 + 1e-5 * (not world.is_tied)), [cut.value, plain.value]
            )
        ]
        sums += interval.has_interval * np.array(
            [1, interval.low <= highest and interval.high > lowest, *regrets]
        )
    return sums


def report_intervals(share, seed):
    settings = random_settings(share, seed)
    results, rows = np.array(run_all(on_a_rough_world, settings)), []
    for line in ["plain", *shapes_for(seed), *list(DESIGNS)[1:]]:
        chosen = [
            line == design or (line, design) == (shape, "plain") for shape, design, *_ in settings
        ]
        count, covered, smooth, empirical = results[chosen].sum(axis=0)
        rows.append(
            [
                line,
                f"{count:,.0f}",
                f"{covered / count:.1%}",
                f"{smooth / count:.2%}",
                f"{empirical / count:.2%}",
            ]
        )
    header = [
        "worlds",
        "intervals",
        "hold a best cut",
        "smooth excess cost",
        "empirical excess cost",
    ]
    print_table("Thresholds in random rough worlds", header, rows)


def assured(design, option, limit, runs, seed):
    world, random, held = World(-5, 1.6, expit), seeded(design, option, seed), []
    for _ in range(runs):
        if design == "1 in 20 kept":
            events, scores = world.draw(60_000, random)
            kept = events | (random.random(len(events)) < 0.05)
            rows = events[kept], scores[kept], {"sample_weight": np.where(events[kept], 1.0, 20.0)}
        else:
            rows = DESIGNS[design](world, 60_000, random)
        try:
            cut = cb.choose_threshold(*rows[:2], assurance=0.95, **{option: limit}, **rows[2]).value
        except cb.InputError:
            continue
        found, flagged = world._tail(cut)
        rate = {
            "max_alerts": -flagged,
            "min_recall": found / world.rate,
            "min_precision": found / flagged,
        }
        held.append(rate[option] >= (-limit if option == "max_alerts" else limit))
    return np.mean(held)


def report_assurance(share, seed):
    limits = {"max_alerts": 0.05, "min_recall": 0.7, "min_precision": 0.12}
    designs = ["plain", "1 in 20 kept", "exposure weights", "20 clusters", "500 clusters"]
    settings = [(d, *limit, round(400 * share), seed) for d in designs for limit in limits.items()]
    shares = np.reshape(run_all(assured, settings), (len(designs), -1))
    rows = [
        [name, *(f"{each:.1%}" for each in line)]
        for name, line in zip(designs, shares, strict=True)
    ]
    print_table("Limits with 95% assurance that truly hold", ["rows are", *limits], rows)


if __name__ == "__main__":
    main(
        __doc__,
        {"steps": report_steps, "intervals": report_intervals, "assurance": report_assurance},
    )
