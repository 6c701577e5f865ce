"""The records that a call's options become at the door, and what `help` says of each."""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from concurrent.futures import Executor
from datetime import date
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from calibrant.columns.classes import checked_classes
from calibrant.columns.dates import ORDERS, read_origin
from calibrant.columns.groups import PERIODS
from calibrant.columns.roles import Conventions
from calibrant.errors import InputError, require_choice
from calibrant.policy.scales import SCALES, Scale

P = ParamSpec("P")
T = TypeVar("T")
Record = TypeVar("Record", bound=tuple[Any, ...])

# A value for each row or, with `data=`, the name of a column that has one.
PerRow = Any
Classes = Sequence[Hashable] | None

# Why an option does not apply.
TO_MANY_CLASSES = "to many classes, whose decisions go by cost_matrix"
TO_TWO_CLASSES = "to two classes, whose costs are fp_cost and fn_cost"
TO_RAW_SCORES = "to raw scores, which have no calibration to judge"

ROW_OPTIONS = """\
scale: "probability" (the default), "logit" or "raw". It is never guessed.
reverse: low scores are the risky ones, as on most scorecards. A cut on them stays in their units.
pos_label: the label of the event, unless the labels are 0/1, -1/+1 or true/false.
predicted: each row's predicted class, where the score is the confidence in it.
sample_weight: sampling or exposure weights, free of scale.
counts: how many identical rows each row stands for.
rows: for an aggregated table, the rows at each score; `y_true` then counts their events.
cluster: an id shared by rows that are not independent of each other.
ignore_case: whether names that differ only in case are one; by default, segments and classes
    are, and grades and ids are not.
drop_missing: leave out rows whose outcome or score is missing, instead of refusing them."""

CLASSES_OPTION = """\
classes: for a score for each class, the class of each column in order. By default they are read
    from the columns' names, or else are 0, 1, 2 and so on."""

DATA_OPTIONS = """\
data: a frame; or a path, glob, folder of Parquet or list of them. Every argument that has a value
    for each row then names a column.
outcomes: another frame or file, which holds the outcomes and any column that `data` lacks.
on: the id by which `outcomes` is joined; without it, the rows are paired in order.
decimal, sheet, encoding, separator, header: settle what a file leaves ambiguous.
executor: a `concurrent.futures.Executor` or a Dask client to read the files' shards on.
rows_in_memory: files with more rows than this (4 million) are streamed.
progress: show a progress bar while files are read, if standard error is a terminal."""

GOAL_OPTIONS = """\
objective: "f1" (the default), "fbeta" (with `beta`), "youden" or "cost".
fp_cost, fn_cost: what a false alarm and a miss cost, as numbers or one a row; 1 if left out.
cost_ratio: the cost of a miss, in false alarms.
min_recall, min_precision: the least that is acceptable.
max_alerts: the most rows to flag, as a share (below 1) or a number of these rows.
assurance: the confidence with which that limit is to hold on new rows.
grid: the thresholds to choose among; by default, all."""

TRAINING_OPTIONS = """\
trained_with: the model's margin loss, as `analyze_loss` takes it, such as "focal(gamma=2)".
prevalence: the event rate in training, and that in use.
negatives_kept: the share of non-events that downsampling kept for training.
class_weight: the weights that it trained with, as {0: non-events, 1: events}."""

RESAMPLING_OPTIONS = """\
n_resamples, confidence, random_state: of the intervals. The same seed gives the same result."""


class RowArguments(NamedTuple):
    """The arguments that have a value for each row, as the user gave them."""

    y_true: PerRow
    y_score: PerRow
    predicted: PerRow = None
    sample_weight: PerRow = None
    counts: PerRow = None
    rows: PerRow = None
    cluster: PerRow = None
    fp_cost: PerRow = None
    fn_cost: PerRow = None
    date: PerRow = None
    grade: PerRow = None
    by: PerRow = None


class ValueOptions(NamedTuple):
    """What the user says of their values. In a comparison, `reverse` may name models."""

    scale: Scale | None = None
    reverse: bool | Collection[str] | None = False
    pos_label: Hashable | None = None
    drop_missing: bool = False
    ignore_case: bool | None = None
    classes: Classes = None
    decimal: str | None = None
    period: str | None = None
    date_order: str | None = None
    date_origin: str | date | None = None

    def checked(self, models: Sequence[str] = ()) -> Conventions:
        scale = "probability" if self.scale is None else self.scale
        require_choice("scale", scale, SCALES)
        for name in ("drop_missing", "ignore_case"):
            _require_truth(name, getattr(self, name))
        for name, choices in (("decimal", (".", ",")), ("period", PERIODS), ("date_order", ORDERS)):
            if (value := getattr(self, name)) is not None:
                require_choice(name, value, choices)
        return Conventions(
            scale,
            self._reversed(models),
            self.pos_label,
            None if self.classes is None else checked_classes(self.classes),
            self.drop_missing,
            self.ignore_case,
            self.period or "month",
            self.decimal,
            self.date_order,
            None if self.date_origin is None else read_origin(self.date_origin),
        )

    def _reversed(self, models: Sequence[str]) -> frozenset[int]:
        if not (models and isinstance(self.reverse, Collection)):
            _require_truth("reverse", self.reverse)
            return frozenset(range(len(models) or 1) if self.reverse else ())
        names = [self.reverse] if isinstance(self.reverse, str) else list(map(str, self.reverse))
        for name in names:
            require_choice("A reversed model", name, models)
        if isinstance(self.reverse, Mapping):
            names = [str(name) for name, is_reversed in self.reverse.items() if is_reversed]
        return frozenset(map(models.index, names))


class Origin(NamedTuple):
    """Where the rows are, if the arguments only name them."""

    data: Any = None
    outcomes: Any = None
    on: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    executor: Executor | None = None
    rows_in_memory: int | None = None
    progress: bool = False


FILE_OPTIONS = (
    "sheet",
    "encoding",
    "separator",
    "header",
    "executor",
    "rows_in_memory",
    "progress",
)


def _require_truth(name: str, value: object) -> None:
    if not (value is None or isinstance(value, bool | np.bool_)):
        raise InputError(f"{name} must be True or False; got {value!r}.")


def picked(record: type[Record], arguments: Mapping[str, Any]) -> Record:
    """The record of those among a function's `locals()` that it has a field for."""
    fields: tuple[str, ...] = record._fields  # type: ignore[attr-defined]
    return record(**{name: arguments[name] for name in fields if name in arguments})


def changed(
    function: Callable[..., object], arguments: Mapping[str, Any], *names: str
) -> dict[str, bool]:
    """Whether each of these options was given another value than its default."""
    parameters = inspect.signature(function).parameters
    return {name: arguments[name] != parameters[name].default for name in names}


def public(*shared_options: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Document the options that functions share, and suggest the one that a misspelling meant."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        text, mark, example = inspect.cleandoc(function.__doc__ or "").partition("\n\n>>>")
        function.__doc__ = "\n\n".join([text, *shared_options]) + mark + example
        known = frozenset(inspect.signature(function).parameters)

        @wraps(function)
        def checking(*arguments: P.args, **keywords: P.kwargs) -> T:
            if not known.issuperset(keywords):
                _refuse_unknown(checking.__name__, min(keywords.keys() - known), known)
            return function(*arguments, **keywords)

        return checking

    return decorate


def _refuse_unknown(function: str, option: str, known: Collection[str]) -> None:
    from difflib import get_close_matches

    guess = "".join(f" Did you mean {name}?" for name in get_close_matches(option, known, 1))
    raise TypeError(f"{function} has no option {option!r}.{guess}")
