"""The metrics, each with its interval."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.records import Absent, NamedTable, sparse
from calibrant.report.blocks import EVIDENCE, Blocks, Method, Shown, TextTable
from calibrant.report.numbers import DASH, number, span
from calibrant.sections.audit.bins import binned
from calibrant.sections.audit.study import BinaryStudy, ClassStudy
from calibrant.sections.audit.verdict.headline import RAW_SCORES
from calibrant.sections.audit.words import PROBABILITIES, RANKING
from calibrant.sections.section import Section
from calibrant.stats import scores
from calibrant.stats.metrics import UNBINNED, catalogue
from calibrant.stats.multiclass.metrics import estimates
from calibrant.stats.reliability.calibration_error import perfect_model_ece

_LEADING = (
    "roc_auc", "brier", "log_loss", "observed_expected", "intercept", "slope", "log_loss_skill",
    "error_rate",
)  # fmt: skip
_OF_FEW_ROWS = ("event_rate", "mean_score", *_LEADING)
_OF_RAW_SCORES = [key for key, metric in UNBINNED.items() if not metric.needs_probabilities]


class MetricEstimate(Estimate, kw_only=True):
    """An ECE has what a `perfect_model` would show, and its `percentile` bootstrap interval.

    An infinite log loss counts the rows `certain_and_wrong`, and is also `clipped` at `clip`.
    """

    title: str
    perfect_model: float | Absent = sparse()
    percentile: Estimate | Absent = sparse()
    certain_and_wrong: int | Absent = sparse()
    clipped: float | Absent = sparse()
    clip: float | Absent = sparse()


class Metrics(NamedTable[MetricEstimate], Section):
    """Each metric's estimate, by its name."""

    def view(self, audit: cb.Audit, /) -> Blocks:
        every = [key for key in self if audit.curves or key in _OF_RAW_SCORES]
        if not every:  # there are no outcomes
            return
        yield from self._leading(audit, _LEADING if audit.curves else _OF_RAW_SCORES[:4])
        level, notes = audit.settings.level, [*self._of_errors(), *self._notes(audit, every)]
        rows = [self._row(key, 7) for key in every]
        yield TextTable(EVIDENCE, f"Metrics, with {level} intervals", rows, notes, shown=Shown.FULL)
        rows = [["metric", "value", f"{level} interval", "method of the interval"]]
        for key in every:
            rows.append([*self._row(key), self[key].method if self[key].has_interval else DASH])
        yield TextTable(EVIDENCE, "All metrics", rows, notes, (0, 3), Shown.PAGE)
        intervals = audit.settings.of_intervals(audit.data.clustered)
        yield Method("Intervals", f"{intervals} The table of all metrics names the method of each.")

    def short_view(self, audit: cb.Audit, /) -> Blocks:
        return self._leading(audit, _OF_FEW_ROWS)

    def _row(self, key: str, digits: int = 4) -> list[str]:
        each = self[key]
        return [each.title, number(each.value, digits), span(each.low, each.high)]

    def _leading(self, audit: cb.Audit, wanted: Sequence[str]) -> Blocks:
        keys = [key for key in wanted if key in self and not math.isnan(self[key].value)]
        if not keys:
            return
        level, notes = audit.settings.level, list(self._notes(audit, keys))
        rows, title = [["metric", "value", f"{level} interval"], *map(self._row, keys)], "Metrics"
        cells, half = [self._row(key, 7) for key in keys], (len(keys) + 1) // 2
        if audit.data.shortage:
            rows, cells, rate = (
                [r[:2] for r in rows],
                [c[:2] for c in cells],
                self.get("event_rate"),
            )
            if rate and rate.has_interval:
                notes = [f"Only the event rate has an interval: {span(rate.low, rate.high)}."]
        else:
            title += f", with {level} intervals"
        width = len(cells[0])
        folded = [a + b for a, b in zip_longest(cells[:half], cells[half:], fillvalue=[""] * width)]
        title += " (--full shows every table)"
        yield TextTable(EVIDENCE, title, folded, notes, (0, width), Shown.BRIEF)
        topic = PROBABILITIES if audit.curves else RANKING
        yield TextTable(topic, "Leading metrics", rows, notes, shown=Shown.PAGE, is_wide=False)

    def _of_errors(self) -> Iterator[str]:
        ece = self["ece"]
        if resampled := ece.percentile:
            note = f"A perfect model would show an ECE of {number(ece.perfect_model)}"
            interval = f"; percentile bootstrap {span(resampled.low, resampled.high, 3)}"
            yield f"{note} on these scores{interval * (resampled.low > 0)}."
        if not math.isnan(ece.value):
            yield (
                "ECE, ICI, E50 and E90 are gaps in probability, with their noise left in. The "
                "verdict's error has the noise taken out, and is a share of the rarer outcome."
            )

    def _notes(self, audit: cb.Audit, keys: Sequence[str]) -> Iterator[str]:
        if (loss := self["log_loss"]).clip:
            clipped = number(loss.clipped, 7)
            yield f"With scores clipped at {loss.clip:g}, the log loss is {clipped}."
        titles_by_reason: dict[str, list[str]] = {}
        for each in map(self.__getitem__, keys):
            if each.reason:
                titles_by_reason.setdefault(each.reason, []).append(each.title)
        for reason, titles in titles_by_reason.items():
            yield f"{'No intervals' if len(titles) > 3 else '; '.join(titles)}: {reason}."
        if streamed := audit.data.streamed:
            yield (
                f"Streamed: sums and counts are exact; ranks and fits use {streamed.cells:,} "
                f"cells, which moves the AUC by about {number(streamed.auc_error)} (at most "
                f"{number(streamed.auc_error_bound)})."
            )


def _titled(title: str, estimate: Estimate) -> MetricEstimate:
    return MetricEstimate(**vars(estimate), title=title)


def find_metrics(study: BinaryStudy) -> Metrics:
    evidence, known, found = study.evidence, catalogue(study.plan.n_bins), {}
    for key, metric in known.items():
        if study.has_probabilities or key in _OF_RAW_SCORES:
            found[key] = _titled(metric.title, metric.estimate(evidence, evidence.exact.get(key)))
        else:
            found[key] = _titled(metric.title, evidence.without_interval(math.nan, RAW_SCORES))
    if not study.has_probabilities:
        return Metrics(found)
    for key, strategy in (("ece", "uniform"), ("ece_quantile", "quantile")):
        found[key] = replace(found[key], perfect_model=perfect_model_ece(binned(study, strategy)))
    found["ece"] = replace(found["ece"], percentile=known["ece"].percentile(evidence))
    if wrong := scores.certain_and_wrong(evidence.tally):
        loss, clipped = found["log_loss"], float(scores.clipped_log_loss(evidence.tally))
        loss = replace(loss, certain_and_wrong=wrong, clipped=clipped, clip=scores.CLIP)
        found["log_loss"] = loss
    return Metrics(found)


def find_class_metrics(study: ClassStudy) -> Metrics:
    evidence, ece = study.evidence, catalogue(study.plan.n_bins)["ece"]
    titles = {
        "log_loss": "Log loss",
        "brier": "Brier score, summed",
        "error_rate": "Error rate",
        "roc_auc": "Mean AUC of the classes",
        "log_loss_skill": "Log-loss skill",
    }
    known = estimates(study.classes, study.ranks, evidence)
    found = {key: _titled(title, known[key]) for key, title in titles.items()}
    return Metrics(found | {"ece": _titled(f"Top-label {ece.title}", ece.estimate(evidence))})
