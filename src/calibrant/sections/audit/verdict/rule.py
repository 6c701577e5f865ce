"""The three-way verdict and its sentence: a pure function of the figures."""

import math
from typing import Literal

import numpy as np

from calibrant.evidence.resampling import MIN_EVENTS
from calibrant.report.wording import rough_percent, rounded_count
from calibrant.sections.audit.verdict.figures import Miscalibration
from calibrant.sections.audit.words import BINARY, Words

Status = Literal["calibrated", "miscalibrated", "inconclusive"]

_PATTERNS = {
    "too_high": "too high",
    "too_low": "too low",
    "too_extreme": "too extreme (low ones too low, high ones too high)",
    "too_timid": "too timid (low ones too high, high ones too low)",
    "uneven": "too high in some ranges and too low in others",
}


class Judgement(Miscalibration, kw_only=True):
    """`estimated_error` is the best guess at the true error, and `rows_needed` would settle it."""

    status: Status
    sentence: str
    tolerance: float
    significance: float = math.nan
    rows_needed: int | None = None
    estimated_error: float = math.nan


def significance_for(confidence: float) -> float:
    """Half of the false alarms go to the test on all rows; its parts, if any, share the rest."""
    return round((1 - confidence) / 2, 12)


def status_of(found: Miscalibration, tolerance: float, significance: float) -> Status:
    if found.upper_bound <= tolerance:
        return "calibrated"
    is_large = found.relative_error - found.noise_level > tolerance
    return "miscalibrated" if found.p_value <= significance and is_large else "inconclusive"


def rows_to_settle(found: Miscalibration, tolerance: float) -> int | None:
    """About how many rows would settle the verdict; None if the error sits at the tolerance."""
    if math.isnan(found.upper_bound):
        # With no bound to extrapolate, assume a sound model, whose bound is about 3.5 errors.
        return rounded_count(max((3.5 / tolerance) ** 2, MIN_EVENTS) / found.rarer_rate)
    size = found.size if found.p_value <= 0.05 else min(found.size, tolerance / 2)
    for growth in np.geomspace(1.2, 1e6, 120):
        noise, margin = found.noise_level / growth**0.5, found.margin / growth**0.5
        seen = math.hypot(size, noise)
        if seen + margin <= tolerance or seen - noise - margin / 2 > tolerance:
            return rounded_count(found.rows * growth)
        if margin < tolerance / 15:
            break
    return None


def judge(
    found: Miscalibration, tolerance: float, significance: float, words: Words = BINARY
) -> Judgement:
    status = status_of(found, tolerance, significance)
    needed = rows_to_settle(found, tolerance) if status == "inconclusive" else None
    return Judgement(
        **vars(found),
        status=status,
        sentence=_sentence(status, found, tolerance, significance, needed, words),
        tolerance=tolerance,
        significance=significance,
        rows_needed=needed,
        estimated_error=found.size,
    )


def _rarer(found: Miscalibration, words: Words) -> str:
    return words.rate if found.event_rate <= 0.5 else words.other_rate


def error_phrase(found: Miscalibration, words: Words = BINARY) -> str:
    """The direction and size of the error, as in "the scores are ..."."""
    direction = _PATTERNS[found.pattern]
    if found.pattern in ("too_high", "too_low"):
        direction += f" (mean {found.mean_score:.3g}, {words.rate} {found.event_rate:.3g})"
    if found.event_rate in (0, 1):
        return direction
    return f"{direction}, off by about {rough_percent(found.size)} of the {_rarer(found, words)}"


def _sentence(
    status: Status,
    found: Miscalibration,
    tolerance: float,
    significance: float,
    needed: int | None,
    words: Words,
) -> str:
    allowed, is_detected = f"{tolerance * 100:g}% tolerance", found.p_value <= significance
    error = f"{words.scores} are {error_phrase(found, words)}"
    if status == "miscalibrated":
        return f"Miscalibrated: {error}, beyond the {allowed}."
    bound = f"{rough_percent(found.upper_bound)} of the {_rarer(found, words)}"
    if status == "calibrated":
        if is_detected:
            return (
                f"Calibrated: {words.scores} are slightly {error_phrase(found, words)} and at most "
                f"{rough_percent(found.upper_bound)}, within the {allowed}."
            )
        return f"Calibrated: any error in {words.scores} is at most {bound}, within the {allowed}."
    if found.reason:
        more = "" if math.isnan(found.p_value) else f"; about {needed:,} rows would settle it"
        return f"Inconclusive: {found.reason}{more}."
    if needed is None:
        return f"Inconclusive: {error}, right at the {allowed}."
    seen = error if is_detected else "nothing is shown to be wrong"
    return (
        f"Inconclusive: {seen}, but the error could be as large as {bound} against a "
        f"{allowed}; about {needed:,} rows would settle it."
    )
