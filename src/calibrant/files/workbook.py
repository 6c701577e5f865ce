"""One sheet of an xlsx workbook, decoded once and kept as an Arrow scratch file."""

import re
import zlib
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibrant.columns.arrow import from_numpy, is_blank, matches, scalar, to_numpy
from calibrant.columns.dates import ORIGINS
from calibrant.errors import InputError, listed, quoted
from calibrant.files.header import (
    HEADER_ROWS,
    are_positions,
    find_header,
    header_rank,
    keeps_blank_rows,
    likeliest_header,
    refuse_total,
)
from calibrant.files.parser import Batch, File, Parser, position_names
from calibrant.files.request import ReadOptions
from calibrant.policy.labels import fold

MAX_UNPACKED_BYTES = 2**31
MAX_CELLS = 10**8
BATCH_ROWS = 2**18
DAMAGE = (
    fastexcel.FastExcelError,
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeError,
)
ROW_NUMBER = re.compile(rb'row r="(\d{1,9})"(?:[^>]{0,300}[^/])?>')
FAR_COLUMN = re.compile(rb'c r="([A-Z]{2,3})\d+"(?:[^>]{0,99}[^/])?>')


@dataclass(frozen=True, kw_only=True)
class Sheet(Parser):
    options_used = ("sheet", "header")

    cells: Path  # the columns by position, and then each row's number in the sheet

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        with self.file.reading(), pa.OSFile(str(self.cells)) as stream:
            for batch in pa.ipc.open_stream(stream):
                *columns, numbers = batch.columns
                yield Batch([columns[at] for at in positions], numbers.to_pylist())


def open_workbook(file: File, wanted: Set[str], options: ReadOptions, scratch: Path) -> Sheet:
    try:
        _require_modest_size(file)
        book = fastexcel.read_excel(file.path.read_bytes())
        name, top_rows = _choose_sheet(book, file, wanted, options.sheet)
        header = find_header(top_rows, wanted, options.header, file.name)
        skipped = 0 if header is None else header + 1
        columns = _read_columns(book, name, skipped)
    except DAMAGE as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{file.name} is damaged or is not an xlsx workbook: {reason}.") from None

    names = position_names(len(columns)) if header is None else tuple(top_rows[header])
    kept = ~np.logical_and.reduce([_shows_nothing(values) for values in columns])
    if keeps_blank_rows(names, wanted, options):
        kept = np.logical_or.accumulate(kept[::-1])[::-1]
    numbers = from_numpy(np.arange(len(kept)) + skipped + 1)
    rows = pa.table([*columns, numbers], names=list(map(str, range(len(columns) + 1))))
    rows = rows.filter(from_numpy(kept))
    parser = Sheet(
        file=file,
        names=names,
        has_header=header is not None,
        estimated_rows=len(rows),
        unit=f"sheet {quoted(name)}, row" if len(book.sheet_names) > 1 else "row",
        day_zero=ORIGINS["excel"],
        cells=scratch / uuid4().hex,
        types=tuple(values.type for values in columns),
    )
    if len(rows):
        *last, number = (column[-1].cast(pa.string()).as_py() or "" for column in rows.columns)
        refuse_total(last, parser.where(int(number)))
    with pa.OSFile(str(parser.cells), "w") as sink, pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows, max_chunksize=BATCH_ROWS)
    return parser


def _shows_nothing(values: pa.Array) -> NDArray[np.bool_]:
    """A formula can leave empty text in a cell."""
    return is_blank(values) | (values.type == pa.string() and matches(values, ""))


