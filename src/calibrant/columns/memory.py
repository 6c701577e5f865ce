"""Arrays, lists, series and frames as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.columns.column import Column, Values
from calibrant.errors import InputError, quoted
from calibrant.policy.names import are_placeholders, frame_columns
from calibrant.policy.scores import as_array

_LARGEST_EXACT_FLOAT = 2**53


def column_of(values: Any, title: str, name: object = None) -> Column:
    if type(values) is np.ndarray and values.ndim:
        return Column(values, title, None if name is None else str(name))
    name = name or getattr(values, "name", None)
    column = Column(_typed(values, title), title, name if isinstance(name, str) and name else None)
    kind = type(getattr(values, "dtype", None)).__name__
    return column._replace(is_categorical=kind in ("CategoricalDtype", "Categorical", "Enum"))


def columns_of(values: Any, title: str) -> tuple[Column, ...]:
    """Each column of a frame, or else the one that this is."""
    named = frame_columns(values)
    if named is None:
        return (column_of(values, title),)
    if not named:
        raise InputError(f"{title} has no columns.")
    if are_placeholders(values, [name for name, _ in named]):
        return tuple(column_of(each, title)._replace(name=None) for _, each in named)
    return tuple(named_column(name, each) for name, each in named)


def named_column(name: str, values: Any) -> Column:
    return column_of(values, f"Column {quoted(name)}", name)


def columns_of_frame(frame: Any, argument: str) -> list[tuple[str, Any]]:
    """The columns as they are stored: only those that play a part are worth typing."""
    named = frame_columns(frame)
    if named is None and hasattr(frame, "__arrow_c_stream__"):
        from calibrant.columns.arrow import table_of

        named = frame_columns(table_of(frame, argument))
    if named is None:
        advice = " Call its collect() first." if hasattr(frame, "collect") else ""
        raise InputError(
            f"{argument} must be a frame, a mapping of names to columns, or files; got "
            f"{type(frame).__name__}.{advice}"
        )
    if hasattr(frame, "iloc"):
        levels = set(frame.index.names) - {None, *frame.columns}
        named += [
            (str(name), frame.index.get_level_values(name)) for name in sorted(levels, key=str)
        ]
    return named


def _typed(values: Any, title: str) -> Values:
    if isinstance(values, str):
        raise InputError(f"{title} is the text {quoted(values)}. To name columns, also give data=.")
    if isinstance(values, list | tuple):
        return _from_list(values)
    dtype = getattr(values, "dtype", None)
    if hasattr(values, "isna") and not isinstance(dtype, np.dtype):
        return _from_pandas(getattr(values, "array", values), title)
    is_arrow = hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")
    if is_arrow and not isinstance(dtype, np.dtype):
        return _from_arrow(values, title)
    array = as_array(values, title)
    if array.ndim == 0:
        raise InputError(
            f"{title} must be a column of scores or other values; got {quoted(values)}."
        )
    return array


def _from_list(values: Sequence[Any]) -> Values:
    """Beside a NaN, NumPy would round long ids and widen float32; among texts it is "nan"."""
    try:
        array = np.asarray(values)
    except ValueError, TypeError:
        array = None
    if array is not None and array.dtype.kind in "biufM" and not _may_be_altered(array, values):
        return array
    return np.fromiter(values, object, len(values))


def _may_be_altered(array: NDArray[Any], values: Sequence[Any]) -> bool:
    if array.dtype != np.float64:
        return False
    is_narrow = array.ndim == 1 and np.isnan(array).any() and np.float32 in map(type, values)
    return bool(is_narrow or (np.abs(array) >= _LARGEST_EXACT_FLOAT).any())


def _from_pandas(array: Any, title: str) -> Values:
    """An extension array, which `numpy.asarray` would move to UTC or round to floats."""
    dtype = array.dtype
    if hasattr(dtype, "pyarrow_dtype") or getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), title)
    if hasattr(dtype, "tz"):
        return np.asarray(array.tz_localize(None))
    if hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf":
        return np.ma.masked_array(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    holds_floats = hasattr(dtype, "categories") and dtype.categories.dtype.kind == "f"
    return np.asarray(array if holds_floats else array.astype(object))


def _from_arrow(values: Any, title: str) -> Values:
    # Arrow is slow to import, and arrays do not need it.
    from calibrant.columns.stored import typed

    return typed(values, title)
