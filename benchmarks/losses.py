"""Time the margin-loss engine on the reference losses: python -m benchmarks.losses"""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from calibrant.api.loss import LossAnalysis, analyze_loss

CASES = Path(__file__).parents[1] / "tests" / "losses" / "margin-losses.json"
REPEATS = 3
TASKS: dict[str, Callable[[LossAnalysis], object]] = {
    "verdict": lambda loss: loss.verdict,
    "infima at one η": lambda loss: loss.at(0.75),
    "terminal report": str,
    "JSON with charts": LossAnalysis.to_json,
}


def milliseconds(task: Callable[[LossAnalysis], object], formula: str) -> float:
    """The median time from the formula's text to the answer, with nothing cached."""
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        task(analyze_loss(formula))
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    cases = json.loads(CASES.read_text())["losses"]
    right = sum(analyze_loss(case["formula"]).verdict == case["verdict"] for case in cases)
    print(f"{right} of {len(cases)} verdicts match the reference")
    for title, task in TASKS.items():
        times = {case["name"]: milliseconds(task, case["formula"]) for case in cases}
        slowest = max(times, key=times.__getitem__)
        median = statistics.median(times.values())
        print(f"{title:17} median {median:6.1f} ms, slowest {times[slowest]:6.0f} ms ({slowest})")


if __name__ == "__main__":
    main()
