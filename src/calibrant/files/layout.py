"""Working out from the first lines of delimited text how the rest is laid out."""

import io
import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain, dropwhile, islice

from calibrant.columns.arrow import from_strings
from calibrant.columns.number_text import UNSETTLED, evident_mark, tidy
from calibrant.errors import InputError
from calibrant.files.delimited import Delimited
from calibrant.files.dialect import ESCAPED_QUOTE, TextFormat, TextRow
from calibrant.files.header import (
    HEADER_ROWS,
    NUMBERS,
    Row,
    are_numerals,
    cell_kind,
    find_header,
    header_rank,
    keeps_blank_rows,
    likeliest_header,
    names_a_column,
    uncommented,
)
from calibrant.files.parser import File, position_names
from calibrant.files.request import ReadOptions
from calibrant.files.row_names import has_row_names
from calibrant.files.text import Head
from calibrant.policy.labels import fold

SEPARATORS = ",;\t| "
SAMPLE_CELLS = 5000
QUOTE_WITHIN_WORDS = re.compile(r'\\"\w')  # plain CSV would have a separator or a quote next


@dataclass(frozen=True)
class _Layout:
    """One way to read the first lines."""

    dialect: TextFormat
    names: Row
    rows: Sequence[Row]
    header_lines: range  # empty if there is no header, and then placed where the rows start
    padded: bool = False
    has_row_names: bool = False

    @property
    def n_fitting(self) -> int:
        return sum(len(row) == len(self.names) for row in self.rows)

    @property
    def n_empty_cells(self) -> int:
        return sum(row.count("") for row in self.rows)

    @property
    def is_spaced(self) -> bool:
        return self.dialect.separator == " "


def open_delimited(file: File, head: Head, wanted: Set[str], options: ReadOptions) -> Delimited:
    lines = list(islice(io.StringIO(head.text, newline=""), 10 * HEADER_ROWS))
    layout = _choose_layout(file, lines, wanted, options)
    return Delimited(
        file=file,
        names=tuple(layout.names),
        estimated_rows=head.estimate_rows(layout.header_lines.stop),
        decimal=_decimal_mark(layout, wanted),
        unit="line",
        encoding=head.encoding,
        has_header=bool(layout.header_lines),
        dialect=layout.dialect,
        newline="\r\n" if lines[0].endswith("\r\n") else "\n",
        header_lines=layout.header_lines,
        padded=layout.padded,
        has_row_names=layout.has_row_names,
        keeps_blank_rows=keeps_blank_rows(layout.names, wanted, options),
    )


def _choose_layout(
    file: File, lines: Sequence[str], wanted: Set[str], options: ReadOptions
) -> _Layout:
    dialects = _dialects(options.separator or SEPARATORS, "".join(lines))
    samples = {each: list(islice(each.records(lines), HEADER_ROWS)) for each in dialects}
    if not all(samples.values()):
        raise InputError(f"{file.name} is empty.")

    def headed(dialect: TextFormat, records: Sequence[TextRow]) -> _Layout:
        place = likeliest_header([record.cells for record in records], wanted)
        return _with_header(dialect, records[place:], lines, wanted)

    best = max(
        map(headed, samples, samples.values(), strict=True),
        key=lambda each: _header_fit(each, wanted),
    )
    if options.header is not False and names_a_column(best.names, wanted):
        return best

    bare = max((_without_header(*each, lines) for each in samples.items()), key=_data_fit)
    place = find_header(bare.rows, wanted, options.header, file.name)
    if place is None:
        if options.separator is None:
            _refuse_one_or_two_columns(bare, wanted, file)
        return bare
    if not are_numerals(wanted):
        return best
    return _with_header(
        bare.dialect, samples[bare.dialect][-len(bare.rows) :][place:], lines, wanted
    )


def _dialects(separators: str, text: str) -> list[TextFormat]:
    """Separators that do not occur all give one column, so the first stands for them all."""
    absent = [mark for mark in separators if mark not in text]
    dialects = [TextFormat(mark) for mark in separators if mark not in absent[1:]]
    if TextFormat(" ") in dialects:
        dialects.append(TextFormat(" ", aligned=True))
    if ESCAPED_QUOTE not in text:
        return dialects
    escaped = [replace(dialect, escaped=True) for dialect in dialects]
    # Of two that fit equally well, the first is taken.
    return escaped + dialects if QUOTE_WITHIN_WORDS.search(text) else dialects + escaped


