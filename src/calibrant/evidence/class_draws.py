"""Rows of many classes at random: their folds, and a part of them that fits in memory."""

import zlib
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.multiclass import ClassSample, ClassSource, concatenate
from calibrant.evidence.resampling import FOLDS
from calibrant.evidence.tally import Indices
from calibrant.policy.scales import Floats

# Of a file, so many scores are held in memory, or so many rows if that is more.
_HELD_SCORES, HELD_ROWS = 10_000_000, 100_000


def most_rows_held(scores_in_a_row: int) -> int:
    return max(_HELD_SCORES // scores_in_a_row, HELD_ROWS)


def _salt(chunk: ClassSample) -> int:
    """A seed of the chunk's own, so that chunks of one length do not share their luck."""
    tops = chunk.scores[:64].max(axis=1).astype(np.float32)
    return zlib.crc32(tops.tobytes() + chunk.truth[:4096].astype(np.int32).tobytes())


class Folds(NamedTuple):
    """A cluster's rows share a fold."""

    roster: ClusterRoster | None = None
    seed: int = 0
    of_a_stream: bool = False

    def of(self, chunk: ClassSample) -> Indices:
        if self.roster is not None and chunk.rows.clusters is not None:
            return self.roster.buckets(chunk.rows.clusters, self.seed) % FOLDS
        salt = _salt(chunk) if self.of_a_stream else 0
        return (np.random.default_rng([self.seed, 5 + salt]).permutation(len(chunk)) + salt) % FOLDS


class Draw(NamedTuple):
    """Some of the `total` rows, or all, and the fold of each."""

    rows: ClassSample
    folds: Indices
    total: int


def drawn_from(source: ClassSource, most: float, folds: Folds) -> Draw:
    """At `most` about so many rows. A row's chance goes by its weight, so no heavy one is lost."""
    if source.streams:
        most = min(most, most_rows_held(len(source.first_chunk().classes)))
    rows, masses = reduce(np.add, source.map_chunks(_by_magnitude))
    rate = _rate_that_draws(most, rows, masses) if rows.sum() > most else None
    parts, of_rows = zip(*source.map_chunks(partial(_drawn, rate, folds)), strict=True)
    return Draw(concatenate(parts), np.concatenate(of_rows), int(rows.sum()))


def _by_magnitude(chunk: ClassSample) -> Floats:
    """The rows, and their weight, in each quarter of a power of two that a weight can have."""
    magnitudes = np.asarray(chunk.mass, np.float64).view(np.int64) >> 50
    return np.array([np.bincount(magnitudes, each, 1 << 13) for each in (None, chunk.mass)])


def _rate_that_draws(most: float, rows: Floats, masses: Floats) -> float:
    """The chance for each unit of weight, given that no row is drawn more than once."""
    rows, masses = rows[masses > 0], masses[masses > 0]
    certain_from = np.append(0, (rows / masses)[::-1])
    drawn = [np.minimum(rate * masses, rows).sum() for rate in certain_from]
    return float(np.interp(most, drawn, certain_from))


def _drawn(rate: float | None, folds: Folds, chunk: ClassSample) -> tuple[ClassSample, Indices]:
    if rate is None:
        return chunk, folds.of(chunk)
    expected, random = rate * chunk.mass, np.random.default_rng([folds.seed, 6, _salt(chunk)])
    places = np.flatnonzero(random.random(len(chunk)) < expected)
    drawn, times = chunk.take(places), np.maximum(expected[places], 1)
    # Only a row that would have been drawn more than once still weighs more than the others.
    if drawn.rows.weights is not None:
        drawn = replace(drawn, rows=replace(drawn.rows, weights=times, counts=None))
    elif drawn.rows.counts is not None:
        drawn = replace(drawn, rows=replace(drawn.rows, counts=times))
    return drawn, folds.of(chunk)[places]
