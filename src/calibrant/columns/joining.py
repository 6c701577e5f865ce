"""Outcomes from one table beside scores from another, matched by an id or row by row."""

from collections.abc import Sequence

import numpy as np

from calibrant.columns.column import Column
from calibrant.columns.groups import read_names
from calibrant.errors import InputError, quoted
from calibrant.evidence.tally import Indices
from calibrant.policy.categories import MISSING, Categories, concatenate
from calibrant.policy.scores import refuse_rows

Table = dict[str, Column]
PARQUET_INDEX = "__index_level_0__"


def stored_index(names: Sequence[str]) -> list[str]:
    """The column in which pandas or R saved the names of the rows, if there is one."""
    is_unnamed = names.count("") == 1 and names[0] == ""
    return [""] if is_unnamed else [name for name in names if name == PARQUET_INDEX]


def joined(
    scores: Table, outcomes: Table, on: Sequence[str] | None, drop_unmatched: bool
) -> tuple[Table, Table, int]:
    """Both tables with their rows paired, and how many rows of either have no partner."""
    if on is None:
        _require_same_rows(scores, outcomes)
        return scores, outcomes, 0
    if len(on) > 1:
        raise InputError("on must name one column; join the parts of a longer id into one.")
    own, theirs, unmatched = _by_id(scores[on[0]], outcomes[on[0]], drop_unmatched)
    return _taken(scores, own), _taken(outcomes, theirs), unmatched


def _taken(table: Table, rows: Indices) -> Table:
    return {name: column.take(rows) for name, column in table.items()}


def _by_id(scores: Column, outcomes: Column, drop_unmatched: bool) -> tuple[Indices, Indices, int]:
    ids = concatenate([_ids(scores, "scores"), _ids(outcomes, "outcomes")])
    own, theirs = np.split(ids.codes, [scores.size])
    # Each table's ids are distinct, and those of the scores were numbered first.
    has_score = theirs < scores.size
    partner = np.full(scores.size, MISSING, np.intp)
    partner[theirs[has_score]] = np.flatnonzero(has_score)
    has_outcome = partner[own] != MISSING
    faults = [
        f"{np.count_nonzero(lone):,} of the {len(lone):,} ids among the {side} have no {other} "
        f"(the first is {quoted(ids.levels[codes[lone][0]])} at {column.where(int(lone.argmax()))})"
        for lone, codes, column, side, other in (
            (~has_outcome, own, scores, "scores", "outcome"),
            (~has_score, theirs, outcomes, "outcomes", "score"),
        )
        if lone.any()
    ]
    if faults and not (drop_unmatched and has_outcome.any()):
        raise InputError(
            f"In {scores.title}, {', and '.join(faults)}. Mend the ids, or leave those rows out "
            "with drop_missing=True (--drop-missing)."
        )
    matched = np.flatnonzero(has_outcome)
    return matched, partner[own[matched]], scores.size + outcomes.size - 2 * len(matched)


def _ids(column: Column, side: str) -> Categories:
    ids = read_names(column)
    refuse_rows(ids.codes == MISSING, f"{column.title} of the {side} is missing", column.where)
    repeated = np.flatnonzero(ids.rows() > 1)
    if len(repeated):
        first = int(repeated[0])
        raise InputError(
            f"{column.title} of the {side} has {len(repeated):,} repeated "
            f"id{'s' * (len(repeated) > 1)}, such as {quoted(ids.levels[first])} at "
            f"{column.where(ids.first_row(first))}. To join, each id must have one row."
        )
    return ids


def _require_same_rows(scores: Table, outcomes: Table) -> None:
    """Row by row, the tables must be equally long, and no column of both may show them shuffled."""
    sizes = [next(iter(table.values())).size for table in (scores, outcomes)]
    if sizes[0] != sizes[1]:
        raise InputError(
            f"There are {sizes[0]:,} rows of scores and {sizes[1]:,} of outcomes, so they cannot "
            "be paired row by row. Name the id that they share with on (--on)."
        )
    if PARQUET_INDEX in scores.keys() ^ outcomes.keys():  # pandas stores no index that counts up
        counting = {PARQUET_INDEX: Column(np.arange(sizes[0]), PARQUET_INDEX)}
        scores, outcomes = counting | scores, counting | outcomes
    for name in sorted(scores.keys() & outcomes.keys()):
        try:
            both = concatenate([read_names(table[name]) for table in (scores, outcomes)])
        except InputError:
            continue  # such a column is no id
        own, theirs = both.codes.reshape(2, -1)
        # An id, of which most rows have a partner somewhere; or any column that is reordered.
        is_shared_id = len(np.intersect1d(own, theirs)) > len(own) / 2
        if (own != theirs).any() and (is_shared_id or (np.sort(own) == np.sort(theirs)).all()):
            shown = "an index" if name in ("", PARQUET_INDEX) else quoted(name)
            raise InputError(
                f"The scores and the outcomes both have {shown}, with its values in "
                "different orders, so their rows do not pair up. Name their id with on (--on), or "
                "drop it from one of them."
            )
