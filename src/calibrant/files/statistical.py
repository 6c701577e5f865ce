"""The data files of Stata, SAS and SPSS, through pyreadstat.

Values arrive as stored. A value label is not put in a code's place, so an outcome stays 0 and 1.
"""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from calibrant.columns.arrow import from_numpy, from_strings
from calibrant.errors import InputError, needing_extra
from calibrant.files import stored_dates
from calibrant.files.parser import Batch, File, Parser, batch_rows
from calibrant.files.stored_dates import Clock, clock_of

if TYPE_CHECKING:
    from pyreadstat import metadata_container

TYPES = {
    "int8": pa.int8(),
    "int16": pa.int16(),
    "int32": pa.int32(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
}
WRONG_ENCODING = re.compile("encoding|character set")
OBJECT_CELLS = 4  # pyreadstat makes a Python object of each value, the size of this many floats


@dataclass(frozen=True)
class Program:
    name: str
    magic: bytes  # a pattern for the start of its files
    reader: str
    date_formats: Mapping[str, Clock]
    record_bytes: int = 1  # a whole file is a multiple of this


PROGRAMS = (
    Program("Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "read_dta", stored_dates.STATA),
    Program("SAS", rb"\x00{12}\xc2\xea\x81\x60", "read_sas7bdat", stored_dates.SAS),
    Program("SAS", rb"HEADER RECORD\*{7}LIB", "read_xport", stored_dates.SAS, record_bytes=80),
    Program("SPSS", rb"\$FL[23]@\(#\)", "read_sav", stored_dates.SPSS),
)


@dataclass(frozen=True, kw_only=True)
class Statistical(Parser):
    options_used = ("encoding",)

    program: Program
    given_encoding: str | None
    clocks: tuple[Clock | None, ...]
    declared_rows: int | None

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        names, done = [self.names[at] for at in positions], 0
        step = batch_rows(OBJECT_CELLS * len(positions))
        while done != self.declared_rows:
            rows = {"usecols": names, "row_offset": done, "row_limit": step}
            cells, _ = _read(self.file, self.program, self.given_encoding, rows)
            with self.file.reading(OverflowError, KeyError):
                arrays = [self._to_arrow(cells.pop(self.names[at]), at) for at in positions]
            if n_rows := len(arrays[0]):
                yield Batch(arrays, range(done + 1, done + 1 + n_rows))
            done += n_rows
            if n_rows < step:
                break
        if self.declared_rows not in (None, done):
            raise InputError(f"{self.file.name} is damaged: it lacks rows that its header counts.")

    def _to_arrow(self, cells: Sequence[Any], position: int) -> pa.Array:
        if self.types[position] == pa.string():
            return from_strings([cell or None for cell in cells])
        numbers = np.array(cells, np.float64)
        if clock := self.clocks[position]:
            return clock.read(numbers)
        return from_numpy(numbers, np.isnan(numbers)).cast(self.types[position])


def _read(
    file: File, program: Program, encoding: str | None, part: Mapping[str, object]
) -> tuple[dict[str, list[Any]], "metadata_container"]:
    with needing_extra("stats-files", f"{file.name} is a {program.name} file, and reading it"):
        import pyreadstat
    # Columns that have lost their names give a TypeError.
    with file.reading(pyreadstat.ReadstatError, pyreadstat.PyreadstatError, TypeError):
        try:
            # Its own conversion knows only some date formats, and leaves the others as numbers.
            cells, metadata = getattr(pyreadstat, program.reader)(
                file.path,
                output_format="dict",
                disable_datetime_conversion=True,
                encoding=encoding and codecs.lookup(encoding).name.replace("_", "-"),
                **part,
            )
        except (pyreadstat.ReadstatError, UnicodeError) as error:
            if isinstance(error, UnicodeError) or WRONG_ENCODING.search(str(error)):
                raise InputError(
                    f"{file.name} holds text that is not in {encoding or 'the encoding it names'}. "
                    "Give the file's --encoding, such as cp1252."
                ) from None
            raise
    return cells, metadata


def open_statistical(file: File, program: Program, encoding: str | None) -> Statistical:
    _, metadata = _read(file, program, encoding, {"metadataonly": True})
    names, size = metadata.column_names, file.path.stat().st_size
    if size % program.record_bytes:
        raise InputError(f"{file.name} is damaged or cut short: it ends within a record.")
    if not all(names):
        raise InputError(f"{file.name} is damaged: a column has no name.")
    stored = [TYPES[metadata.readstat_variable_types[name]] for name in names]
    clocks = [
        None if kind == pa.string() else clock_of(display, program.date_formats)
        for kind, display in zip(
            stored, map(metadata.original_variable_types.get, names), strict=True
        )
    ]
    row_bytes = max(sum(metadata.variable_storage_width.values()), 1)
    n_rows = metadata.number_rows  # a transport file does not say
    return Statistical(
        file=file,
        names=tuple(names),
        types=tuple(
            clock.type if clock else kind for clock, kind in zip(clocks, stored, strict=True)
        ),
        estimated_rows=size // row_bytes if n_rows is None else n_rows,
        program=program,
        given_encoding=encoding,
        clocks=tuple(clocks),
        declared_rows=n_rows,
    )
