"""The isotonic (CORP) reliability curve and its consistency band."""

import numpy as np

from calibrant.evidence.grids import quantile_cuts
from calibrant.evidence.resampling import Evidence
from calibrant.policy.scales import Floats
from calibrant.stats.recalibration.isotonic import rising_fits

_DRAWS = 200


def consistency_band(evidence: Evidence, scores: Floats) -> tuple[Floats, Floats]:
    """Where the isotonic curve would lie, at each score, if the scores were calibrated.

    Outcomes are drawn from the scores themselves (Dimitriadis, Gneiting and Jordan 2021).
    """
    cells, unit = evidence.cells, evidence.tally.unit
    if unit != 1 and cells.total / unit < 4 * len(cells):
        # Each cell must hold whole effective rows for a binomial draw to stand for it.
        shares = np.linspace(0, 1, max(int(cells.total / unit / 4), 1), endpoint=False)
        cells = cells.pooled(
            quantile_cuts(cells, cells.events_below + cells.non_events_below, shares)
        )
    rows = np.maximum(np.rint(cells.weights / unit), 1).astype(np.int64)
    random = np.random.default_rng([evidence.resampling.random_state, 4])
    rates = random.binomial(rows, cells.probabilities, (_DRAWS, len(cells))) / rows
    curves = rising_fits(rates, cells.weights)
    tail = (1 - evidence.confidence) / 2
    low, high = np.quantile(curves, [tail, 1 - tail], axis=0, method="weibull")
    return np.interp(scores, cells.scores, low), np.interp(scores, cells.scores, high)
