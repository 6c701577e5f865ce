"""One way in for arrays, frames and files, shared by every public function that fits or audits."""

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from calibrant.auditing.goal import Goal, GoalOptions, read_goal
from calibrant.documents import Document
from calibrant.errors import InputError, require_known
from calibrant.evidence.groupings import named_columns, read_groupings
from calibrant.evidence.multiclass import ClassSample, is_multiclass, read_class_sample
from calibrant.evidence.reading import RowOptions, read_sample
from calibrant.evidence.source import Source
from calibrant.policy.policy import checked_threshold

_PER_ROW = ("sample_weight", "counts", "rows", "cluster", "fp_cost", "fn_cost", "date", "grade")
_FILE_QUIRKS = ("sheet", "decimal", "encoding", "separator", "date_order")


class DataOptions(RowOptions, total=False):
    """Where the rows are. With `data`, every argument that has a value a row names a column.

    data: a frame; or a path, glob, folder of Parquet or list of them.
    classes: for a score for each class, the class of each column in order; by default 0, 1, 2...
    executor: a `concurrent.futures.Executor` or a Dask client to read the files' shards on.
    rows_in_memory: files with more rows than this (4 million) are streamed.
    progress: show a progress bar, if standard error is a terminal.
    sheet, decimal, encoding, separator, date_order: settle what a file leaves ambiguous.
    """

    data: Any
    classes: Sequence[Hashable] | None
    executor: Executor | None
    rows_in_memory: int
    progress: bool
    sheet: str | None
    decimal: str | None
    encoding: str | None
    separator: str | None
    date_order: str | None


class GroupOptions(TypedDict, total=False):
    """Parts of the rows to judge one by one.

    by: a column, or several (a list, mapping or frame), whose combinations are the segments.
    date, period: dates, and whether to group them by "day", "week", "month", "quarter" or "year".
    grade: the rating grade, for a backtest of each grade's PD.
    """

    by: Any
    date: Any
    period: str
    grade: Any


class DecisionOptions(DataOptions, GoalOptions, total=False):
    """The options of `DataOptions` and `GoalOptions` together."""


@dataclass(frozen=True)
class Rows:
    """`about` is what a document says of where they came from."""

    source: Source | ClassSample
    about: Document
    segment_columns: tuple[str, ...] = ()

    @property
    def binary(self) -> Source:
        if isinstance(self.source, ClassSample):
            raise InputError(
                "This takes one score a row, and got a score for each of many classes."
            )
        return self.source


def goal_in(
    options: Mapping[str, Any], current: float | None = None, fallback: GoalOptions | None = None
) -> Goal:
    """The `fallback` applies if the options state no goal."""
    stated: Any = {key: options.get(key) for key in GoalOptions.__annotations__}
    if fallback and all(value is None for key, value in stated.items() if key != "grid"):
        stated |= fallback
    by_row = [key for key in ("fp_cost", "fn_cost") if _varies_by_row(stated[key])]
    goal = read_goal(stated | dict.fromkeys(by_row), has_row_costs=bool(by_row))
    for end in () if goal.grid is None else goal.grid[[0, -1]].tolist():
        checked_threshold(end, options.get("scale") or "probability")
    if current is None:
        return goal
    return replace(goal, current=checked_threshold(current, options.get("scale") or "probability"))


def _varies_by_row(cost: Any) -> bool:
    return isinstance(cost, str) or np.ndim(cost) > 0


def check_options(function: str, options: Mapping[str, Any], *kinds: Any) -> None:
    require_known(function, options, [key for kind in kinds for key in kind.__annotations__])


