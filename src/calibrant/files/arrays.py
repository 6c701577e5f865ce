"""NumPy's .npy and .npz files, mapped into memory a batch at a time and never unpickled."""

import shutil
import sys
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibrant.columns.arrow import from_numpy, from_strings
from calibrant.errors import InputError, listed, quoted
from calibrant.files.parser import Batch, File, Parser, batch_rows, position_names
from calibrant.policy.labels import fold

# What NumPy raises for a header that it cannot parse.
BAD_HEADER = (ValueError, SyntaxError, TokenError, TypeError, OverflowError, RecursionError)
TIME_UNITS = ("s", "ms", "us", "ns")


@dataclass(frozen=True)
class _Column:
    """An array on disk, or one field or column of it."""

    name: str
    path: Path
    key: str | int | None = None

    def of(self, array: NDArray[Any]) -> NDArray[Any]:
        if self.key is None:
            return array
        return array[self.key] if isinstance(self.key, str) else array[:, self.key]


@dataclass(frozen=True, kw_only=True)
class Arrays(Parser):
    columns: tuple[_Column, ...]

    @property
    def has_names(self) -> bool:
        return not isinstance(self.columns[0].key, int)

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        columns = [self.columns[at] for at in positions]
        step = batch_rows(sum(getattr(self.types[at], "list_size", 1) for at in positions))
        for start in range(0, self.estimated_rows, step):
            stop = min(start + step, self.estimated_rows)
            # Mapping the file anew lets go of the pages that were read before.
            mapped = {path: _mapped(path, self.file) for path in {each.path for each in columns}}
            with self.file.reading(ValueError):
                arrays = [_to_arrow(each.of(mapped[each.path])[start:stop]) for each in columns]
            yield Batch(arrays, range(start + 1, stop + 1))


def open_npy(file: File, wanted: Set[str], for_copy: bool) -> Arrays:
    array, stem = _mapped(file.path, file), Path(file.name).stem
    if array.dtype.names:
        columns = [_Column(name, file.path, name) for name in array.dtype.names]
    elif array.ndim == 2 and array.size:
        names = position_names(array.shape[1])
        columns = [_Column(name, file.path, at) for at, name in enumerate(names)]
        if fold(stem) in wanted or not for_copy:  # a copy needs each value only once
            columns.append(_Column(stem, file.path))
    else:
        by_position = "1" in wanted and fold(stem) not in wanted
        columns = [_Column("1" if by_position else stem, file.path)]
    return _source(file, {column: column.of(array) for column in columns})


def is_npz(file: File) -> bool:
    with file.reading(BadZipFile, NotImplementedError), ZipFile(file.path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def open_npz(file: File, wanted: Set[str], scratch: Path) -> Arrays:
    """The wanted arrays, and the others that have as many rows."""
    columns = []
    with file.reading(BadZipFile, RuntimeError, ValueError), ZipFile(file.path) as archive:
        if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(scratch).free:
            raise InputError(f"{file.name} unpacks to more than the temporary folder has room for.")
        for member in archive.infolist():
            columns.append(_Column(member.filename.removesuffix(".npy"), scratch / uuid4().hex))
            with archive.open(member) as packed, columns[-1].path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    arrays = {each: _mapped(each.path, file) for each in columns if fold(each.name) in wanted}
    if not arrays:
        known = listed(each.name for each in columns)
        raise InputError(f"{file.name} has no column {listed(sorted(wanted))}. It holds {known}.")
    n_rows = _source(file, arrays).estimated_rows
    for column in columns:
        with suppress(InputError):  # such as a list of classes, or a pickled note
            array = _mapped(column.path, file)
            if _source(file, {column: array}).estimated_rows == n_rows:
                arrays[column] = array
    return _source(file, {each: arrays[each] for each in columns if each in arrays})


def _mapped(path: Path, file: File) -> NDArray[Any]:
    with file.reading(*BAD_HEADER):
        try:
            return np.asarray(np.lib.format.open_memmap(path, mode="r"))
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
    raise InputError(
        f"{file.name} holds pickled Python objects, which run code when they are read. "
        "Save numbers or text instead, such as array.astype(float) or array.astype(str)."
    )


def _source(file: File, arrays: dict[_Column, NDArray[Any]]) -> Arrays:
    for column, array in arrays.items():
        is_table = array.ndim in (1, 2) and all(array.shape[1:]) and array.itemsize
        if not is_table or array.dtype.kind not in "biufUSM":
            raise InputError(
                f"{file.name}: {quoted(column.name)} has the shape {array.shape} and the type "
                f"{array.dtype}. Save numbers, text or dates, in one or two dimensions."
            )
    lengths = {len(array) for array in arrays.values()}
    if len(lengths) > 1:
        counts = ", ".join(f"{quoted(each.name)} {len(arrays[each]):,}" for each in arrays)
        raise InputError(f"The arrays in {file.name} differ in their number of rows: {counts}.")
    with file.reading(ValueError):
        types = tuple(_to_arrow(array[:0]).type for array in arrays.values())
    return Arrays(
        file=file,
        names=tuple(column.name for column in arrays),
        types=types,
        estimated_rows=lengths.pop(),
        columns=tuple(arrays),
    )


def _to_arrow(values: NDArray[Any]) -> pa.Array:
    """A copy, so that no batch depends on the file."""
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(_to_arrow(values.ravel()), values.shape[1])
    kind = values.dtype.kind
    if (
        kind == "U"
        and (values.astype(values.dtype.newbyteorder("=")).view(np.uint32) > sys.maxunicode).any()
    ):
        raise ValueError("its text is not Unicode")
    if kind in "US":
        texts = values.tolist()
        return from_strings(texts if kind == "U" else [text.decode() for text in texts])
    if kind == "M":
        unit = np.datetime_data(values.dtype)[0]
        if unit in ("Y", "M", "W", "D"):
            days = values.astype("M8[D]").astype(np.int32)
            return from_numpy(days, np.isnat(values)).view(pa.date32())
        times = values.astype(f"M8[{unit if unit in TIME_UNITS else 'us'}]")
        return from_numpy(times.view(np.int64), np.isnat(times)).view(
            pa.from_numpy_dtype(times.dtype)
        )
    return from_numpy(values.astype(f"{kind}{min(values.itemsize, 8)}"))
