"""Bounds on one score's probability from a table, which is quicker than any call of NumPy."""

from bisect import bisect_right

import numpy as np

from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import sigmoid
from calibrant.policy.scores import score_range

_LOG_ODDS = np.linspace(-16, 16, 33)
_STEPS = 512


class Brackets:
    """A map never falls, so a score's probability lies between those of the knots around it."""

    def __init__(self, calibration: CalibrationMap) -> None:
        low, high = score_range(calibration.scale)
        lowest, highest = calibration.evaluate(np.array([low, high]))
        # A map that is held at its ends needs knots where it leaves them.
        wanted = [*sigmoid(_LOG_ODDS), np.nextafter(lowest, 1), highest]
        marks = np.unique(np.append(calibration.lowest_scores(wanted), [low, high]).clip(low, high))
        knots = np.unique(np.linspace(marks[:-1], marks[1:], _STEPS))
        self._knots: list[float] = knots[1:-1].tolist()
        self._probabilities: list[float] = calibration.evaluate(knots).tolist()

    def around(self, rising: float) -> tuple[float, float]:
        place = bisect_right(self._knots, rising)
        return self._probabilities[place], self._probabilities[place + 1]