@contextmanager
def open_rows(
    y_true: Any, y_score: Any, options: Mapping[str, Any], are_rivals: bool = False
) -> Iterator[Rows]:
    """If `are_rivals`, `y_score` maps each model's name to its scores."""
    given = {key: value for key, value in options.items() if value is not None}
    for key in ("fp_cost", "fn_cost"):
        if key in given and not _varies_by_row(given[key]):
            del given[key]
    data = given.get("data")
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(paths, list | tuple):
        with _file_rows(paths, y_true, y_score, given, are_rivals) as rows:
            yield rows
        return
    if "executor" in given:
        raise InputError("An executor reads files; name them with data=.")
    if data is not None:
        y_true, y_score, given = _from_frame(data, y_true, y_score, given, are_rivals)
    yield _array_rows(y_true, y_score, given, are_rivals)


def _array_rows(y_true: Any, y_score: Any, given: Mapping[str, Any], are_rivals: bool) -> Rows:
    by = named_columns(given.get("by"))
    read = {
        key: given[key]
        for key in (*RowOptions.__annotations__, "fp_cost", "fn_cost")
        if key in given
    }
    read["groupings"] = read_groupings(
        by, given.get("date"), given.get("period", "month"), given.get("grade")
    )
    if are_rivals:
        (first, scores), *others = ((f"Model {name!r}", each) for name, each in y_score.items())
        read["name"] = lambda argument: first if argument == "y_score" else argument
        return Rows(read_sample(y_true, scores, rivals=dict(others), **read), {})
    if is_multiclass(y_score, given.get("classes")):
        return Rows(read_class_sample(y_true, y_score, given.get("classes"), **read), {}, tuple(by))
    return Rows(read_sample(y_true, y_score, **read), {}, tuple(by))


def _names(columns: Any, argument: str) -> tuple[str, ...]:
    names = (columns,) if isinstance(columns, str) else columns
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise InputError(
            f"With data=, {argument} must name a column; got {type(columns).__name__}."
        )
    return tuple(names)


def _from_frame(
    frame: Any, y_true: Any, y_score: Any, given: Mapping[str, Any], are_rivals: bool
) -> tuple[Any, Any, dict[str, Any]]:
    existing = list(
        frame
        if isinstance(frame, Mapping)
        else getattr(frame, "column_names", None) or getattr(frame, "columns", ())
    )

    def columns(names: Any, argument: str) -> dict[str, Any]:
        for name in _names(names, argument):
            if name not in existing:
                raise InputError(
                    f"data has no column {name!r}; it has {', '.join(map(str, existing))}."
                )
        return {name: frame[name] for name in _names(names, argument)}

    def column(name: Any, argument: str) -> Any:
        first, *others = columns(name, argument).values()
        return np.column_stack([first, *others]) if others else first

    looked_up = {key: column(given[key], key) for key in _PER_ROW if key in given}
    looked_up["by"] = columns(given.get("by", ()), "by")
    if are_rivals:
        scores = {name: column(each, "y_scores") for name, each in y_score.items()}
    else:
        scores = column(y_score, "y_score")
    return column(y_true, "y_true"), scores, {**given, **looked_up}


@contextmanager
def _file_rows(
    paths: Sequence[Any], y_true: Any, y_score: Any, given: Mapping[str, Any], are_rivals: bool
) -> Iterator[Rows]:
    # Arrow is slow to import, and arrays do not need it.
    from calibrant.tables import ReadOptions
    from calibrant.tables.samples import Access, Layout, open_samples

    def picked(*keys: str) -> dict[str, Any]:
        return {key: given[key] for key in keys if key in given}

    layout = Layout(
        _names(y_true, "y_true")[0],
        _names(list(y_score.values()) if are_rivals else y_score, "y_score"),
        {key: _names(given[key], key)[0] for key in _PER_ROW if key in given},
        _names(given.get("by", ()), "by"),
        are_rivals=are_rivals,
        **picked("period", "scale", "pos_label", "drop_missing", "classes"),
    )
    access = Access(
        ReadOptions(**picked(*_FILE_QUIRKS)), **picked("executor", "rows_in_memory", "progress")
    )
    with open_samples(paths, layout, access) as (source, name):
        columns = {"label": layout.label, "scores": layout.scores, **layout.roles}
        yield Rows(source, {"name": name, "columns": columns}, layout.by)
