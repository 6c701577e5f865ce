"""Choosing so many rating grades, whose default rates rise and are distinct."""

import string
from typing import Any

import numpy as np
import scipy

from calibrant.errors import InputError
from calibrant.evidence.grids import quantile_cuts
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import Indices, ratio, running_total
from calibrant.policy.grading import cuts_above
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import Floats
from calibrant.stats.recalibration.averaged import fit_auto

NAMES = string.ascii_uppercase
_CANDIDATES = 90


def choose_scale(count: int, calibration: CalibrationMap, evidence: Evidence) -> dict[str, float]:
    """The grades that lose least of what the scores know, of those whose neighbours differ.

    They must differ as observed, and as the smooth map expects: a gap that only this sample's noise
    made would close on new rows.
    """
    tally = evidence.tally
    bounds, starts = _candidates(calibration, evidence)
    expected = running_total(tally.weights * fit_auto(tally).evaluate(tally.scores))
    every = tally.events_below + tally.non_events_below
    rows, seen, likely = (
        (below[starts] - below[starts, None]) / tally.unit
        for below in (every, tally.events_below, expected)
    )
    rows = np.where(rows > 0, rows, np.nan)  # by the first and the last edge of a grade
    fit = -rows * (scipy.special.entr(likely / rows) + scipy.special.entr(1 - likely / rows))
    fit = np.nan_to_num(fit, nan=-np.inf, neginf=-np.inf)
    critical = evidence.critical_value()
    may_follow = (_rises(seen, rows) > critical) & (_rises(likely, rows) > critical)

    best, earlier = np.where(np.arange(len(starts))[:, None] == 0, fit, -np.inf), []
    for reached in range(1, count):
        options = np.where(may_follow, best[:, :, None], -np.inf)
        earlier.append(options.argmax(axis=0))
        best = options.max(axis=0) + fit
        if not np.isfinite(best[:, -1]).any():
            most = f"only {reached} grades" if reached > 1 else "no two grades"
            raise InputError(
                f"These rows support {most} whose default rates rise and are distinct, and not "
                f"{count}. Ask for fewer, or give the bounds of a master scale."
            )
    edges = [int(best[:, -1].argmax()), len(starts) - 1]
    for step in reversed(earlier[1:]):
        edges.insert(0, int(step[edges[0], edges[1]]))
    return dict(zip(NAMES, bounds[edges].tolist(), strict=False))


def _candidates(calibration: CalibrationMap, evidence: Evidence) -> tuple[Floats, Indices]:
    """Round probabilities that part the rows, from 0 to 1, and the first cell above each."""
    tally = evidence.tally
    below = tally.events_below / tally.total_events
    below = below + (tally.events_below + tally.non_events_below) / tally.total
    cuts = quantile_cuts(tally, below, np.arange(1, _CANDIDATES) / _CANDIDATES)
    # Between the probabilities on either side, so that a tied score is not on a bound.
    before = tally.scores[np.maximum(np.searchsorted(tally.cuts, cuts) - 1, 0)]
    middles = (calibration.evaluate(before) + calibration.evaluate(cuts)) / 2
    for digits in range(2, 16):
        bounds = np.unique([float(f"{middle:.{digits}g}") for middle in middles])
        if len(bounds) >= 0.8 * len(np.unique(middles)):
            break
    firsts = np.searchsorted(tally.cuts, cuts_above(bounds, calibration))
    starts, places = np.unique(np.concatenate([[0, len(tally)], firsts]), return_index=True)
    return np.concatenate([[0, 1], bounds])[places], starts


def _rises(events: Floats, rows: Floats) -> Any:
    """The z by which the grade from the second edge to the third is riskier than the one before."""
    (few, many), (fewer, more) = ((each[:, :, None], each[None]) for each in (events, rows))
    pooled = (few + many) / (fewer + more)
    variance = np.maximum(pooled * (1 - pooled), 0) * (1 / fewer + 1 / more)
    return ratio(many / more - few / fewer, np.sqrt(variance))
