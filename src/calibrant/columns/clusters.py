"""A number for each cluster that is the same in every chunk, format and machine.

It is the CRC-32 of the cluster's name. There may be millions of those, so whole numbers and plain
text get theirs without being read as names one by one.
"""

import zlib
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.columns.column import Column
from calibrant.columns.groups import read_keys
from calibrant.cores import by_block
from calibrant.evidence.remarks import NO_REMARKS, REMEMBERED, Remarks, Spellings
from calibrant.policy.categories import MISSING
from calibrant.policy.labels import RESPELLED
from calibrant.policy.scores import refuse_rows

Keys = NDArray[np.uint32]
_ROLE = ("cluster", 0)


def read_clusters(column: Column, merged: bool) -> tuple[Keys, Remarks]:
    values = column.values
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iu":
        keys = by_block(lambda rows: _of_integers(values[rows]), len(values))
        return np.concatenate([np.empty(0, np.uint32), *keys]), NO_REMARKS
    if not isinstance(values, np.ndarray) and (found := _of_plain_text(values, merged)) is not None:
        return found, Remarks(spellings={_ROLE: Spellings(column.title, merged)})
    ids, remarks = read_keys(column, _ROLE, merged)
    refuse_rows(ids.codes == MISSING, f"{column.title} is missing", column.where)
    return _checksums([text.encode(errors="replace") for text in ids.levels])[ids.codes], remarks


def _checksums(names: list[bytes]) -> Keys:
    return np.fromiter(map(zlib.crc32, names), np.uint32, len(names))


def _of_integers(ids: NDArray[np.integer[Any]]) -> Keys:
    """A CRC is linear, so each three digits add a term of their own to it."""
    wide = ids.astype(np.uint64 if ids.dtype.kind == "u" else np.int64)
    rest, keys = np.abs(wide).view(np.uint64), np.zeros(len(ids), np.uint32)
    leading = (1 + (wide < 0)) * 1000
    for place in range((len(str(rest.max())) + 2) // 3):
        higher = rest // np.uint64(1000)
        entries = (rest - higher * np.uint64(1000)).view(np.int64)
        entries += (higher == 0) * leading
        keys ^= _terms(place).take(entries, mode="clip")
        rest = higher
    return keys


@cache
def _terms(place: int) -> Keys:
    """Of 0 to 999 at this place: within a number, leading it, and leading a negative one."""
    zeros = b"000" * place
    forms = (b"%03d", b"%d", b"-%d")
    terms = _checksums([form % digits + zeros for form in forms for digits in range(1000)])
    terms[:1000] ^= terms[0]
    if place:
        terms[1000::1000] = 0  # the number has ended
    return terms


def _of_plain_text(values: Any, merged: bool) -> Keys | None:
    """None unless the names are many, need no tidying, and have no lookalikes to remark on."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = values.cast(pa.string())
    if texts.null_count or len(texts[: 8 * REMEMBERED].unique()) <= REMEMBERED:
        return None
    if pc.match_substring_regex(texts, RESPELLED, ignore_case=True).true_count:
        return None
    lower = pc.ascii_lower(texts)
    has_one_case = texts.equals(lower) or texts.equals(pc.ascii_upper(texts))
    if not has_one_case and len(lower.unique()) < len(texts.unique()):
        return None
    return _checksums((lower if merged else texts).cast(pa.binary()).to_pylist())
