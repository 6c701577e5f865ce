"""The SQL of a policy with one threshold."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.policy.forms import ScoreForm
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.names import ColumnNames, in_order
from calibrant.policy.scales import Floats
from calibrant.policy.scores import score_range
from calibrant.policy.sql.columns import Column, accepted_range, adds_up_to_one, between, only_if
from calibrant.policy.sql.dialects import Dialect
from calibrant.policy.sql.formulas import probability_pieces
from calibrant.policy.sql.pieces import as_case, held


@dataclass(frozen=True)
class _Score:
    """One score a row. Each of its `checks` is safe to evaluate once those before it have held."""

    value: str
    checks: tuple[str, ...]
    is_float32: str | None

    def if_valid(self, result: str) -> str:
        for check in reversed(self.checks):
            result = only_if(check, result)
        return result


def probability_sql(calibration: CalibrationMap, columns: ColumnNames, dialect: Dialect) -> str:
    score, scale = _score(calibration, columns, dialect), calibration.scale
    pivot = ScoreForm.of(scale, calibration.intake.reverse).pivot
    rising = score.value if pivot is None else f"({pivot:.0f} - {score.value})"
    low, high = score_range(scale)

    def probabilities(scores: Floats) -> Floats:
        return calibration.evaluate(scores.clip(low, high))

    pieces = probability_pieces(calibration, dialect)
    if scale == "probability":
        pieces = held(pieces, low, high)
    probability = as_case(pieces, probabilities, accepted_range(scale), rising, dialect)
    return dialect.result.format(score.if_valid(probability))


def decision_sql(
    calibration: CalibrationMap, threshold: float, columns: ColumnNames, dialect: Dialect
) -> str:
    score, reverse = _score(calibration, columns, dialect), calibration.intake.reverse
    ends = np.array(score_range(calibration.scale))

    def reaches(cut: float) -> str:
        # This also covers infinite cuts, and scores that are clipped onto the cut.
        flagged_ends = ends <= cut if reverse else ends >= cut
        if flagged_ends[0] == flagged_ends[1]:
            return f"1 = {int(flagged_ends[0])}"
        edge = -dialect.rounded_up(-cut) if reverse else dialect.rounded_up(cut)
        literal = dialect.exact_number(edge)
        remark = "" if literal == dialect.number(edge) else f" /* {edge!r} */"
        return f"{score.value} {'<=' if reverse else '>='} {literal}{remark}"

    cases = f"WHEN {reaches(threshold)} THEN 1"
    # No float32 lies between the two cuts, so only a rounding that flags more rows matters.
    narrow = float(ScoreForm(precision=np.float32).rounded(threshold))
    if score.is_float32 and (narrow > threshold if reverse else narrow < threshold):
        cases += f"\n  WHEN {reaches(narrow)}\n  AND {score.is_float32} THEN 1"
    return score.if_valid(f"CASE {cases} ELSE 0 END")


def _score(calibration: CalibrationMap, columns: ColumnNames, dialect: Dialect) -> _Score:
    """As `Intake.read` reads it."""
    intake, accepted = calibration.intake, accepted_range(calibration.scale)
    names = in_order(columns, intake.columns, intake.outcomes)
    if len(names) == 1:
        only = Column(names[0], dialect)
        return _Score(only.value, (only.is_between(*accepted),), only.is_float32)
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
        return _Score(margin, (are_numbers, between(margin, *accepted, dialect)), None)
    in_range = between(event.value, *accepted, dialect)
    adds_up = adds_up_to_one([other.value, event.value], dialect)
    are_float32 = event.is_float32 and f"{event.is_float32} AND {other.is_float32}"
    return _Score(event.value, (are_numbers, f"{in_range}\n  AND {adds_up}"), are_float32)
