"""Passes over scores for many classes: in small blocks, and class by class."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain

import numpy as np

from calibrant.cores import blocks, side_by_side
from calibrant.evidence.counting import count
from calibrant.evidence.gather import Request, gather, gather_parts
from calibrant.evidence.memo import forget
from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import viewed
from calibrant.evidence.tally import Tally
from calibrant.policy.categories import Categories

_BLOCK_VALUES = 2**19
_CLASSES_IN_A_PASS = 100


def by_blocks[T](source: ClassSource, function: Callable[[ClassSample], T]) -> Iterator[T]:
    """As `map_chunks`, in pieces so small that working on all their scores takes little memory."""
    return chain.from_iterable(source.map_chunks(partial(_in_blocks, function)))


def _in_blocks[T](function: Callable[[ClassSample], T], chunk: ClassSample) -> list[T]:
    pieces = blocks(len(chunk), max(_BLOCK_VALUES // len(chunk.classes), 8192))
    return list(side_by_side(lambda rows: function(chunk.take(rows)), pieces))


def class_evidence(source: ClassSource, request: Request) -> Iterator[tuple[int, Evidence]]:
    """Of each class against the rest, a few at a time, since there may be a thousand."""
    first = source.first_chunk()
    places = range(len(first.classes))
    if not source.streams:
        for place in places:
            yield place, (evidence := gather(first.one_against_rest(place), request))
            forget(evidence)
        return
    for some in batched(places, _CLASSES_IN_A_PASS, strict=False):
        rows = viewed(source, partial(_as_rivals, some))
        found = gather_parts(rows, request, partial(_each_against_rest, some))
        for place in some:
            yield place, (evidence := found.pop(place))
            forget(evidence)


def class_tallies(source: ClassSource) -> Iterator[tuple[int, Tally]]:
    if source.streams:
        found = class_evidence(viewed(source, _unclustered), Request())
        return ((place, evidence.tally) for place, evidence in found)
    rows = source.first_chunk()
    return ((place, count(rows.one_against_rest(place))) for place in range(len(rows.classes)))


def _unclustered(chunk: ClassSample) -> ClassSample:
    return replace(chunk, rows=replace(chunk.rows, clusters=None))


def _as_rivals(places: Sequence[int], chunk: ClassSample) -> Sample:
    """These classes' scores ride as those of rival models, and the truth as a grouping."""
    truth = {"truth": Categories(chunk.truth, chunk.classes)}
    return replace(chunk.rows, rivals=chunk.probabilities[:, list(places)], groupings=truth)


def _each_against_rest(places: Sequence[int], rows: Sample) -> dict[Hashable, Sample]:
    truth, plain = rows.groupings["truth"].codes, replace(rows, rivals=None, groupings={})
    return {
        place: replace(plain, events=truth == place, scores=np.ascontiguousarray(scores))
        for place, scores in zip(places, rows.models[1:], strict=True)
    }
