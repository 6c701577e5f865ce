"""The rows of CSV, TSV and their kin.

Arrow reads a block in which each line is a full row. Any other block goes through `csv`, which can
tell blank rows from empty cells, and on which line a row starts.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from calibrant.columns.arrow import from_strings, in_one_piece, is_blank
from calibrant.cores import side_by_side
from calibrant.errors import InputError, quoted
from calibrant.files.dialect import END_OF_FILE, TextFormat, is_blank_row, single_spaced
from calibrant.files.header import refuse_total
from calibrant.files.parser import Batch, Parser
from calibrant.files.text import (
    LENIENT,
    MAX_ROW_CHARS,
    as_records,
    blocks,
    count_lines,
    encoding_error,
    first_lines,
    lines_of,
    split_lines,
)

MAX_BLANK_RUN = 2**20  # the rows of a sheet, which an export may fill with separators


@dataclass(frozen=True, kw_only=True)
class Delimited(Parser):
    is_typed = False
    options_used = ("separator", "header", "encoding")

    encoding: str
    dialect: TextFormat
    newline: str
    header_lines: range  # counted from 0; the rows start where it stops
    padded: bool  # whether rows end in a separator that the header lacks
    has_row_names: bool  # whether rows start with a field that the header lacks
    keeps_blank_rows: bool

    @property
    def separator(self) -> str:
        return self.dialect.separator

    def title_and_header(self) -> tuple[str, str]:
        """What stands above the header, and the header itself, as typed."""
        lines = first_lines(self.file, self.encoding, self.header_lines.stop)
        return "".join(lines[: self.header_lines.start]), "".join(lines[self.header_lines.start :])

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        line, unfinished, last = self.header_lines.stop + 1, "", None
        previous = "".join(self.title_and_header())[-1:] if self.keeps_blank_rows else ""
        texts = blocks(self.file, self.encoding, self.header_lines.stop)
        regular = partial(self._read_regular, positions)
        # Each block is read as if it began a row, which nearly all do.
        for block, batch in side_by_side(lambda text: (text, regular(text)), texts):
            if unfinished:
                batch = regular(block := unfinished + block)
            if batch:
                batch = replace(batch, numbers=range(line, line + len(batch.numbers)))
                line, unfinished = line + len(batch.numbers), ""
                last_record = _last_line(block)
            else:
                batch, line, unfinished, last_record = self._read_any(
                    block, line, positions, previous
                )
            if len(unfinished) > MAX_ROW_CHARS:
                raise InputError(
                    f'{self.where(line)} opens a quote (") that is not closed, or starts over '
                    f"{MAX_ROW_CHARS:,} characters of blank rows."
                )
            if batch.numbers:
                last, previous = (last_record, batch.numbers[-1]), last_record[-1:]
                yield batch
        for record in self.dialect.records(split_lines(unfinished)):
            raise self._open_quote(line + record.start)
        if last:
            for record in self.dialect.records([last[0]]):
                refuse_total(record.cells, self.where(last[1]))

    def _read_regular(self, positions: Sequence[int], block: str) -> Batch | None:
        if '"' in block and (
            self.dialect.aligned
            or self.dialect.escaped
            or self.dialect.has_space_before_quote(block)
            or any(stop > 1 for _, stop, _ in self.dialect.every_record([_last_line(block)]))
        ):
            return None
        data = block.encode(errors=LENIENT)
        n_lines = count_lines(data)
        if self.dialect.aligned:
            data = single_spaced(data)
        # Arrow drops a byte-order mark only at the start, and takes the other mark for a value.
        if data.startswith(BOM_UTF8) or END_OF_FILE in block:
            return None
        keys = [str(position) for position in range(len(self.names))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=keys, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if '"' in block else False,
                    newlines_in_values=True,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=[keys[position] for position in positions],
                    column_types=dict.fromkeys(keys, pa.string()),
                    check_utf8=not block.isascii(),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        arrays = list(map(in_one_piece, table.columns))
        if len(table) != n_lines or _may_hold_blank_row(arrays):
            return None
        return Batch(arrays, range(len(table)), partial(lines_of, block))

    def _read_any(
        self, block: str, line: int, positions: Sequence[int], previous: str
    ) -> tuple[Batch, int, str, str]:
        """The rows, the next line's number, the text that awaits more, and the last row.

        `previous` is the character before the block.
        """
        lines = split_lines(block)
        done, width = len(lines), len(self.names)
        numbers: list[int] = []
        records: list[str] = []
        columns: list[list[str | None]] = [[] for _ in positions]
        n_certain, certain_lines = 0, 0  # a blank row counts only once a row follows it
        for start, stop, cells in self.dialect.every_record(lines):
            if stop > len(lines):
                done = start
                break
            if not (cells or self.keeps_blank_rows):
                continue
            record = "".join(lines[start:stop])
            if certain := not is_blank_row(cells):
                if stop - start > 1 and not self.dialect.has_paired_quotes(record):
                    raise self._open_quote(line + start)  # it would swallow the rows between
                if self.padded and cells[width:] == [""]:
                    record = record.rpartition(self.separator)[0]
                elif len(cells) != width:
                    raise self._ragged(len(cells), record, line + start)
            elif self.keeps_blank_rows and self._is_row(
                cells, record, lines[start - 1] if start else previous
            ):
                if len(numbers) - n_certain == MAX_BLANK_RUN:
                    raise InputError(
                        f"{self.where(numbers[n_certain])} starts over {MAX_BLANK_RUN:,} blank "
                        "rows. Remove them, or write NA for a missing value."
                    )
                certain, cells = width == 1 and '"' in record, [""] * width
                empty = ['""' if self.separator == " " else ""] * width
                record = self.separator.join(empty) + record[len(record.rstrip("\r\n")) :]
            else:
                continue
            numbers.append(line + start)
            records.append(record)
            for column, position in zip(columns, positions, strict=True):
                column.append(cells[position] or None)
            if certain:
                n_certain, certain_lines = len(numbers), stop
        if self.keeps_blank_rows:
            done = certain_lines
            numbers, records = numbers[:n_certain], records[:n_certain]
            columns = [column[:n_certain] for column in columns]
        try:
            arrays = [from_strings(column) for column in columns]
        except UnicodeEncodeError as error:
            index = next(cells.index(error.object) for cells in columns if error.object in cells)
            raise encoding_error(self.where(numbers[index]), self.encoding) from None
        batch = Batch(arrays, numbers, partial(as_records, records))
        return batch, line + done, "".join(lines[done:]), "".join(records[-1:])

    def _is_row(self, cells: Sequence[str], record: str, before: str) -> bool:
        """Whether this blank record stands for a row, and is not the rest of a doubled line end."""
        if record == "\r\n" and before.endswith("\r"):
            return False
        return len(self.names) == 1 or len(cells) >= len(self.names)

    def _ragged(self, n_cells: int, record: str, line: int) -> InputError:
        width = len(self.names)
        advice = (
            "Remove it if it is a note or a total, or else fill it in."
            if n_cells < width
            else f"A value that holds {self.separator!r} needs quotes around it."
        )
        is_plain = self.has_header and not self.has_row_names
        if is_plain and n_cells == width + 1 and line == self.header_lines.stop + 1:
            advice += " If each row starts with its name, add a name for those to the header."
        return InputError(
            f"{self.where(line)} has {n_cells} field{'s' * (n_cells > 1)} where the "
            f"{'header' if is_plain else 'first row'} has {width}: {quoted(record.strip())}. "
            + advice
        )

    def _open_quote(self, line: int) -> InputError:
        return InputError(f'{self.where(line)} opens a quote (") that is not closed.')


def _last_line(block: str) -> str:
    end = max(len(block) - 1 - block.endswith("\r\n"), 0)
    start = block.rfind("\n", 0, end) + 1
    return block[max(start, block.rfind("\r", start, end) + 1) :]


def _may_hold_blank_row(arrays: Sequence[pa.Array]) -> bool:
    blank = np.ones(1, dtype=bool)
    for values in arrays:
        blank = blank & is_blank(values)
        if not blank.any():
            return False
    return True
