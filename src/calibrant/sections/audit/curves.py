"""Scores against outcomes as curves: the reliability diagram and its isotonic twin."""

from functools import partial

import numpy as np

import calibrant as cb
from calibrant.evidence.grids import quantile_cuts, round_numbers, scores_at
from calibrant.evidence.tally import Tally, as_probabilities
from calibrant.policy.scales import Floats, logit, sigmoid
from calibrant.records import Curve, Record
from calibrant.report.blocks import Blocks, Method
from calibrant.report.drawing.axes import Axis
from calibrant.report.drawing.chart import Chart
from calibrant.report.drawing.panel import Band, Bars, Line, Panel, Panels
from calibrant.report.drawing.styles import FAINT, MAIN, REFERENCE
from calibrant.sections.audit.axes import risk_axis
from calibrant.sections.audit.study import Study
from calibrant.sections.audit.verdict.marks import mark_stretch, needs_logit_axis
from calibrant.sections.audit.verdict.sentences import scores_of
from calibrant.sections.audit.words import PROBABILITIES
from calibrant.sections.section import Section
from calibrant.stats.recalibration.isotonic import fit_isotonic
from calibrant.stats.reliability import curve
from calibrant.stats.reliability.corp import consistency_band

_STRIP_HEIGHT = 44


class Fit(Curve):
    """The event rate fitted at each score, with a band."""

    scores: Floats
    values: Floats
    low: Floats
    high: Floats
    method: str
    confidence: float


class Histogram(Curve):
    """The outer bars take in whatever lies beyond the edges."""

    edges: Floats
    events: Floats
    non_events: Floats


class Curves(Record, Section):
    """Curves on a grid of probabilities, even both as they are and as logits."""

    smooth: Fit
    isotonic: Fit
    histogram: Histogram
    logit_histogram: Histogram

    def view(self, audit: cb.Audit, /) -> Blocks:
        caption = (
            "Calibrated scores lie on the diagonal. Each point is one of the verdict's bins, with "
            f"its area by count and a {audit.settings.level} interval. The strip shows where the "
            "scores fall, each outcome on its own scale."
        )
        if audit.verdict.named_stretch:
            caption += " The diamond is the stretch that the verdict names, taken as one bin."
        draw = partial(self._draw_smooth, audit)
        yield Chart("reliability", PROBABILITIES, "Reliability diagram", caption, draw)
        caption = (
            "The best non-decreasing fit, which needs no choice of bins. If the scores were "
            f"calibrated, it would lie inside the band at about {audit.settings.level} of them."
        )
        draw = partial(self._draw_isotonic, audit)
        yield Chart("isotonic", PROBABILITIES, "Isotonic (CORP) diagram", caption, draw)
        yield Method("Curves", f"Smooth: {self.smooth.method}. Isotonic: {self.isotonic.method}.")

    def short_view(self, audit: cb.Audit, /) -> Blocks:
        yield next(self.view(audit))

    def _draw_smooth(self, audit: cb.Audit, width: float) -> Panels:
        (panel, strip), fit = self._frame(audit, width), self.smooth
        panel.add(Band(fit.scores, fit.low, fit.high, MAIN, "smooth curve"))
        if not audit.data.shortage:  # without its band, its wiggles would pass for findings
            panel.add(Line(fit.scores, fit.values, MAIN, "smooth curve"))
        audit.verdict_bins._draw(panel, "bins")
        if stretch := audit.verdict.named_stretch:
            mark_stretch(panel, stretch, f"scores {scores_of(stretch)}")
        return [[panel], [strip]]

    def _draw_isotonic(self, audit: cb.Audit, width: float) -> Panels:
        (panel, strip), fit = self._frame(audit, width), self.isotonic
        panel.add(Band(fit.scores, fit.low, fit.high, FAINT, "band if calibrated"))
        panel.add(Line(fit.scores, fit.values, MAIN, "isotonic fit"))
        return [[panel], [strip]]

    def _frame(self, audit: cb.Audit, width: float) -> tuple[Panel, Panel]:
        """The square with its diagonal, and under it the strip of where the scores fall."""
        bins, words, stretch = audit.verdict_bins, audit._words, audit.verdict.named_stretch
        is_logit = needs_logit_axis(audit.verdict, stretch)
        values = [*self.smooth.scores, *bins._reach]
        values += [stretch.forecast, stretch.observed] if stretch else []
        if not is_logit:
            values += [*(row.low for row in bins), *self.smooth.values, *self.isotonic.values]
        x = risk_axis(words.axis, values, is_logit)
        panel = Panel(x, x.titled(f"Observed {words.rate}"), width, min(0.76 * width, 440), 40)
        panel.diagonal(REFERENCE, "calibrated")
        strip = Panel(x, Axis("", -1.05, 1.05), width, _STRIP_HEIGHT, panel.left)
        strip.top, panel.shows_x, strip.shows_y = 10, False, False
        bars = self.logit_histogram if is_logit else self.histogram
        sides = (bars.events, MAIN, 1), (bars.non_events, FAINT, -1)
        for name, (sizes, style, side) in zip(words.outcomes, sides, strict=True):
            strip.add(Bars(bars.edges, sizes / (sizes.max() or 1), style, name, side))
        return panel, strip


def find_curves(study: Study) -> Curves | None:
    if not study.has_probabilities:
        return None
    evidence = study.evidence
    tally = evidence.tally
    grid = _probability_grid(tally)
    at = np.clip(scores_at(grid, tally.scale), tally.cuts[0], tally.scores[-1])
    band = curve.band(evidence)
    is_supported = np.interp(at, band.scores, band.supported) > 0.5

    def along(log_odds: Floats) -> Floats:
        return sigmoid(np.interp(at, band.scores, log_odds))

    shown = is_supported & (evidence.shortage is None)
    low, high = consistency_band(evidence, at)
    lowest, highest = logit(grid[[0, -1]])
    below, above = (np.where(shown, along(end), np.nan) for end in (band.low, band.high))
    smooth = along(band.log_odds), below, above, f"{curve.METHOD}, pointwise band"
    method = "CORP, pointwise consistency band under calibration"
    return Curves(
        Fit(grid, *smooth, evidence.confidence),
        Fit(grid, fit_isotonic(tally).evaluate(at), low, high, method, evidence.confidence),
        _histogram(tally, round_numbers(0, grid[-1], 50)),
        _histogram(tally, sigmoid(round_numbers(lowest, highest, 50))),
    )


def _probability_grid(tally: Tally) -> Floats:
    below = tally.events_below + tally.non_events_below
    ends = np.append(quantile_cuts(tally, below, np.array([2e-4, 1 - 2e-4])), tally.scores[-1])[:2]
    low, high = np.clip(as_probabilities(ends, tally.scale)[[0, -1]], 1e-6, 1 - 1e-4)
    spaced = np.append(
        np.linspace(low, high, 60), sigmoid(np.linspace(logit(low), logit(high), 60))
    )
    rounded = [float(f"{min(p, 1 - p):.2g}") for p in spaced]
    return np.unique(np.where(spaced < 0.5, rounded, np.round(1 - np.array(rounded), 8)))


def _histogram(tally: Tally, edges: Floats) -> Histogram:
    edges = edges if len(edges) > 1 else np.append(edges, edges[0] + 1e-9)
    inner = np.searchsorted(tally.probabilities, edges[1:-1])
    bounds = np.concatenate([[0], inner, [len(tally)]])
    below = tally.events_below[bounds], tally.non_events_below[bounds]
    return Histogram(edges, *np.diff(below))
