"""The score at which a map reaches a risk, as a number that a person can type."""

import math

import numpy as np

from calibrant.evidence.tally import Tally
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.scales import logit, margins, sigmoid
from calibrant.policy.scores import score_range
from calibrant.stats.recalibration.averaged import fit_auto

_SLACK = 2e-4
_WIDE_GAP = 8.0  # in log-odds: from 2% to 98%


def plainest_score_at(tally: Tally, risk: float) -> float:
    """The shortest decimal at which the tally's map reaches `risk`, give or take 0.02%."""
    level = float(logit(np.clip(risk, 1e-15, 1 - 1e-15)))
    low, exact, high = fit_auto(tally).scores_at(level + np.array([-_SLACK, 0, _SLACK])).tolist()
    # Far outside the scores, all that the map can say is to flag no row, or every one.
    lowest, highest = float(tally.cuts[0]), float(tally.scores[-1])
    is_probability = tally.scale == "probability"
    below, above = np.diff(margins(np.array([exact, lowest, highest, exact]), tally.scale))[::2]
    if exact > 2 * highest - lowest or (is_probability and (exact >= 1 or above > _WIDE_GAP)):
        return math.inf if exact > highest else highest
    if exact < 2 * lowest - highest or (is_probability and below > _WIDE_GAP):
        return 0.0 if is_probability else -math.inf
    if gap := _wide_gap(tally, exact):
        low, exact, high = math.nextafter(gap[0], 1), sum(gap) / 2, gap[1]
    return _shortest(exact, low, high)


def plainest_cut(calibration: CalibrationMap, risk: float, lean: int = 0) -> float:
    """The same for any map. A `lean` of 1 or -1 allows only higher, or only lower, scores."""
    nearby = sigmoid(logit(np.clip(risk, 0, 1)) + np.array([-_SLACK, _SLACK])).tolist()
    low, exact, high = calibration.lowest_scores([nearby[0], risk, nearby[1]]).tolist()
    least, most = score_range(calibration.scale)
    if exact <= least or exact > most:
        return math.inf if exact > most else 0.0 if least == 0 else -math.inf
    low, high = exact if lean > 0 else max(low, least), exact if lean < 0 else min(high, most)
    # Beyond a plateau of the map, the nearby risks lie at scores that are far away.
    room = abs(exact) * _SLACK
    low, high = max(low, exact - room), min(high, exact + room)
    return _shortest((low + high) / 2, low, high)


def _shortest(middle: float, low: float, high: float) -> float:
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((score for score in rounded if low <= score <= high), middle)


def _wide_gap(tally: Tally, score: float) -> tuple[float, float] | None:
    """The probabilities on either side of `score`, if they are as far apart as hard labels are.

    Where a map crosses such a gap is an artefact of the log-odds that stand in for 0 and 1.
    """
    above = int(np.searchsorted(tally.cuts, score))
    if tally.scale != "probability" or not 0 < above < len(tally):
        return None
    ends = np.array([tally.scores[above - 1], tally.cuts[above]])
    low, high = margins(ends, tally.scale)
    is_wide = high - low > _WIDE_GAP and ends[0] < score < ends[1]
    return (float(ends[0]), float(ends[1])) if is_wide else None
