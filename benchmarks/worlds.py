"""Simulated populations whose true calibration map is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

# The population, as this many equally likely standard normal values.
NORMAL = ndtri((np.arange(40_000) + 0.5) / 40_000)


@dataclass(frozen=True)
class World:
    """Logits of the scores are normal, and `truth` turns one into the real probability."""

    centre: float
    spread: float
    truth: Callable

    def draw(self, rows, random):
        logits = random.normal(self.centre, self.spread, rows)
        return random.random(rows) < self.truth(logits), expit(logits)

    @cached_property
    def scores(self):
        return expit(self.centre + self.spread * NORMAL)

    @cached_property
    def risks(self):
        return self.truth(self.centre + self.spread * NORMAL)

    @property
    def rate(self):
        return self.risks.mean()

    @property
    def relative_error(self):
        return np.abs(self.risks - self.scores).mean() / min(self.rate, 1 - self.rate)

    def risk_at(self, score):
        return float(self.truth(logit(score)))

    def f1(self, threshold):
        flagged = self._tail(threshold)
        return 2 * flagged[0] / (flagged[1] + self.rate)

    def cost(self, threshold, ratio):
        found, flagged = self._tail(threshold)
        return flagged - found + ratio * (self.rate - found)

    @cached_property
    def _tails(self):
        """The events, and the rows, at or above each point of a fine grid."""
        z = np.linspace(-8, 8, 160_001)
        logits, density = self.centre + self.spread * z, np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        masses = np.array([density * self.truth(logits), density]) * (z[1] - z[0])
        return logits, masses[:, ::-1].cumsum(axis=1)[:, ::-1] - masses / 2

    def _tail(self, threshold):
        logits, tails = self._tails
        return [np.interp(logit(np.minimum(threshold, 1)), logits, tail) for tail in tails]

    def best(self, merit):
        """The threshold with the highest `merit`, and that merit."""
        thresholds = expit(self._tails[0])
        merits = merit(thresholds)
        return thresholds[np.argmax(merits)], merits.max()


def distortion(kind, size, centre, rate):
    """The true probability as a function of the score's logit. `size` 0 is a perfect model."""
    return {
        "perfect": lambda x: expit(x),
        "shifted": lambda x: expit(x + size),
        "shifted down": lambda x: expit(x - size),
        "over-confident": lambda x: expit(centre + 1 + (x - centre - 1) / (1 + size)),
        "tempered": lambda x: expit(x / (1 + size)),
        "asymmetric": lambda x: expit(
            np.logaddexp(0, x) * (1 + size) - np.logaddexp(0, -x) * (1 - size / 2) - size / 2
        ),
        "floored": lambda x: size * rate + (1 - size * rate - size / 4) * expit(x),
        "wavy": lambda x: expit(x + size * np.sin(2.2 * (x - centre) + 1)),
    }[kind]


@cache
def world(kind, rate, size, spread=1.2):
    """The world with this event rate and this much of this distortion."""

    def at(centre):
        return World(centre, spread, distortion(kind, size, centre, rate))

    return at(brentq(lambda centre: at(centre).rate - rate, -30, 15))


@cache
def world_with_error(kind, rate, relative_error):
    """The mean |true probability - score| is this share of the rarer outcome's rate."""
    if kind == "perfect":
        return world(kind, rate, 0.0)
    size = brentq(
        lambda size: world(kind, rate, size).relative_error - relative_error, 0, 3, xtol=1e-6
    )
    return world(kind, rate, size)
