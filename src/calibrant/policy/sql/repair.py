"""The terms of a repair in SQL. Each feature is read once, in a stage of its own."""

import math
import string
from collections.abc import Iterable
from itertools import pairwise

from calibrant.policy.features import LARGEST, Kind, day_text, name_key
from calibrant.policy.labels import NO_NAME, TRUTH, meaning
from calibrant.policy.repair import EDGE, NameTerm, Repair, RuleTerm, SmoothTerm, Term
from calibrant.policy.rules import Condition
from calibrant.policy.sql.columns import Column, only_if
from calibrant.policy.sql.dialects import Dialect
from calibrant.policy.sql.pieces import search

# Beyond this the probability is 0 or 1 to any use, and EXP could overflow.
_FURTHEST = 300
_NOT_NUMBERS = ("na", "n/a", "null", "none", "inf", "-inf", "infinity", "-infinity")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class RepairSql:
    """`inputs` join the first stage from `first_place` on, and `correction` reads them."""

    def __init__(self, repair: Repair, dialect: Dialect, first_place: int) -> None:
        self._repair, self._dialect, self._first_place = repair, dialect, first_place
        self.inputs: list[str] = []
        terms = [dialect.number(repair.intercept), *map(self._term, repair.terms)]
        terms += [self._if_readable(*each) for each in repair.kinds.items() if each[1] != "name"]
        self.correction = "\n  + ".join(terms)

    def log_odds(self, probability: str, correction: str) -> str:
        number = self._dialect.number
        held = self._held(probability, EDGE, 1 - EDGE)
        return f"{correction} - {number(self._repair.slope)} * {self._dialect.ln}(1 / {held} - 1)"

    def probability(self, log_odds: str) -> str:
        return f"1 / (1 + EXP(-{self._held(log_odds, -_FURTHEST, _FURTHEST)}))"

    def _held(self, value: str, low: float, high: float) -> str:
        least, most = map(self._dialect.number, (low, high))
        cases = f"WHEN {value} < {least} THEN {least} WHEN {value} > {most} THEN {most}"
        return f"(CASE {cases} ELSE {value} END)"

    def _input(self, value: str) -> str:
        value = self._dialect.result.format(value)
        if value not in self.inputs:
            self.inputs.append(value)
        return self._dialect.staging.reference(0, self._first_place + self.inputs.index(value))

    def _if_readable(self, feature: str, kind: Kind) -> str:
        """0, or NULL for a value that would else be taken as missing, or compared as text."""
        column = Column(feature, self._dialect)
        is_read = f"{column.text} LIKE '____-__-__%'"
        if kind == "number":
            is_read = column.is_between(-LARGEST, LARGEST)
        absent = self._is_among(feature, _NOT_NUMBERS if kind == "number" else (), or_missing=True)
        return self._input(f"CASE WHEN {is_read} THEN 0 WHEN {absent} THEN 0 END")

    def _number(self, feature: str) -> str:
        """NULL where it is missing."""
        column = Column(feature, self._dialect)
        return self._input(only_if(column.is_between(-LARGEST, LARGEST), column.value))

    def _term(self, term: Term) -> str:
        number = self._dialect.number
        match term:
            case RuleTerm():
                holds = " AND ".join(map(self._holds, term.conditions))
                return f"CASE WHEN {holds} THEN {number(term.shift)} ELSE 0 END"
            case NameTerm():
                cases = "".join(
                    f"\n  WHEN {self._is_among(term.feature, [name])} THEN {number(shift)}"
                    for name, shift in zip(term.names, term.shifts, strict=True)
                )
                return self._input(f"CASE{cases} ELSE 0 END")
        return self._smooth(term)

    def _smooth(self, term: SmoothTerm) -> str:
        number, value = self._dialect.number, self._number(term.feature)
        lines = [
            (
                left,
                f"({value} - {number(left)}) * {number((end - start) / (right - left))} + "
                f"{number(start)}",
            )
            for (left, start), (right, end) in pairwise(zip(term.knots, term.shifts, strict=True))
        ]
        ends = (-math.inf, number(term.shifts[0])), (term.knots[-1], number(term.shifts[-1]))
        curve = search([ends[0], *lines, ends[1]], value, self._dialect)
        return f"CASE WHEN {value} IS NULL THEN 0 ELSE {curve} END"

    def _holds(self, condition: Condition) -> str:
        dialect, (low, high) = self._dialect, condition.bounds
        bounds = [(sign, end) for sign, end in ((">=", low), ("<", high)) if math.isfinite(end)]
        if condition.kind == "number":
            value = self._number(condition.feature)
            if condition.low is not None and condition.low == condition.high:
                return f"{value} = {dialect.exact_number(condition.low)}"
            tests = [f"{value} {sign} {dialect.exact_number(bound)}" for sign, bound in bounds]
            return (
                " AND ".join(tests) or f"{value} IS {'NULL' if condition.missing else 'NOT NULL'}"
            )
        if condition.kind == "name":
            holds = self._is_among(condition.feature, condition.names, condition.missing)
        else:
            column, absent = (
                dialect.name(condition.feature),
                self._is_among(condition.feature, (), True),
            )
            tests = [f"{column} {sign} '{day_text(math.ceil(bound))}'" for sign, bound in bounds]
            holds = absent if condition.missing else " AND ".join([f"NOT ({absent})", *tests])
        return f"{self._input(f'CASE WHEN {holds} THEN 1 ELSE 0 END')} = 1"

    def _is_among(self, feature: str, names: Iterable[str], or_missing: bool = False) -> str:
        texts = {text for name in names for text in _spellings(name)}
        texts |= {text.lower() for text in NO_NAME if or_missing}
        value = f"COALESCE(LOWER(TRIM({Column(feature, self._dialect).text})), '')"
        return f"{value} IN ({', '.join(map(self._dialect.text, sorted(texts)))})"


def _spellings(name: str) -> set[str]:
    """In lower case, as engines make it. SQLite lowers ASCII alone, and some have no booleans."""
    meant = meaning(name)
    numbers = {str(int(meant)), f"{int(meant)}.0"} if isinstance(meant, int) else set()
    truths = {text for text, truth in TRUTH.items() if truth == meant}
    return {name_key(name).lower(), name.lower(), name.translate(_ASCII_LOWER), *numbers, *truths}
