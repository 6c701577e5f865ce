"""What a policy does with rows whose outcomes are known, and what that costs."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from calibrant.evidence.gather import tally_of
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, viewed
from calibrant.evidence.tally import Indices
from calibrant.policy.costs import ACCEPT, FLAG, REVIEW, Review, cheapest_action
from calibrant.policy.forms import PLAIN
from calibrant.policy.maps import CalibrationMap
from calibrant.policy.policy import Policy
from calibrant.policy.scales import Floats
from calibrant.stats.decisions.objectives import Cost


def actions_of(policy: Policy, rows: Sample) -> Indices:
    """Places in `ACTIONS`. The rows' scores rise with the risk, and they bring any costs by row."""
    if policy.row_costs:
        costs = policy.row_costs.completed(rows.fp_costs, rows.fn_costs)
        probabilities = policy.map.evaluate(rows.scores)
        return np.asarray(cheapest_action(probabilities, *costs, policy._worth_review), np.intp)
    actions = np.where(rows.scores >= rows.form.cut(policy.threshold), FLAG, ACCEPT)
    if policy.review_threshold is None:
        return actions
    is_doubtful = rows.scores >= rows.form.cut(policy.review_threshold)
    return np.where(is_doubtful & (actions == ACCEPT), REVIEW, actions)


def mistakes(costs: Cost, rows: Sample) -> tuple[Any, Any]:
    """What a false alarm and a miss cost on each row, beyond the right decision."""
    fp_cost, fn_cost = costs.net
    return (
        fp_cost if rows.fp_costs is None else rows.fp_costs,
        fn_cost if rows.fn_costs is None else rows.fn_costs,
    )


def dear_mistake(costs: Cost, rows: Sample) -> float:
    """The cost of one more mistake. Large losses count for more, as they do in the noise."""
    return math.hypot(
        *(np.sum(np.square(each)) / (np.sum(each) or 1) for each in mistakes(costs, rows))
    )


def paid(actions: Indices, rows: Sample, costs: Cost, review_cost: float | None = None) -> Floats:
    """A review ends in the right decision."""
    fp_cost, fn_cost = mistakes(costs, rows)
    wrong = np.where(rows.events, fn_cost * (actions == ACCEPT), fp_cost * (actions == FLAG))
    right = np.where(rows.events, costs.tp_cost or 0.0, costs.tn_cost or 0.0)
    total: Floats = wrong + right + (review_cost or 0.0) * (actions == REVIEW)
    return total


def by_saving(calibration: CalibrationMap, costs: Cost, source: Source) -> Source:
    """The rows, each scored by what a review of it is expected to save."""
    return viewed(source, partial(_savings, calibration, costs))


def _savings(calibration: CalibrationMap, costs: Cost, rows: Sample) -> Sample:
    probabilities, (fp_cost, fn_cost) = calibration.evaluate(rows.scores), mistakes(costs, rows)
    return scored_by(rows, np.minimum(probabilities * fn_cost, (1 - probabilities) * fp_cost))


def scored_by(rows: Sample, savings: Floats) -> Sample:
    return replace(rows, scores=savings, scale="raw", form=PLAIN, clusters=None)


def review_of(cost: float | None, cap: float | None, savings: Source | None) -> Review:
    """Under a cap, the rows that stand to save most are reviewed. Tied ones are not parted."""
    if cap is None or savings is None:
        return Review(cost, cap, cost or math.inf)
    tally = tally_of(savings)
    from_here_up = np.cumsum(tally.weights[::-1])[::-1] / tally.total
    first = int(np.count_nonzero((from_here_up > cap + 1e-12) | (tally.cuts <= 0)))
    if first == len(tally):
        return Review(cost, cap, math.inf)
    below = tally.scores[first - 1] if first else 0
    # A pooled cell may hold savings above its mean, up to where the next one begins.
    is_pooled = first and tally.scores[first - 1] != tally.cuts[first - 1]
    bar = tally.cuts[first] if is_pooled else (below + tally.cuts[first]) / 2
    return Review(cost, cap, max(float(bar), cost or 1e-300))
