"""The noise that censoring adds to a weighted sum, given that its weights are estimated.

Estimated weights make up for exactly the rows that were lost. So a sum varies with how far each
row is from the typical one that took on their weight, and not with the row's own value. This is
the influence function of Robins and Rotnitzky (1992), with one such typical row for all times and
strata, which can only overstate the noise.
"""

from typing import Any

import numpy as np

from calibrant.evidence.sample import Sample
from calibrant.policy.scales import Floats


def censoring_sums(rows: Sample) -> tuple[Floats, Floats]:
    """By row: how it counts toward the typical row, and how toward the added variance."""
    uplifts, mass = rows.uplifts, rows.mass
    assert uplifts is not None
    assert mass is not None
    borrowed = mass * (uplifts - 1)
    return borrowed, borrowed if rows.weights is None else borrowed * rows.weights


def typical(borrowed_sum: Any, borrowed: float) -> Any:
    return borrowed_sum / borrowed if borrowed > 0 else np.zeros_like(borrowed_sum)


def saving(typical: Any, added_sum: Any, added: float) -> Any:
    """By how much less a sum of centred values varies than it would under known weights."""
    return typical * (2 * added_sum - typical * added)


def net_variance(variance: Any, saved: Any) -> Any:
    """Few clusters may by chance show less variance than there is to save."""
    return np.maximum(variance - saved, variance / 4)
