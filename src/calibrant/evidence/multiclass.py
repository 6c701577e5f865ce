"""Rows with a score for each of many classes, and the binary samples that can be cut from them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.evidence import sample
from calibrant.evidence.remarks import Remarks
from calibrant.evidence.sample import Sample
from calibrant.evidence.source import Source, viewed
from calibrant.evidence.tally import Indices
from calibrant.policy.multiclass import SoftmaxMap, checked_cost_matrix, log_probabilities
from calibrant.policy.names import frame_columns
from calibrant.policy.scales import Floats, Scale

_SHORT_ROW = 32
BLOCK_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class ClassSample:
    """`truth` is the position of each row's class. `rows` has its weights, clusters and groups.

    The order of the classes is not stated where it is only that of named columns.
    """

    truth: Indices
    scores: Floats
    scale: Scale
    classes: tuple[Hashable, ...]
    rows: Sample
    is_order_stated: bool = True
    rivals: tuple[Floats, ...] = ()  # other models' scores
    are_logs: bool = False  # of probabilities, which logits need not be
    has_rescaled_rivals: bool = False

    streams = False

    def __post_init__(self) -> None:
        # NumPy is slow to work along many short rows, unless each column is stored whole.
        order: Any = "F" if len(self.classes) <= _SHORT_ROW else "C"
        vars(self).update(scores=np.asarray(self.scores, order=order))

    def first_chunk(self) -> ClassSample:
        return self

    def map_chunks[T](self, function: Callable[[ClassSample], T]) -> Iterator[T]:
        yield function(self)

    @property
    def n_bytes(self) -> int:
        """With the logarithms that it may come to hold."""
        return self.rows.n_bytes + 24 * len(self) + self.scores.nbytes * (2 + len(self.rivals))

    @property
    def block_rows(self) -> int:
        return max(BLOCK_VALUES // len(self.classes), 8192)

    @property
    def remarks(self) -> Remarks:
        return self.rows.remarks

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def mass(self) -> Floats:
        mass = self.rows.mass
        return np.ones(len(self)) if mass is None else mass

    @cached_property
    def log_probabilities(self) -> Floats:
        return self.scores if self.are_logs else log_probabilities(self.scores, self.scale)

    @cached_property
    def probabilities(self) -> Floats:
        return self.scores if self.scale == "probability" else np.exp(self.log_probabilities)

    def checked_costs(self, cost_matrix: Any) -> Floats | None:
        if not (cost_matrix is None or self.is_order_stated or frame_columns(cost_matrix)):
            raise InputError(
                f"cost_matrix may be in the order of the columns, {listed(self.classes, 6)}, or in "
                "sorted order. Say which with classes (--classes)."
            )
        return checked_cost_matrix(cost_matrix, self.classes)

    def take(self, rows: Any) -> ClassSample:
        scores, *rivals = (each[rows] for each in (self.scores, *self.rivals))
        own = self.rows.take(rows)
        return replace(self, truth=self.truth[rows], scores=scores, rivals=tuple(rivals), rows=own)

    def of_model(self, place: int) -> ClassSample:
        if place == 0:
            return replace(self, rivals=()) if self.rivals else self
        rival = replace(self, scores=self.rivals[place - 1], rivals=())
        return replace(rival, scale="logit", are_logs=True) if self.has_rescaled_rivals else rival

    def rescaled(self, scaling: SoftmaxMap) -> ClassSample:
        logs = scaling.log_probabilities(self.scores)
        return replace(self, scores=logs, scale="logit", are_logs=True)

    @cached_property
    def likeliest(self) -> Indices:
        if len(self.classes) > _SHORT_ROW:
            return np.asarray(self.scores.argmax(axis=1))
        # The place of the first highest score is the number of columns that come before it.
        places, is_before = np.zeros(len(self), np.uint8), np.ones(len(self), np.bool_)
        highest = self.scores.max(axis=1)
        for column in self.scores.T[:-1]:
            is_before &= column < highest
            places += is_before
        return places.astype(np.intp)

    def of_truth(self, table: Floats) -> Floats:
        """Each row's entry for its true class."""
        return table[np.arange(len(self)), self.truth]

    def of_class(self, place: int) -> Floats:
        return np.ascontiguousarray(self.probabilities[:, place])

    def top_label(self) -> Sample:
        """Is the likeliest class right as often as its probability says?"""
        confidence = self.probabilities.max(axis=1)
        return replace(self.rows, events=self.likeliest == self.truth, scores=confidence)

    def one_against_rest(self, place: int) -> Sample:
        return replace(self.rows, events=self.truth == place, scores=self.of_class(place))


type ClassSource = Source[ClassSample]


def top_labels(source: ClassSource) -> Source:
    return viewed(source, ClassSample.top_label)


def of_model(source: ClassSource, place: int) -> ClassSource:
    return viewed(source, partial(ClassSample.of_model, place=place))


def rescaled(source: ClassSource, scaling: SoftmaxMap) -> ClassSource:
    return viewed(source, partial(ClassSample.rescaled, scaling=scaling))


def concatenate(parts: Sequence[ClassSample]) -> ClassSample:
    if len(parts) == 1:
        return parts[0]
    return replace(
        parts[0],
        truth=np.concatenate([part.truth for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
        rivals=tuple(map(np.concatenate, zip(*(part.rivals for part in parts), strict=True))),
        rows=sample.concatenate([part.rows for part in parts]),
    )
