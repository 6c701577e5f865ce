"""Unequal costs, and the threshold that a loss implies.

The right decision flags η > α, where α = c_FP / (c_FP + c_FN). Scaling the two partial losses by α
and 1 - α moves that threshold to ½, and the same prover then runs once for each side of it.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from calibrant.losses.algebra.calculus import HALF, derivative
from calibrant.losses.algebra.limits import End, limit
from calibrant.losses.algebra.numbers import Budget, simplest_between, to_fraction
from calibrant.losses.infima import minimise
from calibrant.losses.loss import MarginLoss
from calibrant.losses.risk import Risk
from calibrant.losses.rivals import best_outcomes
from calibrant.losses.verdicts import Status, decide_for

_WORK, _WORK_PER_TRY = 150_000, 30_000
_SLACK = Fraction(1, 10**8)
_MAX_TRIES = 45


class Weighting(NamedTuple):
    """Positives pay w₊ φ(s), and negatives w₋ φ(-γs)."""

    positive_weight: Fraction
    negative_weight: Fraction
    margin_ratio: Fraction

    def risk(self, loss: MarginLoss) -> Risk | None:
        """None if its validity is in doubt."""
        if self.margin_ratio != 1:
            loss = MarginLoss(*loss.formulas, stretch=self.margin_ratio)
        weight = self.negative_weight / self.positive_weight
        return None if loss.doubts else loss.risk.weighted(weight)


class CostVerdict(NamedTuple):
    status: Status
    witness_eta: Fraction | None = None


class Ratios(NamedTuple):
    """Bounds on c_FN / c_FP. Beyond their thresholds, the best score has the right sign."""

    low: Fraction
    high: Fraction


def cost_verdict(risk: Risk, ratio: Fraction) -> CostVerdict:
    """Whether the sign of the best score is the best decision when c_FN / c_FP = ratio."""
    proof = decide_for((1, -1), risk.weighted(ratio), Budget())
    if not proof.witness:
        return CostVerdict(proof.status)
    moved = proof.witness[0]
    return CostVerdict(proof.status, moved / (moved + ratio * (1 - moved)))


def implied_ratios(risk: Risk, *guesses: Fraction) -> Ratios | None:
    """The cost ratio for which the loss is proved calibrated: exact, or else between two."""
    budget = Budget(_WORK)

    def is_proved(label: int, ratio: Fraction) -> bool:
        with budget.lending(_WORK_PER_TRY) as lent:
            return decide_for([label], risk.weighted(ratio), lent).status == "calibrated"

    for ratios in _candidates(risk, guesses, budget):
        if is_proved(1, ratios.low) and is_proved(-1, ratios.high):
            return ratios
    return None


def _candidates(risk: Risk, guesses: tuple[Fraction, ...], budget: Budget) -> Iterator[Ratios]:
    # Mostly the best score passes through zero, where the risk is then level.
    beside, zero = risk.right[1], End(Fraction(0), 1)
    fall, rise = (limit(derivative(f), zero, budget) for f in (beside.positive, beside.negative))
    if fall.sign == -1 and rise.sign == 1 and fall.finite and rise.finite:
        yield from _around(to_fraction(-fall.low / rise.low))
    yield from (Ratios(guess, guess) for guess in guesses)
    if (crossing := _crossing(risk, budget)) is not None:
        yield from _around(crossing)


def _around(ratio: Fraction) -> Iterator[Ratios]:
    low, high = ratio * (1 - _SLACK), ratio * (1 + _SLACK)
    for near in (_SLACK**7, _SLACK / 2):
        simple = simplest_between(ratio * (1 - near), ratio * (1 + near))
        if simple.numerator * simple.denominator * near < Fraction(1, 100):
            yield Ratios(simple, simple)
            break
    yield Ratios(
        simplest_between(low * (1 - _SLACK), low), simplest_between(high, high * (1 + _SLACK))
    )


def _crossing(risk: Risk, budget: Budget) -> Fraction | None:
    """The ratio at whose threshold the best score jumps over zero.

    The next η to try is the one at which the latest best scores of each sign are equally good.
    """
    eta, latest = HALF, dict[bool, tuple[Fraction, Fraction]]()
    for _ in range(_MAX_TRIES):
        minima = minimise(risk, eta, budget)
        if not budget.spend(500) or not (found := best_outcomes(minima, budget)):
            break
        is_positive, best = minima.gap_sign == 1, found[0]
        latest[is_positive] = to_fraction(best.positive.high), to_fraction(best.negative.high)
        if len(latest) < 2:
            eta = eta / 4 if is_positive else 1 - (1 - eta) / 4
            continue
        gain, price = latest[False][0] - latest[True][0], latest[True][1] - latest[False][1]
        if gain <= 0 or price <= 0:
            break
        if abs(gain / price * eta / (1 - eta) - 1) < _SLACK / 4:
            return gain / price
        eta = Fraction(float(price / (gain + price)))
        if not 0 < eta < 1:
            break
    return None
