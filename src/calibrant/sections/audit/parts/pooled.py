"""The segments as centres of a meta-analysis: their mean, and what a new one may be like."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import calibrant as cb
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import logit, sigmoid
from calibrant.records import NamedTable, Record
from calibrant.report.blocks import Blocks, Method, Shown, TextTable
from calibrant.report.drawing.axes import slots, spanning
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import ROW_HEIGHT, Panel, Panels, Point, Whisker, in_rows
from calibrant.report.drawing.styles import MAIN, OBSERVED, REFERENCE, SECOND
from calibrant.report.numbers import count, number, p_value, percent, span, with_span
from calibrant.report.wording import left_out
from calibrant.sections.audit.parts.charts import MOST_ROWS
from calibrant.sections.audit.parts.segments import SEGMENTS
from calibrant.sections.audit.parts.subgroups import Part, SubgroupTests
from calibrant.sections.audit.study import BinaryStudy
from calibrant.sections.section import Section
from calibrant.stats import influence, meta_analysis, scores
from calibrant.stats.metrics import UNBINNED
from calibrant.stats.ranking import auc_error

# On fewer events an estimate moves with its own error, and so biases the pooled mean.
_EVENTS_FOR_RATIO, _EVENTS_FOR_FIT = 5, 25


class PooledMetric(Record, kw_only=True):
    """The `mean` over so many `segments`, and the `prediction` for a new one.

    `tau_squared` is their variance on the `scale` that they were pooled on, and `i_squared` its
    share of all the scatter. `q_p_value` tests that they do not differ.
    """

    title: str
    scale: str
    segments: int
    mean: Estimate
    prediction: Estimate
    tau_squared: float
    i_squared: float
    q: float
    q_p_value: float


class _Measure(NamedTuple):
    """`of_rows` is the value and standard error on the `scale` of pooling, which `back` undoes."""

    title: str
    scale: str
    of_rows: Callable[[Evidence], tuple[float, float]]
    back: Callable[[Any], Any]
    of_part: Callable[[Part], Estimate]
    ideal: float


def _has_enough(part: Evidence, events: int) -> bool:
    """By the events that were forecast: to go by those that were seen would favour the high."""
    cells, expected = part.cells, float(scores.expected_events(part.tally))
    rarer = min(expected, cells.total - expected) / cells.row_unit
    return rarer >= events and not part.cluster_shortage


def _log_ratio(part: Evidence) -> tuple[float, float]:
    cells, expected = part.cells, float(scores.expected_events(part.tally))
    if not _has_enough(part, _EVENTS_FOR_RATIO):
        return math.nan, math.nan
    if not cells.has_both_outcomes:  # half an event keeps the logarithm finite
        events = max(cells.total_events, cells.unit / 2)
        return math.log(events / expected), math.sqrt(cells.unit / events)
    error = influence.ratio_error(part) / (1 if part.cluster_table else part.inflation)
    return float(np.log(influence.observed_expected(part))), error


def _slope(part: Evidence) -> tuple[float, float]:
    if not _has_enough(part, _EVENTS_FOR_FIT):
        return math.nan, math.nan
    slope = UNBINNED["slope"].estimate(part)
    return slope.value, (slope.high - slope.value) / part.critical_value()


def _logit_auc(part: Evidence) -> tuple[float, float]:
    auc = float(scores.roc_auc(part.tally))
    if part.shortage or not (0 < auc < 1 and _has_enough(part, _EVENTS_FOR_FIT)):
        return math.nan, math.nan
    return float(logit(auc)), auc_error(part) / (auc * (1 - auc))


_MEASURES = {
    "observed_expected": _Measure(
        "Observed / expected", "log", _log_ratio, np.exp, lambda part: part.observed_expected, 1
    ),
    "slope": _Measure(
        "Slope", "linear", _slope, float, lambda part: part.slope or Estimate(math.nan), 1
    ),
    "roc_auc": _Measure(
        "ROC AUC",
        "logit",
        _logit_auc,
        sigmoid,
        lambda part: part.gini.through(lambda gini: (gini + 1) / 2),
        math.nan,
    ),
}


class Pooled(NamedTable[PooledMetric], Section):
    """By name: "observed_expected", "slope" and "roc_auc", where three segments have them."""

    def view(self, audit: cb.Audit, /) -> Blocks:
        level, parts = audit.settings.level, audit.segments.rows
        shown = sorted(parts, key=lambda part: -part.rows)[:MOST_ROWS]
        caption = (
            f"Each segment with its {level} interval, then their pooled mean, and the range in "
            "which a new segment like these is predicted to lie."
        ) + left_out(shown, parts, "largest")
        draw = partial(self._draw, sorted(shown, key=lambda part: part.name))
        yield Chart("pooled", SEGMENTS, "The segments, pooled", caption, draw, is_wide=True)
        rows = [["metric", "segments", "mean", "a new segment", "τ²", "I²", "p"]]
        rows += [
            [
                *(each.title, count(each.segments), with_span(each.mean, 3)),
                span(each.prediction.low, each.prediction.high, 3),
                *(number(each.tau_squared), percent(each.i_squared), p_value(each.q_p_value)),
            ]
            for each in self.values()
        ]
        glossary = (
            "τ² is the variance between segments, I² its share of all their scatter, and p tests "
            "that they do not differ. A segment with too few events for a metric takes no part."
        )
        title = f"Pooled over the segments, with {level} intervals"
        yield TextTable(SEGMENTS, title, rows, shown=Shown.IN_DETAIL, glossary=glossary)
        yield Method(
            "Pooling",
            "Random effects by REML, with Hartung and Knapp's interval. Observed / expected is "
            "pooled on the log scale, and the AUC on the logit scale.",
        )

    def _draw(self, parts: list[Part], width: float) -> Panels:
        names, panels = [*(part.name for part in parts), "pooled", "a new one"], list[Panel]()
        is_stacked, height = width < 600, ROW_HEIGHT * len(names)
        for key, pooled in self.items():
            measure, has_names = _MEASURES[key], is_stacked or not panels
            rows = [(measure.of_part(part), OBSERVED, "a segment") for part in parts]
            rows += [(pooled.mean, MAIN._replace(shape="square", width=3), "pooled mean")]
            rows += [(pooled.prediction, SECOND._replace(width=3), "prediction")]
            ends = [end for each, *_ in rows for end in (each.value, each.low, each.high)]
            y = slots(names if has_names else [""] * len(names), downward=True)
            share = 1 if is_stacked else (1 + 0.3 * has_names) / (len(self) + 0.3)
            panel = Panel(spanning(pooled.title, [*ends, measure.ideal]), y, share * width, height)
            panel.upright(measure.ideal, REFERENCE)
            for place, (each, style, label) in enumerate(rows):
                panel.add(Whisker([each.low, each.high], [place, place], style))
                panel.add(Point(each.value, place, style, label, 4, with_span(each, 3)))
            panels.append(panel)
        return in_rows(panels, 1 if is_stacked else len(panels))


def find_pooled(study: BinaryStudy) -> Pooled | None:
    """Segments that share an economy are not independent, so they are not pooled."""
    if not study.is_grouped("by") or study.plan.asset_correlation:
        return None
    parts = SubgroupTests(study).groups("by")
    found = {key: _pooled(measure, parts, study.evidence) for key, measure in _MEASURES.items()}
    return Pooled({key: each for key, each in found.items() if each}) or None


def _pooled(
    measure: _Measure, parts: Mapping[Any, Evidence], whole: Evidence
) -> PooledMetric | None:
    values, errors = np.array(list(map(measure.of_rows, parts.values()))).T
    usable = np.isfinite(values) & (errors > 0)
    if usable.sum() < meta_analysis.FEWEST:
        return None
    # Clusters that span segments move them together, which their scatter does not show.
    spans = any(part.cluster_table for part in parts.values())
    least = np.nan_to_num(measure.of_rows(whole)[1]) if spans else 0
    pool = meta_analysis.pool(values[usable], errors[usable] ** 2, whole.confidence, least)

    def between(low: float, high: float, method: str) -> Estimate:
        value, low, high = map(measure.back, (pool.mean, low, high))
        return Estimate(value, low, high, whole.confidence, method)

    return PooledMetric(
        title=measure.title,
        scale=measure.scale,
        segments=int(usable.sum()),
        mean=between(pool.low, pool.high, "REML, Hartung-Knapp"),
        prediction=between(pool.new_low, pool.new_high, "prediction, t on k - 2"),
        tau_squared=pool.tau_squared,
        i_squared=pool.i_squared,
        q=pool.q,
        q_p_value=pool.q_p_value,
    )
