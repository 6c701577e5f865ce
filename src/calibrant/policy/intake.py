"""What a map takes: which columns, in which order, and running which way."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibrant.errors import InputError, listed, quoted
from calibrant.policy.forms import ScoreForm
from calibrant.policy.names import are_placeholders, columns_to_take, frame_columns
from calibrant.policy.scales import Floats, Scale
from calibrant.policy.scores import (
    Locator,
    Numbers,
    as_numbers,
    checked_scores,
    count_rounded_rows,
    event_scores,
    holds_many,
    position,
)


@dataclass(frozen=True)
class Intake:
    """`columns` are those of the fit, if they had names. Of two, `event_column` is the event's.

    It is None after a fit on one column, if `predict_proba` would not put that event second.
    """

    columns: tuple[str, ...] = ()
    event_column: int | None = 1
    reverse: bool = False

    @property
    def outcomes(self) -> tuple[int, int]:
        """The outcome of each of two columns."""
        return (1, 0) if self.event_column == 0 else (0, 1)

    def event_place(self) -> int:
        if self.event_column is None:
            raise InputError(
                "This was fitted on one column, for an event that is not the second of the sorted "
                "labels, so it cannot tell which of two is the event's. Pass that column alone."
            )
        return self.event_column

    def decisive_column(self, names: Sequence[str] | None) -> int | None:
        """Which of a model's columns is read as the event's; None if the fit does not say."""
        if names is None:
            return self.event_column if len(self.columns) == 2 else None
        if self.columns and (places := columns_to_take(names, self.columns, self.outcomes)):
            if len(places) == 1:
                return places[0]
            if len(self.columns) == 2:
                return places[self.event_place()]
        return None

    def read(
        self, scores: Any, scale: Scale, name: str = "scores", where: Locator = position
    ) -> tuple[Floats, ScoreForm]:
        """One checked score a row, in the user's own direction, and how it was written."""
        is_row = (
            _is_series(scores) and self.columns and all(each in scores for each in self.columns)
        )
        columns = frame_columns(scores.to_dict() if is_row else scores)
        numbers = self._arranged(scores, columns, self.outcomes)
        is_pair = numbers.shape == (2,) and any(not holds_many(each) for _, each in columns or ())
        if is_pair:
            numbers = numbers[None]
        place = 1
        if numbers.shape[1:] == (2,):
            if self.reverse:
                raise InputError(
                    f"This takes one reversed score a row, and {name} has two columns."
                )
            place = self.event_place()
            if scale == "probability":
                count_rounded_rows(numbers, name, where)
        single, precision = event_scores(numbers, scale, name, place)
        checked = checked_scores(single.reshape(()) if is_pair else single, scale, name, where)
        return checked, ScoreForm.of(scale, self.reverse, precision)

    def read_classes(
        self,
        scores: Any,
        scale: Scale,
        classes: Sequence[Hashable],
        name: str = "scores",
        where: Locator = position,
    ) -> Floats:
        """Checked scores with a column for each class, of one row or of many."""
        is_row = _is_series(scores) and not any(map(holds_many, scores))
        columns = frame_columns(scores.to_dict() if is_row else scores)
        numbers = self._arranged(scores, columns, classes)
        if numbers.ndim not in (1, 2) or numbers.shape[-1] != len(classes):
            raise InputError(
                f"{name} must have a column for each of the {len(classes)} classes; got shape "
                f"{numbers.shape}."
            )
        rows = checked_scores(np.atleast_2d(numbers).astype(np.float64), scale, name, where)
        if scale == "probability":
            count_rounded_rows(rows, name, where)
        return rows.reshape(numbers.shape)

    def _arranged(
        self, scores: Any, columns: list[tuple[str, Any]] | None, classes: Sequence[Hashable]
    ) -> Numbers:
        """Columns with names are read by them, and all else by position."""
        if not columns:
            return as_numbers(scores, "scores")
        names = [name for name, _ in columns]
        has_names = not are_placeholders(scores, names)
        places = columns_to_take(names, self.columns, classes) if has_names else None
        # With no record of the fit's columns, their place is all that many classes can go by.
        if places is None and has_names and len(names) > 1 and (self.columns or len(classes) == 2):
            wanted = listed(self.columns, 6) or "the event's column alone"
            raise InputError(
                f"The names of the columns {listed(names, 6)} do not say which is which. Pass "
                f"{wanted}, or an array without names to have it read by position."
            )
        taken = [
            as_numbers(columns[at][1], f"Column {quoted(names[at])}")
            for at in places or range(len(names))
        ]
        if len({values.shape for values in taken}) > 1:
            raise InputError(f"The columns {listed(names, 6)} differ in length.")
        return taken[0] if len(taken) == 1 else np.stack(taken, axis=-1)


def _is_series(scores: Any) -> bool:
    """Of pandas, which may be a column, or a row with the names of the columns as its index."""
    return hasattr(scores, "iloc") and scores.ndim == 1


UNNAMED = Intake()
