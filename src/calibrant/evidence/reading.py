"""The door: checking what users hand in, and turning it into a sample."""

import zlib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibrant.errors import InputError, require_choice
from calibrant.evidence.categories import MISSING, Categories, categorise
from calibrant.evidence.outcomes import Outcomes, read_outcomes
from calibrant.evidence.sample import Sample, concatenate, without_weightless
from calibrant.policy.scales import SCALES, Floats, Scale
from calibrant.policy.scores import (
    Locator,
    as_floats,
    checked_scores,
    count_rounded_rows,
    event_scores,
    position,
    refuse_rows,
)

MAX_AMOUNT = 1e15
DROP_ADVICE = "Fill them in, or leave them out with drop_missing=True (--drop-missing)."


class RowOptions(TypedDict, total=False):
    """How to read the rows. Every function that takes outcomes and scores takes these.

    scale: "probability" (the default), "logit" or "raw".
    pos_label: the label of the event, unless the labels are 0/1, -1/+1 or true/false.
    sample_weight: sampling or exposure weights, free of scale.
    counts: how many identical rows each row stands for.
    rows: for an aggregated table, the rows at each score; `y_true` then counts their events.
    cluster: an id shared by rows that are not independent of each other.
    drop_missing: leave out rows whose outcome or score is missing, instead of refusing them.
    """

    scale: Scale
    pos_label: Hashable | None
    sample_weight: ArrayLike | None
    counts: ArrayLike | None
    rows: ArrayLike | None
    cluster: ArrayLike | Categories | None
    drop_missing: bool


def read_sample(
    y_true: Any,
    y_score: Any,
    *,
    scale: Scale = "probability",
    pos_label: Hashable | None = None,
    sample_weight: Any = None,
    counts: Any = None,
    rows: Any = None,
    cluster: Any = None,
    drop_missing: bool = False,
    fp_cost: Any = None,
    fn_cost: Any = None,
    rivals: Mapping[str, Any] | None = None,
    groupings: Mapping[str, Categories] | None = None,
    name: Callable[[str], str] = str,
    where: Locator = position,
) -> Sample:
    """`name` and `where` word an argument and a row in errors."""
    require_choice("scale", scale, SCALES)
    if y_true is None:
        raise InputError(f"{name('y_true')} is None, and this needs outcomes.")
    if rows is None:
        outcomes = read_outcomes(y_true, pos_label, name("y_true"), where)
    elif counts is not None or pos_label is not None:
        raise InputError("An aggregated table (rows) takes neither counts nor pos_label.")
    else:
        hits = read_amounts(y_true, name("y_true"), where, whole=True)
        outcomes = Outcomes(np.ones(len(hits), bool))

    def matched(column: Any, label: str) -> Any:
        if len(column) != len(outcomes.events):
            raise InputError(
                f"{name('y_true')} has {len(outcomes.events):,} rows and {label} has "
                f"{len(column):,}; their lengths must match."
            )
        return column

    def amounts(values: Any, argument: str, whole: bool = False) -> Any:
        label = name(argument)
        return None if values is None else matched(read_amounts(values, label, where, whole), label)

    given = {name("y_score"): y_score, **(rivals or {})}
    columns = {
        label: matched(_score_column(values, scale, label, outcomes), label)
        for label, values in given.items()
    }
    scores, *others = columns.values()
    sample = Sample(
        outcomes.events,
        scores,
        scale,
        amounts(counts, "counts", True) if rows is None else amounts(rows, "rows", True),
        amounts(sample_weight, "sample_weight"),
        None if cluster is None else matched(_keys(cluster, name("cluster"), where), "cluster"),
        amounts(fp_cost, "fp_cost"),
        amounts(fn_cost, "fn_cost"),
        np.column_stack(others) if others else None,
        {key: matched(column, key) for key, column in (groupings or {}).items()},
        non_event=outcomes.non_event,
        event_column=0 if outcomes.event_column == 0 and np.shape(y_score)[1:] == (2,) else 1,
    )
    if rows is not None and sample.counts is not None:
        refuse_rows(hits > sample.counts, f"{name('y_true')} exceeds {name('rows')}", where)

    gaps = [_unscored(column, scale, label, where) for label, column in columns.items()]
    missing = zip((name("y_true"), *columns), (outcomes.missing, *gaps), strict=True)
    incomplete = None
    for label, gap in missing:
        if gap is not None:
            if not drop_missing:
                refuse_rows(gap, f"{label} is missing (NaN)", where, DROP_ADVICE)
            incomplete = gap if incomplete is None else incomplete | gap
    if incomplete is not None:
        dropped = incomplete.sum() if sample.counts is None else sample.counts @ incomplete
        sample = replace(sample.take(~incomplete), dropped=int(dropped))
    if rows is not None and sample.counts is not None:
        hits = hits if incomplete is None else hits[~incomplete]
        misses = replace(sample, events=~sample.events, counts=sample.counts - hits, dropped=0)
        sample = concatenate([replace(sample, counts=hits), misses])
    return without_weightless(sample)


def _score_column(values: Any, scale: Scale, name: str, outcomes: Outcomes) -> Floats:
    scores = as_floats(values, name)
    if scores.ndim == 0:
        raise InputError(f"{name} must be a column of scores; got {values!r}.")
    if scores.shape[1:] == (2,) and outcomes.event_column is None:
        raise InputError(
            f"The labels do not show which column of {name} is the event's; pass it alone."
        )
    if scores.shape[1:] == (2,) and scale == "probability":
        count_rounded_rows(scores, name, position)
    return event_scores(scores, scale, name, int(outcomes.event_column != 0))[0]


def _unscored(scores: Floats, scale: Scale, name: str, where: Locator) -> NDArray[np.bool_] | None:
    """The rows without a score, if any. Any other bad score is refused."""
    try:
        checked_scores(scores, scale, name, where)
    except InputError:
        unscored = np.isnan(scores)
        checked_scores(np.where(unscored, 0, scores), scale, name, where)
        return unscored
    return None


def read_amounts(values: Any, name: str, where: Locator = position, whole: bool = False) -> Floats:
    """Weights, counts or costs: one finite, non-negative number a row."""
    amounts = as_floats(values, name)
    if amounts.ndim != 1:
        raise InputError(f"{name} must be one number a row; got shape {amounts.shape}.")
    if amounts.size and not (amounts.min() >= 0 and amounts.max() <= MAX_AMOUNT):
        refuse_rows(np.isnan(amounts), f"{name} is missing (NaN)", where)
        refuse_rows(amounts < 0, f"{name} is negative", where)
        refuse_rows(amounts > MAX_AMOUNT, f"{name} is above {MAX_AMOUNT:g}", where)
    if whole:
        advice = "For weights that are not numbers of rows, use sample_weight (--weight)."
        refuse_rows(amounts != np.rint(amounts), f"{name} is not a whole number", where, advice)
    return amounts


def _keys(cluster: Any, name: str, where: Locator) -> NDArray[np.uint32]:
    """A number for each cluster that is the same in every chunk and on every machine."""
    ids = categorise(cluster, name)
    refuse_rows(ids.codes == MISSING, f"{name} is missing", where)
    keys = [zlib.crc32(text.encode(errors="replace")) for text in ids.names()]
    return np.array(keys, np.uint32)[ids.codes]
