"""Rows with a score for each of many classes, and the binary samples that can be cut from them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from calibrant.errors import InputError, listed
from calibrant.evidence import sample
from calibrant.evidence.sample import Sample
from calibrant.evidence.tally import Indices
from calibrant.policy.multiclass import SoftmaxMap, checked_cost_matrix, log_probabilities
from calibrant.policy.names import frame_columns
from calibrant.policy.scales import Floats, Scale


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

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def mass(self) -> Floats:
        mass = self.rows.mass
        return np.ones(len(self)) if mass is None else mass

    @cached_property
    def log_probabilities(self) -> Floats:
        return log_probabilities(self.scores, self.scale)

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

    def by_model(self) -> list[ClassSample]:
        return [replace(self, scores=each, rivals=()) for each in (self.scores, *self.rivals)]

    def rescaled(self, scaling: SoftmaxMap) -> ClassSample:
        return replace(self, scores=scaling.log_probabilities(self.scores), scale="logit")

    def top_label(self) -> Sample:
        """Is the likeliest class right as often as its probability says?"""
        likeliest = self.scores.argmax(axis=1)
        confidence = self.probabilities[np.arange(len(self)), likeliest]
        return replace(self.rows, events=likeliest == self.truth, scores=confidence)

    def one_against_rest(self, place: int) -> Sample:
        column = np.ascontiguousarray(self.probabilities[:, place])
        return replace(self.rows, events=self.truth == place, scores=column)


def concatenate(parts: Sequence[ClassSample]) -> ClassSample:
    return replace(
        parts[0],
        truth=np.concatenate([part.truth for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
        rivals=tuple(map(np.concatenate, zip(*(part.rivals for part in parts), strict=True))),
        rows=sample.concatenate([part.rows for part in parts]),
    )
