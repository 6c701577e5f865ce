"""Estimates on a grid, for a function that could not be traced. They never give a verdict."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from calibrant.errors import InputError
from calibrant.losses.findings import AtEta, Least, Place, Quantity, layout, with_text
from calibrant.losses.reading.definitions import call
from calibrant.policy.scales import Floats
from calibrant.records import Table

REACH = 30
_STEPS_PER_UNIT = 100
_ZOOM_POINTS = 21
_ZOOMS = 6
_LARGEST = 1e300  # stands for an overflow, so that a weight of zero still cancels it


class SampledLoss:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        steps = REACH * _STEPS_PER_UNIT
        self._scores: Floats = np.arange(-steps, steps + 1) / _STEPS_PER_UNIT
        self._losses = self.values(self._scores)

    def values(self, margins: Floats) -> Floats:
        losses: Floats = np.array([call(self._function, margin) for margin in margins])
        faults = np.flatnonzero(~(losses > -np.inf) | (np.isinf(losses) & (np.abs(margins) <= 1)))
        if len(faults):
            first = faults[np.argmin(np.abs(margins[faults]))]
            raise InputError(
                f"The loss is undefined: at u = {margins[first]:g} it is {losses[first]:g}."
            )
        return losses.clip(max=_LARGEST)

    def at_eta(self, eta: Fraction) -> AtEta:
        weight = float(eta)
        opposing = self._least(weight, (2 * weight - 1) * self._scores <= 0)
        anywhere = self._least(weight, np.isfinite(self._scores))
        best = min(anywhere, opposing, key=lambda found: found.value)
        return layout(eta, best, opposing, Quantity(opposing.value - best.value), None)

    def _least(self, eta: float, allowed: Any) -> Least:
        scores = self._scores[allowed]
        risks = (eta * self._losses + (1 - eta) * self._losses[::-1])[allowed]
        for _ in range(_ZOOMS):
            index = int(np.argmin(risks))
            left, right = scores[max(index - 1, 0)], scores[min(index + 1, len(scores) - 1)]
            scores = np.union1d(np.linspace(left, right, _ZOOM_POINTS), scores[index])
            risks = eta * self.values(scores) + (1 - eta) * self.values(-scores)
        score = float(scores[np.argmin(risks)]) + 0.0
        places = Table([with_text(Place("score", score, score))])
        return Least(float(risks.min()), attained=None, places=places)
