"""Columns of scores are read by their names: which column belongs to which class."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence, Set
from itertools import product, takewhile
from typing import Any

import numpy as np

from calibrant.errors import InputError, listed, quoted
from calibrant.policy.labels import fold, meaning, places_of, spell
from calibrant.policy.scores import SPARK_VECTOR

ColumnNames = str | Collection[str]
_LONGEST_AFFIX = 60


def frame_columns(frame: Any) -> list[tuple[str, Any]] | None:
    """The name and values of each column of a frame, a record or a list of records; else None."""
    if type(frame) is np.ndarray and not frame.dtype.names:
        return None
    for fetch in ("to_arrow_table", "read_all", "_asdict"):  # a query, a stream, a named tuple
        if hasattr(frame, fetch):
            return frame_columns(getattr(frame, fetch)())
    if isinstance(frame, Mapping) or (hasattr(frame, "iloc") and frame.ndim == 2):
        return [(str(name), values) for name, values in frame.items()]
    if hasattr(frame, "get_columns"):
        return [(values.name, values) for values in frame.get_columns()]
    if hasattr(frame, "column_names"):
        return list(zip(frame.column_names, frame.columns, strict=True))
    if isinstance(frame, list | tuple):
        return _of_records(frame)
    kind = getattr(frame, "dtype", None)
    if isinstance(kind, np.dtype):
        return [(name, frame[name]) for name in kind.names] if kind.names else None
    if hasattr(kind, "fields") and not set(frame.struct.fields) >= SPARK_VECTOR:
        return frame_columns(frame.struct.unnest())
    return None


def _of_records(rows: Sequence[Any]) -> list[tuple[str, Any]] | None:
    def fields(row: Any) -> dict[str, object]:
        named = row.to_dict() if hasattr(row, "iloc") else row
        return {} if isinstance(row, list) else dict(frame_columns(named) or ())

    names = fields(rows[0]).keys() if rows else None
    if not names or names >= SPARK_VECTOR:
        return None
    records = list(map(fields, rows))
    return [(name, [record.get(name) for record in records]) for name in names]


def are_placeholders(frame: Any, names: Sequence[str]) -> bool:
    """Whether these are the names that pandas or Polars give to columns that have none."""
    form = "column_{}" if hasattr(frame, "get_columns") else "{}"
    return all(name == form.format(place) for place, name in enumerate(names))


def find_column(name: str, names: Sequence[str], table: str) -> int:
    """The position of `name`: its exact spelling, or else the same but for case and spaces."""
    found = [at for at, other in enumerate(names) if other == name] or [
        at for at, other in enumerate(names) if fold(other) == fold(name)
    ]
    if not found:
        known = listed(other for other in names if other.strip())
        raise InputError(f"{table} has no column {quoted(name)}. Its columns are {known}.")
    if len(found) > 1:
        places = " and ".join(str(at + 1) for at in found[:2])
        raise InputError(
            f"{table} has more than one column named {quoted(name)} (columns {places}). Rename one."
        )
    return found[0]


def stems(names: Sequence[str]) -> Iterator[list[str]]:
    """The names less some of what they all start and end with, as `prob_` is; shortest first."""
    head, tail = _shared_letters(names), _shared_letters([name[::-1] for name in names])
    for start, end in sorted(product(range(head + 1), range(tail + 1)), key=sum, reverse=True):
        yield [name[start : len(name) - end] for name in names]


def _shared_letters(names: Sequence[str]) -> int:
    starts = zip(*(name[:_LONGEST_AFFIX] for name in names), strict=False)
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, starts)))


def _as_in_a_name(label: Hashable) -> Hashable:
    """In a column's name, "high risk" becomes high_risk or high.risk."""
    said = meaning(label)
    return re.sub(r"[\W_]+", " ", said).strip() if isinstance(said, str) else said


def named_places(labels: Sequence[Hashable], stem: Sequence[str]) -> list[int | None]:
    return places_of(labels, stem, _as_in_a_name)


