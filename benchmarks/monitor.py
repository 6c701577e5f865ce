"""The monitor's false alarms, and its delay beside that of probcal's default monitor.

Run with `python -m benchmarks.monitor [SEED] [TRIALS]`, where the peers are installed.
"""

import sys

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

import calibrant as cb
from benchmarks.reporting import print_rates, print_table, run_all, seeded

ROWS, MONTHS, QUIET = 2000, 48, 18
# Each draws log-odds whose mean risk is about 9%. The last two had no part in tuning.
SCORES = {
    "normal": lambda random, size: random.normal(-2.7, 1.05, size),
    "heavy-tailed": lambda random, size: -2.7 + 0.75 * random.standard_t(4, size),
    "eight grades": lambda random, size: random.choice(np.linspace(-4.4, -1.1, 8), size),
}
# Each moves the true log-odds, and is named as the monitor should name it.
CHANGES = {
    "shift +0.4": ("level", lambda x: x + 0.4),
    "shift -0.4": ("level", lambda x: x - 0.4),
    "shift +0.2": ("level", lambda x: x + 0.2),
    "slope 0.8 about the centre": ("spread", lambda x: -2.2 + 0.8 * (x + 2.2)),
    "slope 0.8 about even odds": ("spread", lambda x: 0.8 * x),
    "top 5% +0.7": ("stretch", lambda x: x + 0.7 * (x >= np.quantile(x, 0.95))),
}
# Errors that stay within the tolerance, but not as one factor.
UNEVEN = {
    "as a step at the centre": lambda x: np.sign(-2.1 - x),
    "as a wave": lambda x: np.sin(3 * x),
}
WEIGHTS = {"exposure weights": 0, "weights that fall with risk": -0.5, "weights that rise": 0.5}


def history(random, change=lambda x: x, start=0, scores="normal", rows=ROWS, months=MONTHS):
    """The outcome, score and month of each row."""
    month = np.repeat(np.arange(months), random.poisson(rows, months).clip(1))
    logits = SCORES[scores](random, len(month))
    risks = expit(np.where(month >= start, change(logits), logits))
    return random.random(len(month)) < risks, expit(logits), month


def replayed(events, scores, month, settings=None, **options):
    """A batch for each month, which is named as a day is."""
    dates = np.datetime64("2020-01-01") + np.timedelta64(1, "D") * month
    return cb.Monitor(**settings or {}).update(events, scores, date=dates, period="day", **options)


def by_calibrant(*rows):
    result = replayed(*rows)
    at = result.watches[0].alarm_at
    return [batch.name for batch in result.batches].index(at) if at else MONTHS


def by_probcal(events, scores, month):
    from probcal.monitor import CalibrationMonitor

    monitor = CalibrationMonitor()
    steps = (monitor.update(1.0 * events[month == at], scores[month == at]) for at in range(MONTHS))
    return next((at for at, step in enumerate(steps) if step.alarm), MONTHS)


def delays(change, scores, seed, trials, monitors=(by_calibrant, by_probcal)):
    """Mean months from the change to the alarm, among the runs that had none before it."""
    random = seeded(seed, change, scores)
    worlds = (history(random, CHANGES[change][1], QUIET, scores) for _ in range(trials))
    found = np.array([[monitor(*world) for monitor in monitors] for world in worlds]) + 1 - QUIET
    return [column[column > 0].mean() for column in found.T]


