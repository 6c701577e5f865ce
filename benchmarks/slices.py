"""How often slices are found, rightly and wrongly, and repairs beside those of mcgrad.

Run with `python -m benchmarks.slices [SEED] [TRIALS]`, where the peers are installed.
"""

import logging
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import calibrant as cb
from benchmarks.reporting import print_rates, print_table, run_all, seeded
from benchmarks.slice_worlds import SLICES, SMOOTH, draw

CLIENTS = Path(__file__).parents[2] / "shared" / "data" / "credit-default"
QUICK = {"n_resamples": 20}


def _clustered(random, rows, count, clusters):
    """Each cluster has its own level of risk, and shares the values of three features."""
    cluster, effects = random.integers(clusters, size=rows), random.normal(0, 0.4, clusters)
    world = draw(random, rows, count=count, noise=effects[cluster])
    shared = {f"shared{at}": random.normal(size=clusters)[cluster] for at in range(3)}
    return world._replace(features=world.features | shared), {"cluster": cluster}


def no_slice(random, rows, count, design):
    world, options = draw(random, rows, count=count, centre=-5 if design == "rare" else -1.7), {}
    if design == "weights":
        options = {"sample_weight": random.lognormal(0, 1, rows)}
    if design == "downsampled":
        options = {"sample_weight": np.where(world.outcome, 1, 5 * (random.random(rows) < 0.2))}
    if design.endswith("clusters"):
        world, options = _clustered(random, rows, count, int(design.split()[0]))
    scores = expit(0.7 * logit(world.score) + 0.3) if design == "all off alike" else world.score
    options["features"] = world.features
    return {
        "a slice": len(cb.audit(world.outcome, scores, **options, **QUICK).slices) > 0,
        "a repair": cb.fit_policy(world.outcome, scores, threshold=0.2, **options).repair
        is not None,
    }


def planted(seed, trials, name, count, centre, shift):
    random, found = seeded(seed, name, count, centre, shift), []
    for _ in range(trials):
        world, new = (draw(random, 50_000, name, count, centre, shift) for _ in range(2))
        result = cb.audit(world.outcome, world.score, features=world.features, **QUICK)
        policy = cb.fit_policy(world.outcome, world.score, features=world.features, threshold=0.2)
        overlap, covers = 0.0, np.nan
        if result.slices:
            inside, seen = result.slices[0].contains(world.features), result.slices[0].observed
            overlap = np.sum(inside & world.planted) / np.sum(inside | world.planted)
            covers = seen.low <= world.risk[inside].mean() <= seen.high
        after = new.excess_log_loss(policy.probability(new.score, data=new.features))
        failed = result.verdict == "miscalibrated"
        found.append([overlap, covers, failed, after, new.excess_log_loss(new.score)])
    overlap, covers, failed, after, before = np.nanmean(found, axis=0)
    shares = (f"{each:.0%}" for each in (covers, failed, 1 - after / before))
    return [f"{name}, {count}, {world.outcome.mean():.0%}, {shift:+}", f"{overlap:.2f}", *shares]


def _ours(rows, new):
    features = [name for name in rows if name not in ("y", "p")]
    return cb.fit_policy("y", "p", data=rows, features=features).probability(new["p"], data=new)


def _mcgrad(rows, new):
    from mcgrad.methods import MCGrad

    dates = {name: np.int64 for name in rows if rows[name].dtype.kind == "M"}
    rows, new = rows.astype(dates), new.astype(dates)
    numbers = [name for name in rows.select_dtypes("number") if name not in ("y", "p")]
    columns = {
        "numerical_feature_column_names": numbers,
        "categorical_feature_column_names": [n for n in rows if n not in (*numbers, "y", "p")]
        or None,
    }
    return MCGrad().fit(rows, "p", "y", **columns).predict(new, "p", **columns)


def _race(rows, new, loss):
    """The loss without a repair, and then each repair's loss and time."""
    figures = [loss(new["p"].to_numpy())]
    for repair in (_ours, _mcgrad):
        start = time.perf_counter()
        forecasts = repair(rows, new)
        figures += [loss(forecasts), time.perf_counter() - start]
    return figures


def _line(name, runs, digits):
    before, ours, our_time, theirs, their_time = np.mean(runs, axis=0)
    losses = (f"{each:.{digits}f}" for each in (before, ours, theirs))
    return [name, *losses, f"{our_time:.2f} s", f"{their_time / our_time:.1f}x"]


