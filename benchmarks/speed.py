"""Calibrant's speed as ratios to its peers', all from one run.

python -m benchmarks.speed [REPORT...] [--only TEXT] [--rows N...] [--inputs KIND...]
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn import calibration, metrics

import calibrant as cb
from benchmarks.commands import report_commands, report_streams
from benchmarks.features import report_features
from benchmarks.operations import OPERATIONS, resample_share
from benchmarks.reporting import print_table
from benchmarks.timing import duration, machine, timed
from benchmarks.workers import report_workers

INPUTS = ("continuous", "tied", "float32", "weighted")
PEER_BUDGET = 2.0


def draw(rows, kind="continuous", seed=0):
    random = np.random.default_rng(seed)
    logits = random.normal(-1.5, 1.2, rows)
    y, p = (random.random(rows) < expit(0.9 * logits)).astype(np.int64), expit(logits)
    p = {"tied": np.clip(p.round(2), 0.01, 0.99), "float32": p.astype(np.float32)}.get(kind, p)
    return y, p, random.lognormal(0, 0.5, rows) if kind == "weighted" else None


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def race(operation, data, earlier):
    """Our time, and each peer's. `earlier` has their rows and times on the last, smaller input.

    A peer that would overrun its budget is timed on fewer rows and scaled up in proportion.
    """
    rows, theirs = len(data[0]), {}
    ours, result = timed(partial(operation.call, *data))
    best_before = min((seconds for _, seconds in earlier.values()), default=0)
    for name, peer in operation.peers.items():
        before, seconds = earlier.get(name, (rows, 0))
        if (data[2] is not None and not peer.takes_weights) or (
            before > 1000 and seconds > 4 * best_before
        ):
            continue
        share = partial(resample_share, name) if peer.resamples else lambda _: 1
        size = rows
        while size > before and seconds * size / before / share(size) > PEER_BUDGET:
            size //= 10
        part = [None if column is None else column[:size] for column in data]
        seconds, answer = timed(partial(peer.call, *part))
        theirs[name] = rows, seconds * share(size) * rows / size
        if peer.agrees and size == rows:
            np.testing.assert_allclose(answer, result, rtol=0, atol=peer.agrees, err_msg=name)
    return ours, theirs


def report_operations(arguments, _):
    chosen = {name: each for name, each in OPERATIONS.items() if arguments.only in name}
    cells, peer_times, rivals = {name: [] for name in chosen}, {}, {}
    for rows in arguments.rows:
        races = {name: [] for name in chosen}
        for kind in arguments.inputs:
            data = draw(rows, kind)
            for name, operation in chosen.items():
                ours, peer_times[name, kind] = race(
                    operation, data, peer_times.get((name, kind), {})
                )
                fastest = min(
                    (seconds for _, seconds in peer_times[name, kind].values()), default=None
                )
                races[name].append((ours, fastest and fastest / ours))
        for name, results in races.items():
            timings = peer_times[name, arguments.inputs[0]]
            rivals[name] = min(timings, key=timings.get, default="")
            ratios = " / ".join(times(ratio)[:-1] if ratio else "-" for _, ratio in results)
            cells[name] += [duration(results[0][0]), ratios if chosen[name].peers else "no peer"]
    header = [text for rows in arguments.rows for text in (f"{rows:,} rows", "times faster")]
    title = f"Our time, and the fastest peer's over it on {' / '.join(arguments.inputs)} input"
    print_table(
        title,
        ["operation", *header, "fastest peer"],
        [[name, *row, rivals[name]] for name, row in cells.items()],
    )


def rapidstats_interval(rows):
    """Its faster mode, in a process of its own since the Poisson one can crash."""
    program = (
        "import sys, time, rapidstats; from benchmarks.speed import draw;"
        "rows, resamples = map(int, sys.argv[2:]); y, p, _ = draw(rows);"
        "run = rapidstats.Bootstrap(iterations=resamples, sampling_method=sys.argv[1]).roc_auc;"
        "start = time.perf_counter(); run(y, p);"
        "print((time.perf_counter() - start) * 1000 / resamples)"
    )
    results = []
    for mode in ("multinomial", "poisson") * (3 if rows < 10**6 else 1):
        resamples = 1000 if rows < 10_000 and mode == "multinomial" else 100
        done = subprocess.run(
            [sys.executable, "-c", program, mode, str(rows), str(resamples)], capture_output=True
        )
        results += [float(done.stdout)] if done.returncode == 0 else []
    return min(results)


def _f1_loop(y, p, resamples):
    for picks in np.random.default_rng(0).integers(len(y), size=(resamples, len(y))):
        max(metrics.f1_score(y[picks], p[picks] >= cut) for cut in np.arange(5, 91) / 100)


def report_targets(*_):
    lines = []

    def add(name, ours, theirs, target):
        ours = timed(ours, 1)[0]
        lines.append([name, duration(ours), duration(theirs), f"{theirs / ours:,.2f}x", target])

    for rows, audit_target, auc_target in (
        (6000, "1x", "10x"),
        (10**5, "10x", ""),
        (10**6, "100x", "500x"),
    ):
        (y, p, _), theirs = draw(rows), rapidstats_interval(rows)
        name = f"{rows:,} rows, to rapidstats' AUC interval"
        add(f"whole audit, {name}", partial(cb.audit, y, p, threshold=0.24), theirs, audit_target)
        add(f"AUC interval, {name}", partial(cb.interval, cb.roc_auc, y, p), theirs, auc_target)
    for ours, theirs, peer, target in (
        ("roc_auc", "roc_auc", "rapidstats", "5x"),
        ("isotonic", "isotonic", "scikit-learn", "5x"),
        ("platt", "platt", "scikit-learn", "5x"),
        ("auto", "platt", "scikit-learn", "1x"),
    ):
        seconds = timed(partial(OPERATIONS[theirs].peers[peer].call, y, p, None), 1)[0]
        add(
            f"{ours}, a million rows, to {peer}'s {theirs}",
            partial(OPERATIONS[ours].call, y, p, None),
            seconds,
            target,
        )
    plain = timed(partial(cb.audit, y, p), 1)[0]
    add(
        "50 segments, a million rows, to the plain audit",
        partial(cb.audit, y, p, by=np.arange(10**6) % 50),
        plain,
        "0.2x",
    )

    y, p, _ = draw(4800)
    options = {"method": "empirical", "grid": np.arange(5, 91) / 100, "n_resamples": 500}
    loop = timed(partial(_f1_loop, y, p, 25))[0] * 20
    add(
        "F1 threshold bootstrap, to a loop over f1_score",
        lambda: cb.choose_threshold(y, p, **options).threshold,
        loop,
        "1,000x",
    )

    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (50_000, 1000))
    labels = (logits / 1.5 + random.gumbel(size=logits.shape)).argmax(axis=1)
    seconds, fitted = timed(partial(calibration._TemperatureScaling().fit, logits, labels))
    ours = partial(cb.recalibrate, labels, logits, "temperature", scale="logit")
    np.testing.assert_allclose(ours().temperature, 1 / fitted.beta_, rtol=1e-4)
    add("temperature of 50,000 x 1,000 logits, to scikit-learn's", ours, seconds, "2x")

    policy = cb.fit_policy(y, p)
    one = min(timeit.repeat(lambda: policy.decide(0.3), number=10_000, repeat=5)) / 10_000
    lines.append(["Policy.decide on one score", f"{one * 1e6:.2f} µs", "", "", "under 10 µs"])
    print_table("Targets", ["operation", "ours", "theirs", "times faster", "target"], lines)


REPORTS = {
    "commands": report_commands,
    "streams": report_streams,
    "workers": report_workers,
    "features": report_features,
    "targets": report_targets,
    "operations": report_operations,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", help="by default all")
    parser.add_argument("--only", default="", help="the operations whose names hold this text")
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 100_000, 2_000_000])
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(machine())
    for report in given.reports or REPORTS:
        with tempfile.TemporaryDirectory() as folder:
            REPORTS[report](given, Path(folder))
