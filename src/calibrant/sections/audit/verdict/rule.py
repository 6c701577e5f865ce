"""The three-way verdict: a pure function of the figures."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy

from calibrant.evidence.resampling import MIN_EVENTS
from calibrant.records import Absent
from calibrant.report.wording import rounded_count
from calibrant.sections.audit.verdict.figures import Check, Miscalibration, Pattern
from calibrant.stats.reliability.limits import Limits
from calibrant.stats.reliability.stretches import Stretch

Status = Literal["calibrated", "miscalibrated", "inconclusive"]
# A model is not called calibrated while the test of its spread and stretches is below this.
SUGGESTIVE = 0.2


class Judgement(Miscalibration, kw_only=True):
    """The checks that `failed` are shown to, and the data lean against the `suspect` ones.

    `estimated_error` is the best guess at the true error, and `rows_needed` would settle it.
    `direction` is the way in which scores that fail are wrong.
    """

    status: Status
    sentence: str = ""
    tolerance: float
    one_sided: bool = False
    significance: float = math.nan
    failed: tuple[Check, ...] = ()
    suspect: tuple[Check, ...] = ()
    rows_needed: int | None = None
    estimated_error: float = math.nan
    direction: Pattern | Absent = None

    @property
    def leading_check(self) -> Check | None:
        """The failure to tell of first."""
        # A fall in the risk drags the slope down too, which is then no sign of overconfidence.
        if "stretch" in self.failed and self.stretch.falls:
            return "stretch"
        return self.failed[0] if self.failed else None

    @property
    def named_stretch(self) -> Stretch | None:
        """Where a failure is worst, or a suspected one lies, unless that is everywhere."""
        if (self.leading_check or (*self.suspect, None)[0]) == "stretch":
            return self.stretch
        if not self.failed or (self.economy_margin and "stretch" not in self.failed):
            return None
        worst = self.stretch if "stretch" in self.failed else self.surest
        return worst if worst and worst.rows < self.rows else None

    def direction_by(self, check: Check) -> Pattern:
        match check:
            case "spread":
                return "too_extreme" if self.slope.value < 1 else "too_timid"
            case "stretch":
                return "too_low" if self.stretch.observed > self.stretch.forecast else "too_high"
        return self.pattern


def significance_for(confidence: float, has_parts: bool = False) -> float:
    """The false alarms allowed to the checks on all rows. Any parts share the other half."""
    return round((1 - confidence) / (1 + has_parts), 12)


def judge(found: Miscalibration, limits: Limits, significance: float) -> Judgement:
    """Without its sentence."""
    p_values, failed = found.p_values(), list[Check]()
    if found.limits_p <= significance:
        # Whatever correction `limits_p` has had, each check gets the same.
        correction = found.limits_p / min(p_values.values())
        failed = [
            check for check, p in p_values.items() if p * correction <= significance * (1 + 1e-9)
        ]
    of_shape = {check: p for check, p in p_values.items() if check != "level"}
    suspect: list[Check] = [
        c for c, p in of_shape.items() if p * len(of_shape) <= SUGGESTIVE and c not in failed
    ]
    is_within = found.upper_bound <= limits.tolerance and not suspect
    status: Status = "miscalibrated" if failed else "calibrated" if is_within else "inconclusive"
    needed = (
        _rows_to_settle(found, limits, significance, suspect) if status == "inconclusive" else None
    )
    judged = Judgement(
        **vars(found) | limits._asdict(),
        status=status,
        significance=significance,
        failed=tuple(failed),
        suspect=tuple(suspect),
        rows_needed=needed,
        estimated_error=found.size,
    )
    check = judged.leading_check
    return replace(judged, direction=judged.direction_by(check)) if check else judged


def rows_for_a_sound_model(rarer_rate: float, tolerance: float) -> float:
    """Roughly: its upper bound is about 3.5 errors."""
    return max((3.5 / tolerance) ** 2, MIN_EVENTS) / rarer_rate


def _rows_to_settle(
    found: Miscalibration, limits: Limits, significance: float, suspect: list[Check]
) -> int | None:
    """None if no number would: the error sits at the tolerance, or the economy hides it."""
    tolerance, sure = limits.tolerance, -float(scipy.special.ndtri(significance / 6))
    if suspect:  # if the data go on leaning as they do
        lean = -float(scipy.special.ndtri(min(found.p_values()[check] for check in suspect)))
        return rounded_count(found.rows * max((sure + 0.8) / lean, 1.2) ** 2)
    if found.economy_margin >= tolerance / 2:
        return None
    if math.isnan(found.upper_bound):
        return rounded_count(rows_for_a_sound_model(found.rarer_rate, tolerance))
    size = found.size if found.p_value <= 0.05 else min(found.size, tolerance / 2)
    for growth in np.geomspace(1.2, 1e6, 120):
        noise, margin = found.noise_level / growth**0.5, found.margin / growth**0.5
        is_shown = size - 2 * margin > tolerance  # the margin is about half of what a failure takes
        if is_shown or math.hypot(size, noise) + margin + found.economy_margin <= tolerance:
            return rounded_count(found.rows * growth)
        if margin < tolerance / 15:
            break
    return None
