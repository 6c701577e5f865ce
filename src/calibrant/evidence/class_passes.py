"""Passes over scores for many classes: class by class."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched

from calibrant.evidence.counting import count
from calibrant.evidence.gather import Division, Request, gather, gather_from_any
from calibrant.evidence.memo import forget
from calibrant.evidence.multiclass import ClassSample, ClassSource
from calibrant.evidence.resampling import Evidence
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import viewed
from calibrant.evidence.tally import Tally

_CLASSES_IN_A_PASS = 100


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
        [found] = gather_from_any(source, [Division(request, partial(_each_against_rest, some))])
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


def _each_against_rest(places: Sequence[int], rows: ClassSample) -> dict[Hashable, Sample]:
    return {place: rows.one_against_rest(place) for place in places}
