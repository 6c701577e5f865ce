"""How many losses are decided, whether their spellings agree, and how long it all takes.

Run with `python -m benchmarks.losses [SEED] [TRIALS]`.
"""

import json
import random
import statistics
import sys
import time
from contextlib import suppress
from pathlib import Path

import calibrant as cb
from benchmarks.reporting import print_table, run_all
from tests.losses.known_families import FAMILIES
from tests.losses.published_losses import PUBLISHED
from tests.losses.rewritten_losses import check_spellings, random_loss

CASES = Path(__file__).parents[1] / "tests" / "losses" / "margin-losses.json"


def timed(call, *arguments, **keywords):
    start = time.perf_counter()
    return call(*arguments, **keywords), time.perf_counter() - start


def judged(text, negative, is_calibrated):
    """From the text to each answer, with nothing remembered."""
    verdict, to_verdict = timed(lambda: cb.analyze_loss(text, negative=negative).verdict)
    loss = cb.analyze_loss(text, negative=negative)
    _, to_page = timed(loss.to_html)
    is_certified = False
    with suppress(cb.InputError):
        is_certified = cb.check_certificate(loss.certificate()).verdict == verdict
    is_wrong = verdict == ("not_calibrated" if is_calibrated else "calibrated")
    return verdict != "undecided", is_wrong, is_certified, to_verdict, to_page


def report_verdicts():
    references = json.loads(CASES.read_text())["losses"]
    sets = {
        "published": [(case.text, case.negative_text, case.is_calibrated) for case in PUBLISHED],
        "reference": [(c["formula"], None, c["verdict"] == "calibrated") for c in references],
    }
    lines = []
    for name, cases in sets.items():
        *counts, verdicts, pages = zip(*(judged(*case) for case in cases), strict=True)
        times = f"{1000 * statistics.median(verdicts):.0f} ms", f"{statistics.median(pages):.2f} s"
        lines.append([name, len(cases), *map(sum, counts), *times, f"{max(pages):.2f} s"])
    header = ["losses", "count", "decided", "wrong", "certified", "verdict", "page", "slowest page"]
    print_table("Single losses, with median times", header, lines)


def report_families():
    lines = []
    for known in FAMILIES:
        family, seconds = timed(cb.analyze_family, *known[:4])
        seconds += timed(family.to_html)[1]
        wrong = sum(
            not known.start <= part.low <= part.high <= known.stop
            if part.status == "calibrated"
            else part.status == "not_calibrated"
            and part.high > known.start
            and part.low < known.stop
            for part in family.parts
        )
        left = sum(part.high - part.low for part in family.parts if part.status == "undecided")
        span = f"{known.parameter} from {known.low} to {known.high}"
        share = f"{left / (known.high - known.low):.2%}"
        lines.append([f"`{known.loss}`", span, wrong, share, f"{seconds:.1f} s"])
    print_table("Families", ["loss", "range", "wrong parts", "undecided", "with page"], lines)


def rewritten(seed, trial):
    generator = random.Random(f"{seed} {trial}")
    return check_spellings(random_loss(generator), generator)


def report_spellings(seed, trials):
    found = run_all(rewritten, [(seed, trial) for trial in range(trials)])
    verdicts = [verdict for each in found for verdict in each.verdicts]
    faults = [fault for each in found for fault in each.contradictions]
    figures, unknown = (sum(getattr(each, key) for each in found) for key in ("figures", "unknown"))
    line = [len(verdicts), verdicts.count("undecided"), figures + unknown, unknown, len(faults)]
    header = ["spellings", "undecided", "floats", "NaN", "contradictions"]
    print_table("Random losses, each in three spellings", header, [line])
    print(*faults, sep="\n")


if __name__ == "__main__":
    seed, trials = (sys.argv[1:2] or ["fresh"])[0], int((sys.argv[2:3] or [400])[0])
    cb.analyze_loss("hinge").to_html()  # imports are not timed
    report_verdicts()
    report_families()
    report_spellings(seed, trials)
