"""Reading outcomes: which rows are events, without ever guessing which label that is."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import InputError
from calibrant.evidence.categories import MISSING, Categories, categorise
from calibrant.policy.scores import Locator, as_array

_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True, eq=False)
class Outcomes:
    events: NDArray[np.bool_]
    missing: NDArray[np.bool_] | None = None
    non_event: Hashable | None = None
    # Where the event stands among the sorted labels, as in the columns of predict_proba.
    event_column: int | None = 1


def meaning(label: Hashable) -> Hashable:
    """What a label says, so that 1, "1", 1.0 and "TRUE" agree, and so do "Late" and "late"."""
    if not isinstance(label, str):
        return label
    text = label.strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return _TRUTH.get(text, text)
    return number if np.isfinite(number) else text


def read_outcomes(values: Any, pos_label: Hashable | None, name: str, where: Locator) -> Outcomes:
    if isinstance(values, str):
        raise InputError(f"{name} is the text {values!r}. To name columns, also give data=.")
    if getattr(values, "ndim", 1) == 2 and values.shape[1] > 1:
        raise InputError(
            f"{name} must be one label a row; got shape {values.shape}. Are outcomes and scores "
            "swapped? Outcomes come first."
        )
    if pos_label is None and not isinstance(values, Categories):
        array = as_array(values, name)
        if array.ndim == 1 and array.dtype.kind == "b":
            return Outcomes(array)
        if array.ndim == 1 and array.dtype.kind in "iuf":
            events = array == 1
            if np.count_nonzero(events) == np.count_nonzero(array):
                return Outcomes(events, non_event=None if events.all() else 0)
    return _from_labels(categorise(values, name), pos_label, name, where)


def _from_labels(
    labels: Categories, pos_label: Hashable | None, name: str, where: Locator
) -> Outcomes:
    if any(isinstance(level, float) and level % 1 for level in labels.levels) and (
        pos_label is None or len(labels.levels) > 2
    ):
        raise InputError(
            f"{name} holds fractions such as {listing(labels.levels, 3)}, not outcomes. Are "
            "outcomes and scores swapped? Outcomes come first."
        )
    meanings = [meaning(level) for level in labels.levels]
    if len(set(meanings)) > 2:
        rarest = int(np.argmin(np.bincount(labels.codes + 1, minlength=len(meanings) + 1)[1:]))
        raise InputError(
            f"{name} must have two labels, and has {len(set(meanings)):,}: "
            f"{listing(labels.levels)}. The rarest, {labels.levels[rarest]!r}, is first at "
            f"{where(int(np.argmax(labels.codes == rarest)))}. Are outcomes and scores swapped? "
            "For many classes, give a column of scores for each."
        )
    standard = set(meanings) <= {0, 1} or set(meanings) <= {-1, 1}
    if pos_label is None and not standard:
        raise InputError(
            f"{name} has the labels {listing(labels.levels)}. Say which is the event with "
            "pos_label (--pos-label)."
        )
    event = 1 if pos_label is None else meaning(pos_label)
    others = set(meanings) - {event}
    if len(others) > 1 or (standard and others and event not in (-1, 0, 1) and 1 in others):
        raise InputError(
            f"pos_label {pos_label!r} is not among the labels of {name}: {listing(labels.levels)}."
        )
    is_event = np.array([label == event for label in meanings] + [False])
    missing = labels.codes == MISSING
    return Outcomes(
        is_event[labels.codes],
        missing if missing.any() else None,
        next(iter(others), None),
        int(event == 1) if standard else _event_column(labels.levels, is_event),
    )


def _event_column(levels: tuple[Any, ...], is_event: NDArray[np.bool_]) -> int | None:
    if len(levels) != 2 or not is_event.any() or type(levels[0]) is not type(levels[1]):
        return None
    return int(is_event[int(levels[1] > levels[0])])


def listing(labels: Iterable[Hashable], most: int = 6) -> str:
    shown = list(labels)
    return ", ".join(map(repr, shown[:most])) + (", ..." if len(shown) > most else "")
