"""Reading outcomes: which rows are events, without ever guessing which label that is."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibrant.columns.column import Column
from calibrant.columns.groups import read_keys
from calibrant.cores import by_block
from calibrant.errors import InputError, listed
from calibrant.evidence.remarks import NO_REMARKS, Remarks
from calibrant.policy.categories import MISSING, Categories, concatenate
from calibrant.policy.labels import NO_VALUE, fold, meaning, plain_label, spell
from calibrant.policy.names import are_numbered, match
from calibrant.records import Absent

_SWAPPED = "Are outcomes and scores swapped?"


class Events(NamedTuple):
    """`event` and `non_event` are what the labels mean. Some rows show no non-event."""

    events: NDArray[np.bool_]
    missing: NDArray[np.bool_] | None = None
    event: Hashable = 1
    non_event: Hashable | None = 0
    # Where the event stands among the sorted labels, as in the columns of predict_proba.
    sorted_place: int | None = 1
    remarks: Remarks = NO_REMARKS
    competing: NDArray[np.bool_] | Absent = None


def read_labels(column: Column, known: Iterable[Hashable] = ()) -> Categories:
    """Text such as "NA" is a missing label, unless it is `known` to be one."""
    values = column.values
    if isinstance(values, np.ndarray) and values.shape[1:] > (1,):
        raise InputError(
            f"{column.title} must be one label a row; got shape {values.shape}. {_SWAPPED} "
            "Outcomes come first."
        )
    meant = set(map(meaning, known))

    def label(value: Hashable) -> Hashable | None:
        is_blank = isinstance(value, str) and re.fullmatch(NO_VALUE, fold(value))
        return None if is_blank and meaning(value) not in meant else value

    return column.categories().renamed(label)


def read_outcomes(column: Column, pos_label: Hashable | None) -> Events:
    values = column.values
    if pos_label is None and type(values) is np.ndarray and values.ndim == 1:
        if values.dtype.kind == "b":
            return Events(values, non_event=None if values.all() else 0)
        if values.dtype.kind in "iuf":
            events = np.empty(len(values), np.bool_)

            def are_binary(rows: slice) -> bool:
                ones = np.equal(values[rows], 1, out=events[rows])
                return bool(np.count_nonzero(ones) == np.count_nonzero(values[rows]))

            if all(by_block(are_binary, len(values))):
                return Events(events, non_event=None if events.all() else 0)
    if not isinstance(pos_label, Hashable):
        raise InputError(f"pos_label must be one label; got {pos_label!r}.")
    return events_among(read_labels(column, [pos_label]), pos_label, column)


def events_among(labels: Categories, pos_label: Hashable | None, column: Column) -> Events:
    name, meant = column.title, labels.renamed(meaning)
    meanings = set(meant.levels)

    def shown(most: int = 6) -> str:
        return listed(map(plain_label, labels.levels), most)

    has_fractions = any(isinstance(each, float) and each % 1 for each in meanings)
    if has_fractions and (pos_label is None or len(meanings) > 2):
        raise InputError(
            f"{name} holds fractions such as {shown(3)}, not outcomes. {_SWAPPED} Events come "
            "first."
        )
    if len(meanings) > 2:
        rarest = int(np.argmin(labels.rows()))
        raise InputError(
            f"{name} must have two labels, and has {len(meanings):,}: {shown()}. The rarest, "
            f"{plain_label(labels.levels[rarest])!r}, is first at "
            f"{column.where(labels.first_row(rarest))}. {_SWAPPED} For many classes, give a column "
            "of scores for each, or the predicted class (--predicted)."
        )
    is_standard = meanings <= {0, 1} or meanings <= {-1, 1}
    if pos_label is None and not is_standard:
        raise InputError(
            f"{name} has the labels {shown()}. Say which is the event with pos_label (--pos-label)."
        )
    event = 1 if pos_label is None else meaning(pos_label)
    others = meanings - {event}
    if len(others) > 1 or (is_standard and event not in (-1, 0, 1) and 1 in others):
        raise InputError(f"pos_label {pos_label!r} is not among the labels of {name}: {shown()}.")
    missing = meant.codes == MISSING
    return Events(
        np.array([*(each == event for each in meant.levels), False])[meant.codes],
        missing if missing.any() else None,
        event,
        next(iter(others), None),
        _sorted_place(labels.levels, event, column.is_typed, is_standard),
    )


def _sorted_place(
    levels: tuple[Any, ...], event: Hashable, is_typed: bool, is_standard: bool
) -> int | None:
    """As text, "10" sorts before "9". A text file does not show which of the two orders it had."""
    if len(levels) != 2:
        return int(event == 1) if is_standard else None
    try:
        orders = [sorted(levels), *([] if is_typed else [sorted(levels, key=plain_label)])]  # type: ignore[arg-type]
    except TypeError:
        return None
    if orders[0] != orders[-1] or [meaning(label) == event for label in levels].count(True) != 1:
        return None
    return int(meaning(orders[0][1]) == event)


def read_hits(truth: Column, predicted: Column, merged: bool) -> Events:
    """In a top-label table, an event is a row whose predicted class is the true one."""
    columns = (truth, predicted)
    sides = [read_labels(column).renamed(spell) for column in columns]
    keys = [side.renamed(fold) if merged else side for side in sides]
    shown = min(len(side.levels) for side in sides)
    if shown > 1 and set(keys[0].levels).isdisjoint(keys[1].levels):
        raise InputError(
            f"{truth.title} has classes such as {listed(sides[0].levels, 3)}, and "
            f"{predicted.title} {listed(sides[1].levels, 3)}. Spell them the same way in both."
        )
    codes = concatenate(keys).codes.reshape(2, -1)
    missing = (codes == MISSING).any(axis=0)
    first, second = (read_keys(column, ("predicted", 0), merged)[1] for column in columns)
    return Events(codes[0] == codes[1], missing if missing.any() else None, remarks=first + second)


def event_column(names: Sequence[str] | None, outcomes: Events, title: str) -> int:
    """Which of two columns is the event's: by their names, or else in scikit-learn's order."""
    event, non_event = outcomes.event, outcomes.non_event
    if names:
        usual = int(event != 1) if event in (-1, 0, 1) and non_event in (-1, 0, 1, None) else None
        for other in {non_event, usual} - {None}:
            if found := match(names, [event, other]):
                return found[1][0]
        for label, is_event in ((event, True), (non_event, False)):
            if isinstance(label, str) and (found := match(names, [label])):
                return found[1][0] if is_event else 1 - found[1][0]
        # Beside other labels, the 1 of p1 may stand for the event or for the second of them.
        if not are_numbered(names) or outcomes.sorted_place == 0:
            raise InputError(
                f"The names of the columns {listed(names)} do not say which is the event's, "
                f"{event!r}. Pass the event's column alone."
            )
    if outcomes.sorted_place is None:
        raise InputError(
            f"The labels do not show which column of {title} is the event's; pass it alone."
        )
    return outcomes.sorted_place
