"""Moving a map's log-odds so that its mean is a given rate, such as a long-run default rate."""

from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence.gather import tally_of
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source
from calibrant.policy import maps
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Floats
from calibrant.stats.rates import shift_to_mean

# Further than this, probabilities would round to 0 or 1 and lose their order.
_FURTHEST = 25


def anchored(calibration: CalibrationMap, source: Source, rate: float) -> CalibrationMap:
    tally = tally_of(source)
    shift = shift_to_mean(calibration.log_odds(tally.scores), tally.weights, rate)
    if not abs(shift) < _FURTHEST:
        raise InputError(
            f"No shift gives a mean probability of {rate:g}, as too many rows have a probability "
            "of 0 or 1. Use a smooth map, such as auto."
        )
    if source.streams:  # its tally is pooled, so a step of Newton's on the rows finishes it
        sums = source.map_chunks(partial(_sums, _shifted(calibration, shift)))
        total, slope = np.sum(list(sums), axis=0)
        shift += (rate * tally.total - total) / slope
    method = f"{calibration.method} + target_rate"
    return replace(_shifted(calibration, shift), method=method, intake=calibration.intake)


def _shifted(calibration: CalibrationMap, shift: float) -> CalibrationMap:
    match calibration:
        case maps.LogitCurveMap(logits=logits):
            return replace(calibration, logits=logits + shift)
        case maps.LogisticMap(intercept=intercept):
            return replace(calibration, intercept=intercept + shift)
    return maps.compose(calibration, maps.LogisticMap("target_rate", "probability", 1.0, shift))


def _sums(calibration: CalibrationMap, rows: Sample) -> Floats:
    probabilities = calibration.evaluate(rows.scores)
    expected = probabilities if rows.mass is None else probabilities * rows.mass
    return np.array([expected.sum(), expected @ (1 - probabilities)])
