"""Unequal costs: class-weighted losses and uneven margins.

Positives pay w₊ φ(s) and negatives w₋ φ(-γs). The right decision flags η > α, where
α = c_FP / (c_FP + c_FN). Scaling the two partial losses by α and 1 - α moves that threshold to ½,
and the same prover then runs once for each side of it.
"""

from fractions import Fraction
from typing import NamedTuple

from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.loss import MarginLoss
from calibrant.losses.verdicts import Status, decide


class Weighting(NamedTuple):
    positive_weight: Fraction
    negative_weight: Fraction
    margin_ratio: Fraction


class CostVerdict(NamedTuple):
    status: Status
    witness_eta: Fraction | None = None


def cost_verdict(loss: MarginLoss, weighting: Weighting, ratio: Fraction) -> CostVerdict:
    """Whether the sign of the best score is the best decision when c_FN / c_FP = ratio."""
    budget = Budget()
    weight = ratio * weighting.negative_weight / weighting.positive_weight
    risk = loss.uneven_risk(weight, weighting.margin_ratio, budget)
    if risk is None:
        return CostVerdict("undecided")
    status: Status = "calibrated"
    for above, problem in ((True, risk), (False, risk.flipped())):
        verdict = decide(problem, budget)
        if verdict.witness:
            moved = verdict.witness[0] if above else 1 - verdict.witness[0]
            return CostVerdict("not_calibrated", moved / (moved + ratio * (1 - moved)))
        if verdict.status == "undecided":
            status = "undecided"
    return CostVerdict(status)


def implied_ratio(loss: MarginLoss, weighting: Weighting) -> Fraction | None:
    """The cost ratio for which the loss is proved calibrated, if one of two candidates is."""
    by_weights = weighting.positive_weight / weighting.negative_weight
    # A loss with a slope at zero feels the margin ratio; a step does not.
    for ratio in dict.fromkeys([by_weights / weighting.margin_ratio, by_weights]):
        if cost_verdict(loss, weighting, ratio).status == "calibrated":
            return ratio
    return None
