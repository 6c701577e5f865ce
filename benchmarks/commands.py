"""Whole commands from start to exit, each against a yardstick, and streams at their largest."""

import json
from functools import partial

import duckdb
import numpy as np
import rapidstats

import calibrant as cb
from benchmarks.loan_files import loans, saved, shards
from benchmarks.reporting import print_table
from benchmarks.timing import CALIBRANT, PYTHON, best_runs, duration, run, timed

DUCKDB = [*PYTHON, "import duckdb, sys; print(*duckdb.execute(sys.argv[1]).fetchone())"]
LIBRARIES = [*PYTHON, "import numpy, pyarrow.compute, pyarrow.csv, scipy.special"]
DECODING = """
import glob, sys, pyarrow.parquet as pq
from concurrent.futures import ThreadPoolExecutor
def decode(path):
    file = pq.ParquetFile(path, page_checksum_verification=True)
    for _ in file.iter_batches(2**19, columns=["y", "p"], use_threads=False): pass
list(ThreadPoolExecutor(2).map(decode, glob.glob(sys.argv[1])))
"""
PARSING = """
import sys
pyarrow.csv.read_csv(sys.argv[1])
"""
PARTS = ["--by", "region", "--date", "day", "--cluster", "customer"]


def audit(file, *more):
    columns = ["--label", "y", "--score", "p", "--threshold", "0.24"]
    return [*CALIBRANT, "audit", file, *columns, "--json", *more]


def sums(file):
    return [*DUCKDB, f"SELECT sum(y), sum(p) FROM '{file}'"]


def totals(audited):
    """The events, and the sum of the scores."""
    found = json.loads(audited.printed)
    mean = found["metrics"]["mean_score"]["value"]
    return found["data"]["events"], mean * found["data"]["rows"]


