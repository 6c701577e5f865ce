"""Error rates of the validators' evidence, on random rough worlds whose truth is known.

Each trial returns, by name, whether an interval covered or a test rejected, or else None.
Run with `python -m benchmarks.evidence [SEED] [TRIALS]`.
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

import calibrant as cb
from benchmarks.reporting import print_rates, seeded
from benchmarks.rough_worlds import SHAPES, UNSEEN, family, perfect_world

_POINTS = ndtri((np.arange(4000) + 0.5) / 4000)
QUICK = {"n_resamples": 200}
DESIGNS = ("plain", "exposure weights", "downsampled", "20 clusters", "500 clusters")


def covers(estimate, truth):
    return bool(estimate.low <= truth <= estimate.high) if estimate.has_interval else None


def rejects(p_value):
    return None if np.isnan(p_value) else bool(p_value <= 0.05)


def rough_world(random, rate=0.1):
    shape = random.choice([*SHAPES, *UNSEEN, "override"])
    return family(shape, rate, random)(random.uniform(0, 0.5))


def true_ranking(world):
    """The AUC and the average precision. Scores that are not tied spread evenly in their cell."""
    events, others = world.shares * world.risks, world.shares * (1 - world.risks)
    auc = events @ (np.cumsum(others) - others / 2) / events.sum() / others.sum()
    found, flagged = (
        np.cumsum(each[::-1])[::-1] - each / 2 * (not world.is_tied)
        for each in (events, world.shares)
    )
    return auc, events @ (found / flagged) / events.sum()


def true_psi(now, then):
    below = np.append(0, np.cumsum(then.shares))
    starts = np.unique([0, *np.abs(below[:, None] - np.arange(1, 10) / 10).argmin(axis=0)])
    starts = starts[starts < len(then.shares)]
    new, old = (np.add.reduceat(world.shares, starts) for world in (now, then))
    return (new - old) @ np.log(new / old)


def drift(random, design, rows, tilt):
    """The same risks at each score, with the rows tilted toward the risky ones."""
    then = rough_world(random)
    place = ndtri(np.clip(np.cumsum(then.shares) - then.shares / 2, 1e-9, 1 - 1e-9))
    shares = then.shares * np.exp(tilt * place)
    now = replace(then, shares=shares / shares.sum())
    cuts = np.unique(then.scores[np.searchsorted(place, np.linspace(-1.2, 1.5, 6)) - 1]) * 1.001
    samples, concentrations = [], []
    for world in (now, then):
        events, scores, options = world.draw(rows, random, design)
        samples.append((events, scores, options | {"grade": np.searchsorted(cuts, scores)}))
        by_grade = np.bincount(np.searchsorted(cuts, world.scores), world.shares)
        concentrations.append(np.log(by_grade @ by_grade))
    (events, scores, options), reference = samples
    result = cb.audit(events, scores, **options, reference=reference, **QUICK)
    found, (auc, precision) = result.drift, true_ranking(now)
    outcome = {
        "PSI": covers(found.psi, true_psi(now, then)),
        "AUC change": covers(found.auc.change, auc - true_ranking(then)[0]),
        "average precision": covers(result.metrics["average_precision"], precision),
    }
    if crowding := found.concentration:
        change = -np.diff(concentrations)[0] / np.log(len(found.grades))
        outcome["Herfindahl change"] = covers(crowding.change, change)
    if not tilt:
        outcome["PSI test"] = rejects(found.scores.p_value)
        outcome["AUC test"] = rejects(found.auc.p_value)
        outcome["ECB's AUC test"] = rejects(found.auc.ecb_p_value)
        outcome["ECB's concentration test"] = crowding and rejects(crowding.ecb_p_value)
    return outcome


def periods(random, design, rows):
    world = rough_world(random)
    events, scores, options = world.draw(4 * rows, random, design)
    dates = np.datetime64("2020-06-01") + 365 * random.integers(4, size=len(events))
    result = cb.audit(events, scores, **options, date=dates, period="year", **QUICK)
    return {"Gini of a period": covers(result.periods[0].gini, 2 * true_ranking(world)[0] - 1)}


def _centre(random, spread):
    """Its scores have their own level and slope, and its risks their own spread."""
    width, slope = 1.2 * np.exp(spread * random.normal() / 2), 1 + spread * random.normal() / 2
    risks = expit(-2.4 + width * _POINTS)
    scores = expit(-2.4 + spread * random.normal() + width * _POINTS / slope)
    auc = risks @ (np.cumsum(1 - risks) - (1 - risks) / 2) / risks.sum() / (1 - risks).sum()
    return risks, scores, (np.log(risks.sum() / scores.sum()), slope, logit(auc))


@cache
def _means(spread):
    random = seeded("all centres")
    return np.mean([_centre(random, spread)[2] for _ in range(5000)], axis=0)


def centres(random, count, rows, spread):
    drawn = [_centre(random, spread) for _ in range(count + 1)]
    means, new = _means(spread), drawn[-1][2]
    picks = [random.integers(4000, size=int(rows * random.lognormal(0, 0.5))) for _ in range(count)]
    risks, scores = (
        np.concatenate([c[k][at] for c, at in zip(drawn, picks, strict=False)]) for k in (0, 1)
    )
    names = np.repeat(np.arange(count), list(map(len, picks)))
    result = cb.audit(random.random(len(risks)) < risks, scores, by=names, **QUICK)
    outcome = {}
    for place, (key, back) in enumerate(
        (("observed_expected", np.exp), ("slope", float), ("roc_auc", expit))
    ):
        if pooled := (result.pooled or {}).get(key):
            outcome[f"{pooled.title}, mean"] = covers(pooled.mean, back(means[place]))
            outcome[f"{pooled.title}, new"] = covers(pooled.prediction, back(new[place]))
            if not spread:
                outcome[f"{pooled.title}, Q test"] = rejects(pooled.q_p_value)
    return outcome


def migration(random, design, rows):
    """At the edge of the tests: every move from a grade is as likely as any other."""
    clusters = random.integers(int(design.split()[0]) if "cluster" in design else rows, size=rows)
    places = ndtr(
        np.sqrt(0.95) * random.normal(size=rows)
        + np.sqrt(0.05) * random.normal(size=rows)[clusters]
    )
    before, after = random.integers(6, size=rows), (6 * places).astype(int)
    options = {"cluster": clusters} if "cluster" in design else {}
    options |= {"sample_weight": random.lognormal(9, 1, rows)} if "weights" in design else {}
    scores = (after + 1) / 10
    grades = {"grade": after, "previous_grade": before}
    moves = cb.audit(None, scores, reference=scores, **grades, **options).migration
    tested = [move for move in moves if not np.isnan(move.p_value)]
    return {
        "one cell": rejects(tested[random.integers(len(tested))].p_value),
        "any cell, adjusted": rejects(min(move.adjusted_p for move in tested)),
    }


def portfolio(random, defaults, correlation):
    """At the edge of the most prudent PD: the grades all have one true PD."""
    sizes, pd = random.integers(50, 800, 3), defaults / 1300
    rate = ndtr((ndtri(pd) + np.sqrt(correlation) * random.normal()) / np.sqrt(1 - correlation))
    scores = pd * (1 + 1e-9 * np.arange(3))
    options = {"rows": sizes, "grade": list("ABC"), "asset_correlation": correlation}
    grades = cb.audit(random.binomial(sizes, rate), scores, **options, **QUICK).grades
    return {
        "most prudent PD": bool(grades["A"].prudent_pd >= pd),
        "Jeffreys test of the portfolio": rejects(grades.portfolio.jeffreys_p),
    }


def classes(random, design, count, rows):
    """Two models that are equally good: each sees the true logits through noise of its own."""
    base, sharpness = random.normal(0, 0.7, count), random.uniform(1, 2.5)

    def draw(size, clusters):
        shared = random.normal(0, 0.4, (clusters or size, count))
        cluster = random.integers(clusters, size=size) if clusters else np.arange(size)
        logits = base + shared[cluster] + sharpness * random.normal(size=(size, count))
        truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
        rivals = {name: logits + random.standard_t(4, logits.shape) / 2 for name in "ab"}
        return truth, {name: softmax(each, axis=1) for name, each in rivals.items()}, cluster

    truth, models, _ = draw(30 * rows, 0)
    auc = cb.roc_auc(truth, models["a"])
    truth, models, cluster = draw(rows, int(design.split()[0]) if "cluster" in design else 0)
    options = {"cluster": cluster} if "cluster" in design else {}
    options |= {"sample_weight": random.lognormal(9, 1, rows)} if "weights" in design else {}
    result = cb.compare(truth, models, **options, **QUICK)
    gaps = result.differences[0].metrics
    return {
        "mean AUC": covers(result.models[0].metrics["roc_auc"], auc),
        **{f"difference in {result.titles[key]}": covers(gap, 0) for key, gap in gaps.items()},
        "a false winner": result.winner is not None,
    }


def one_map(random, design, rows):
    """Every segment has the same error, which one map can therefore mend."""
    base = perfect_world(0.1, random)
    logits = logit(base.scores.clip(1e-4, 1 - 1e-4))
    risks = expit(-2.2 + random.uniform(0.5, 0.8) * (logits + 2.2) + random.normal(0, 0.4))
    events, scores, options = replace(base, risks=risks).draw(rows, random, design)
    by = np.where(random.random(len(events)) < expit(logit(scores.clip(1e-4, 0.9)) + 2), 0, 1)
    by += 2 * random.integers(3, size=len(events))
    result = cb.audit(events, scores, **options, by=by, **QUICK)
    return {"one map is said not to mend them": bool(result.recalibration.unmended)}


def planned(random, event_rate, auc):
    rows = cb.plan_validation(event_rate, auc, random_state=random).rows_for_verdict
    spread, events = np.sqrt(2) * ndtri(auc), random.random(rows) < event_rate
    scores = expit(
        logit(event_rate) + spread * (random.normal(size=rows) + spread * (events - 0.5))
    )
    return {"a sound model passes": cb.audit(events, scores, **QUICK).verdict == "calibrated"}


SETTINGS = {
    "Drift: design, rows, tilt": (
        drift,
        [("plain", 500, tilt) for tilt in (0, 0.4)]
        + [(design, 4000, tilt) for design in DESIGNS for tilt in (0, 0.1, 0.5)],
    ),
    "Periods: design, rows in each": (periods, [("plain", 300), *((d, 1500) for d in DESIGNS)]),
    "Centres: count, rows in each, spread": (
        centres,
        [
            (k, rows, s)
            for k, rows in ((4, 2000), (10, 1000), (30, 400), (40, 150))
            for s in (0, 0.3)
        ],
    ),
    "Migration: design, rows": (
        migration,
        [("plain", 300), *((d, 5000) for d in DESIGNS if d != "downsampled")],
    ),
    "Portfolio: defaults expected, asset correlation": (
        portfolio,
        [(defaults, correlation) for defaults in (1, 5, 50) for correlation in (0, 0.12)],
    ),
    "Many classes: design, classes, rows": (
        classes,
        [("plain", 10, 500), *((d, 4, 2000) for d in DESIGNS if d != "downsampled")],
    ),
    "Segments that share an error: design, rows": (one_map, [(d, 25_000) for d in DESIGNS]),
    "Planning: event rate, AUC": (planned, [(0.3, 0.6), (0.1, 0.8), (0.03, 0.95)]),
}


def main(seed="report", trials=400):
    print_rates(SETTINGS, seed, int(trials))


if __name__ == "__main__":
    main(*sys.argv[1:])
