"""The rows that an audit reads beside its own: those to fit on, and those to measure drift from."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from calibrant.api.deployed import with_features_of
from calibrant.api.holders import paths_in
from calibrant.api.inputs import Rows, open_rows
from calibrant.api.options import Origin, RowArguments
from calibrant.columns.roles import Conventions
from calibrant.errors import InputError, refuse_unused
from calibrant.evidence.census import Population
from calibrant.evidence.resampling import Resampling
from calibrant.policy.names import frame_columns
from calibrant.policy.scores import holds_many
from calibrant.sections.audit.description import Description

_NOT_OF_VALIDATION = ("by", "date", "grade", "previous_grade")
_NOT_OF_REFERENCE = ("by", "date", "previous_grade", "fp_cost", "fn_cost")


class OtherRows(NamedTuple):
    """They are read as the audited rows were `given`, and stay open for as long as `files`."""

    given: RowArguments
    conventions: Conventions
    origin: Origin
    files: ExitStack

    def validation(self, rows: Any) -> Rows:
        return self._opened("validation", rows, _NOT_OF_VALIDATION)

    def reference(self, rows: Any, resampling: Resampling) -> tuple[Population, Description]:
        is_scores = holds_many(rows) and not (paths_in(rows) or _is_pair(rows) or _is_table(rows))
        optional = ("grade", *["y_true"] * (self.given.predicted is None or is_scores))
        given = (None, rows) if is_scores else rows
        opened = self._opened("reference", given, _NOT_OF_REFERENCE, optional)
        try:
            return opened.outcomes.population(resampling, opened.about)
        except InputError as error:
            raise InputError(f"In the reference rows: {error}") from None

    def _opened(
        self, name: str, rows: Any, unused: Sequence[str], optional: Sequence[str] = ()
    ) -> Rows:
        conventions = self.conventions
        if _is_pair(rows):
            given, origin = _arrays(name, rows, unused), Origin()
            conventions = conventions._replace(decimal=None)
            _require_like_times(name, given, self.given)
        elif self.origin.data is None:
            raise InputError(f"{name} must be a pair (y_true, y_score), or go with data=.")
        else:
            given = self.given._replace(**dict.fromkeys(unused), features=None)
            given = with_features_of([conventions.repairing], given, has_data=True)
            origin = self.origin._replace(data=rows, outcomes=None, on=None)
        try:
            return self.files.enter_context(open_rows(given, conventions, origin, True, optional))
        except InputError as error:
            raise InputError(f"In the {name} rows: {error}") from None


def _require_like_times(name: str, given: RowArguments, audited: RowArguments) -> None:
    if given.y_true is not None and audited.time is not None and given.time is None:
        raise InputError(f'{name} needs its times too: (y_true, y_score, {{"time": ...}}).')
    if audited.time is None:
        refuse_unused(f"to {name} alone", time=given.time, strata=given.strata)


def _is_pair(rows: Any) -> bool:
    """Outcomes and scores, and not a list of records, frames or paths."""
    is_short = isinstance(rows, tuple | list) and len(rows) in (2, 3)
    return (
        is_short
        and holds_many(rows[1])
        and not (
            _is_table(rows[1]) and _is_table(rows[0]) and len(getattr(rows[0], "columns", "")) != 1
        )
    )


def _is_table(rows: Any) -> bool:
    """A stream or a query is known by its attributes, since to read it would use it up."""
    return hasattr(rows, "columns") or hasattr(rows, "read_all") or frame_columns(rows) is not None


def _arrays(name: str, rows: Sequence[Any], unused: Sequence[str]) -> RowArguments:
    y_true, y_score, *more = rows
    known = [role for role in RowArguments._fields[2:] if role not in unused]
    if more and not (isinstance(more[0], Mapping) and set(more[0]) <= set(known)):
        raise InputError(f"The third item of {name} must be a mapping of {', '.join(known)}.")
    return RowArguments(y_true, y_score, **dict(*more))
