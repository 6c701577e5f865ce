"""Numbers as people write them, parsed with correct rounding."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibrant.columns.arrow import from_numpy, matches, scalar, to_numpy
from calibrant.columns.column import BadValue
from calibrant.columns.stored import as_rows
from calibrant.policy.labels import EITHER_WAY, NO_VALUE

UNSETTLED = "?"  # the decimal mark of a file in which either is likely
_IN_A_LIST = r"(-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan)"
OTHER_MARK = {".": ",", ",": "."}


def number_pattern(mark: str) -> str:
    group = f"[{OTHER_MARK[mark]} '’]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+|%)?|inf|infinity)"


def tidy(texts: pa.Array) -> pa.Array:
    """Without stray spaces and currency signs, and with every kind of minus in front as "-"."""
    texts = pc.utf8_trim_whitespace(texts)
    if matches(texts, r"[+-]?[\d.,]*(e[+-]?\d+|\d%)?|[a-z]*").all():
        return texts
    texts = pc.utf8_normalize(texts, "NFKC")
    for pattern, replacement in (
        ("−", "-"),
        (r"^(-?)[$€£¥] ?(-?\d)", r"\1\2"),
        (r"(\d) ?[$€£¥]$", r"\1"),
        (" %$", "%"),
        (r"^\((\d.*)\)$|^(\d.*)-$", r"-\1\2"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def evident_mark(texts: pa.Array) -> str | None:
    """The decimal mark that most of these tidy texts need, if any of them needs one."""
    point, comma = (matches(texts, number_pattern(mark)) for mark in ".,")
    lead = np.count_nonzero(point) - np.count_nonzero(comma)
    return "." if lead > 0 else "," if lead < 0 else None


def parse_numbers(values: pa.Array, *, decimal: str | None, usual: str | None) -> NDArray[Any]:
    """Floats, NaN where missing. `decimal` is the user's word; `usual`, the rest of the file's."""
    kind = values.type
    texts = values.cast(pa.string())  # decimals too: their direct cast is not correctly rounded
    mark = "." if pa.types.is_decimal(kind) else decimal or usual or "."
    with suppress(pa.ArrowInvalid):  # most columns need no more than a cast
        if mark == ".":
            return to_numpy(texts.cast(pa.float64()))
        if mark == "," and not pc.match_substring(texts, ".").true_count:
            return to_numpy(pc.replace_substring(texts, ",", ".").cast(pa.float64()))
    if pc.starts_with(texts, "[").true_count:
        return _parse_lists(texts)
    return _parse(tidy(texts), decimal, usual)


def _parse_lists(texts: pa.Array) -> NDArray[Any]:
    """Lists as JSON, Python and NumPy print them."""
    is_list = matches(texts, rf"\s*\[\s*{_IN_A_LIST}((\s*,\s*|\s+){_IN_A_LIST})*\s*\]\s*")
    if (bad := _unexplained(texts, is_list)) is not None:
        raise BadValue(bad, "is not a list of numbers, as others in its column are.")
    inner = pc.utf8_trim(pc.if_else(from_numpy(is_list), texts, scalar(None)), "[] \t\r\n\f")
    return as_rows(pc.split_pattern_regex(inner, r"[\s,]+").cast(pa.list_(pa.float64())))


def _unexplained(texts: pa.Array, understood: NDArray[np.bool_]) -> int | None:
    """The first text that is neither understood nor a way to write that there is no value."""
    others = np.flatnonzero(~understood & to_numpy(texts.is_valid()))
    bad = others[~matches(texts.take(from_numpy(others)), f"{NO_VALUE}|none")]
    return int(bad[0]) if len(bad) else None


def _parse(texts: pa.Array, decimal: str | None, usual: str | None) -> NDArray[Any]:
    mark = decimal or evident_mark(texts[:1000]) or evident_mark(texts) or usual
    if mark not in OTHER_MARK:
        doubtful = matches(texts, EITHER_WAY)
        if mark != UNSETTLED:
            doubtful = doubtful & matches(texts, ".*,.*")
        if doubtful.any():
            reason = "may be a fraction or thousands. Say which with --decimal , or --decimal ."
            raise BadValue(int(doubtful.argmax()), reason)
        mark = "."

    is_number = matches(texts, number_pattern(mark))
    if (index := _unexplained(texts, is_number)) is not None:
        if matches(texts[index : index + 1], number_pattern(OTHER_MARK[mark]))[0]:
            raise BadValue(index, f"does not fit the column's decimal mark, {mark!r}.")
        raise BadValue(index, "is not a number.")

    texts = pc.if_else(from_numpy(is_number), texts, scalar(None))
    texts = pc.replace_substring_regex(texts, f"[{OTHER_MARK[mark]} '’]", "")
    # Moving the exponent rounds once; dividing by 100 would round twice.
    texts = pc.replace_substring(pc.replace_substring(texts, mark, "."), "%", "e-2")
    return to_numpy(texts.cast(pa.float64()))
