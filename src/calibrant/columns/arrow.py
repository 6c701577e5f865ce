"""Between Arrow, NumPy and lists.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas where it is installed, as does passing a
Python value to a compute function. That adds 0.4 s to a small audit, so these go through buffers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibrant.errors import InputError
from calibrant.policy.categories import MISSING


def from_numpy(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> pa.Array:
    """An Arrow array of these numbers or booleans, null where `missing`."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    valid = None if missing is None else _bits(~missing)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def _bits(flags: NDArray[Any]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def from_strings(texts: Sequence[str | None], errors: str = "strict") -> pa.Array:
    encoded = [text.encode(errors=errors) if text else b"" for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    valid = _bits(np.array([text is not None for text in texts], dtype=bool))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def in_one_piece(values: pa.ChunkedArray) -> pa.Array:
    """A lone chunk is not copied."""
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def scalar(text: str | None) -> pa.Scalar:
    return from_strings([text])[0]


def to_numpy(values: pa.Array) -> NDArray[Any]:
    """A view of numbers, or a copy of booleans. Only floats may hold nulls, as NaN."""
    if values.type == pa.bool_():
        return to_numpy(values.cast(pa.uint8())).view(bool)
    letter = "f" if pa.types.is_floating(values.type) else str(values.type)[0]  # int or uint
    dtype = np.dtype(f"{letter}{values.type.byte_width}")
    if not len(values):
        return np.empty(0, dtype)
    view = np.frombuffer(values.buffers()[1], dtype, len(values), values.offset * dtype.itemsize)
    return np.where(to_numpy(values.is_null()), np.nan, view) if values.null_count else view


def is_blank(values: pa.Array) -> NDArray[np.bool_]:
    if values.type != pa.string():
        return to_numpy(values.is_null())
    return to_numpy(pc.or_kleene(values.is_null(), pc.utf8_is_space(values)))


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which texts fit `pattern` from end to end, in any letter case. A null fits nothing."""
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return to_numpy(pc.and_kleene(found, found.is_valid()))


def replaced(values: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """Text with a pattern replaced, which is sought once in each distinct value."""
    codes, texts = distinct(values)
    indices = from_numpy(codes.clip(0), codes == MISSING)
    return pa.DictionaryArray.from_arrays(
        indices, pc.replace_substring_regex(texts, pattern, replacement)
    ).dictionary_decode()


def table_of(stream: Any, argument: str) -> pa.Table:
    try:
        return pa.RecordBatchReader.from_stream(stream).read_all()
    except pa.ArrowException as error:
        raise InputError(f"{argument} is not a table: {error}.") from None


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def distinct(values: pa.Array) -> tuple[NDArray[np.intp], pa.Array]:
    """Each row's code, and the values that occur, as text. A null has the code `MISSING`."""
    if pa.types.is_dictionary(values.type):
        # A stored dictionary may list values that no row holds; encoding its indices drops them.
        used = values.indices.dictionary_encode()
        texts = values.dictionary.take(used.dictionary).cast(pa.string())
    else:
        used = values.cast(pa.string()).dictionary_encode()
        texts = used.dictionary
    codes = used.indices
    if codes.null_count:
        codes = codes.fill_null(from_numpy(np.array([MISSING], np.int32))[0])
    return to_numpy(codes).astype(np.intp), texts
