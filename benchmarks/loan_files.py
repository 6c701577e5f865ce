"""Simulated loans with a column for every feature, in memory and in files."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.special import expit, softmax

CLASSES = [f"c{place}" for place in range(5)]
SHARD_ROWS = 10**7


def loans(rows, columns=None, seed=0, customers=None):
    """Only the `columns` that are named are drawn."""
    random = np.random.default_rng([seed, rows])
    logits = random.normal(-1.5, 1.2, rows)
    defaults = random.random(rows) < expit(0.9 * logits)

    def names(prefix, codes):
        levels = [f"{prefix} {code}" for code in range(codes.max() + 1)]
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), levels).dictionary_decode()

    makers = {
        "y": lambda: defaults.astype(np.int8),
        "p": lambda: expit(logits),
        "q": lambda: expit(logits + random.normal(0, 0.3, rows)),
        "exposure": lambda: random.lognormal(0, 0.5, rows),
        "region": lambda: names("Region", random.integers(12, size=rows)),
        "grade": lambda: names("Grade", np.digitize(logits, np.arange(-4, 2))),
        "day": lambda: (
            np.datetime64("2024-01-01") + random.integers(730, size=rows).astype("m8[D]")
        ),
        "customer": lambda: random.integers(customers or max(rows // 5, 1), size=rows) * 7919,
        "years": lambda: np.where(defaults, random.random(rows), 4 * random.random(rows)),
        "age": lambda: random.integers(18, 80, size=rows),
        "income": lambda: random.lognormal(10, 0.6, rows),
    }
    table = {name: makers[name]() for name in columns or makers if name in makers}
    if columns is None or "kind" in columns:
        scores = random.normal(0, 2, (rows, len(CLASSES)))
        table["kind"] = (scores / 1.3 + random.gumbel(size=scores.shape)).argmax(axis=1)
        table |= dict(zip(CLASSES, softmax(scores, axis=1).T, strict=True))
    return pa.table(table)


def saved(table, path):
    (pyarrow.csv.write_csv if path.suffix == ".csv" else pq.write_table)(table, path)
    return path


def shards(folder, columns, copies=1):
    """A hundred million rows in ten files, as `0-*.parquet`, and each copy as links to them."""
    folder.mkdir()
    for shard in range(10):
        table = loans(SHARD_ROWS, columns, shard, customers=10**6)
        first = saved(table, folder / f"0-{shard}.parquet")
        for copy in range(1, copies):
            os.link(first, folder / f"{copy}-{shard}.parquet")
    return folder
