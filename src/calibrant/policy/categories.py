"""A column of labels, held as codes into its distinct values."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

MISSING = -1
MISSING_NAME = "(missing)"


@dataclass(frozen=True, eq=False)
class Categories:
    """Row i holds `levels[codes[i]]`, or nothing where its code is `MISSING`."""

    codes: NDArray[np.intp]
    levels: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Categories:
        return Categories(self.codes[rows], self.levels)

    def rows(self) -> NDArray[np.intp]:
        """How many rows hold each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def renamed(self, rename: Callable[[Any], Hashable | None]) -> Categories:
        """Levels that get one name become one, and those that get None become missing."""
        code_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
        codes = [MISSING if name is None else code_of[name] for name in map(rename, self.levels)]
        if len(code_of) == len(self.levels):
            return Categories(self.codes, tuple(code_of))
        return Categories(np.array([*codes, MISSING], np.intp)[self.codes], tuple(code_of))


def categorise(array: NDArray[Any]) -> Categories:
    """The distinct values as they are. Objects that cannot be hashed raise a TypeError."""
    kind = array.dtype.kind
    if kind in "biufMm":
        codes, distinct = _counted(array) or np.unique(array, return_inverse=True)[::-1]
        is_plain = kind in "biu" or array.dtype == np.float64
        return Categories(codes, tuple(distinct.tolist() if is_plain else distinct))
    code_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, array.tolist()), np.intp, len(array))
    return Categories(codes, tuple(code_of))


def _counted(array: NDArray[Any]) -> tuple[Any, Any] | None:
    """The codes and the distinct values of integers or days in a narrow range, with no sort."""
    if array.dtype.kind == "f" or array.dtype == np.uint64 or not len(array):
        return None
    whole = array.astype(np.intp, copy=False)
    least = int(whole.min())
    if int(whole.max()) - least >= 2**16:
        return None
    offsets = whole - least
    seen = np.bincount(offsets) > 0
    codes = offsets if seen.all() else (np.cumsum(seen) - 1).take(offsets)
    return codes, (np.flatnonzero(seen) + least).astype(array.dtype)


def cross(columns: Sequence[Categories]) -> Categories:
    """The combinations of names that occur, each as a tuple. Missing is a name of its own."""
    codes: Any = 0
    levels = [tuple[str, ...]()]
    for column in columns:
        names = (MISSING_NAME, *column.levels)
        pairs = categorise(column.codes + (codes * len(names) + 1))
        places = (divmod(pair, len(names)) for pair in pairs.levels)
        codes, levels = pairs.codes, [(*levels[old], names[new]) for old, new in places]
    # A name may itself be spelled "(missing)".
    return Categories(codes, tuple(levels)).renamed(tuple)


def concatenate(parts: Sequence[Categories]) -> Categories:
    code_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
    codes = [
        np.array([*map(code_of.__getitem__, part.levels), MISSING], np.intp)[part.codes]
        for part in parts
    ]
    return Categories(np.concatenate(codes), tuple(code_of))
