"""A margin loss, read and proved valid, and the one doorway to rigorous arithmetic."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property

from calibrant.errors import InputError
from calibrant.losses.algebra.calculus import HALF
from calibrant.losses.algebra.expressions import TooLargeError, UndefinedError
from calibrant.losses.algebra.identities import is_zero
from calibrant.losses.algebra.numbers import Budget, working_precision
from calibrant.losses.formulas import Node, parse
from calibrant.losses.infima import Minima, minimise
from calibrant.losses.pieces import half_line
from calibrant.losses.risk import Risk, aligned
from calibrant.losses.verdicts import Proof, decide_for

_WORK_FOR_ONE_ETA = 100_000
_WORK_PER_ETA, _OVERHEAD_PER_ETA, _WORK_FOR_THE_GRID = 20_000, 600, 140_000
_FEWEST_ON_THE_GRID = 5
_COARSEST_FIRST = [
    Fraction(percent, 100)
    for percent in dict.fromkeys([50, 100, 60, 90, 75, 99, 51, *range(55, 100, 5), *range(52, 100)])
]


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
        raise InputError(
            "The loss is undefined somewhere: it divides by zero, or takes the logarithm or a root "
            "of a number that has none."
        ) from None


def trees_of(
    formula: str, negative: str | None, parameters: Mapping[str, Node] | None = None
) -> tuple[Node, Node]:
    """Each label's loss at its own margin: the same object, if they are one."""
    tree = parse(formula, parameters)
    return tree, tree if negative is None else parse(negative, parameters)


def are_one_function(first: Node, second: Node) -> bool:
    """False means not proved."""
    budget = Budget(_WORK_PER_ETA)
    return all(
        is_zero(segment.positive - segment.negative)
        for rate in map(Fraction, (1, -1))
        for segment in aligned(1, *(half_line(t, rate, budget).pieces for t in (first, second)))
    )


class MarginLoss:
    """What each label pays. `doubts` is empty once that is proved finite and bounded below.

    Positives pay formula(s), and negatives pay negative(-stretch * s).
    """

    def __init__(
        self,
        formula: str,
        negative: str | None = None,
        parameters: Mapping[str, Node] | None = None,
        budget: Budget | None = None,
        stretch: Fraction = Fraction(1),
    ) -> None:
        self.formulas, self.trees = (formula, negative), trees_of(formula, negative, parameters)
        self.is_symmetric = negative is None and stretch == 1
        budget = budget or Budget()
        own = other = [half_line(self.trees[0], Fraction(side), budget) for side in (1, -1)]
        if not self.is_symmetric:
            try:
                other = [half_line(self.trees[1], stretch * side, budget) for side in (1, -1)]
            except InputError as error:
                raise InputError(f"For the label -1: {error}") from None
        self.doubts = list(dict.fromkeys(doubt for half in own + other for doubt in half.doubts))
        self.risk = Risk(
            aligned(-1, own[1].pieces, other[0].pieces), aligned(1, own[0].pieces, other[1].pieces)
        )
        self._minima: dict[tuple[tuple[Fraction, int], int], tuple[Minima, int]] = {}

    @property
    def labels(self) -> tuple[int, ...]:
        """The labels that must each be tried as the likelier one."""
        return (1,) if self.is_symmetric else (1, -1)

    def minima(self, eta: Fraction, budget: Budget | None = None) -> Minima:
        """The infima at η, with every score mirrored below ½. A budget makes it a quick look."""
        key = max(eta, 1 - eta), 1 if eta >= HALF or self.is_symmetric else -1
        for work in (_WORK_PER_ETA,) if budget else (_WORK_PER_ETA, _WORK_FOR_ONE_ETA):
            if (key, work) not in self._minima:
                found = minimise(self.risk.of_label(key[1]), key[0], own := Budget(work))
                self._minima[key, work] = found, work - own.units
            found, spent = self._minima[key, work]
            if spent <= work:
                break
        # What was remembered is charged too, so that no answer depends on the order of questions.
        if budget:
            budget.spend(min(spent, work) + _OVERHEAD_PER_ETA)
        return found

    @cached_property
    def grid(self) -> dict[Fraction, Minima]:
        """The infima on a grid of η, coarsest first, for as far as the work allows."""
        budget, found = Budget(_WORK_FOR_THE_GRID), dict[Fraction, Minima]()
        for eta in _COARSEST_FIRST:
            if budget.units >= 0 or len(found) < _FEWEST_ON_THE_GRID:
                found[eta] = self.minima(eta, budget)
                found[1 - eta] = found[eta] if self.is_symmetric else self.minima(1 - eta, budget)
        return dict(sorted(found.items()))

    def verdict(self, budget: Budget | None = None) -> Proof:
        if self.doubts:
            return Proof("undecided", [], [])
        return decide_for(self.labels, self.risk, budget or Budget())
