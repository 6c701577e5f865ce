"""A named, typed column: all that is left of an array, a frame or a file once it is parsed."""

from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import InputError, quoted
from calibrant.policy.categories import MISSING, Categories, categorise
from calibrant.policy.scores import Locator, is_missing, position

if TYPE_CHECKING:
    import pyarrow as pa

# Arrow holds text and exact decimals. NumPy holds the rest, masked where it has no NaN or NaT.
type Values = NDArray[Any] | pa.Array


class BadValue(Exception):
    """The value at `index` cannot be read. The reason completes a sentence that starts with it."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index = index
        self.reason = reason


class Column(NamedTuple):
    """`title` is what a message calls it, and `where` what it calls a row.

    A file may know the decimal mark that the rest of it uses, and the day that it counts from.
    `is_typed` is false for delimited text, in which a number cannot be told from its digits,
    and `is_named` where the `name` is only a position. A frame may say that it `is_categorical`.
    """

    values: Values
    title: str
    name: str | None = None
    where: Locator = position
    decimal: str | None = None
    day_zero: date | None = None
    is_typed: bool = True
    is_named: bool = True
    is_categorical: bool = False

    @property
    def size(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[np.intp]) -> "Column":
        """These rows, which messages still place where the user would find them."""
        if isinstance(self.values, np.ndarray):
            values = self.values[rows]
        else:
            from calibrant.columns.arrow import from_numpy

            values = self.values.take(from_numpy(rows))
        return self._replace(values=values, where=lambda index: self.where(int(rows[index])))

    def refusal(self, bad: BadValue) -> InputError:
        value, place = quoted(self.values[bad.index]), self.where(bad.index)
        if place == position(bad.index):
            return InputError(f"{self.title}: {value} at {place} {bad.reason}")
        return InputError(
            f"{place}, column {quoted(self.name or self.title)}: {value} {bad.reason}"
        )

    def categories(self) -> Categories:
        """Its distinct values as plain Python ones. Nothing is made of what text spells."""
        values = self.values
        if not isinstance(values, np.ndarray):
            from calibrant.columns.arrow import distinct

            codes, texts = distinct(values)
            found = Categories(codes, tuple(texts.to_pylist()))
            return found.renamed(_plain) if texts.null_count else found
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(f"{self.title} must be one value a row; got shape {values.shape}.")
        present = ~np.ma.getmaskarray(values) if hasattr(values, "mask") else None
        try:
            found = categorise(values if present is None else np.asarray(values)[present])
        except TypeError:
            raise InputError(f"{self.title} must hold one plain label a row.") from None
        if present is not None:
            codes = np.full(len(values), MISSING, np.intp)
            codes[present] = found.codes
            found = Categories(codes, found.levels)
        return found if values.dtype.kind in "biu" else found.renamed(_plain)


def _plain(value: Any) -> Any:
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, np.floating):
        # A float32 stands for its shortest decimal, as it would in a text file.
        return float(value) if float(value).is_integer() else float(str(value))
    is_wrapped = isinstance(value, np.generic) and not isinstance(value, np.datetime64)
    return value.item() if is_wrapped else value
