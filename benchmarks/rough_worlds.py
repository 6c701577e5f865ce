"""Random models with rough errors, as populations whose truth can be worked out exactly.

The shapes in `UNSEEN`, and every seed but "tuning", had no part in setting any constant.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtr

_POINTS = np.linspace(-4.5, 4.5, 1200)
_SHARES = stats.norm.pdf(_POINTS) / stats.norm.pdf(_POINTS).sum()
_RAW_UP_TO = 30_000


@dataclass(frozen=True)
class World:
    """Scores in order, with the true risk at each and its share of the rows."""

    scores: np.ndarray
    risks: np.ndarray
    shares: np.ndarray
    is_tied: bool = False

    @cached_property
    def rarer(self):
        return min(self.shares @ self.risks, self.shares @ (1 - self.risks))

    @cached_property
    def level(self):
        return self.shares @ np.abs(self.risks - self.scores) / self.rarer

    @cached_property
    def _line(self):
        """The true slope, and its standard error on one row."""
        inner = (self.scores > 0) & (self.scores < 1)
        if inner.sum() < 2:
            return 1.0, np.inf
        x, w, q = logit(self.scores[inner]), self.shares[inner], self.risks[inner]
        terms, line = np.stack([x, np.ones(len(x))]), np.array([0, logit(w @ q / w.sum())])
        for _ in range(60):
            fitted = expit(line @ terms)
            inverse = np.linalg.pinv(terms * w * fitted * (1 - fitted) @ terms.T)
            line = line + np.clip(inverse @ terms @ (w * (q - fitted)), -0.5, 0.5)
        variance = w * (inverse[0] @ terms) ** 2 @ (q * (1 - 2 * fitted) + fitted**2)
        return line[0], np.sqrt(variance)

    def spread_excess(self, rows):
        """By how many standard errors the slope is beyond its limits."""
        slope, error = self._line
        return max(0.9 - slope, slope - 1 / 0.9) / error * np.sqrt(rows) if error < np.inf else -1

    def stretch_excess(self, rows):
        """The same for the worst of all runs of scores."""
        first, last = np.triu_indices(len(self.scores) + 1, 1)
        share, forecast, rate = (
            (totals := np.append(0, np.cumsum(self.shares * each)))[last] - totals[first]
            for each in (1, self.scores, self.risks)
        )
        counts = np.abs(rate - forecast) > 0.005 * self.rarer
        if not counts.any():
            return -1
        share, forecast, rate = share[counts], (forecast / share)[counts], (rate / share)[counts]
        side, slack = np.sign(rate - forecast), 0.005 * self.rarer / share
        by_odds = np.abs(expit(logit(forecast.clip(0, 1)) + side * np.log(1.5)) - forecast)
        excess = np.abs(rate - forecast) - np.maximum(by_odds, slack)
        limit = rate - side * excess
        variance = np.maximum(rate * (1 - rate), limit * (1 - limit))
        return float((excess * np.sqrt(rows * share / variance)).max())

    def is_within_limits(self):
        return self.level <= 0.1 and self.spread_excess(1) <= 0 and self.stretch_excess(1) <= 0

    def draw(self, rows, random, design="plain"):
        """Outcomes, scores and options. Many plain rows come aggregated, which is quicker."""
        if design == "plain" and rows > _RAW_UP_TO:
            sizes = random.multinomial(rows, self.shares)
            return random.binomial(sizes, self.risks), self.scores, {"rows": sizes}
        options, (place, luck) = {}, random.normal(size=(2, rows))
        if design.endswith("clusters"):
            count = int(design.split()[0])
            sizes = random.lognormal(0, 0.5, count)
            options["cluster"] = cluster = random.choice(count, rows, p=sizes / sizes.sum())
            place = np.sqrt(0.9) * place + np.sqrt(0.1) * random.normal(size=count)[cluster]
            luck = np.sqrt(0.95) * luck + np.sqrt(0.05) * random.normal(size=count)[cluster]
        at = np.minimum(np.searchsorted(np.cumsum(self.shares), ndtr(place)), len(self.shares) - 1)
        events, scores = ndtr(luck) < self.risks[at], self.scores[at]
        if not self.is_tied:
            scores = expit(logit(scores) + random.uniform(0, 1e-5, rows))
        if design == "exposure weights":
            options["sample_weight"] = random.lognormal(9, 1, rows)
        if design == "downsampled":
            kept = events | (random.random(rows) < 0.2)
            return events[kept], scores[kept], {"sample_weight": np.where(events[kept], 1.0, 5.0)}
        return events, scores, options


def _merged(scores, risks, shares, is_tied):
    distinct, cell = np.unique(scores, return_inverse=True)
    mass = np.bincount(cell, shares)
    return World(distinct, np.bincount(cell, shares * risks) / mass, mass, is_tied)


def perfect_world(rate, random):
    """Normal, heavy-tailed or two-humped log-odds; as they are, rounded, or in grades."""
    form = random.choice(["normal", "heavy", "humps"], p=[0.5, 0.3, 0.2])
    logits = _POINTS * random.uniform(0.7, 2)
    if form == "heavy":
        logits = stats.t.ppf(ndtr(_POINTS), 4).clip(-20, 20) * random.uniform(0.5, 1.2)
    if form == "humps":
        logits = logits + 3 * np.tanh(4 * (_POINTS + stats.norm.ppf(rate)))
    scores = expit(logits + brentq(lambda b: _SHARES @ expit(logits + b) - rate, -40, 40))
    ties = random.choice(["none", "rounded", "grades"], p=[0.6, 0.2, 0.2])
    if ties == "rounded":
        step = 0.01 if rate > 0.03 else 0.001
        scores = np.round(np.round(scores / step) * step, 3)
    if ties == "grades":
        grade = np.searchsorted(np.sort(random.uniform(-2, 2.8, random.integers(4, 15))), _POINTS)
        scores = (np.bincount(grade, _SHARES * scores) / np.bincount(grade, _SHARES).clip(1e-99))[
            grade
        ]
    return _merged(scores, scores, _SHARES, ties != "none")


def _between(along, random, narrowest, widest):
    width = np.exp(random.uniform(np.log(narrowest), np.log(widest)))
    start = random.uniform(0, 1 - width)
    return (along > start) & (along < start + width) | (
        along == along[np.abs(along - start).argmin()]
    )


def _tail(along, random):
    width = np.exp(random.uniform(np.log(0.01), np.log(0.25)))
    ends = (along <= max(width, along[0]), along >= min(1 - width, along[-1]))
    return ends[random.integers(2)]


def _staircase(along, logits, random):
    stair = np.searchsorted(np.sort(random.uniform(0, 1, random.integers(1, 6))), along)
    middles = np.array([np.median(logits[stair == k]) if k in stair else 0 for k in range(7)])
    return middles[stair] - logits


# Each gives the error in log-odds, from the place of a score among the events, and its log-odds.
SHAPES = {
    "shift": lambda along, logits, random: np.ones(len(along)),
    "slope": lambda along, logits, random: logits - np.interp(random.random(), along, logits),
    "step": lambda along, logits, random: along >= min(random.uniform(0.05, 0.95), along[-1]),
    "spike": lambda along, logits, random: _between(along, random, 0.005, 0.15),
    "tail": lambda along, logits, random: _tail(along, random),
    "staircase": _staircase,
    "wave": lambda along, logits, random: np.sin(
        random.uniform(4, 20) * along + 6 * random.random()
    ),
}
UNSEEN = {
    "sawtooth": lambda along, logits, random: (along * random.uniform(2, 12)) % 1 - 0.5,
    "twin spikes": lambda along, logits, random: (
        1.0 * _between(along, random, 0.01, 0.1) - _between(along, random, 0.01, 0.1)
    ),
    "random walk": lambda along, logits, random: np.interp(
        along, np.linspace(0, 1, 200), (walk := np.cumsum(random.standard_t(2, 200))) - walk.mean()
    ),
}


def family(shape, rate, random):
    """A function from the size of an error of this shape to the world that has it."""
    base, side = perfect_world(rate, random), random.choice([-1, 1])
    inner = base.scores.clip(rate / 1000, 1 - 1e-5)
    if shape == "override":
        # A rule gives a few rows one score, whatever the model said.
        score, share = (
            random.choice([0.5, 0.9, 0.99, rate, rate / 10]),
            rate * random.uniform(0.01, 0.3),
        )
        scores, shares = np.append(base.scores, score), np.append(base.shares * (1 - share), share)
        return lambda size: _merged(
            scores, np.append(base.risks, expit(logit(score) + side * size)), shares, base.is_tied
        )
    mass = base.shares * (0.8 * inner * (1 - inner) / (base.shares @ (inner * (1 - inner))) + 0.2)
    errors = (SHAPES | UNSEEN)[shape](np.cumsum(mass) - mass / 2, logit(inner), random) * 1.0
    errors = (
        errors * (1 if shape == "staircase" else side) / (np.sqrt(mass @ errors**2) or 1) ** 0.5
    )
    return lambda size: replace(base, risks=expit(logit(inner) + size * errors))


def edge_of(worlds, is_beyond):
    """The worlds on either side of the size at which this first holds; None if it never does."""
    low, high = 0, 0.02
    while not is_beyond(worlds(high)):
        low, high = high, 2 * high
        if high > 20:
            return None
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (low, middle) if is_beyond(worlds(middle)) else (middle, high)
    return worlds(low), worlds(high)