def _require_modest_size(file: File) -> None:
    """The decoder holds a sheet's whole rectangle, so one far cell can ask for terabytes."""
    with ZipFile(file.path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES >> 30
            raise InputError(f"{file.name} unpacks to over {limit} GB. Save the sheet as CSV.")
        for member in (member for member in members if "worksheets/" in member.filename):
            height, width = 0, 26
            with archive.open(member) as stream:
                xml = b""
                while more := stream.read(2**22):
                    xml = xml[-400:] + more  # a tag may lie across two reads
                    height = max([height, *map(int, ROW_NUMBER.findall(xml))])
                    width = max([width, *map(_column_number, set(FAR_COLUMN.findall(xml)))])
            if height * width > MAX_CELLS:
                raise InputError(
                    f"{file.name} has a sheet that spans {height:,} rows and {width:,} columns, "
                    f"over {MAX_CELLS:,} cells. Clear stray cells, or save the sheet as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(
    book: fastexcel.ExcelReader, file: File, wanted: Set[str], chosen: str | None
) -> tuple[str, list[list[str]]]:
    """The one sheet that has the wanted columns, and its first rows."""
    names = book.sheet_names
    if chosen is not None:
        names = [name for name in names if fold(name) == fold(chosen)]
        if not names:
            known = listed(book.sheet_names)
            raise InputError(f"{file.name} has no sheet {quoted(chosen)}. Its sheets are {known}.")
    tops, ranks = {}, {}
    for name in names:
        top = book.load_sheet(
            name, header_row=None, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string"
        )
        columns = [values.to_pylist() for values in pa.record_batch(top).columns]
        if rows := [[cell or "" for cell in row] for row in zip(*columns, strict=True)]:
            found, words = header_rank(rows[likeliest_header(rows, wanted)], wanted)
            if are_positions(wanted, len(rows[0])):
                found = len(wanted)  # any sheet that is wide enough has them
            tops[name], ranks[name] = rows, (found, top.visible == "visible", words)
    if not tops:
        raise InputError(
            f"{file.name} is empty." if chosen is None else f"Sheet {chosen} is empty."
        )
    best = max(ranks, key=ranks.__getitem__)
    rivals = [name for name in ranks if ranks[name][:2] == ranks[best][:2]]
    if len(rivals) > 1 and ranks[best][0] == len(wanted):
        raise InputError(
            f"{file.name} has these columns on sheets {listed(rivals)}. Choose one with --sheet."
        )
    return best, tops[best]


def _read_columns(book: fastexcel.ExcelReader, name: str, skipped: int) -> list[pa.Array]:
    """Each column in its own type, or as text where its cells differ in type."""
    load = partial(book.load_sheet, name, header_row=None, skip_rows=skipped)
    columns = pa.record_batch(load(schema_sample_rows=None)).columns
    # Text such as "NA" is lost from a typed column, and a text column rounds its numbers.
    if any(values.null_count for values in columns):
        texts = pa.record_batch(load(dtypes="string")).columns
        columns = [
            values if values.null_count == text.null_count < len(text) else text
            for values, text in zip(columns, texts, strict=True)
        ]
    mixed = [at for at, values in enumerate(columns) if _may_be_rounded(values).any()]
    if mixed:
        floats = pa.record_batch(load(dtypes="float")).columns
        for at in mixed:
            columns[at] = _unrounded(columns[at], floats[at])
    return [_narrowed(values) for values in columns]


def _may_be_rounded(values: pa.Array) -> NDArray[np.bool_]:
    if values.type != pa.string():
        return np.zeros(len(values), dtype=bool)
    return matches(values, r"-?\d+(\.\d{1,9})?")


def _unrounded(texts: pa.Array, floats: pa.Array) -> pa.Array:
    shown = pc.if_else(from_numpy(_may_be_rounded(texts)), texts, scalar(None)).cast(pa.float64())
    rounded = np.abs(to_numpy(shown) - to_numpy(floats)) > 0
    return pc.if_else(from_numpy(rounded), floats.cast(pa.string()), texts)


def _narrowed(values: pa.Array) -> pa.Array:
    """A workbook stores whole numbers as floats, and days as times at midnight."""
    narrow = {pa.float64(): pa.int64(), pa.timestamp("ms"): pa.date32()}.get(values.type)
    if narrow is None:
        return values
    narrowed = values.cast(narrow, safe=False)
    return narrowed if narrowed.cast(values.type, safe=False).equals(values) else values
