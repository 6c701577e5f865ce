"""Paired differences between models, from each row's influence on each model's metrics."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from calibrant.cores import side_by_side
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.evidence.tally import as_probabilities
from calibrant.policy.ruler import locate
from calibrant.policy.scales import Floats
from calibrant.stats import scores
from calibrant.stats.decisions.objectives import Cost
from calibrant.stats.means import Means
from calibrant.stats.placements import Placements
from calibrant.stats.reliability.bins import Binning, Bins
from calibrant.stats.reliability.calibration_error import perfect_model_ece
from calibrant.stats.reliability.significance import SMALLEST_P


def by_model(sample: Sample) -> dict[Hashable, Sample]:
    columns = map(np.ascontiguousarray, sample.models)
    models = zip(columns, (sample.form, *sample.rival_forms), strict=True)
    return {
        place: replace(sample, scores=column, form=form)
        for place, (column, form) in enumerate(models)
    }


class SignedGaps(NamedTuple):
    """A value for each row, whose mean is the ECE of the bins that begin at these cuts."""

    cuts: Floats
    signs: Floats

    @staticmethod
    def of(bins: Bins) -> SignedGaps:
        return SignedGaps(bins.cuts, np.where(bins.residuals < 0, -1.0, 1.0))

    def of_rows(self, rows: Sample) -> Floats:
        gaps = rows.events - as_probabilities(rows.scores, rows.scale)
        return self.signs.take(locate(self.cuts[1:], rows.scores)) * gaps


@dataclass(frozen=True, eq=False)
class _Entrant:
    """All that a chunk of rows needs to know of one model. Metrics are means of `row_values`."""

    placements: Placements
    gaps: SignedGaps | None
    costs: Cost
    threshold: float | None

    def row_values(self, rows: Sample) -> Iterator[tuple[str, Floats]]:
        if self.gaps:
            yield "brier", scores.brier.loss(rows.scores, rows.scale, rows.events)
            yield "log_loss", scores.log_loss.loss(rows.scores, rows.scale, rows.events)
            yield "ece", self.gaps.of_rows(rows)
        yield "roc_auc", self.placements.influences(rows)
        if self.threshold is not None:
            fp = self.costs.fp_cost if rows.fp_costs is None else rows.fp_costs
            fn = self.costs.fn_cost if rows.fn_costs is None else rows.fn_costs
            is_wrong = (rows.scores >= rows.form.cut(self.threshold)) != rows.events
            yield "cost", (is_wrong & rows.events) * fn + (is_wrong & ~rows.events) * fp


def _lines(entrants: Sequence[_Entrant], chunk: Sample) -> list[Floats]:
    models = zip(entrants, by_model(chunk).values(), strict=True)
    return [values for entrant, rows in models for _, values in entrant.row_values(rows)]


class Difference(Estimate):
    """One model's metric less another's, with the test that it is zero."""

    z: float = math.nan
    p_value: float = math.nan


class Pairing:
    """The metrics of models scored on the same rows, and their joint covariance.

    `means` has one for each model and measure. The AUC is no mean, so it comes as `areas`.
    `dearest` has, for a measure of decisions, the most that one row can change it by.
    """

    def __init__(
        self,
        means: Means,
        measures: list[str],
        areas: Sequence[float],
        bins: Sequence[Bins | None],
        dearest: Mapping[str, float],
    ) -> None:
        self.evidence, self.measures = means.evidence, measures
        self._means, self._dearest = means, dearest
        self._values = means.values.reshape(len(areas), -1).copy()
        self._values[:, measures.index("roc_auc")] = areas
        self._flattery = [0.0 if own is None else perfect_model_ece(own) for own in bins]

    def _contrast(self, measure: str, signs: dict[int, int]) -> tuple[float, float]:
        column = self.measures.index(measure)
        loadings = np.zeros_like(self._values)
        loadings[list(signs), column] = list(signs.values())
        value = sum(sign * float(self._values[model, column]) for model, sign in signs.items())
        return value, self._means.error(loadings.ravel(), self._dearest.get(measure, 0))

    def cost(self, model: int) -> Estimate:
        estimate = self.evidence.around(*self._contrast("cost", {model: 1}))
        return replace(estimate, low=max(estimate.low, 0))

    def difference(self, model: int, against: int, measure: str) -> Difference:
        evidence = self.evidence
        value, error = self._contrast(measure, {model: 1, against: -1})
        if not math.isfinite(value) or evidence.shortage:
            reason = evidence.shortage or "a forecast is certain and wrong"
            return Difference(**vars(evidence.without_interval(value, reason)))
        # Rounding leaves a trace of difference between twins, and no variance to set it against.
        error = max(error, 1e-9 * abs(self._values[model, self.measures.index(measure)]), 1e-300)
        # Noise can raise either model's ECE by as much as it would a perfect model's.
        down, up = (self._flattery[each] * (measure == "ece") for each in (model, against))
        reach = evidence.critical_value() * error
        estimate = evidence.between(
            value, value - reach - down, value + reach + up, "paired sandwich"
        )
        z = (max(value - down, 0) + min(value + up, 0)) / error
        is_plain = evidence.cluster_table is None and evidence.tally.moments is None
        tail = (
            scipy.special.ndtr(-abs(z))
            if is_plain
            else scipy.special.stdtr(evidence.degrees_of_freedom, -abs(z))
        )
        return Difference(**vars(estimate), z=z, p_value=max(2 * float(tail), SMALLEST_P))


def pair_scores(
    source: Source,
    models: Sequence[Evidence],
    binning: Binning,
    costs: Cost,
    thresholds: Sequence[float | None],
) -> Pairing:
    first, is_raw = models[0], models[0].tally.scale == "raw"
    bins = [None if is_raw else Bins(model, binning.edges(model.tally)) for model in models]
    placed = side_by_side(Placements, [model.tally for model in models])
    entrants = [
        _Entrant(places, None if own is None else SignedGaps.of(own), costs, threshold)
        for places, own, threshold in zip(placed, bins, thresholds, strict=True)
    ]
    return Pairing(
        Means.of(source, first, partial(_lines, entrants)),
        [name for name, _ in entrants[0].row_values(source.first_chunk().take([]))],
        areas=[scores.roc_auc(model.tally) for model in models],
        bins=bins,
        dearest={"cost": math.hypot(costs.fp_cost, costs.fn_cost)},
    )
