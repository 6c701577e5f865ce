"""A column of labels, held as codes into its distinct values."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MISSING = -1


@dataclass(frozen=True, eq=False)
class Categories:
    """Row i holds `levels[codes[i]]`, or nothing where its code is `MISSING`."""

    codes: NDArray[np.intp]
    levels: tuple[Hashable, ...]

    def __len__(self) -> int:
        return len(self.codes)
