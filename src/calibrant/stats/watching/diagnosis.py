"""In what way the batches since a change are off, and the simplest map that would mend them."""

from typing import Literal, NamedTuple

import numpy as np
import scipy

from calibrant.evidence.tally import Tally, running_total
from calibrant.policy.maps import LogisticMap
from calibrant.policy.scales import Floats
from calibrant.stats.recalibration.averaged import fit_auto
from calibrant.stats.recalibration.parametric import fit_platt, fit_shift
from calibrant.stats.watching.bets import STRETCHES, within

Way = Literal["level", "spread", "stretch", "shape"]
Method = Literal["shift", "platt", "auto"]

# What a richer account must save in deviance before it is preferred to a shift.
_PRICES: dict[Way, float] = {"level": 0, "spread": 4, "stretch": 4, "shape": 14}
_LARGE_ERROR = 100


class Diagnosis(NamedTuple):
    """`rows` are those that are off: a stretch of them, or all."""

    way: Way
    method: Method
    line: LogisticMap | None
    rows: Tally


def diagnose(tally: Tally) -> Diagnosis:
    def deviance(risks: Floats) -> float:
        held = risks.clip(1e-12, 1 - 1e-12)
        logs = scipy.special.xlogy([tally.events, tally.non_events], [held, 1 - held])
        return float(-2 * logs.sum())

    shift = fit_shift(tally)
    accounts = [(Diagnosis("level", "shift", shift, tally), shift(tally.scores))]
    if tally.has_both_outcomes and len(tally) > 1:
        line = fit_platt(tally)
        saved = deviance(shift(tally.scores)) - deviance(line(tally.scores))
        if line.slope <= 0 and saved > _PRICES["shape"]:  # the scores no longer rank
            return Diagnosis("spread", "platt", line, tally)
        accounts.append((Diagnosis("spread", "platt", line, tally), line(tally.scores)))
        accounts.append((Diagnosis("shape", "auto", None, tally), fit_auto(tally)(tally.scores)))
        below = running_total(tally.weights) / tally.total
        stretches = [within(below[:-1], below[1:], *ends) >= 0.5 for ends in STRETCHES]
        variances = np.maximum(tally.expected * (1 - tally.scores), 0.5)
        worst = ((tally.events - tally.expected) ** 2 / variances).argmax()
        for is_inside in (*stretches, np.arange(len(tally)) == worst):
            if is_inside.any() and not is_inside.all():
                inside = tally.take(is_inside)
                risks = np.where(is_inside, fit_shift(inside)(tally.scores), tally.scores)
                accounts.append((Diagnosis("stretch", "auto", None, inside), risks))
    elif not tally.expected.any():
        return Diagnosis("level", "auto", None, tally)  # no shift can move a zero
    deviances = np.array([deviance(risks) for _, risks in accounts])
    # On many rows any difference is significant, so it must also be a fair part of the error.
    scale = max((deviance(tally.scores) - deviances.min()) / _LARGE_ERROR, 1)
    prices = [scale * _PRICES[account.way] for account, _ in accounts]
    return accounts[int(np.argmin(deviances + prices))][0]
