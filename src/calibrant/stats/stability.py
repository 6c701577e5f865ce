"""How far a population has moved, by the measures of the ECB's 2019 validation instructions."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from calibrant.evidence.census import Shares
from calibrant.evidence.estimate import Estimate
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats
from calibrant.stats.reliability.significance import SMALLEST_P

_FEWEST_ROWS = 50


class Index(NamedTuple):
    """`noise` is the PSI that two such samples of one population would show, on average."""

    psi: Estimate
    p_value: float
    noise: float
    contributions: Floats


def freedom_of(*samples: Evidence) -> float:
    """Of a variance of shares, which only a few clusters leave in doubt."""
    clustered = (each.degrees_of_freedom for each in samples if each.cluster_table is not None)
    return min(clustered, default=1e9)


def _shortage(*samples: Shares) -> str | None:
    if (fewest := min(each.effective_rows for each in samples)) < _FEWEST_ROWS:
        return f"too few rows, {fewest:.2g} of the {_FEWEST_ROWS} needed"
    return next(filter(None, (each.evidence.cluster_shortage for each in samples)), None)


def _critical(now: Shares, then: Shares) -> float:
    freedom = freedom_of(now.evidence, then.evidence)
    return float(scipy.special.stdtrit(freedom, (1 + now.evidence.confidence) / 2))


def stability_index(now: Shares, then: Shares) -> Index:
    """Σ (now - then) ln(now / then). An empty range counts as half a row, to keep it finite."""
    new, old = (np.where(s.values > 0, s.values, 0.5 / s.rows.sum()) for s in (now, then))
    contributions = (new - old) * np.log(new / old)
    psi, confidence = float(contributions.sum()), now.evidence.confidence
    if reason := _shortage(now, then) or (len(new) < 2 and "all the rows are alike"):
        lone = Estimate(psi, confidence=confidence, reason=reason)
        return Index(lone, math.nan, math.nan, contributions)

    # Near zero the index is a quadratic form in the noise, and far from it a linear one.
    pooled = np.average([new, old], axis=0, weights=[now.effective_rows, then.effective_rows])
    form = (now.covariance + then.covariance) / np.sqrt(np.outer(pooled, pooled))
    noise, scatter = float(np.trace(form)), 2 * float((form**2).sum())
    slopes = np.log(new / old) + 1 - old / new, np.log(old / new) + 1 - new / old
    linear = sum(g @ each.covariance @ g for g, each in zip(slopes, (now, then), strict=True))
    growth = max(linear / psi if psi else 0, 2 * scatter / noise)

    # The true indices that lie within so many of their own errors of this one, less its noise.
    z_squared, centre = _critical(now, then) ** 2, psi - noise
    middle = centre + z_squared * growth / 2
    reach = math.sqrt(max(middle**2 - centre**2 + z_squared * scatter, 0))
    terms, freedom = 2 * noise**2 / scatter, freedom_of(now.evidence, then.evidence)
    p_value = float(scipy.special.fdtrc(terms, terms * freedom, psi / noise))
    low = max(middle - reach, 0) if p_value < 1 - confidence else 0
    estimate = Estimate(psi, low, max(middle + reach, psi, noise), confidence, "noise-corrected")
    return Index(estimate, max(p_value, SMALLEST_P), noise, contributions)


def variation(shares: Floats) -> float:
    """The coefficient of variation of the grades' shares."""
    return math.sqrt(len(shares) * ((shares - 1 / len(shares)) ** 2).sum())


def herfindahl(shares: Floats) -> float:
    """On the ECB's scale: 0 for even shares, and 1 when one grade holds all."""
    return float(1 + ratio(math.log(shares @ shares), math.log(len(shares))))


def herfindahl_change(now: Shares, then: Shares) -> Estimate:
    change, confidence = herfindahl(now.values) - herfindahl(then.values), now.evidence.confidence
    if reason := _shortage(now, then):
        return Estimate(change, confidence=confidence, reason=reason)
    variance = bias = 0.0
    for sign, each in ((1, now), (-1, then)):
        shares, noise = each.values, each.covariance
        scale = shares @ shares * math.log(len(shares))
        variance += (4 * shares @ noise @ shares + 2 * (noise**2).sum()) / scale**2
        bias += sign * np.trace(noise) / scale
    reach = _critical(now, then) * math.sqrt(variance)
    low, high = min(change - bias - reach, change), max(change - bias + reach, change)
    return Estimate(change, low, high, confidence, "delta method")


def concentration_p_value(now: Floats, then: Floats) -> float:
    """The ECB's test that concentration has risen. The number of rows plays no part in it."""
    current, initial = variation(now), variation(then)
    z = ratio(math.sqrt(len(now) - 1) * (current - initial), current * math.sqrt(0.5 + current**2))
    return float(scipy.special.ndtr(-z)) if current else math.nan


def bandwidths(moves: Floats) -> tuple[float, float]:
    """How far the rows moved that went to worse grades, then to better, of the furthest possible.

    `moves` has a line for each previous grade, and a column for each present one, best first.
    """
    places = np.arange(len(moves))
    steps, furthest = places - places[:, None], np.maximum(places, places[::-1])[:, None]
    worse, better = (
        float(ratio((moves * np.abs(steps))[side].sum(), (moves * furthest)[side].sum()))
        for side in (steps > 0, steps < 0)
    )
    return worse, better


def neighbour_deviates(shares: Shares, start: int, grades: int) -> Floats:
    """For each grade, the z by which fewer rows went there than to the next one nearer `start`."""
    far = np.arange(grades)
    near, noise = far - np.sign(far - start), shares.covariance
    variances = noise[near, near] + noise[far, far] - 2 * noise[near, far]
    errors = np.sqrt(np.where(variances > 1e-20, variances, np.nan))
    deviates: Floats = (shares.values[near] - shares.values[far]) / errors
    return deviates
