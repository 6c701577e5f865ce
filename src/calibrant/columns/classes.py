"""Many classes: which class each column of scores is for, and which each row belongs to."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from calibrant.columns.column import Column
from calibrant.columns.roles import Conventions
from calibrant.errors import InputError, listed, quoted
from calibrant.evidence.tally import Indices
from calibrant.policy.categories import MISSING, Categories
from calibrant.policy.labels import places_of, plain_label, spell
from calibrant.policy.names import columns_to_take, match, misplaced
from calibrant.policy.scores import MAX_CLASSES, Numbers, refuse_rows

_NAME_THEM = "Name the class of each score column, in order, with classes (--classes)."


def checked_classes(classes: Any) -> tuple[Hashable, ...]:
    if isinstance(classes, str | Set | Mapping) or not isinstance(classes, Iterable):
        raise InputError(f"classes must list the classes in order; got {classes!r}.")
    order = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    if not all(isinstance(label, Hashable) for label in order):
        raise InputError("classes must hold one plain label for each column.")
    if len(set(order)) < len(order) or len(set(map(spell, order))) < len(order):
        raise InputError(f"classes must name each column once; got {listed(order, 6)}.")
    return order


class ClassScores(NamedTuple):
    """One model's table, with the class of each of its columns, and their names if these tell."""

    table: Numbers
    classes: tuple[Hashable, ...]
    names: tuple[str, ...] | None
    title: str

    def ordered_as(self, other: ClassScores) -> Numbers:
        if self.classes == other.classes:
            return self.table
        places: Any = places_of(other.classes, self.classes)
        if None in places or len(self.classes) != len(other.classes):
            raise InputError(
                f"The models must have the same classes: {other.title} has "
                f"{listed(other.classes, 6)}, and {self.title} {listed(self.classes, 6)}."
            )
        return self.table[:, places]


def class_scores(
    table: Numbers,
    names: tuple[str, ...] | None,
    column: Column,
    labels: Categories,
    truth: Column,
    conventions: Conventions,
) -> ClassScores:
    if table.ndim != 2 or not 2 <= table.shape[1] <= MAX_CLASSES:
        raise InputError(
            f"{column.title} must have a column for each of 2 to {MAX_CLASSES:,} classes; got "
            f"shape {table.shape}."
        )
    classes = conventions.classes or classes_in_names(
        names, table.shape[1], conventions.labels or labels.levels, truth
    )
    if len(classes) != table.shape[1]:
        raise InputError(
            f"classes must name each of the {table.shape[1]} columns of {column.title} once; got "
            f"{listed(classes, 6)}."
        )
    fitted_on = conventions.intake.columns
    if names and conventions.classes and (order := columns_to_take(names, fitted_on, classes)):
        table, names = table[:, order], tuple(names[place] for place in order)
    return ClassScores(table, classes, names, column.title)


def classes_in_names(
    names: Sequence[str] | None, width: int, labels: Sequence[Hashable], truth: Column
) -> tuple[Hashable, ...]:
    """The class of each column: the label that it is named for, or else 0, 1, 2 and so on."""
    are_texts = truth.is_typed and any(isinstance(label, str) for label in labels)
    if names and (found := match(names, labels)):
        stems, places = found
        # Of several spellings of one label, any row order must pick the same.
        seen = dict(sorted(zip(places, labels, strict=True), key=lambda pair: spell(pair[1])))
        classes = (seen.get(at, stem) for at, stem in enumerate(stems))
        return checked_classes(map(str if are_texts else plain_label, classes))
    default = tuple(range(width))
    places_by_default = zip(labels, places_of(labels, default), strict=True)
    expected = {label: place for label, place in places_by_default if place is not None}
    if names and (name := misplaced(names, expected)):
        raise InputError(
            f"The column {quoted(name)} is named for a label, but the columns {listed(names, 6)} "
            f"do not match all of the labels {listed(map(plain_label, labels), 6)}. {_NAME_THEM}"
        )
    if are_texts and expected and not are_sorted(list(map(str, default))):
        raise InputError(
            f"{truth.title} holds numbers as text, among which '10' sorts before '2', so the order "
            f"of the columns is not clear. {_NAME_THEM}"
        )
    return default


def are_sorted(classes: Sequence[Any]) -> bool:
    try:
        return list(classes) == sorted(classes)
    except TypeError:
        return False


def read_truth(labels: Categories, classes: Sequence[Hashable], column: Column) -> Indices:
    """The place of each row's class, or `MISSING`."""
    places = places_of(labels.levels, classes)
    if None in places:
        stranger = plain_label(labels.levels[places.index(None)])
        refuse_rows(
            np.array([*(place is None for place in places), False])[labels.codes],
            f"{column.title} is not one of the classes {listed(classes, 6)} (it is {stranger!r})",
            column.where,
            _NAME_THEM,
        )
    return np.array([*places, MISSING], np.intp)[labels.codes]