def match(names: Sequence[str], labels: Sequence[Hashable]) -> tuple[list[str], list[int]] | None:
    """The stems of the names, and each label's place among them, if every label has one."""
    for stem in stems(names):
        places = [place for place in named_places(labels, stem) if place is not None]
        if len(places) == len(labels):
            return stem, places
    return None


def are_numbered(names: Sequence[str]) -> bool:
    """Whether they count 0, 1, 2 and so on, which may say no more than their places do."""
    found = match(names, range(len(names)))
    return found is not None and found[1] == list(range(len(names)))


def misplaced(names: Sequence[str], expected: Mapping[Hashable, int]) -> str | None:
    """A name that mentions a label which is expected in another column."""
    for stem in stems(names):
        for place, own in zip(named_places(list(expected), stem), expected.values(), strict=True):
            if place not in (None, own):
                return names[place]
    spaced = list(map(_words, names))
    for words, own in zip(map(_words, map(spell, expected)), expected.values(), strict=True):
        if words.strip() and words not in spaced[own]:
            mentioning = (name for name, each in zip(names, spaced, strict=True) if words in each)
            if name := next(mentioning, None):
                return name
    return None


def _words(name: str) -> str:
    """Its words and numbers, each between spaces."""
    return " ".join(["", *re.findall(r"[^\W\d_]+|\d+", fold(name)), ""])


def columns_of_classes(names: Sequence[str], classes: Sequence[Hashable]) -> list[int] | None:
    """Each class's column by its name; None if the names say nothing against the order."""
    found = match(names, classes)
    if found and len(set(found[1])) == len(classes):
        if found[1] != sorted(found[1]) and are_numbered(names):
            raise InputError(
                f"The columns {listed(names, 6)} may be numbered by their place or by their class, "
                f"and the classes are in the order {listed(classes, 6)}. Give the columns the "
                "same order as the classes, or rename them."
            )
        return found[1]
    worded = {label: at for at, label in enumerate(classes) if isinstance(meaning(label), str)}
    if name := misplaced(names, worded):
        raise InputError(
            f"The column {quoted(name)} is named for another class than the one at its place in "
            f"{listed(classes, 6)}. Name every column after its class, or put them in that order."
        )
    return None


def columns_to_take(
    names: Sequence[str], fitted_on: Sequence[str], classes: Sequence[Hashable]
) -> list[int] | None:
    """Which of these columns a map takes, in its order; None if their names do not say."""
    present = set(map(fold, names))
    if fitted_on and all(fold(name) in present for name in fitted_on):
        return [find_column(name, names, "scores") for name in fitted_on]
    if len(names) == 1 and len(fitted_on) == 2 and fold(fitted_on[classes[0] != 0]) in present:
        raise InputError(
            f"{quoted(names[0])} is the column of the other outcome, not of the event."
        )
    if len(names) != len(classes):
        return None
    if found := columns_of_classes(names, classes):
        return found
    if any(fold(old) in present - {fold(new)} for old, new in zip(fitted_on, names, strict=False)):
        raise InputError(
            f"The columns {listed(names, 6)} are partly those that were fitted on, "
            f"{listed(fitted_on, 6)}, in another order. Give them all the same names."
        )
    return None


def in_order(
    names: ColumnNames, fitted_on: Sequence[str], classes: Sequence[Hashable]
) -> list[str]:
    """The columns that a map takes: by their names where those say, or else as they come."""
    given = distinct_names(names)
    places = columns_to_take(given, fitted_on, classes)
    return given if places is None else [given[place] for place in places]


def distinct_names(names: ColumnNames) -> list[str]:
    every = [names] if isinstance(names, str) else names
    is_ordered = isinstance(every, Collection) and not isinstance(every, Set)
    if not (is_ordered and all(isinstance(name, str) for name in every)):
        raise InputError(f"Give a column's name, or a list of names; got {names!r}.")
    given = list(every)
    if len(set(given)) < len(given):
        raise InputError(f"The columns {listed(given, 6)} name one column twice.")
    return given
