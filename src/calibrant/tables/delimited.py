"""CSV, TSV and their kin.

Arrow reads a block in which each line is a full row. Any other block goes through `csv`, which can
tell blank rows from empty cells, and on which line a row starts.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from calibrant.columns.arrow import from_strings, is_blank
from calibrant.columns.number_text import UNSETTLED, evident_mark, tidy
from calibrant.errors import InputError, quoted
from calibrant.policy.labels import fold
from calibrant.tables.header import HEADER_ROWS, find_header, header_rank, refuse_total
from calibrant.tables.request import ReadOptions
from calibrant.tables.source import Batch, File, Source
from calibrant.tables.text import (
    LENIENT,
    MAX_ROW_CHARS,
    Head,
    blocks,
    count_lines,
    encoding_error,
    split_lines,
)

SEPARATORS = ",;\t|"
SAMPLE_CELLS = 5000

csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARS))

Record = tuple[int, int, list[str]]  # the lines from start up to stop, and their cells


def _records(lines: Sequence[str], separator: str) -> Iterator[Record]:
    """The rows that are not blank. One whose quote never closes stops beyond the last line."""
    spaced = separator == " " or any(f'{separator} "' in line for line in lines)
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=spaced)
    start = 0
    for cells in reader:
        if "".join(cells).strip(" \t\r\n\xa0\x1a"):  # old Windows programs end a file with 1A
            yield start, reader.line_num, cells
        start = reader.line_num


@dataclass(frozen=True, kw_only=True)
class Delimited(Source):
    encoding: str
    separator: str
    newline: str
    header_end: int  # lines up to and including the header
    padded: bool  # whether rows end in a separator that the header lacks

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        line, unfinished, last = self.header_end + 1, "", None
        for block in blocks(self.file, self.encoding, self.header_end):
            block = unfinished + block
            if batch := self._read_regular(block, line, positions):
                line, unfinished = line + len(batch.numbers), ""
                last_record = _last_line(block)
            else:
                batch, line, unfinished, last_record = self._read_any(block, line, positions)
            if len(unfinished) > MAX_ROW_CHARS:
                break
            if batch.numbers:
                last = last_record, batch.numbers[-1]
                yield batch
        if unfinished:
            raise self._open_quote(line)
        if last:
            for _, _, cells in _records([last[0]], self.separator):
                refuse_total(cells, self.where(last[1]))

    def _read_regular(self, block: str, line: int, positions: Sequence[int]) -> Batch | None:
        if '"' in block and (
            f'{self.separator} "' in block
            or any(stop > 1 for _, stop, _ in _records([_last_line(block)], self.separator))
        ):
            return None
        data = block.encode(errors=LENIENT)
        keys = [str(position) for position in range(len(self.names))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=keys, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    include_columns=[keys[position] for position in positions],
                    column_types=dict.fromkeys(keys, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        arrays = [column.combine_chunks() for column in table.columns]
        if len(table) != count_lines(data) or _may_hold_blank_row(arrays):
            return None
        return Batch(arrays, range(line, line + len(table)), partial(split_lines, block))

    def _read_any(
        self, block: str, line: int, positions: Sequence[int]
    ) -> tuple[Batch, int, str, str]:
        """The rows, the next line's number, the text of an unfinished row, and the last row."""
        lines = split_lines(block)
        done, width = len(lines), len(self.names)
        numbers, records = [], []
        columns: list[list[str | None]] = [[] for _ in positions]
        for start, stop, cells in _records(lines, self.separator):
            if stop > len(lines):
                done = start
                break
            record = "".join(lines[start:stop])
            if stop - start > 1:
                self._require_paired_quotes(record, line + start)
            if self.padded and cells[width:] == [""]:
                record = record.rpartition(self.separator)[0]
            elif len(cells) != width:
                raise self._ragged(len(cells), record, line + start)
            numbers.append(line + start)
            records.append(record)
            for column, position in zip(columns, positions, strict=True):
                column.append(cells[position] or None)
        try:
            arrays = [from_strings(column) for column in columns]
        except UnicodeEncodeError as error:
            index = next(cells.index(error.object) for cells in columns if error.object in cells)
            raise encoding_error(self.where(numbers[index]), self.encoding) from None
        batch = Batch(arrays, numbers, lambda: records)
        return batch, line + done, "".join(lines[done:]), "".join(records[-1:])

    def _ragged(self, n_cells: int, record: str, line: int) -> InputError:
        advice = (
            "Remove it if it is a note or a total, or else fill it in."
            if n_cells < len(self.names)
            else f"A value that holds {self.separator!r} needs quotes around it."
        )
        return InputError(
            f"{self.where(line)} has {n_cells} field{'s' * (n_cells > 1)} where the header has "
            f"{len(self.names)}: {quoted(record.strip())}. {advice}"
        )

    def _require_paired_quotes(self, record: str, line: int) -> None:
        """A stray quote runs on to the next quote, and would swallow the rows between."""
        try:
            next(csv.reader([record], delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._open_quote(line) from None

    def _open_quote(self, line: int) -> InputError:
        return InputError(f'{self.where(line)} opens a quote (") that is not closed.')


def _last_line(block: str) -> str:
    end = len(block) - 2
    start = block.rfind("\n", 0, end) + 1
    return block[max(start, block.rfind("\r", start, end) + 1) :]


def _may_hold_blank_row(arrays: Sequence[pa.Array]) -> bool:
    blank = np.ones(1, dtype=bool)
    for values in arrays:
        blank = blank & is_blank(values)
        if not blank.any():
            return False
    return True


def open_delimited(file: File, head: Head, wanted: Set[str], options: ReadOptions) -> Delimited:
    lines = list(islice(io.StringIO(head.text, newline=""), 10 * HEADER_ROWS))
    layouts = {
        separator: _from_header(lines, separator, wanted)
        for separator in options.separator or SEPARATORS
    }
    if not all(layouts.values()):
        raise InputError(f"{file.name} is empty.")
    separator = max(layouts, key=lambda mark: _layout_rank(layouts[mark], wanted))
    (_, header_end, names), *below = layouts[separator]
    rows = [cells for _, _, cells in below]
    while len(names) > 1 and not names[-1].strip() and rows and len(rows[0]) < len(names):
        names.pop()  # only the header ends in a separator

    # Only if every row ends in a separator is it a habit, and not a value that slid along.
    padded = bool(rows) and all(row[len(names) :] == [""] for row in rows[:-1] or rows)

    named = (pair for row in rows for pair in zip(names, row, strict=False))
    keys = {name for name in names if fold(name) in wanted}
    decimal = _decimal_mark(cell for name, cell in named if name in keys)
    if decimal is None and (elsewhere := _decimal_mark(chain.from_iterable(rows))) != separator:
        decimal = elsewhere  # but "1,2" between commas is more likely a list
    return Delimited(
        file=file,
        names=tuple(names),
        estimated_rows=head.estimate_rows(header_end),
        decimal=decimal or (UNSETTLED if separator == ";" else None),
        unit="line",
        encoding=head.encoding,
        separator=separator,
        newline="\r\n" if lines[0].endswith("\r\n") else "\n",
        header_end=header_end,
        padded=padded,
    )


def _decimal_mark(cells: Iterable[str]) -> str | None:
    return evident_mark(tidy(from_strings(list(islice(cells, SAMPLE_CELLS)))))


def _from_header(lines: Sequence[str], separator: str, wanted: Set[str]) -> list[Record]:
    """The header and the first rows under it, if this is the separator."""
    records = list(islice(_records(lines, separator), HEADER_ROWS))
    return records and records[find_header([cells for _, _, cells in records], wanted) :]


def _layout_rank(records: Sequence[Record], wanted: Set[str]) -> tuple[int, ...]:
    names = records[0][2]
    fitting = sum(len(cells) == len(names) for _, _, cells in records)
    return header_rank(names, wanted)[0], len(names) > 1, fitting, len(names)
