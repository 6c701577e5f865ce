"""Bets that are learned from earlier batches, for an error that no fixed bet is shaped for."""

import numpy as np

from calibrant.evidence.tally import Indices, Tally
from calibrant.policy.scales import Floats
from calibrant.stats.watching.cells import SIZE

# How much of the past each keeps from one batch to the next.
_MEMORIES = np.array([0.7, 1.0])
_FURTHEST = 2.0


class Learner:
    """With `ignores_level` it learns only the shape of the error, as the level is the economy's."""

    def __init__(self, ignores_level: bool) -> None:
        self._ignores_level = ignores_level
        self._sums = np.zeros((3, len(_MEMORIES), SIZE))

    def moves(self, places: Indices) -> Floats:
        """A line for each memory, and last one shift for all the ranges."""
        whole = np.full(len(places), _cautious(*self._sums[:, -1].sum(axis=1)))
        return np.vstack([_cautious(*self._sums[:, :, places]), whole])

    def learn(self, places: Indices, rows: Tally) -> None:
        events, others = rows.expected, rows.weights - rows.expected
        excess, variances = rows.events - events, events * others / rows.weights
        if self._ignores_level and variances.any():
            explained = variances * excess.sum() / variances.sum()
            explained = explained.clip(-events, others)
            events, others, excess = events + explained, others - explained, excess - explained
        self._sums *= _MEMORIES[:, None]
        for sums, line in zip(self._sums, (events, others, excess), strict=True):
            sums += np.bincount(places, line, SIZE)


def _cautious(events: Floats, others: Floats, excess: Floats) -> Floats:
    """The error in log-odds so far, less one standard error. The first two are as expected."""
    seen, unseen = np.maximum(events + excess, 0) + 0.5, np.maximum(others - excess, 0) + 0.5
    error = np.log(seen / (events + 0.5)) - np.log(unseen / (others + 0.5))
    size = (np.abs(error) - np.sqrt(1 / seen + 1 / unseen)).clip(0, _FURTHEST)
    moves: Floats = np.sign(error) * size
    return moves
