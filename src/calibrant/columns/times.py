"""Times of follow-up, and from them what has become of each row by the horizon."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.columns.column import Column
from calibrant.columns.numbers import read_numbers, require_one_a_row
from calibrant.columns.outcomes import Events, events_among, read_labels
from calibrant.errors import InputError, listed
from calibrant.evidence.censoring.fates import Fate
from calibrant.policy.categories import MISSING
from calibrant.policy.labels import meaning, plain_label
from calibrant.policy.scales import Floats
from calibrant.policy.scores import refuse_rows

Mask = NDArray[np.bool_]


def read_times(column: Column, decimal: str | None, horizon: float) -> Floats:
    """NaN where one is missing."""
    try:
        numbers = read_numbers(column, decimal)
    except InputError as error:
        advice = "Give the length of each row's follow-up, as a number in the unit of the horizon."
        raise InputError(f"{error} {advice}") from None
    require_one_a_row(column, numbers)
    refuse_rows(numbers < 0, f"{column.title} is negative", column.where)
    times = numbers.astype(np.float64, copy=False)
    if numbers.dtype != np.float64:  # a float32 of 0.1 lies on the horizon 0.1, and not beyond it
        times = np.where(numbers == numbers.dtype.type(horizon), horizon, times)
    return times + 0.0  # no -0.0


def read_causes(
    column: Column, pos_label: Hashable | None, competing: tuple[Hashable, ...]
) -> Events:
    """How each row's follow-up ended. The one label that is left means that it was censored."""
    labels = read_labels(column, [pos_label, *competing])
    rivals, event = set(map(meaning, competing)), 1 if pos_label is None else meaning(pos_label)
    if event in rivals:
        raise InputError(f"{event!r} cannot be both the event and a competing one.")
    is_rival = np.array([*(meaning(each) in rivals for each in labels.levels), False])[labels.codes]
    others = labels.renamed(lambda label: None if meaning(label) in rivals else label)
    meant = set(map(meaning, others.levels))
    is_coded = not any(isinstance(each, float) and each % 1 for each in meant)
    if pos_label is None and len(meant) > 1 and all(isinstance(each, str) for each in meant):
        raise InputError(
            f"{column.title} has the labels {listed(map(plain_label, labels.levels), 6)}. Say "
            "which is the event with pos_label (--pos-label), and list any that compete with it in "
            "competing (--competing)."
        )
    if is_coded and len(meant - {event}) > 1:
        unknown = [each for each in others.levels if meaning(each) not in (0, event)]
        first = others.first_row(others.levels.index(unknown[0]))
        raise InputError(
            f"{column.title} has codes that are not accounted for: "
            f"{listed(map(plain_label, unknown), 6)}, first at {column.where(first)}. With a time, "
            f"one code means censored, and pos_label (--pos-label) is the event's, here {event!r}. "
            "List those of any other events in competing (--competing)."
        )
    found, missing = events_among(others, pos_label, column), labels.codes == MISSING
    return found._replace(missing=missing if missing.any() else None, competing=is_rival)


def fates_of(times: Floats, events: Mask, competing: Mask | None, horizon: float) -> Any:
    fates = (times == horizon).view(np.int8) + np.int8(Fate.CENSORED)
    fates[events] = Fate.EVENT
    if competing is not None:
        fates[competing] = Fate.COMPETING
    return np.maximum(fates, (times > horizon).view(np.int8) * np.int8(Fate.BEYOND))
