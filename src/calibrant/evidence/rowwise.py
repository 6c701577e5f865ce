"""The noise of statistics that one tally cannot hold: several models, or many classes, on one row.

Each statistic is a weighted sum over rows of its influence. The sums of products that give their
covariance add up over chunks, as tables do.
"""

import numpy as np

from calibrant.cores import blocks
from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import ratio
from calibrant.policy.scales import Floats

_BLOCK_ROWS = 4096


def influence_sums(
    influences: Floats, sample: Sample, roster: ClusterRoster | None, seed: int
) -> Floats:
    """Sums by bucket under clusters, else of products by outcome. A statistic has a line each."""
    mass = sample.mass
    weighted = influences if mass is None else influences * mass
    if roster is not None and sample.clusters is not None:
        buckets = roster.buckets(sample.clusters, seed)
        return np.array([np.bincount(buckets, line, roster.size) for line in weighted], np.float64)
    once_more = influences if (weights := sample.weighting) is None else influences * weights
    of_events, of_all = sums = np.zeros((2, len(influences), len(influences)))
    for rows in blocks(len(sample), _BLOCK_ROWS):
        left, right, events = weighted[:, rows], once_more[:, rows], sample.events[rows]
        of_all += left @ right.T
        of_events += left.compress(events, axis=1) @ right.compress(events, axis=1).T
    of_all -= of_events
    return sums


def covariance(evidence: Evidence, sums: Floats) -> Floats:
    """Each outcome's share is corrected for its own degree of freedom, as DeLong's is."""
    if evidence.roster is not None:
        covariance: Floats = sums @ sums.T * evidence.inflation**2
        return covariance
    counts = np.array(evidence.tally.effective_counts)
    corrections = np.where(counts > 1, ratio(counts, counts - 1), 1)
    return np.tensordot(corrections, sums, axes=1)
