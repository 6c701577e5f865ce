"""A margin loss, read and proved valid, and the one doorway to rigorous arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction

from calibrant.errors import InputError
from calibrant.losses.algebra.expressions import TooLargeError, UndefinedError
from calibrant.losses.algebra.numbers import Budget, working_precision
from calibrant.losses.formulas import parse
from calibrant.losses.infima import Minima, minimise
from calibrant.losses.pieces import Piece, half_line
from calibrant.losses.risk import Risk, aligned
from calibrant.losses.verdicts import Proof, decide


@contextmanager
def rigorous() -> Iterator[None]:
    """All work on expressions happens inside this."""
    try:
        with working_precision():
            yield
    except TooLargeError, RecursionError:
        raise InputError(
            "The loss is too large to analyse: its exact numbers or its pieces outgrow the limits. "
            "Use smaller exponents or fewer nested functions."
        ) from None
    except UndefinedError:
        raise InputError("The loss is undefined at a point where two of its parts meet.") from None


class MarginLoss:
    """φ(u). `doubts` is empty once φ is proved finite and non-negative on the whole line."""

    def __init__(self, formula: str) -> None:
        self._tree = parse(formula)
        budget = Budget()
        ahead, behind = (half_line(self._tree, Fraction(side), budget) for side in (1, -1))
        self._halves = ahead.pieces, behind.pieces
        self.doubts = list(dict.fromkeys(ahead.doubts + behind.doubts))
        right = aligned(1, ahead.pieces, behind.pieces)
        self.risk = Risk([segment.flipped() for segment in right], right)
        self._minima: dict[Fraction, Minima] = {}

    def minima(self, eta: Fraction, budget: Budget | None = None) -> Minima:
        """The infima at an η >= ½."""
        if eta in self._minima:
            return self._minima[eta]
        budget = budget or Budget()
        found = minimise(self.risk, eta, budget, non_negative=not self.doubts)
        if budget.units >= 0:
            self._minima[eta] = found
        return found

    def verdict(self) -> Proof:
        return Proof("undecided", [], []) if self.doubts else decide(self.risk, Budget())

    def uneven_risk(self, weight: Fraction, stretch: Fraction, budget: Budget) -> Risk | None:
        """The partial losses φ(s) and weight * φ(-stretch * s); None if validity is in doubt."""
        halves = [half_line(self._tree, stretch * side, budget) for side in (1, -1)]
        if self.doubts or any(half.doubts for half in halves):
            return None
        ahead, behind = (
            [Piece(low, high, expr * weight) for low, high, expr in half.pieces] for half in halves
        )
        return Risk(aligned(-1, self._halves[1], ahead), aligned(1, self._halves[0], behind))
