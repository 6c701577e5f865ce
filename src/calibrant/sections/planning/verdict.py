"""The rows on which a sound model is shown to be calibrated, found by trying the verdict."""

import math

import numpy as np

from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample, without_weightless
from calibrant.policy.scales import Floats, sigmoid
from calibrant.sections.audit.verdict.figures import measure
from calibrant.sections.audit.verdict.rule import judge, rows_for_a_sound_model, significance_for
from calibrant.stats.reliability.bins import adaptive_bin_edges
from calibrant.stats.reliability.limits import Limits
from calibrant.stats.sample_size import Risks

POWER = 0.8
# Trials in each round. The first ones only find the neighbourhood.
_ROUNDS = (30, 50, 200)
_MERGED = 4


def rows_for_verdict(risks: Risks, limits: Limits, resampling: Resampling) -> float:
    """The level's bound falls as the root of the rows, so each round can aim at the tolerance."""
    starts = np.arange(0, len(risks.shares), _MERGED)
    shares = np.add.reduceat(risks.shares, starts)
    scores = np.add.reduceat(risks.shares * sigmoid(risks.log_odds), starts) / shares
    rarer = float(min(shares @ scores, shares @ (1 - scores)))
    rows = rows_for_a_sound_model(rarer, limits.tolerance)
    random = np.random.default_rng([resampling.random_state, 6])
    for trials in _ROUNDS:
        sizes = random.multinomial(math.ceil(min(rows, 1e17)), shares / shares.sum(), trials)
        events = random.binomial(sizes, scores.clip(0, 1))
        counts = np.concatenate([events, sizes - events], axis=1).astype(np.float64)
        bounds = [_bound(scores, each, limits, resampling) for each in counts]
        # Aim a little beyond the power, which these few trials measure only roughly.
        reached = np.quantile(bounds, POWER + 0.04, method="higher")
        rows *= min(reached / limits.tolerance, 2) ** 2
    return float(rows)


def _bound(scores: Floats, counts: Floats, limits: Limits, resampling: Resampling) -> float:
    """The least tolerance that the level passes; infinite if something else bars a pass."""
    outcomes = np.repeat([True, False], len(scores))
    rows = without_weightless(Sample(outcomes, np.tile(scores, 2), counts=counts))
    found = measure(gather(rows, Request(resampling, more_edges=adaptive_bin_edges)), limits)
    judged = judge(found, limits, significance_for(resampling.confidence))
    is_barred = judged.failed or judged.suspect or math.isnan(found.upper_bound)
    return math.inf if is_barred else found.upper_bound