def require_equal(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def _line(work, against, ours, theirs, target):
    return [work, against, duration(ours), duration(theirs), f"{ours / theirs:.2f}", target]


def _start_up(folder):
    file, numpy = saved(loans(6000, ["y", "p"]), folder / "few.csv"), "`import numpy`"
    commands = {
        "`calibrant audit`, 6,000 CSV rows": (audit(file), "4"),
        "Its floor: importing the libraries": (LIBRARIES, ""),
        "`calibrant --help`": ([*CALIBRANT, "--help"], "2"),
        "`from calibrant import Policy`": ([*PYTHON, "from calibrant import Policy"], "2"),
    }
    every = [[*PYTHON, "import numpy"], *(command for command, _ in commands.values())]
    theirs, *ours = best_runs(every, 10)
    require_equal(totals(ours[0]), list(map(float, run(sums(file)).printed.split())))
    for (work, (_, target)), own in zip(commands.items(), ours, strict=True):
        yield _line(work, numpy, own.seconds, theirs.seconds, target)


def _against_sums(work, file, target, reading):
    floor = [*PYTHON, LIBRARIES[-1] + reading, file]
    theirs, ours, least = best_runs([sums(file), audit(file), floor])
    require_equal(totals(ours), list(map(float, theirs.printed.split())))
    yield _line(work, "DuckDB's sum", ours.seconds, theirs.seconds, target)
    title = "Its floor: the libraries, and reading the two columns"
    yield _line(title, "DuckDB's sum", least.seconds, theirs.seconds, "")


def _applying(file, folder):
    rows, ours, theirs = loans(6000, ["y", "p"]), folder / "ours.csv", folder / "theirs.csv"
    policy = cb.fit_policy("y", "p", data=rows, method="temperature")
    policy.save(folder / "policy.json")
    probability = f"1 / (1 + pow(1 / p - 1, 1 / {policy.map.temperature!r}))"
    added = f"{probability} AS probability, (p >= {policy.threshold!r}::DOUBLE)::INT AS decision"
    applied, copied = best_runs(
        [
            [*CALIBRANT, "apply", folder / "policy.json", file, "--out", ours],
            [*DUCKDB, f"COPY (SELECT *, {added} FROM '{file}') TO '{theirs}'"],
        ]
    )
    query = "SELECT count(*), sum(p), sum(probability), sum(decision) FROM '{}'"
    require_equal(*(duckdb.execute(query.format(out)).fetchone() for out in (ours, theirs)))
    work = "`apply`, CSV to CSV, 5 million rows"
    yield _line(work, "DuckDB's `COPY`", applied.seconds, copied.seconds, "1.5")


def _clusters(folder):
    table = loans(5 * 10**6, ["y", "p", "customer"])
    for form, suffix in (("Parquet", "parquet"), ("CSV", "csv")):
        file = saved(table, folder / f"customers.{suffix}")
        plain, clustered = best_runs([audit(file), audit(file, "--cluster", "customer")])
        require_equal(totals(plain), totals(clustered))
        work = f"Audit of 5 million {form} rows in a million clusters"
        yield _line(work, "the plain audit", clustered.seconds, plain.seconds, "2.5")


def _comparing(folder):
    for millions in (5, 10):
        file = saved(loans(millions * 10**6, ["y", "p", "q"]), folder / "models.parquet")
        columns = ["--label", "y", "--score", "p", "--score", "q", "--json"]
        one, both = best_runs([audit(file), [*CALIBRANT, "compare", file, *columns]])
        first = next(each for each in json.loads(both.printed)["models"] if each["name"] == "p")
        briers = (each["metrics"]["brier"]["value"] for each in (first, json.loads(one.printed)))
        require_equal(*briers)
        work = f"`compare` of two models, {millions} million rows"
        yield _line(work, "one audit", both.seconds, one.seconds, "2")


def _weighted_auc():
    y, p, weights = (each.to_numpy() for each in loans(5 * 10**6, ["y", "p", "exposure"]).columns)
    ours, theirs = (
        timed(partial(auc, y, p, sample_weight=weights), 3)
        for auc in (cb.roc_auc, rapidstats.metrics.roc_auc)
    )
    require_equal(ours[1], theirs[1])
    yield _line("Weighted AUC, 5 million rows", "rapidstats", ours[0], theirs[0], "0.33")
    least, _ = timed(lambda: (np.sort(p.compress(y == 1)), weights.sum()), 3)
    title = "Its floor: reading the rows, and sorting the events' scores"
    yield _line(title, "rapidstats", least, theirs[0], "")


def report_commands(_, folder):
    many = shards(folder / "shards", ["y", "p"]) / "*.parquet"
    text = saved(loans(5 * 10**6, ["y", "p"]), folder / "rows.csv")
    lines = [
        *_start_up(folder),
        *_against_sums("Audit of 100 million Parquet rows", many, "3", DECODING),
        *_against_sums("Audit of 5 million CSV rows", text, "2", PARSING),
        *_applying(text, folder),
        *_clusters(folder),
        *_comparing(folder),
        *_weighted_auc(),
    ]
    header = ["work", "against", "ours", "theirs", "ratio", "target"]
    print_table("Commands: our time over the other's", header, lines)


def report_streams(_, folder):
    shards(folder / "shards", ["y", "p", "region", "day", "customer"], copies=10)
    first, every = folder / "shards/0-*.parquet", folder / "shards/*.parquet"
    runs = {
        "100 million rows": run(audit(first)),
        "A billion rows": run(audit(every)),
        "100 million rows in 12 segments, 24 months and a million clusters": run(
            audit(first, *PARTS)
        ),
    }
    once, tenfold, in_parts = map(totals, runs.values())
    require_equal([in_parts, np.divide(tenfold, 10)], [once, once])
    lines = [[name, duration(r.seconds), f"{r.megabytes:,.0f} MB"] for name, r in runs.items()]
    print_table("The largest streams", ["audit of Parquet", "time", "peak memory"], lines)
