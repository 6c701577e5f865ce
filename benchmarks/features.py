"""Every feature through Python and the command line, and how it grows with ten times the rows."""

import tracemalloc
from functools import partial
from typing import NamedTuple

import calibrant as cb
from benchmarks.loan_files import CLASSES, loans, saved
from benchmarks.reporting import print_table
from benchmarks.timing import CALIBRANT, duration, run, timed

SMALL, USUAL = 10_000, 1_000_000
_FLAGS = {"sample_weight": "--weight"}


class Feature(NamedTuple):
    """Its `options` go by their Python names."""

    command: str
    options: dict
    label: str = "y"
    scores: tuple = ("p",)

    def words(self, file, folder):
        """The command line that runs it on this file, or these files."""
        if self.command == "apply":
            return ["apply", folder / "old.json", file, "--out", folder / "scored.parquet"]
        words = [self.command, *[folder / "monitor.json"] * (self.command == "monitor")]
        words += [file, "--label", self.label, *(f"--score={each}" for each in self.scores)]
        for name, value in self._options(file, folder).items():
            text = ",".join(value) if isinstance(value, list) else value
            words += [_FLAGS.get(name, f"--{name.replace('_', '-')}"), text]
        return words + ["--out", folder / "fitted.json"] * (self.command == "fit")

    def call(self, data, folder, **more):
        """The same in Python, on a table or on files."""
        scores = self.scores[0] if len(self.scores) == 1 else list(self.scores)
        options = self._options(data, folder) | {"data": data} | more
        if self.command == "apply":
            return cb.Policy.load(folder / "old.json").probability(data["p"].to_numpy())
        function = {
            "audit": cb.audit,
            "compare": cb.compare,
            "fit": cb.fit_policy,
            "change": cb.compare_policies,
            "monitor": cb.Monitor().update,
        }[self.command]
        return function(self.label, scores, **options)

    def _options(self, data, folder):
        files = {"ROWS": data, "OLD": folder / "old.json", "NEW": folder / "new.json"}
        return {key: files.get(str(value), value) for key, value in self.options.items()}


_FEATURES = {"features": ["age", "income", "region"]}
_PARTS = {"by": "region", "date": "day", "cluster": "customer"}
FEATURES = {
    "audit": Feature("audit", {"threshold": 0.24}),
    "audit with weights": Feature("audit", {"sample_weight": "exposure"}),
    "audit by segment": Feature("audit", {"by": "region"}),
    "audit by month": Feature("audit", {"date": "day"}),
    "audit of grades": Feature("audit", {"grade": "grade"}),
    "audit with clusters": Feature("audit", {"cluster": "customer"}),
    "audit with segments, months and clusters": Feature("audit", _PARTS),
    "audit against a reference": Feature("audit", {"reference": "ROWS"}),
    "audit of a policy": Feature("audit", {"policy": "NEW"}),
    "audit with censoring": Feature("audit", {"time": "years", "horizon": 1}),
    "audit for slices": Feature("audit", _FEATURES),
    "audit of five classes": Feature("audit", {}, "kind", tuple(CLASSES)),
    "compare": Feature("compare", {}, scores=("p", "q")),
    "fit": Feature("fit", {}),
    "fit with grades and reviews": Feature("fit", {"fn_cost": 4, "review_cost": 0.5, "grades": 8}),
    "fit with a repair": Feature("fit", _FEATURES),
    "fit of five classes": Feature("fit", {}, "kind", tuple(CLASSES)),
    "change": Feature("change", {"old": "OLD", "new": "NEW"}),
    "monitor": Feature("monitor", {"date": "day"}),
    "apply": Feature("apply", {}),
}


def save_policies(folder):
    rows = loans(SMALL, ["y", "p"], seed=1)
    cb.fit_policy("y", "p", data=rows, method="platt").save(folder / "old.json")
    cb.fit_policy("y", "p", data=rows, fn_cost=4).save(folder / "new.json")


def _peak_megabytes(call):
    """Of what Python and NumPy allocate, beyond the table that they are given."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def report_features(arguments, folder):
    chosen = {name: each for name, each in FEATURES.items() if arguments.only in name}
    calls, peaks, runs = ({name: [] for name in chosen} for _ in range(3))
    save_policies(folder)
    for rows in (SMALL, USUAL, 10 * USUAL):
        table = loans(rows).combine_chunks()
        file = saved(table, folder / "loans.parquet")
        for name, feature in chosen.items():
            (folder / "monitor.json").unlink(missing_ok=True)
            runs[name].append(run([*CALIBRANT, *feature.words(file, folder)]))
            peaks[name].append(_peak_megabytes(call := partial(feature.call, table, folder)))
            calls[name].append(timed(call, 0.1)[0])
    lines = [
        [
            name,
            " / ".join(map(duration, calls[name])),
            " / ".join(f"{each:,.0f}" for each in peaks[name]),
            " / ".join(duration(each.seconds) for each in runs[name]),
            " / ".join(f"{each.megabytes:,.0f}" for each in runs[name]),
        ]
        for name in chosen
    ]
    print_table(
        f"Each feature on {SMALL:,} / {USUAL:,} / {10 * USUAL:,} rows",
        [
            "feature",
            "Python, on a table in memory",
            "its peak MB",
            "command, on Parquet",
            "its peak MB",
        ],
        lines,
    )
