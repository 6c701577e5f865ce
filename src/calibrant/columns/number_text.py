"""Numbers as people write them, parsed with correct rounding."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibrant.columns.arrow import from_numpy, matches, scalar, to_numpy
from calibrant.columns.column import BadValue
from calibrant.policy.labels import EITHER_WAY, NO_VALUE

UNSETTLED = "?"  # the decimal mark of a file in which either is likely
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


def read_numbers(values: pa.Array, *, decimal: str | None, usual: str | None) -> NDArray[Any]:
    """Floats, NaN where missing. `decimal` is the user's word; `usual`, the rest of the file's."""
    kind = values.type
    if kind in (pa.float32(), pa.float64()):
        return to_numpy(values)
    if pa.types.is_integer(kind) or kind in (pa.bool_(), pa.float16()):
        return to_numpy(values.cast(pa.float64(), safe=False))
    texts = values.cast(pa.string())  # decimals too: their direct cast is not correctly rounded
    mark = "." if pa.types.is_decimal(kind) else decimal or usual or "."
    with suppress(pa.ArrowInvalid):  # most columns need no more than a cast
        if mark == ".":
            return to_numpy(texts.cast(pa.float64()))
        if mark == "," and not pc.match_substring(texts, ".").true_count:
            return to_numpy(pc.replace_substring(texts, ",", ".").cast(pa.float64()))
    return _parse(tidy(texts), decimal, usual)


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
    others = np.flatnonzero(~is_number & to_numpy(texts.is_valid()))
    bad = others[~matches(texts.take(from_numpy(others)), f"{NO_VALUE}|none")]
    if len(bad):
        index = int(bad[0])
        if matches(texts[index : index + 1], number_pattern(OTHER_MARK[mark]))[0]:
            raise BadValue(index, f"does not fit the column's decimal mark, {mark!r}.")
        raise BadValue(index, "is not a number.")

    texts = pc.if_else(from_numpy(is_number), texts, scalar(None))
    texts = pc.replace_substring_regex(texts, f"[{OTHER_MARK[mark]} '’]", "")
    # Moving the exponent rounds once; dividing by 100 would round twice.
    texts = pc.replace_substring(pc.replace_substring(texts, mark, "."), "%", "e-2")
    return to_numpy(texts.cast(pa.float64()))
