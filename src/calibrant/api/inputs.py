"""The one way in: arrays, frames and files become columns with roles, and those become rows."""

import inspect
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from calibrant.api.arguments import given_columns, given_names, names_in
from calibrant.api.call import Call
from calibrant.api.holders import Frame, files_among, opened, refuse_unheeded
from calibrant.api.options import Origin, RowArguments
from calibrant.columns.column import Column
from calibrant.columns.joining import joined, stored_index
from calibrant.columns.roles import Conventions, Roles
from calibrant.columns.rows import read_rows
from calibrant.errors import InputError, refuse_unused, require_between
from calibrant.evidence.multiclass import ClassSample
from calibrant.evidence.source import Source
from calibrant.outcomes.binary import BinaryOutcomes
from calibrant.outcomes.censored import CensoredOutcomes
from calibrant.outcomes.kind import Outcomes
from calibrant.outcomes.multiclass import MulticlassOutcomes
from calibrant.outcomes.unknown import UnknownOutcomes
from calibrant.policy.labels import fold
from calibrant.sections.audit.description import About

if TYPE_CHECKING:
    from calibrant.files.dataset import Files


class Rows(NamedTuple):
    """`about` is what a result says of where they came from."""

    outcomes: Outcomes
    segment_columns: tuple[str, ...]
    about: About = About()


def _of_its_kind(rows: Source[Any]) -> Outcomes:
    """The one place where the kinds of outcome are told apart."""
    if isinstance(first := rows.first_chunk(), ClassSample):
        return MulticlassOutcomes(rows)
    if first.follow_up:
        return CensoredOutcomes.of(rows)
    return BinaryOutcomes(rows) if first.has_outcomes else UnknownOutcomes(rows)


def _require_outcomes(given: RowArguments) -> None:
    if given.y_true is None:
        raise InputError("y_true (--label) is not given, and this needs outcomes.")


def outcomes_of(call: Call) -> Outcomes:
    """For the functions that take arrays alone."""
    _require_outcomes(call.given)
    outcomes = _of_its_kind(read_rows(given_columns(call.given), call.conventions))
    warn_of(outcomes)
    return outcomes


def warn_of(outcomes: Outcomes) -> None:
    """What the door noticed, where the result has no place to say it."""
    for sentence in outcomes.remarks.sentences():
        warn(sentence)


def warn(sentence: str) -> None:
    """At the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("calibrant."):
        frame, level = frame.f_back, level + 1
    warnings.warn(sentence, stacklevel=level)


@contextmanager
def open_rows(
    given: RowArguments,
    conventions: Conventions,
    origin: Origin,
    shares_options: bool = False,
    optional: Sequence[str] = (),
) -> Iterator[Rows]:
    """If it `shares_options`, those for files may be meant for the call's other files.

    The `optional` roles need not be given, and are left out where the table lacks their column.
    """
    if "y_true" not in optional:
        _require_outcomes(given)
    if origin.outcomes is None:
        refuse_unused("without outcomes", on=origin.on)
    else:
        streaming = {"executor": origin.executor, "rows_in_memory": origin.rows_in_memory}
        refuse_unused("to a join, which is made in memory", **streaming)
    if origin.data is None:
        refuse_unused("without data", outcomes=origin.outcomes, decimal=conventions.decimal)
        refuse_unheeded(origin, [])
        yield _in_memory(given_columns(given), conventions)
        return
    names = given_names(given)
    on = None if origin.on is None else names_in(origin.on, "on")
    sought = [*names.columns(), *(on or ())]
    with ExitStack() as stack:
        data, *outcomes = holders = [
            stack.enter_context(opened(argument, origin, sought, conventions.decimal))
            for argument in ("data", "outcomes")
            if getattr(origin, argument) is not None
        ]
        if not shares_options:
            refuse_unheeded(origin, holders)
        if optional:
            present = set(map(fold, data.names))
            absent = [r for r, name in names.singles().items() if fold(name) not in present]
            lacking: Any = {role: None for role in absent if role in optional}
            if "y_true" in lacking:
                lacking |= {"time": None, "strata": None}
            names = names._replace(**lacking)
        if outcomes:
            rows = _joined(names, on, data, outcomes[0], conventions)
        elif isinstance(data, Frame):
            rows = _in_memory(names.each(data.whole(names.columns()).__getitem__), conventions)
        else:
            rows = _from_files(names, data, conventions, origin)
        yield rows._replace(about=_about(names, files_among(holders)))


def _in_memory(roles: Roles[Column], conventions: Conventions) -> Rows:
    unnamed = [column.title for column in roles.by] if len(roles.by) > 1 else ["segment"]
    by = (column.name or default for column, default in zip(roles.by, unnamed, strict=False))
    return Rows(_of_its_kind(read_rows(roles, conventions)), tuple(by))


def _from_files(
    names: Roles[str], files: "Files", conventions: Conventions, origin: Origin
) -> Rows:
    from calibrant.files.mapping import Access
    from calibrant.files.samples import rows_of

    if origin.rows_in_memory is not None:
        require_between("rows_in_memory", origin.rows_in_memory, 0, math.inf)
    access = Access(origin.executor, origin.rows_in_memory, origin.progress)
    rows = rows_of(files.dataset(names.columns()), names, conventions, access)
    return Rows(_of_its_kind(rows), names.by)


def _joined(
    names: Roles[str],
    on: Sequence[str] | None,
    data: "Frame | Files",
    outcomes: "Frame | Files",
    conventions: Conventions,
) -> Rows:
    in_data, in_outcomes = (set(map(fold, each.names)) for each in (data, outcomes))
    elsewhere = [name for name in names.columns() if fold(name) in in_outcomes - in_data]
    own = [name for name in names.columns() if name not in (*elsewhere, names.y_true)]
    own += [name for model in names.models for name in model if fold(name) in in_data]
    shared = on or [name for name in data.names if name.strip() and fold(name) in in_outcomes]
    indexes = [[] if on else stored_index(each.names) for each in (data, outcomes)]
    scores, labels, unmatched = joined(
        data.whole([*own, *shared, *indexes[0]]),
        outcomes.whole([names.y_true, *elsewhere, *shared, *indexes[1]]),
        on,
        conventions.drop_missing,
    )
    roles = names.each((labels | scores).__getitem__)._replace(y_true=labels[names.y_true])
    return _in_memory(roles, conventions._replace(unmatched=unmatched))


def _about(names: Roles[str], files: Sequence["Files"]) -> About:
    if not files:
        return About()
    roles, scores = names.singles(), tuple(name for model in names.models for name in model)
    name = " with ".join(each.name for each in files)
    label = {"label": roles.pop("y_true")} if names.y_true else {}
    features = {"features": names.features} if names.features else {}
    about = About(name=name, columns={**label, "scores": scores, **roles, **features})
    encodings = {parser.legacy_encoding for each in files for parser in each.parsers}
    if legacy := ", ".join(sorted(filter(None, encodings))):
        from calibrant.files.parser import encoding_note

        return replace(about, encoding=legacy, notes=(encoding_note(legacy),))
    return about
