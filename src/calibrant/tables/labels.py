"""Outcomes and group names, as codes into levels that ignore letter case and stray spaces."""

import re
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibrant.columns.arrow import distinct, to_numpy
from calibrant.evidence.categories import MISSING, Categories
from calibrant.policy.labels import EITHER_WAY, NO_VALUE, fold

MAX_SPELLINGS = 2**20
TRUTH = {"true": True, "false": False}
PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,18}([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")


class Spellings(dict[str, str]):
    """The first spelling met of each name, which then stands for all its spellings."""

    def of(self, text: str) -> str | None:
        key = fold(text)
        if not key:
            return None
        if len(self) < MAX_SPELLINGS:
            return self.setdefault(key, text.strip())
        return self.get(key, key)  # once full, the folded form is the one all chunks agree on


def read_texts(values: pa.Array, spellings: Spellings) -> Categories:
    if pa.types.is_floating(values.type):
        return _categories(values, lambda text: None if text == "nan" else text)
    return _categories(values, spellings.of)


def read_labels(values: pa.Array, spellings: Spellings) -> NDArray[Any] | Categories:
    kind = values.type
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()
    if numeric and not values.null_count:
        return to_numpy(values)
    return _categories(values, lambda text: _label(text, spellings))


def _label(text: str, spellings: Spellings) -> Hashable:
    key = fold(text).replace("−", "-")
    if re.fullmatch(NO_VALUE, key):
        return None
    if key in TRUTH:
        return TRUTH[key]
    # 1,000 is the label 1 written to three places, but 1,234 has no one meaning.
    doubtful = "," in key and re.fullmatch(EITHER_WAY, key) and not key.endswith("000")
    if doubtful or not PLAIN_NUMBER.fullmatch(key):
        return spellings.of(text)
    if key.lstrip("+-").isdigit():
        return int(key)
    number = float(key.replace(",", "."))
    return int(number) if number.is_integer() else number


def _categories(values: pa.Array, level_of: Callable[[str], Hashable]) -> Categories:
    codes, texts = distinct(values)
    levels: dict[Hashable, int] = {}
    merged = [
        MISSING if level is None else levels.setdefault(level, len(levels))
        for level in (level_of(text or "") for text in texts.to_pylist())
    ]
    return Categories(np.array([*merged, MISSING], dtype=np.intp)[codes], tuple(levels))