def quiet(random, error, scores, design):
    """A model within tolerance is watched for 48 batches, or for 480 small ones."""
    size = {"480 batches": {"rows": 200, "months": 480}, "50,000 rows": {"rows": 50_000}}
    pattern = UNEVEN.get(design, np.ones_like)
    sizes = size.get(design, {})
    events, scores, month = history(random, lambda x: x + error * pattern(x), 0, scores, **sizes)
    options = {}
    if design == "8 segments":
        options["by"] = random.integers(8, size=len(month))
    elif design in WEIGHTS:
        options["sample_weight"] = random.lognormal(9 + WEIGHTS[design] * logit(scores), 1)
    elif design == "downsampled":
        kept = events | (random.random(len(month)) < 0.2)
        events, scores, month = events[kept], scores[kept], month[kept]
        options["sample_weight"] = np.where(events, 1, 5)
    elif design == "clusters of 5 copies":
        options["cluster"] = np.repeat(np.arange(0, len(month), 5), 5)
        events, scores, month = (each[options["cluster"]] for each in (events, scores, month))
    elif design.endswith("clusters a batch"):
        count = int(design.split()[0])
        options["cluster"] = count * month + random.integers(count, size=len(month))
        luck = random.normal(size=count * MONTHS)[options["cluster"]]
        luck = 0.2**0.5 * luck + 0.8**0.5 * random.normal(size=len(month))
        events = luck < ndtri(expit(logit(scores) + error))
    return {"false alarm": replayed(events, scores, month, **options).status == "alarm"}


def economies(random, course, correlation, shift=0.0):
    """The economy is new each month or each year, or drifts with a persistence of 0.95 a month."""
    luck = random.normal(size=MONTHS)
    if course == "yearly":
        luck = luck[(np.arange(MONTHS) + random.integers(12)) // 12]
    for at in range(1, MONTHS) if course == "drifting" else ():
        luck[at] = 0.95 * luck[at - 1] + np.sqrt(1 - 0.95**2) * luck[at]
    _, scores, month = history(random)
    probits = (
        ndtri(expit(logit(scores) + shift * (month >= QUIET))) + correlation**0.5 * luck[month]
    )
    rows = random.random(len(month)) < ndtr(probits / np.sqrt(1 - correlation)), scores, month
    return {
        "alarm": replayed(*rows, {"asset_correlation": correlation}).status == "alarm",
        "alarm if it is ignored": replayed(*rows).status == "alarm",
    }


def diagnoses(random, change, months_after):
    way, moved = CHANGES[change]
    result = replayed(*history(random, moved, QUIET, months=QUIET + months_after))
    if not (broke := result.watches[0].broke):
        return {"alarm": False}
    if broke.is_over:
        return {"alarm": True, "said to last": False}
    scores = expit(SCORES["normal"](random, 20_000))
    risks = expit(moved(logit(scores)))
    before, after = (np.mean((p - risks) ** 2) for p in (scores, result.mending_map()(scores)))
    return {
        "alarm": True,
        "said to last": True,
        "its range holds the start": broke.earliest <= result.batches[QUIET].name <= broke.latest,
        "the way is named": broke.way == way,
        "its map halves the squared error": after < before / 2,
    }


DESIGNS = ("8 segments", *WEIGHTS, "downsampled", "clusters of 5 copies", "480 batches")
DESIGNS += tuple(f"{count} clusters a batch" for count in (2, 5, 15, 50))
SETTINGS = {
    "Alarms within tolerance: error in log-odds, scores, design": (
        quiet,
        [(error, scores, "plain") for error in (0, 0.04, -0.04) for scores in SCORES]
        + [(0.04, "normal", design) for design in (*DESIGNS, "50,000 rows", *UNEVEN)]
        + [(-0.04, "normal", design) for design in (*WEIGHTS, *DESIGNS[-4:])],
    ),
    "Under an economy: its course, the asset correlation, and any shift after 18 months": (
        economies,
        [(course, rho) for course in ("monthly", "yearly", "drifting") for rho in (0.02, 0.12)]
        + [("yearly", 0.02, 0.8), ("yearly", 0.12, 0.8)],
    ),
    "What an alarm says: change, months since": (
        diagnoses,
        [(change, months) for change in CHANGES for months in (4, 12)],
    ),
}


def main(seed="held out", trials=200):
    settings = [(change, scores) for scores in SCORES for change in CHANGES]
    found = run_all(delays, [(*each, seed, int(trials) // 4) for each in settings])
    rows = [
        [*setting, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]
        for setting, (ours, theirs) in zip(settings, found, strict=True)
    ]
    print_table("Months to an alarm", ["change", "scores", "Calibrant", "probcal", "ratio"], rows)
    print_rates(SETTINGS, seed, int(trials))


if __name__ == "__main__":
    main(*sys.argv[1:])
