"""The changes that a monitor looks for, each a move of the log-odds in every range of scores."""

from typing import NamedTuple

import numpy as np

from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats, sigmoid

# Each has its share of the stake, which is largest for the changes that a few thousand rows a batch
# can just show. A shift is counted from the end of the tolerance.
_SHIFTS = {0.02: 0.3, 0.06: 0.5, 0.15: 2.0, 0.35: 2.5, 0.8: 0.5}
_SLOPES = {0.55: 0.5, 0.78: 10.0, 1.3: 2.0}
# From one quantile of the scores to another, with the shift there and the share.
STRETCHES = {
    (0.99, 1.0): (1.4, 0.3),
    (0.95, 1.0): (0.65, 1.5),
    (0.8, 1.0): (0.3, 0.4),
    (0.8, 0.95): (0.5, 0.2),
    (0.5, 0.8): (0.5, 0.2),
    (0.2, 0.5): (0.6, 0.2),
    (0.0, 0.5): (0.4, 0.3),
    (0.0, 0.2): (0.8, 0.3),
    (0.0, 0.05): (1.4, 0.2),
}
_LEARNED = (1.0, 0.5, 0.3)
STAKES = np.array(
    [*_SHIFTS.values()] * 2
    + [*_SLOPES.values()]
    + [share for _, share in STRETCHES.values()] * 2
    + [*_LEARNED]
)
STAKES /= STAKES.sum()


class Bets(NamedTuple):
    """A line for each bet: the move that it is on, and the nearest one within tolerance."""

    moves: Floats
    tolerated: Floats


def within(below: Floats, up_to: Floats, low: float, high: float) -> Floats:
    """How much of each range lies between two quantiles. A range spans `below` to `up_to`."""
    overlap = np.minimum(up_to, high) - np.maximum(below, low)
    # Where a few tied scores hold all the rows, an end of them is the whole of its score.
    shares: Floats = np.nan_to_num(ratio(overlap, np.minimum(up_to - below, high - low)))
    return shares.clip(0, 1)


class Scores(NamedTuple):
    """A batch's ranges, and where they lie among all the scores so far."""

    logits: Floats
    rows: Floats
    centre: float
    below: Floats
    up_to: Floats


def bets_on(scores: Scores, learned: Floats, slack: float, one_sided: bool) -> Bets:
    """None rests on this batch's outcomes. `slack` is the tolerance in log-odds."""
    logits, rows, centre, below, up_to = scores
    shifts = np.outer(slack + np.array([*_SHIFTS]), np.ones(len(logits)))
    slopes = np.outer(np.array([*_SLOPES]) - 1, np.clip(logits - centre, -4, 4))
    stretches = np.array(
        [(slack + size) * within(below, up_to, *where) for where, (size, _) in STRETCHES.items()]
    )
    moves = np.concatenate([shifts, -shifts, slopes, stretches, -stretches, learned])
    tolerated = moves.clip(-np.inf if one_sided else -slack, slack)
    if not one_sided:
        # Were each range let off by the tolerance, a slope would take twice as long to show. So
        # it is set against the one shift of all rows that is most like it.
        nearest = slack * np.sign((sigmoid(logits + slopes) - sigmoid(logits)) @ rows)[:, None]
        lines = slice(2 * len(shifts), 2 * len(shifts) + len(slopes))
        moves[lines], tolerated[lines] = slopes + nearest, nearest
    return Bets(moves, tolerated)
