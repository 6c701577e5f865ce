"""What a monitor remembers: the sums of each batch and of its segments, and no rows."""

from collections.abc import Sequence
from typing import NamedTuple

from calibrant.records import Absent, Record, Table, sparse
from calibrant.stats.watching.cells import Cells

ALL_ROWS = "all rows"


class Sums(Record):
    """Of a segment, or of a whole batch. `key` is the `name` as it is matched between batches."""

    name: str
    key: str
    rows: int
    events: int
    cells: Cells


class Entry(Record, kw_only=True):
    """One batch. Its `digest` tells its rows from any others, and `score_digest` its scores.

    `order` counts from the first batch that was given, with outcomes or not. One that `may_recur`
    is so small a table that another could come out the same.
    """

    name: str
    is_named: bool
    order: int = 0
    period: str | Absent = sparse()
    policy: str | Absent = sparse()
    has_outcomes: bool
    digest: str
    score_digest: str
    may_recur: bool
    whole: Sums
    segments: Table[Sums]


# Those with outcomes come first, in the order in which the outcomes came: that is what is tested.
History = tuple[Entry, ...]


class Series(NamedTuple):
    """All the rows, or one segment, in each batch that has outcomes."""

    name: str
    batches: Sequence[Sums | None]

    @property
    def cells(self) -> list[Cells | None]:
        return [sums.cells if sums else None for sums in self.batches]


def judged_names(history: History) -> list[str]:
    return [entry.name for entry in history if entry.has_outcomes]


def series_in(history: History) -> list[Series]:
    """All the rows, and then each segment in the order of its first appearance."""
    judged = [entry for entry in history if entry.has_outcomes]
    by_key = [{sums.key: sums for sums in entry.segments} for entry in judged]
    names = {key: sums.name for batch in reversed(by_key) for key, sums in batch.items()}
    keys = dict.fromkeys(key for batch in by_key for key in batch)
    segments = (Series(names[key], [batch.get(key) for batch in by_key]) for key in keys)
    return [Series(ALL_ROWS, [entry.whole for entry in judged]), *segments]
