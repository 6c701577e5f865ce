"""Each family of the `auto` map's candidates pays for itself on a truth of its own.

The measure is rows x the excess log loss over the true map. A fit that is told the right form pays
about half a unit for each parameter. Each limit lies between what `auto` pays and what it would pay
without the family.
"""

import numpy as np
import pytest
from scipy.special import expit, ndtri, rel_entr

import calibrant as cb

NORMAL = ndtri((np.arange(2000) + 0.5) / 2000)


def excess_loss(truth, centre, spread, rows, runs, scale="probability"):
    """Margins are normal, and `truth` turns one into the real probability."""
    random, written = np.random.default_rng(0), expit if scale == "probability" else np.asarray
    new, excess = centre + spread * NORMAL, []
    risks = truth(new)
    for _ in range(runs):
        margins = random.normal(centre, spread, rows)
        fitted = cb.recalibrate(random.random(rows) < truth(margins), written(margins), scale=scale)
        forecasts = fitted(written(new))
        excess.append(np.mean(rel_entr(risks, forecasts) + rel_entr(1 - risks, 1 - forecasts)))
    return rows * np.mean(excess)


def asymmetric(x):
    return expit(1.5 * np.logaddexp(0, x) - 0.5 * np.logaddexp(0, -x))


# The truth; the margins' centre and spread; rows; runs; the limit.
PROBABILITIES = {
    "no map": (expit, -1, 1.5, 10_000, 20, 0.25),
    "shifts": (lambda x: expit(x - 1), -1, 1.5, 10_000, 40, 1.0),
    "temperatures": (lambda x: expit(0.6 * x), -2.5, 1.5, 10_000, 40, 0.7),
    "lines": (lambda x: expit(0.6 * x - 0.8), -2.5, 1.5, 20_000, 60, 1.45),
    "beta maps": (asymmetric, 0, 2.5, 10_000, 30, 1.9),
    "floors": (lambda x: 0.08 + 0.92 * expit(x), -2, 4, 10_000, 25, 1.25),
    "caps": (lambda x: 0.92 * expit(x), 2, 4, 10_000, 25, 1.25),
    "floors with caps": (lambda x: 0.08 + 0.84 * expit(x), 0, 5, 10_000, 15, 2),
    "floors under a line": (lambda x: 0.08 + 0.92 * expit(0.8 * x + 0.7), -2, 4, 10_000, 15, 5.3),
    "waves": (lambda x: expit(x + 0.3 * np.sin(3 * x)), 0, 1.5, 3_000, 15, 5.3),
    "waves on a line": (lambda x: expit(x - 1 + 0.3 * np.sin(3 * x)), 1, 2.5, 3_000, 40, 7.5),
}
RAW_SCORES = {
    "lines": (lambda x: expit(x / 5 - 1), 0, 15, 20_000, 30, 1.7),
    "curves": (lambda x: 0.1 + 0.6 * expit(x / 2), 0, 15, 3_000, 10, 8),
}


@pytest.mark.long
@pytest.mark.parametrize("family", PROBABILITIES)
def test_probabilities_are_mended_cheaply(family):
    *setting, limit = PROBABILITIES[family]
    assert excess_loss(*setting) < limit


@pytest.mark.parametrize("family", RAW_SCORES)
def test_raw_scores_are_mapped_cheaply(family):
    *setting, limit = RAW_SCORES[family]
    assert excess_loss(*setting, scale="raw") < limit
