"""A column of labels, held as codes into its distinct values."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.errors import InputError
from calibrant.policy.scores import as_array, is_missing

MISSING = -1
MISSING_NAME = "(missing)"


@dataclass(frozen=True, eq=False)
class Categories:
    """Row i holds `levels[codes[i]]`, or nothing where its code is `MISSING`."""

    codes: NDArray[np.intp]
    levels: tuple[Hashable, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Categories":
        return Categories(self.codes[rows], self.levels)

    def names(self) -> list[str]:
        """Each level as text, then the name that `MISSING` indexes."""
        return [spell(level) for level in self.levels] + [MISSING_NAME]


def spell(level: Hashable) -> str:
    """One spelling for a label, whether its column was read as integers or as floats."""
    if isinstance(level, np.datetime64):
        return str(np.datetime_as_string(level, unit="auto"))
    text = str(level)
    is_whole = text.endswith(".0") and text[:-2].removeprefix("-").isdecimal()
    return text[:-2] if is_whole else text


def categorise(values: Any, name: str) -> Categories:
    if isinstance(values, Categories):
        return values
    # NumPy would turn a NaN in a list of strings into the text "nan".
    array = np.array(values, dtype=object) if isinstance(values, list) else as_array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one value a row; got shape {array.shape}.")
    codes, levels = _factorise(array, name)
    present = np.array([not is_missing(level) for level in levels], dtype=bool)
    if not present.all():
        codes = np.where(present, np.cumsum(present) - 1, MISSING)[codes]
    return Categories(codes, tuple(levels[index] for index in np.flatnonzero(present).tolist()))


def _factorise(array: NDArray[Any], name: str) -> tuple[NDArray[np.intp], Sequence[Hashable]]:
    if array.dtype.kind == "i" and len(array) and int(array.max()) - int(array.min()) < 2**16:
        offsets = array.astype(np.intp, copy=False) - int(array.min())
        seen = np.bincount(offsets) > 0
        return (np.cumsum(seen) - 1)[offsets], (np.flatnonzero(seen) + int(array.min())).tolist()
    if array.dtype.kind in "biufMm":
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, list(distinct) if array.dtype.kind in "Mm" else distinct.tolist()
    code_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, array.tolist()), np.intp, len(array))
    except TypeError:
        raise InputError(f"{name} must hold one plain label a row.") from None
    return codes, [level.item() if isinstance(level, np.generic) else level for level in code_of]


def cross(columns: Sequence[Categories]) -> Categories:
    """The combinations that occur, each as a tuple of names. Missing is a name of its own."""
    codes, levels = np.zeros(len(columns[0]), np.intp), [tuple[str, ...]()]
    for column in columns:
        distinct = categorise(column.names(), "names")
        pairs = categorise(codes * len(distinct.levels) + distinct.codes[column.codes], "pairs")
        places = (divmod(pair, len(distinct.levels)) for pair in np.array(pairs.levels).tolist())
        codes, levels = (
            pairs.codes,
            [(*levels[old], str(distinct.levels[new])) for old, new in places],
        )
    return Categories(codes, tuple(levels))


def concatenate(parts: Sequence[Categories]) -> Categories:
    code_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
    codes = [
        np.array([*map(code_of.__getitem__, part.levels), MISSING], np.intp)[part.codes]
        for part in parts
    ]
    return Categories(np.concatenate(codes), tuple(code_of))
