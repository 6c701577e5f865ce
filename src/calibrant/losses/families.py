"""For which values of a parameter a loss is calibrated.

The prover decides single values. Where two neighbours agree, the checker's rules are tried with the
parameter as an interval, which proves the verdict for every value in it. Failing that, the range
is split.
"""

import math
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from itertools import count, pairwise
from typing import NamedTuple

from calibrant.errors import InputError
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.certifying import argue
from calibrant.losses.formulas import Node, literal
from calibrant.losses.loss import MarginLoss, rigorous, trees_of
from calibrant.losses.verdicts import Proof, Status

_WORK = 1_200_000
_WORK_PER_VALUE, _WORK_PER_RANGE = 60_000, 25_000
_OVERHEAD = 1500  # what no budget counts, for each value
SLIVER = Fraction(1, 1000)  # of the range: an undecided part that only marks a boundary
_FINEST = Fraction(1, 5000)
_FINEST_WITHOUT_PROOFS = Fraction(1, 16)
_OUT_OF_WORK = "The work ran out. A narrower range may be decided further."
_UNDECIDED = Proof("undecided", [], [])


class Family(NamedTuple):
    formula: str
    negative: str | None
    parameter: str

    def member(self, value: Fraction, budget: Budget | None = None) -> MarginLoss:
        return MarginLoss(self.formula, self.negative, {self.parameter: literal(value)}, budget)


class Part(NamedTuple):
    """A closed range that is proved, or the values between such that are not."""

    low: Fraction
    high: Fraction
    status: Status
    reason: str | None = None


class _Member(NamedTuple):
    proof: Proof
    refusal: str | None = None


def divide(family: Family, low: Fraction, high: Fraction) -> list[Part]:
    return _Divider(family).divide(low, high)


def round_between(low: Fraction, high: Fraction) -> Fraction:
    """The shortest decimal near the middle. Boundaries tend to be at round numbers."""
    middle, reach = (low + high) / 2, (high - low) / 5
    units = (Fraction(10) ** -digits for digits in count(-math.ceil(math.log10(high - low))))
    return next(
        rounded for unit in units if abs((rounded := round(middle / unit) * unit) - middle) <= reach
    )


class _Divider:
    def __init__(self, family: Family) -> None:
        self._family, self._budget = family, Budget(_WORK)
        self._members: dict[Fraction, _Member] = {}

    def divide(self, low: Fraction, high: Fraction) -> list[Part]:
        """The widest ranges first, so that what the budget leaves open is narrow."""
        pending, self._sliver = deque([(low, high)]), (high - low) * SLIVER
        proved = [Part(end, end, self._member(end).proof.status) for end in (low, high)]
        while pending and self._budget.units > 0:
            start, stop = pending.popleft()
            middle = round_between(start, stop)
            proofs = [self._member(value).proof for value in (start, stop)]
            share, statuses = (stop - start) / (high - low), {proof.status for proof in proofs}
            if len(statuses) == 1 and any(self._is_proved(start, stop, each) for each in proofs):
                proved.append(Part(start, stop, proofs[0].status))
            elif share > (_FINEST_WITHOUT_PROOFS if statuses == {"undecided"} else _FINEST):
                pending += [(start, middle), (middle, stop)]
        if all(member.refusal for member in self._members.values()):
            raise InputError(
                f"With {self._family.parameter} = {float(low):g}: {self._members[low].refusal}"
            )
        proved = sorted(part for part in proved if part.status != "undecided")
        return self._joined(sorted([*proved, *self._exceptions(proved)]), low, high)

    def _exceptions(self, proved: list[Part]) -> Iterator[Part]:
        """Single values between two parts of one verdict, which have the other."""
        for before, after in pairwise(proved):
            for value, (proof, _) in sorted(self._members.items()):
                differs = proof.status not in ("undecided", before.status, after.status)
                if differs and before.high < value < after.low:
                    yield Part(value, value, proof.status)
                    break

    def _member(self, value: Fraction) -> _Member:
        if value not in self._members:
            with self._budget.lending(_WORK_PER_VALUE) as budget:
                try:
                    with rigorous():
                        member = _Member(self._family.member(value, budget).verdict(budget))
                except InputError as error:
                    member = _Member(_UNDECIDED, str(error))
            self._budget.spend(_OVERHEAD)
            self._members[value] = member
        return self._members[value]

    def _is_proved(self, low: Fraction, high: Fraction, proof: Proof) -> bool:
        formula, negative, parameter = self._family
        trees = trees_of(
            formula, negative, {parameter: Node("range", (literal(low), literal(high)))}
        )
        with self._budget.lending(_WORK_PER_RANGE) as budget, rigorous():
            return argue(trees, proof, budget) is not None

    def _joined(self, proved: list[Part], low: Fraction, high: Fraction) -> list[Part]:
        parts: list[Part] = []
        for part in proved:
            if part.low > (reached := parts[-1].high if parts else low):
                parts.append(self._left_open(reached, part.low))
            if parts and parts[-1].status == part.status:
                part = part._replace(low=parts.pop().low)
            parts.append(part)
        reached = parts[-1].high if parts else low
        return [*parts, self._left_open(reached, high)] if reached < high else parts

    def _left_open(self, low: Fraction, high: Fraction) -> Part:
        inside = sorted(each for each in self._members.items() if low <= each[0] <= high)
        name = self._family.parameter
        refusals = (f"With {name} = {float(v):g}: {m.refusal}" for v, m in inside if m.refusal)
        is_cut_short = self._budget.units <= 0 and high - low > self._sliver
        return Part(low, high, "undecided", next(refusals, _OUT_OF_WORK if is_cut_short else None))
