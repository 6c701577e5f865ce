"""Evidence that calibration has broken: a mixture, over changes and their starts, of e-processes.

While a batch's odds are off by one factor within tolerance, the chance of ever reaching 1 / a is at
most a (Ville 1939). A shared economy is a hidden state, which both sides of each ratio must infer.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibrant.errors import require_between
from calibrant.evidence.tally import Tally
from calibrant.policy.scales import Floats, logit
from calibrant.records import Record
from calibrant.stats.reliability.economy import conditional_pd
from calibrant.stats.watching.bets import STAKES, Scores, bets_on
from calibrant.stats.watching.cells import SIZE, Cells
from calibrant.stats.watching.learning import Learner

# Half of the stake is on a change within so many batches, and the rest lasts for ever.
_PATIENCE = 24
_SMALLEST_RISK = 1e-9
_STEP = 0.125
_ECONOMIES = np.arange(-36, 37) * _STEP
# From one batch to the next an economy lingers, drifts, or is drawn afresh.
_PERSISTENCE = {0.98: 0.6, 0.85: 0.25, 0.0: 0.15}


class Rules(Record):
    """A monitor's settings, which hold for all of its batches."""

    tolerance: float = 0.05
    false_alarm_rate: float = 0.05
    asset_correlation: float = 0.0
    one_sided: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("tolerance", self.tolerance, 0, 1)
        require_between("false_alarm_rate", self.false_alarm_rate, 1e-9, 0.5)
        require_between("asset_correlation", self.asset_correlation, 0, 0.5)


class _Step(NamedTuple):
    """In logarithms, by bet and economy: the economy's chances, and the batch's likelihoods."""

    expected: Floats
    if_changed: Floats
    if_sound: Floats


def _total(logs: Floats, axis: int = -1) -> Floats:
    top = logs.max(axis, keepdims=True)
    total: Floats = np.log(np.exp(logs - top).sum(axis)) + top.squeeze(axis)
    return total


def _likelihood(rows: Tally, logits: Floats, moves: Floats) -> Floats:
    """A range's mean risk stands for its rows, which can only lower the evidence (Hoeffding)."""
    odds = np.exp(moves)[:, None] * np.exp(logits)
    of_events = (moves @ rows.events)[:, None] + logits @ rows.events
    logs: Floats = of_events - np.log1p(odds) @ rows.weights
    return logs


def _log_start(batch: int) -> float:
    return math.log(_PATIENCE / (batch + _PATIENCE) / (batch + _PATIENCE + 1))


class Process:
    """`batches` has None where there were no rows."""

    def __init__(self, batches: Sequence[Cells | None], rules: Rules) -> None:
        self._batches, self._rules = batches, rules
        self._economies = nodes = _ECONOMIES if rules.asset_correlation else np.zeros(1)

        def moving(persistence: float) -> Floats:
            gaps = (nodes - persistence * nodes[:, None]) ** 2 / (1 - persistence**2)
            chances: Floats = np.exp(-gaps / 2)
            chances /= chances.sum(axis=1)[:, None]
            return chances

        self._first = np.log(moving(0.0)[0])
        self._moves = np.sum([share * moving(each) for each, share in _PERSISTENCE.items()], axis=0)

    def _moved(self, logs: Floats, backward: bool = False) -> Floats:
        top = logs.max(axis=-1, keepdims=True)
        moves = self._moves.T if backward else self._moves
        moved: Floats = np.log(np.exp(logs - top) @ moves) + top
        return moved

    def _likelihoods(self) -> Iterator[tuple[Floats, Floats]]:
        seen, (information, moment) = np.zeros(SIZE + 1), (1e-300, 0.0)
        rules, nothing = self._rules, np.zeros((len(STAKES), len(self._economies)))
        learner = Learner(ignores_level=bool(rules.asset_correlation))
        for cells in self._batches:
            if cells is None:
                yield nothing, nothing
                continue
            tally, risks = cells.plain, cells.scores.clip(_SMALLEST_RISK, 1 - _SMALLEST_RISK)
            logits, variances = logit(risks), tally.weights * risks * (1 - risks)
            information, moment = information + variances.sum(), moment + variances @ logits
            seen += np.bincount(cells.places + 1, tally.weights, SIZE + 1)
            below = np.cumsum(seen) / seen.sum()
            ends = below[cells.places], below[cells.places + 1]
            scores = Scores(logits, tally.weights, moment / information, *ends)
            bets = bets_on(
                scores, learner.moves(cells.places), math.log1p(rules.tolerance), rules.one_sided
            )
            learner.learn(cells.places, tally)
            by_economy, discount = self._by_economy(risks, variances)
            if_changed, if_sound = (
                discount * _likelihood(tally, by_economy, each) for each in bets
            )
            yield if_changed, if_sound

    def _by_economy(self, risks: Floats, variances: Floats) -> tuple[Floats, float]:
        """The log-odds in each, and a discount that keeps a batch from telling neighbours apart."""
        if not (correlation := self._rules.asset_correlation):
            return logit(risks)[None], 1.0
        pds = conditional_pd(risks, correlation, self._economies[:, None])
        logits = logit(pds.clip(1e-15, 1 - 1e-15))
        middle = len(logits) // 2
        return logits, 1 / max((logits[middle + 1] - logits[middle]) ** 2 @ variances, 1)

    @cached_property
    def _steps(self) -> list[_Step]:
        steps, expected = [], np.tile(self._first, (len(STAKES), 1))
        for if_changed, if_sound in self._likelihoods():
            # Relative to the batch's whole likelihood while calibration is sound.
            whole = _total(expected + if_sound)[:, None]
            steps.append(_Step(expected, if_changed - whole, if_sound - whole))
            expected = self._moved(expected + if_sound - whole)
        return steps

    @cached_property
    def log_evidence(self) -> Floats:
        """After each batch."""
        found, wealth = [], None
        for place, step in enumerate(self._steps):
            fresh = _log_start(place) + step.expected
            wealth = fresh if wealth is None else np.logaddexp(self._moved(wealth), fresh)
            wealth = wealth + step.if_changed
            found.append(_total(np.log(STAKES) + _total(wealth)))
        return np.array(found)

    def starts(self, last: int) -> Floats:
        """The chance that the change began with each batch, given those up to `last`."""
        logs, later = [], np.zeros_like(self._steps[0].expected)
        for place in range(last, -1, -1):
            step = self._steps[place]
            by_bet = _total(step.expected + step.if_changed + later)
            logs.append(_log_start(place) + _total(np.log(STAKES) + by_bet))
            later = self._moved(step.if_changed + later, backward=True)
        ordered = np.array(logs[::-1])
        chances: Floats = np.exp(ordered - _total(ordered))
        return chances
