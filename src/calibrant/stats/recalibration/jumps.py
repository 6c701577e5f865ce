"""Where the risk jumps, as it does in a tree, under a rule, or between the bands of a scorecard."""

import numpy as np

from calibrant.evidence.memo import once
from calibrant.evidence.tally import Tally, running_total
from calibrant.policy.scales import Floats, logit, margins, sigmoid, softplus
from calibrant.stats.recalibration.axis import axis_of
from calibrant.stats.recalibration.isotonic import step_bounds
from calibrant.stats.recalibration.logistic import fit_logistic

MOST_JUMPS = 6
# A smaller score statistic than this could not pay for the choice of its place.
_LEAST_STATISTIC = 9.0
SPREAD = 1.5  # of a jump's prior, in log-odds


@once
def find_jumps(tally: Tally) -> Floats:
    """The scores at which a stiff curve most needs a jump, the most needed first.

    A rising fit's best jumps are among those of the isotonic fit, so only these are tried.
    """
    axis = axis_of(tally)
    if not tally.has_both_outcomes or len(axis.cells) < 4:
        return np.empty(0)
    places = tally.cuts[step_bounds(tally)[1:-1]]
    cells = tally.pooled(np.concatenate([axis.cells.cuts, places]))
    events, weights = cells.events / tally.unit, cells.weights / tally.unit
    margin = margins(cells.scores, cells.scale)
    waves = 0.3 * np.cos(np.pi * np.arange(1, 4)[:, None] * axis.blend(margin))
    curve = np.vstack([np.full(len(cells), 2.0), 2 * axis.standard(margin), waves])
    starts, order = np.searchsorted(cells.cuts, places), np.arange(len(cells))
    rate, chosen = float(logit(events.sum() / weights.sum())), list[int]()
    while len(starts):
        terms = np.vstack([curve, *(SPREAD * (order >= start) for start in chosen)])
        fit = fit_logistic(terms, rate, events, weights, ridge=1, tolerance=0.05)
        for place, size in enumerate(SPREAD * fit.coefficients[len(curve) :]):
            # Now that its size is known, the likelihood itself says where it goes.
            without = fit.log_odds - size * (order >= chosen[place])
            gains = events * size - weights * (softplus(without + size) - softplus(without))
            chosen[place] = int(starts[np.argmin(running_total(gains)[starts])])
        fitted = sigmoid(fit.log_odds)
        information = weights * fitted * (1 - fitted)
        sums = running_total(
            np.vstack([events - weights * fitted, information, terms * information])
        )
        score, variance, *shared = sums[:, -1:] - sums[:, starts]
        variance -= (np.array(shared) * np.linalg.solve(fit.hessian, shared)).sum(axis=0)
        statistics = np.where(
            np.isin(starts, chosen) | (score < 0), 0, score**2 / (variance + SPREAD**-2)
        )
        if statistics.max() < _LEAST_STATISTIC or len(chosen) == MOST_JUMPS:
            break
        chosen.append(int(starts[np.argmax(statistics)]))
    return cells.cuts[list(dict.fromkeys(chosen))]


def place_prior(tally: Tally) -> float:
    """The prior of one place for a jump. A place is known to within some ten of the rarer rows."""
    return 1 / max(min(len(tally) - 1, min(tally.effective_counts) / 10), 2)
