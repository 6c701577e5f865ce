"""The three-way verdict and its sentence: a pure function of stored findings."""

import math
from typing import NamedTuple

import numpy as np

from calibrant.auditing.findings import Findings
from calibrant.auditing.wording import percent, rounded_count
from calibrant.documents import Document
from calibrant.evidence.resampling import MIN_EVENTS

CALIBRATED, MISCALIBRATED, INCONCLUSIVE = "calibrated", "miscalibrated", "inconclusive"
TOLERANCES = (1e-4, 1)
NOT_COVERED = "errors that cancel within a bin, or between subgroups that were not named"

_PATTERNS = {
    "too_high": "too high",
    "too_low": "too low",
    "too_extreme": "too extreme (low ones too low, high ones too high)",
    "too_timid": "too timid (low ones too high, high ones too low)",
    "uneven": "too high in some ranges and too low in others",
}


class Words(NamedTuple):
    """What a sentence calls the scores, the rate that they forecast, and its complement."""

    scores: str
    rate: str
    other_rate: str

    def rarer(self, found: Findings) -> str:
        return self.rate if found.event_rate <= 0.5 else self.other_rate


BINARY = Words("the scores", "event rate", "non-event rate")
TOP_LABEL = Words("the top-label scores", "accuracy", "error rate")


def significance_for(confidence: float) -> float:
    """Half of the false alarms go to the test on all rows; its parts, if any, share the rest."""
    return round((1 - confidence) / 2, 12)


def status_of(found: Findings, tolerance: float, significance: float) -> str:
    if found.upper_bound <= tolerance:
        return CALIBRATED
    is_large = found.relative_error - found.noise_level > tolerance
    return MISCALIBRATED if found.p_value <= significance and is_large else INCONCLUSIVE


def rows_to_settle(found: Findings, tolerance: float) -> int | None:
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


def verdict(
    found: Findings, tolerance: float, significance: float, words: Words = BINARY
) -> Document:
    status = status_of(found, tolerance, significance)
    needed = rows_to_settle(found, tolerance) if status == INCONCLUSIVE else None
    return {
        "status": status,
        "sentence": _sentence(status, found, tolerance, significance, needed, words),
        "tolerance": tolerance,
        "significance": significance,
        "rows_needed": needed,
        "estimated_error": found.size,
        **vars(found),
    }


def error_phrase(found: Findings, words: Words = BINARY) -> str:
    """The direction and size of the error, as in "the scores are ..."."""
    direction = _PATTERNS[found.pattern]
    if found.pattern in ("too_high", "too_low"):
        direction += f" (mean {found.mean_score:.3g}, {words.rate} {found.event_rate:.3g})"
    if found.event_rate in (0, 1):
        return direction
    return f"{direction}, off by about {percent(found.size)} of the {words.rarer(found)}"


def _sentence(
    status: str,
    found: Findings,
    tolerance: float,
    significance: float,
    needed: int | None,
    words: Words,
) -> str:
    allowed, is_detected = f"{tolerance * 100:g}% tolerance", found.p_value <= significance
    error = f"{words.scores} are {error_phrase(found, words)}"
    if status == MISCALIBRATED:
        return f"Miscalibrated: {error}, beyond the {allowed}."
    bound = f"{percent(found.upper_bound)} of the {words.rarer(found)}"
    if status == CALIBRATED:
        if is_detected:
            return (
                f"Calibrated: {words.scores} are slightly {error_phrase(found, words)} and at most "
                f"{percent(found.upper_bound)}, within the {allowed}."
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


def raw_verdict(tolerance: float) -> Document:
    reason = "raw scores are not probabilities"
    sentence = (
        f"Inconclusive: {reason}, so there is no calibration to judge; fit a map to get some."
    )
    return {"status": INCONCLUSIVE, "sentence": sentence, "tolerance": tolerance, "reason": reason}


def headline(overall: Document, problems: list[str]) -> Document:
    """The overall verdict, overruled where errors that cancel in all show up in parts."""
    document = overall | {"overall_status": overall["status"], "not_covered": NOT_COVERED}
    if not problems or overall["status"] == MISCALIBRATED:
        return document
    in_all = "the scores pass" if overall["status"] == CALIBRATED else "no error is established"
    sentence = f"Miscalibrated in parts: over all rows {in_all}, but {'; and '.join(problems)}."
    return document | {"status": MISCALIBRATED, "sentence": sentence, "rows_needed": None}
