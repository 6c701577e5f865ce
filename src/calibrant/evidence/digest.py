"""A number that tells one set of rows from another, in any order, precision and chunks."""

import numpy as np

from calibrant.evidence.sample import Sample

# The multipliers of SplitMix64 (Steele, Lea and Flood 2014).
_MIXERS = np.array([0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)


def digest(sample: Sample) -> int:
    """The sum of each row's hash of its outcome and score. Weights take no part."""
    with np.errstate(over="ignore"):
        keys = (sample.scores.astype(np.float32) + 0).view(np.uint32).astype(np.uint64)
    keys += keys + sample.events + np.uint64(1)
    for mixer in _MIXERS:
        keys *= mixer
        keys ^= keys >> np.uint64(31)
    if sample.counts is not None:
        keys *= sample.counts.astype(np.uint64)
    return int(keys.sum())
