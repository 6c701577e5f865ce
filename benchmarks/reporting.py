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


def rates(trial, setting, seed, trials):
    """Of each name, the share of the trials that gave it in which it held."""
    random, outcomes = seeded(seed, trial.__name__, setting), {}
    for _ in range(trials):
        for name, held in trial(random, *setting).items():
            outcomes.setdefault(name, []).extend([] if held is None else [held])
    return {name: float(np.mean(held)) for name, held in outcomes.items() if held}


def print_rates(tables, seed, trials):
    """`tables` has, under "title: what a setting holds", a trial and its settings."""
    for heading, (trial, settings) in tables.items():
        found = run_all(rates, [(trial, each, seed, trials) for each in settings])
        names = list(dict.fromkeys(name for each in found for name in each))
        rows = [
            [", ".join(map(str, setting)), *(f"{row[n]:.1%}" if n in row else "" for n in names)]
            for setting, row in zip(settings, found, strict=True)
        ]
        title, _, first = heading.partition(": ")
        print_table(title, [first, *names], rows)
