"""Rows of many classes at random: their folds, and a part of them that fits in memory."""

import zlib
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from calibrant.evidence.buckets import ClusterRoster
from calibrant.evidence.multiclass import ClassSample, ClassSource, concatenate
from calibrant.evidence.resampling import FOLDS
from calibrant.evidence.tally import Indices

# Of a file, so many scores are held in memory, or so many rows if that is more.
_HELD_SCORES, HELD_ROWS = 10_000_000, 100_000


def most_rows_held(scores_in_a_row: int) -> int:
    return max(_HELD_SCORES // scores_in_a_row, HELD_ROWS)


def _salt(chunk: ClassSample) -> int:
    """By which chunks of one length are not all treated alike."""
    return zlib.crc32(chunk.scores[:64].max(axis=1).astype(np.float32).tobytes())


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
    total, mass = np.sum(list(source.map_chunks(_size)), axis=0)
    rate = most / mass if total > most else None
    parts, of_rows = zip(*source.map_chunks(partial(_drawn, rate, folds)), strict=True)
    return Draw(concatenate(parts), np.concatenate(of_rows), int(total))


def _size(chunk: ClassSample) -> tuple[float, float]:
    return len(chunk), float(chunk.mass.sum())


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
