"""Rows for the tests of guarantees, and the textbook quantities that several of them need."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import expit, logit

import calibrant as cb
from calibrant.evidence.gather import Request, gather
from calibrant.evidence.resampling import Resampling
from calibrant.evidence.sample import Sample

# One score in each of five uniform bins. So few are never pooled, which keeps references exact.
GRADES = np.array([0.05, 0.15, 0.35, 0.55, 0.85])
DESIGNS = ("plain", "weights", "clusters")


@dataclass(frozen=True)
class Rows:
    y: np.ndarray
    p: np.ndarray
    weights: np.ndarray | None = None
    clusters: np.ndarray | None = None

    @property
    def w(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def arguments(self):
        return {"y_true": self.y, "sample_weight": self.weights, "cluster": self.clusters}

    def interval(self, metric, **options):
        return cb.interval(metric, y_score=self.p, **self.arguments, **options)

    def evidence(self, **resampling):
        clusters = None if self.clusters is None else self.clusters.astype(np.uint32)
        sample = Sample(self.y == 1, self.p, weights=self.weights, clusters=clusters)
        return gather(sample, Request(Resampling(**resampling)))

    def by_unit(self, values):
        """Weighted sums over each independent unit: a cluster, or else a row."""
        weighted = self.w * values
        return weighted if self.clusters is None else np.bincount(self.clusters, weighted)

    @property
    def inflation(self):
        units = kish(self.by_unit(1))
        return units / (units - 1)

    @property
    def freedom(self):
        """The fewest of the effective events, non-events and clusters, less one."""
        if self.clusters is None:
            return min(kish(self.by_unit(self.y)), kish(self.by_unit(1 - self.y))) - 1
        rarer = self.y if self.mean(self.y) <= 0.5 else 1 - self.y
        return min(kish(self.by_unit(rarer)), kish(self.by_unit(1) ** 2)) - 1

    def t(self, level=0.975):
        return stats.t.ppf(level, self.freedom)

    def mean(self, values):
        return np.average(values, weights=self.w)

    def error_of_mean(self, values):
        """The sandwich standard error, widened by G / (G - 1) for G units."""
        sums = self.by_unit(values - self.mean(values))
        return np.linalg.norm(sums) / self.w.sum() * self.inflation

    def bootstrap_weights(self, resamples=4000):
        """Each row's weight in each resample of the plain bootstrap of units."""
        unit = np.arange(len(self.y)) if self.clusters is None else self.clusters
        size = unit.max() + 1
        times = np.random.default_rng(1).multinomial(size, np.full(size, 1 / size), resamples)
        return times[:, unit] * self.w


def kish(sizes):
    return sizes.sum() ** 2 / (sizes**2).sum()


def graded(design="plain", rows=400, shift=0.0, slope=1.0, seed=0):
    """Scores on `GRADES`. Clusters are twelve, differ in size, and each has luck of its own."""
    random = np.random.default_rng(seed)
    p = random.choice(GRADES, rows, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    log_odds, weights, clusters = shift + slope * logit(p), None, None
    if design == "weights":
        weights = random.lognormal(3, 0.7, rows)
    if design == "clusters":
        clusters = random.choice(12, rows, p=np.arange(6, 18) / 138)
        log_odds += random.normal(0, 0.8, 12)[clusters]
    return Rows((random.random(rows) < expit(log_odds)).astype(int), p, weights, clusters)


def counted(events, rows, scores):
    """So many events among so many rows at each score."""
    events, rows, scores = np.broadcast_arrays(np.atleast_1d(events), rows, scores)
    y = np.concatenate([np.arange(n) < k for k, n in zip(events, rows, strict=True)])
    return Rows(y.astype(int), np.repeat(scores, rows).astype(float))


def audited(events, rows, scores, **options):
    """The audit of an aggregated table. Verdicts need no resamples, so it takes the fewest."""
    events, rows, scores = np.broadcast_arrays(np.atleast_1d(events), rows, scores)
    return cb.audit(events, scores, rows=rows, n_resamples=20, **options).to_dict()


def ends(estimate):
    return estimate.low, estimate.high


def wilson_by_roots(rate, rows, critical):
    """The rates from which the one seen is `critical` standard errors away."""
    k = critical**2 / rows
    return tuple(np.sort(np.roots([1 + k, -2 * rate - k, rate**2])))
