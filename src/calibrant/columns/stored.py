"""Arrow's many types, reduced to the few that a column holds."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibrant.columns.arrow import in_one_piece, is_text, to_numpy
from calibrant.columns.column import Values
from calibrant.errors import InputError
from calibrant.policy.scores import SPARK_VECTOR

_NAT = np.iinfo(np.int64).min


def typed(values: Any, title: str) -> Values:
    """`values` is anything that speaks Arrow's C interface."""
    try:
        if not isinstance(values, pa.Array):
            is_stream = hasattr(values, "__arrow_c_stream__")
            chunks = pa.chunked_array(values) if is_stream else pa.chunked_array([pa.array(values)])
            values = in_one_piece(chunks)
        return _typed(values)
    except (pa.ArrowException, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{title} cannot be read: {reason}.") from None


def _typed(values: pa.Array) -> Values:
    kind, is_a = values.type, pa.types
    if is_a.is_floating(kind) or is_a.is_integer(kind) or is_a.is_boolean(kind):
        return _numbers(values)
    if is_a.is_timestamp(kind) or is_a.is_date(kind):
        return _times(values)
    if is_a.is_null(kind):
        return np.full(len(values), np.nan)
    if isinstance(kind, pa.BaseExtensionType):
        return _objects(values) if kind == pa.uuid() else _typed(values.storage)
    if is_a.is_dictionary(kind):
        if not is_text(kind):
            return _typed(values.dictionary_decode())
        return pa.DictionaryArray.from_arrays(values.indices, _typed(values.dictionary))
    if is_a.is_list(kind) or is_a.is_large_list(kind) or is_a.is_fixed_size_list(kind):
        return as_rows(values)
    if is_a.is_struct(kind) and {field.name for field in kind} >= SPARK_VECTOR:
        indices, numbers = (pc.struct_field(values, name) for name in ("indices", "values"))
        return as_rows(numbers) if indices.null_count == len(values) else _objects(values)
    if is_a.is_decimal(kind):
        return values
    if not is_text(kind):
        return _objects(values)
    values.validate(full=True)
    return values.cast(pa.string())


def _numbers(values: pa.Array) -> NDArray[Any]:
    if not values.null_count or pa.types.is_floating(values.type):
        return to_numpy(values)
    present = to_numpy(values.drop_null())
    filled, missing = np.zeros(len(values), present.dtype), to_numpy(values.is_null())
    filled[~missing] = present
    return np.ma.masked_array(filled, missing)


def _times(values: pa.Array) -> NDArray[np.datetime64]:
    """On the clock of their own time zone."""
    # Arrow 21 knows named zones only.
    fixed = re.fullmatch(r"([+-])(\d\d):?(\d\d)", getattr(values.type, "tz", None) or "")
    if pa.types.is_date(values.type):
        unit, counts = "D", values.cast(pa.date32(), safe=False).cast(pa.int32()).cast(pa.int64())
    else:
        local = pc.local_timestamp(values) if values.type.tz and not fixed else values
        unit, counts = values.type.unit, local.cast(pa.int64())
    times: NDArray[np.datetime64] = np.ma.filled(_numbers(counts), _NAT).view(f"datetime64[{unit}]")
    if fixed:
        sign, hours, minutes = fixed.groups()
        times = times + np.timedelta64(int(f"{sign}1") * (60 * int(hours) + int(minutes)), "m")
    return times


def as_rows(lists: pa.Array) -> NDArray[Any]:
    """Lists of numbers as a row each. Uneven ones stay lists, for the reader to place the fault."""
    widths, numbers = pc.unique(pc.list_value_length(lists).drop_null()), _typed(lists.flatten())
    is_numeric = isinstance(numbers, np.ndarray) and numbers.dtype.kind in "biuf"
    if len(widths) != 1 or not is_numeric or numbers.ndim != 1 or not len(numbers):
        return _objects(lists)
    rows: NDArray[Any] = numbers.reshape(-1, widths[0].as_py())
    if not lists.null_count:
        return rows
    every = np.full((len(lists), rows.shape[1]), np.nan, np.result_type(rows, np.float16))
    every[to_numpy(lists.is_valid())] = np.ma.filled(rows.astype(every.dtype), np.nan)
    return every


def _objects(values: pa.Array) -> NDArray[Any]:
    return np.fromiter(values.to_pylist(), object, len(values))
