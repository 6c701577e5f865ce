"""How far each row's outcome is from its probability, and how far chance would have it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats, sigmoid
from calibrant.stats.slices.binning import Binned


class Residuals(NamedTuple):
    """The slope of the log likelihood in each row's log-odds, its curvature, and its variance."""

    gaps: Floats
    information: Floats
    variances: Floats


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`mass` is scaled so that one of it tells as much as a plain row.

    `heavy` has the weight that each row would have had as an event, and as a non-event.
    """

    events: NDArray[np.bool_]
    mass: Floats
    heavy: tuple[Floats, Floats] | None

    @staticmethod
    def of(rows: Sample) -> Outcomes:
        mass = np.ones(len(rows)) if rows.mass is None else rows.mass
        if (weights := rows.weighting) is None:
            return Outcomes(rows.events, mass, None)
        totals = np.bincount(rows.events, mass, 2)
        usual = ratio(np.bincount(rows.events, mass * weights, 2), totals)
        unit = usual @ totals[::-1] / totals.sum()
        relative = weights / usual[rows.events.view(np.uint8)] / unit
        return Outcomes(rows.events, mass / unit, (relative * usual[1], relative * usual[0]))

    def residuals(self, log_odds: Floats) -> Residuals:
        risks = sigmoid(log_odds)
        variances = information = self.mass * risks * (1 - risks)
        if self.heavy:
            variances = information * ((1 - risks) * self.heavy[0] + risks * self.heavy[1])
        return Residuals(self.mass * (self.events - risks), information, variances)


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """The rows that are searched, with a map's `log_odds` and the features that can be used."""

    rows: Sample
    log_odds: Floats
    features: list[Binned]

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes.of(self.rows)

    @cached_property
    def inflations(self) -> Floats:
        """By how much clusters raise the noise along each feature: most if they share its value."""
        if self.rows.clusters is None:
            return np.ones(len(self.features))
        clusters, mass = np.unique(self.rows.clusters, return_inverse=True)[1], self.outcomes.mass
        gaps, _, variances = self.outcomes.residuals(self.log_odds)
        effect = max(float(np.sum(np.bincount(clusters, gaps) ** 2) / variances.sum()), 1)
        sizes = np.bincount(clusters, mass)

        def likeness(feature: Binned) -> float:
            values = feature.codes - np.average(feature.codes, weights=mass)
            together = np.sum(np.bincount(clusters, mass * values) ** 2)
            return float(ratio(together * mass.sum(), (sizes @ sizes) * (mass @ values**2)))

        return 1 + (effect - 1) * np.fmin(list(map(likeness, self.features)), 1)
