"""The reliability table, in bins of three kinds."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import calibrant as cb
from calibrant.evidence.resampling import Evidence
from calibrant.records import Absent, Record, Table, sparse
from calibrant.report.blocks import EVIDENCE, Blocks, Shown, TextTable
from calibrant.report.drawing.panel import Panel, Point, Whisker
from calibrant.report.drawing.styles import OBSERVED
from calibrant.report.numbers import count, number, p_value, span
from calibrant.sections.audit.study import Study
from calibrant.sections.section import Section
from calibrant.stats.rates import critical_normal
from calibrant.stats.reliability.bins import Binning, Bins, adaptive_bins
from calibrant.stats.reliability.calibration_error import rate_bounds
from calibrant.stats.reliability.significance import standard_gaps

_HIDDEN = "The verdict fails on a stretch of scores, which these bins may hide among others."


class Bin(Record):
    """`low` and `high` bound the event rate, and `z` is its gap in standard errors.

    A uniform bin runs from `start` to `end`, which in JSON are `from` and `to`.
    """

    count: int
    weight: float
    mean_score: float
    event_rate: float
    low: float
    high: float
    z: float
    start: float | Absent = sparse("from")
    end: float | Absent = sparse("to")


class BinTable(Table[Bin], Section):
    """The bins that have rows. Raw scores have none."""

    def _table(self, audit: cb.Audit, name: str, shown: Shown) -> Blocks:
        rows = [
            [
                str(place) if row.start is None else f"{row.start:.3g} to {row.end:.3g}",
                count(row.count),
                number(row.mean_score),
                number(row.event_rate),
                span(row.low, row.high),
                f"{row.z:+.1f}",
            ]
            for place, row in enumerate(self, 1)
        ]
        rate, title = audit._words.rate, f"{audit._words.reliability}, in {name} bins"
        if not math.isnan(p := audit.verdict.p_value):
            title += f" (test of calibration: p {'= ' * (p >= 1e-4)}{p_value(p)})"
        header = [
            "scores" if self and self[0].start is not None else "bin",
            "rows",
            "mean score",
            rate,
            "interval",
            "gap in SE",
        ]
        glossary = f"The gap is the {rate} less the mean score, in standard errors."
        notes = [_HIDDEN] * (audit.verdict.failed == ("stretch",))
        if rows:
            yield TextTable(EVIDENCE, title, [header, *rows], notes, (), shown, glossary)


class UniformBins(BinTable):
    def view(self, audit: cb.Audit, /) -> Blocks:
        return self._table(audit, "uniform", Shown.IN_DETAIL)


class QuantileBins(BinTable):
    def view(self, audit: cb.Audit, /) -> Blocks:
        return self._table(audit, "quantile", Shown.IN_DETAIL)


class VerdictBins(BinTable):
    def view(self, audit: cb.Audit, /) -> Blocks:
        return self._table(audit, "the verdict's", Shown.PAGE)

    @property
    def _reach(self) -> list[float]:
        """The values that a diagram must have room for."""
        return [value for row in self for value in (row.mean_score, row.event_rate, row.high)]

    def _draw(self, panel: Panel, label: str, largest: float = 8) -> None:
        most = max(row.count for row in self)
        for row in self:
            score, rate = row.mean_score, row.event_rate
            tip = f"{count(row.count)} rows: score {number(score)}, rate {number(rate)}"
            radius = max(largest * math.sqrt(row.count / most), 2.4)
            panel.add(Whisker([score, score], [row.low, row.high], OBSERVED))
            tip += f" ({span(row.low, row.high)})"
            panel.add(Point(score, rate, OBSERVED, label, radius, tip))


def _rows(bins: Bins) -> Iterator[Bin]:
    evidence = bins.evidence
    is_clustered = evidence.cluster_table is not None
    critical = evidence.critical_value() if is_clustered else critical_normal(evidence.confidence)
    bounds = rate_bounds(bins, math.nan if evidence.cluster_shortage else critical)
    counts = bins.counts.astype(np.int64)
    columns = counts, bins.weights, bins.forecasts, bins.rates, *bounds, standard_gaps(bins)
    return map(Bin, *(column.tolist() for column in columns), strict=True)


def binned(study: Study, strategy: str) -> Bins:
    return Bins(study.evidence, Binning(study.plan.n_bins, strategy).edges(study.evidence.tally))


def find_uniform(study: Study) -> UniformBins:
    if not study.has_probabilities:
        return UniformBins()
    bins, n_bins = binned(study, "uniform"), study.plan.n_bins
    places = np.searchsorted(study.evidence.tally.form.cuts(bins.edges), bins.cuts, side="right")
    rows = zip(_rows(bins), places.tolist(), strict=True)
    return UniformBins(replace(row, start=at / n_bins, end=(at + 1) / n_bins) for row, at in rows)


def find_quantile(study: Study) -> QuantileBins:
    return QuantileBins(_rows(binned(study, "quantile")) if study.has_probabilities else ())


def find_adaptive(study: Study) -> VerdictBins:
    return verdict_bins(study.evidence)


def verdict_bins(evidence: Evidence) -> VerdictBins:
    return VerdictBins(() if evidence.tally.scale == "raw" else _rows(adaptive_bins(evidence)))
