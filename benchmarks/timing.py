"""Timing calls and commands, and naming the machine that they ran on."""

import os
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from calibrant.evidence.buckets import multipliers

PYTHON = [sys.executable, "-c"]
CALIBRANT = [Path(sys.executable).with_name("calibrant")]

# A child inherits its parent's peak memory, so a small launcher starts and measures the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
printed = subprocess.check_output(sys.argv[1:], text=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
print(printed)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def run(command):
    done = subprocess.run([*PYTHON, _LAUNCHER, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    measured, _, printed = done.stdout.partition("\n")
    return Run(*map(float, measured.split()), printed)


def best_runs(commands, repeats=3):
    """They take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [list(map(run, commands)) for _ in range(repeats)]
    return list(map(min, zip(*rounds, strict=True)))


def timed(function, budget=0.3):
    """The best time of as many calls as fit the budget, and the result. Nothing stays cached."""
    times = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 10 * budget):
        multipliers.cache_clear()
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def machine():
    described = Path("/proc/cpuinfo")
    found = dict(
        re.findall(r"(model name|cpu family|model)\s*: (.*)", described.read_text())
        if described.exists()
        else []
    )
    processor = ", ".join(f"{key} {found[key]}" for key in ("cpu family", "model") if key in found)
    features = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    sort = (
        "AVX-512" if "X86_V4" in features else "AVX2" if "X86_V3" in features else "no x86 vector"
    )
    keys = np.random.default_rng(0).random(10**6)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "pyarrow"))
    return (
        f"{found.get('model name', platform.machine())} ({processor}), {os.process_cpu_count()} "
        f"cores; Python {platform.python_version()}, {libraries}. NumPy sorts with {sort} "
        f"instructions, a million keys in {duration(timed(lambda: np.sort(keys))[0])}."
    )
