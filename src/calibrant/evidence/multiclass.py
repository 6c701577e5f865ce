"""Rows with a score for each of many classes, and the binary samples that can be cut from them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from calibrant.errors import InputError
from calibrant.evidence import sample
from calibrant.evidence.categories import MISSING, categorise
from calibrant.evidence.outcomes import listing, meaning
from calibrant.evidence.reading import read_sample
from calibrant.evidence.sample import Sample, require_rows
from calibrant.evidence.tally import Indices
from calibrant.policy.intake import Intake
from calibrant.policy.multiclass import log_probabilities
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import Locator, as_floats, position, refuse_rows

MAX_CLASSES = 2000


@dataclass(frozen=True, eq=False)
class ClassSample:
    """`truth` is the position of each row's class. `rows` has its weights, clusters and groups."""

    truth: Indices
    scores: Floats
    scale: Scale
    classes: tuple[Hashable, ...]
    rows: Sample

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

    def take(self, rows: Any) -> "ClassSample":
        return replace(
            self, truth=self.truth[rows], scores=self.scores[rows], rows=self.rows.take(rows)
        )

    def top_label(self) -> Sample:
        """Is the likeliest class right as often as its probability says?"""
        likeliest = self.scores.argmax(axis=1)
        confidence = self.probabilities[np.arange(len(self)), likeliest]
        return replace(self.rows, events=likeliest == self.truth, scores=confidence)

    def one_against_rest(self, place: int) -> Sample:
        column = np.ascontiguousarray(self.probabilities[:, place])
        return replace(self.rows, events=self.truth == place, scores=column)


def is_multiclass(y_score: Any, classes: Any) -> bool:
    shape = getattr(y_score, "shape", None)
    if shape is None and isinstance(y_score, list | tuple) and y_score:
        shape = (len(y_score), *np.shape(y_score[0]))
    return classes is not None or (shape is not None and len(shape) == 2 and shape[1] > 2)


def read_class_sample(
    y_true: Any,
    y_score: Any,
    classes: Sequence[Hashable] | None = None,
    *,
    scale: Scale = "probability",
    drop_missing: bool = False,
    name: Callable[[str], str] = str,
    where: Locator = position,
    **row_options: Any,
) -> ClassSample:
    for binary_only in ("pos_label", "rows", "fp_cost", "fn_cost"):
        if row_options.pop(binary_only, None) is not None:
            raise InputError(f"{binary_only} is for two classes, not for a score for each class.")
    scores, labels = as_floats(y_score, name("y_score")), categorise(y_true, name("y_true"))
    order = _class_order(classes, scores, name("y_score"))
    places = {meaning(label): place for place, label in enumerate(order)}
    known = np.array([places.get(meaning(level), MISSING) for level in labels.levels] + [0])
    if (known == MISSING).any():
        stranger = labels.levels[int(np.argmin(known))]
        refuse_rows(
            known[labels.codes] == MISSING,
            f"{name('y_true')} is not one of the classes {listing(order)} (it is {stranger!r})",
            where,
            "Name the class of each score column, in order, with classes (--classes).",
        )

    # The binary door checks all that is not about classes; row numbers show which rows it kept.
    numbers = np.arange(len(scores), dtype=np.float64)
    numbers[np.isnan(scores.sum(axis=1))] = np.nan
    outcomes = np.where(labels.codes == MISSING, np.nan, 0)
    rows = read_sample(
        outcomes,
        numbers,
        scale="raw",
        drop_missing=drop_missing,
        name=name,
        where=where,
        **row_options,
    )
    require_rows(len(rows), rows.dropped)
    kept = rows.scores.astype(np.intp)
    scores = scores if len(kept) == len(scores) else scores[kept]
    scores = Intake().read_classes(
        scores, scale, order, name("y_score"), lambda index: where(int(kept[index]))
    )
    rows = replace(rows, scale="probability", non_event=None)
    return ClassSample(known[labels.codes[kept]], scores, scale, order, rows)


def _class_order(classes: Any, scores: Floats, name: str) -> tuple[Hashable, ...]:
    if scores.ndim != 2 or not 2 <= scores.shape[1] <= MAX_CLASSES:
        raise InputError(
            f"{name} must have a column for each of 2 to {MAX_CLASSES:,} classes; got shape "
            f"{scores.shape}."
        )
    if classes is None:
        return tuple(range(scores.shape[1]))
    order = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    if len(order) != scores.shape[1] or len(set(map(meaning, order))) != len(order):
        raise InputError(
            f"classes must name each of the {scores.shape[1]} columns of {name} once; got "
            f"{listing(order)}."
        )
    return order


def concatenate(parts: Sequence[ClassSample]) -> ClassSample:
    return replace(
        parts[0],
        truth=np.concatenate([part.truth for part in parts]),
        scores=np.concatenate([part.scores for part in parts]),
        rows=sample.concatenate([part.rows for part in parts]),
    )