def report_repairs(seed, runs=5):
    lines, header = [], ["no repair", "Calibrant", "mcgrad", "our time", "times faster"]
    for name in [*SLICES, *SMOOTH]:
        random, found = seeded(seed, "repairs", name), []
        for _ in range(runs):
            worlds = [draw(random, 50_000, name) for _ in range(2)]
            frames = (pd.DataFrame(w.features | {"y": 1 * w.outcome, "p": w.score}) for w in worlds)
            found.append(_race(*frames, lambda p, new=worlds[1]: 1e4 * new.excess_log_loss(p)))
        lines.append(_line(name, found, 2))
    print_table("Excess log loss x 10,000, on 50,000 rows", ["error", *header], lines)
    if CLIENTS.is_dir():
        lines = [_line(name, found, 4) for name, found in _on_clients(seed, runs).items()]
        print_table("Log loss on the credit-default data", ["model", *header], lines)


def _on_clients(seed, runs):
    """A third of the clients fits the model, a third the repair, and a third judges."""
    from sklearn import ensemble, linear_model, naive_bayes, pipeline, preprocessing

    clients, found = pd.read_csv(CLIENTS / "clients.csv.gz").rename(columns={"default": "y"}), {}
    features, random = clients.drop(columns="y"), seeded(seed, "clients")
    models = {
        "logistic": linear_model.LogisticRegression(),
        "naive Bayes": naive_bayes.GaussianNB(),
        "random forest": ensemble.RandomForestClassifier(min_samples_leaf=20, random_state=0),
        "boosted trees": ensemble.HistGradientBoostingClassifier(random_state=0),
    }
    for _ in range(runs):
        first, second, third = np.split(random.permutation(len(clients)), 3)
        for name, model in models.items():
            model = pipeline.make_pipeline(preprocessing.StandardScaler(), model)
            model.fit(features.iloc[first], clients["y"].iloc[first])
            scored = clients.assign(p=model.predict_proba(features)[:, 1].clip(1e-6, 1 - 1e-6))
            rows, new = scored.iloc[second], scored.iloc[third]
            figures = _race(rows, new, lambda p, new=new: cb.log_loss(new["y"], p))
            found.setdefault(name, []).append(figures)
    return found


def report_size(seed):
    from benchmarks.speed import CALIBRANT, duration, run

    lines = []
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
        for millions in (1, 10):
            for part in range(1 if millions > 1 else 0, millions):
                world = draw(seeded(seed, "size", part), 10**6, "two conditions", 50)
                frame = pd.DataFrame(world.features | {"y": world.outcome, "p": world.score})
                frame.to_parquet(Path(folder, f"{part}.parquet"))
            given = [folder, "--label", "y", "--score", "p", "--features", ",".join(world.features)]
            for command in (["audit"], ["fit", "--out", Path(out, "policy.json")]):
                seconds, memory = run([*CALIBRANT, command[0], *given, *command[1:]])
                lines.append([command[0], millions, duration(seconds), f"{memory:.0f} MB"])
    print_table("50 features, in Parquet", ["command", "million rows", "time", "memory"], lines)


NO_SLICES = [
    *((rows, count, "plain") for rows, count in ((500, 5), (10_000, 5), (10_000, 40), (5000, 200))),
    *((10_000, 20, design) for design in ("weights", "downsampled", "rare", "all off alike")),
    *((10_000, 20, f"{clusters} clusters") for clusters in (25, 200, 3000)),
]
PLANTED = [
    *((name, 10, -1.7, 0.7) for name in SLICES),
    ("two conditions", 10, -1.7, -0.7),
    ("two conditions", 10, -3.2, 0.7),
    ("two conditions", 100, -1.7, 0.7),
    ("three conditions", 100, -1.7, 0.7),
]


def report_findings(seed, trials):
    print_rates(
        {"Found where there is none: rows, features, design": (no_slice, NO_SLICES)}, seed, trials
    )
    header = [
        "slice, features, event rate, shift",
        "overlap",
        "coverage",
        "miscalibrated",
        "repaired",
    ]
    lines = run_all(planted, [(seed, trials // 5, *each) for each in PLANTED])
    print_table("A planted slice of 50,000 rows", header, lines)


if __name__ == "__main__":
    seed, trials = (sys.argv[1:2] or ["held out"])[0], int((sys.argv[2:3] or [200])[0])
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    report_findings(seed, trials)
    report_repairs(seed)
    report_size(seed)