def _with_header(
    dialect: TextFormat, records: Sequence[TextRow], lines: Sequence[str], wanted: Set[str]
) -> _Layout:
    """The layout in which the first of these records is the header."""
    header, *below = records
    names, rows = list(header.cells), [record.cells for record in below]
    while len(names) > 1 and not names[-1].strip() and rows and len(rows[0]) < len(names):
        names.pop()  # only the header ends in a separator
    if names[0] == "#" and dialect.separator == " " and rows and len(rows[0]) == len(names) - 1:
        del names[0]
    elif fold(names[0]) not in wanted and uncommented(fold(names[0])) in wanted:
        names[0] = uncommented(names[0].strip())

    # Only if every row ends in a separator is it a habit, and not a value that slid along.
    padded = bool(rows) and all(row[len(names) :] == [""] for row in rows[:-1] or rows)
    are_quoted = all(lines[record.start].lstrip().startswith('"') for record in records)
    named = not padded and has_row_names(names, rows, dialect.separator, are_quoted)
    return _Layout(
        dialect, [""] * named + names, rows, range(header.start, header.stop), padded, named
    )


def _without_header(
    dialect: TextFormat, records: Sequence[TextRow], lines: Sequence[str]
) -> _Layout:
    def is_comment(record: TextRow) -> bool:
        fits = len(record.cells) == len(records[-1].cells) and _n_numbers([record.cells])
        return lines[record.start].startswith("# ") and not fits

    rows = [record.cells for record in dropwhile(is_comment, records[:-1])] + [records[-1].cells]
    n_comments = len(records) - len(rows)
    start = records[n_comments - 1].stop if n_comments else 0
    return _Layout(dialect, position_names(len(rows[0])), rows, range(start, start))


def _header_fit(layout: _Layout, wanted: Set[str]) -> tuple[int, ...]:
    # Titles and names hold spaces too, so spaces count only if they part the rows as well.
    reaches = not layout.rows or any(len(row) >= len(layout.names) for row in layout.rows)
    return (
        reaches or not layout.is_spaced,
        header_rank(layout.names, wanted)[0],
        len(layout.names) > 1,
        not layout.is_spaced,
        layout.n_fitting,
        -layout.n_empty_cells if layout.is_spaced else len(layout.names),
    )


def _data_fit(layout: _Layout) -> tuple[int, ...]:
    """The right separator lays the most numbers bare. Spaces and commas also occur in values."""
    return (
        _n_numbers(layout.rows),
        layout.n_fitting,
        not layout.is_spaced,
        len(layout.names) > 1,
        len(layout.names) > 1 and layout.dialect.separator != ",",
        -layout.n_empty_cells,
    )


def _n_numbers(rows: Sequence[Row]) -> int:
    return sum(cell_kind(cell) in NUMBERS for row in rows for cell in row)


def _refuse_one_or_two_columns(layout: _Layout, wanted: Set[str], file: File) -> None:
    if wanted == {"1"} and len(layout.names) == 2 and layout.dialect.separator == ",":
        texts = [",".join(row) for row in layout.rows]
        if all(cell_kind(text) != "word" for text in texts):
            raise InputError(
                f"{file.name} starts with {texts[0]!r}, which may be one number or two. "
                "Give --separator ';' for one, or --separator ',' for two."
            )


def _decimal_mark(layout: _Layout, wanted: Set[str]) -> str | None:
    separator = layout.dialect.separator
    keys = {name for name in layout.names if fold(name) in wanted}
    named = (pair for row in layout.rows for pair in zip(layout.names, row, strict=False))
    mark = _evident_in(cell for name, cell in named if name in keys)
    if mark is None and (elsewhere := _evident_in(chain.from_iterable(layout.rows))) != separator:
        mark = elsewhere  # but "1,2" between commas is more likely a list
    return mark or (UNSETTLED if separator == ";" else None)


def _evident_in(cells: Iterable[str]) -> str | None:
    return evident_mark(tidy(from_strings(list(islice(cells, SAMPLE_CELLS)))))
