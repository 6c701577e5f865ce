"""What a second Dask worker saves, beside what the machine's second core can give at best."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.features import FEATURES
from benchmarks.loan_files import shards
from benchmarks.reporting import print_table
from benchmarks.timing import duration


def _seconds(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def _import():
    import_module("calibrant.api.audit")


def _busy(_):
    return sum(np.log(np.arange(1.0, 2**15)).sum() for _ in range(5000))


def report_workers(_, folder):
    files = str(shards(folder / "shards", ["y", "p", "region"]) / "*.parquet")
    audit = partial(FEATURES["audit by segment"].call, files, folder)
    expected, times, control = audit().to_dict(), {1: [], 2: []}, {1: [], 2: []}
    for size in (1, 2, 1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=size, **options) as cluster, Client(cluster) as client:
            client.run(_import)
            seconds, result = _seconds(partial(audit, executor=client))
        assert result.to_dict() == expected
        times[size].append(seconds)
        with ProcessPoolExecutor(size) as pool:
            list(pool.map(_busy, range(2)))
            control[size].append(_seconds(lambda pool=pool: list(pool.map(_busy, range(4))))[0])
    lines = [
        [name, duration(one := min(each[1])), duration(two := min(each[2])), f"{one / two:.2f}"]
        for name, each in (("Audit of 100 million rows by segment", times), ("Arithmetic", control))
    ]
    header = ["work", "one worker", "two workers", "times faster (target: 1.6)"]
    print_table("Single-threaded workers", header, lines)
