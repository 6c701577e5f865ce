"""What the benchmarks share: running jobs on every core, and printing a Markdown table."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np


def seeded(*setting):
    """A generator that depends on the setting alone, not on which others are run."""
    return np.random.default_rng(list(repr(setting).encode()))


def run_all(function, settings):
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*settings, strict=True)))


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
