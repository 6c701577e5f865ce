"""One score a row in SQL: which rows have a valid one, and whether it reaches a threshold."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.policy.forms import ScoreForm
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.names import ColumnNames, in_order
from calibrant.policy.scores import score_range
from calibrant.policy.sql.columns import Column, accepted_range, adds_up_to_one, between, only_if
from calibrant.policy.sql.dialects import Dialect


@dataclass(frozen=True)
class Score:
    """Each of its `checks` is safe to evaluate once those before it have held."""

    calibration: CalibrationMap
    dialect: Dialect
    value: str
    checks: tuple[str, ...]
    is_float32: str | None

    @property
    def rising(self) -> str:
        pivot = ScoreForm.of(self.calibration.scale, self.calibration.intake.reverse).pivot
        return self.value if pivot is None else f"({pivot:.0f} - {self.value})"

    def if_valid(self, result: str) -> str:
        for check in reversed(self.checks):
            result = only_if(check, result)
        return result

    def cases(self, threshold: float, result: str) -> str:
        """The WHENs that give `result` for the scores that the threshold flags."""
        cases, reverse = (
            f"WHEN {self._reaches(threshold)} THEN {result}",
            self.calibration.intake.reverse,
        )
        # No float32 lies between the two cuts, so only a rounding that flags more rows matters.
        narrow = float(ScoreForm(precision=np.float32).rounded(threshold))
        if self.is_float32 and (narrow > threshold if reverse else narrow < threshold):
            cases += f"\n  WHEN {self._reaches(narrow)}\n  AND {self.is_float32} THEN {result}"
        return cases

    def _reaches(self, cut: float) -> str:
        dialect, reverse = self.dialect, self.calibration.intake.reverse
        ends = np.array(score_range(self.calibration.scale))
        # This also covers infinite cuts, and scores that are clipped onto the cut.
        flagged_ends = ends <= cut if reverse else ends >= cut
        if flagged_ends[0] == flagged_ends[1]:
            return f"1 = {int(flagged_ends[0])}"
        edge = -dialect.rounded_up(-cut) if reverse else dialect.rounded_up(cut)
        literal = dialect.exact_number(edge)
        remark = "" if literal == dialect.number(edge) else f" /* {edge!r} */"
        return f"{self.value} {'<=' if reverse else '>='} {literal}{remark}"


def score_in(calibration: CalibrationMap, columns: ColumnNames, dialect: Dialect) -> Score:
    """As `Intake.read` reads it."""
    intake, accepted = calibration.intake, accepted_range(calibration.scale)
    names = in_order(columns, intake.columns, intake.outcomes)
    if len(names) == 1:
        only = Column(names[0], dialect)
        return Score(
            calibration, dialect, only.value, (only.is_between(*accepted),), only.is_float32
        )
    if intake.reverse or len(names) != 2:
        wanted = "one reversed score column" if intake.reverse else "one score column, or two"
        raise InputError(f"The policy takes {wanted}; got {listed(names, 6) or 'none'}.")
    place = intake.event_place()
    other, event = Column(names[1 - place], dialect), Column(names[place], dialect)
    # Within this, their sum or difference cannot overflow.
    limit = math.ldexp(1, sys.float_info.max_exp - 2)
    are_numbers = "\n  AND ".join(each.is_between(-limit, limit) for each in (other, event))
    if calibration.scale != "probability":
        margin = f"({event.value} - {other.value})"
        return Score(
            calibration, dialect, margin, (are_numbers, between(margin, *accepted, dialect)), None
        )
    in_range = between(event.value, *accepted, dialect)
    adds_up = adds_up_to_one([other.value, event.value], dialect)
    are_float32 = event.is_float32 and f"{event.is_float32} AND {other.is_float32}"
    return Score(
        calibration,
        dialect,
        event.value,
        (are_numbers, f"{in_range}\n  AND {adds_up}"),
        are_float32,
    )
