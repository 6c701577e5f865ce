"""How lines of delimited text split into cells."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from calibrant.files.text import MAX_ROW_CHARS

END_OF_FILE = "\x1a"  # old Windows programs end a file with it
BLANKS = " \t\r\n\xa0" + END_OF_FILE
ESCAPED_QUOTE = '\\"'

csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARS))


class TextRow(NamedTuple):
    """The lines from `start` up to `stop`, and their cells."""

    start: int
    stop: int
    cells: list[str]


def is_blank_row(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip(BLANKS)


@dataclass(frozen=True)
class TextFormat:
    separator: str
    aligned: bool = False  # whether a run of spaces is one separator
    escaped: bool = False  # whether a quote within quotes follows a backslash, as R writes it

    def every_record(self, lines: Sequence[str]) -> Iterator[tuple[int, int, list[str]]]:
        """Records as bare tuples, for speed. An open quote stops beyond the last line."""
        spaced = self.aligned or self.has_space_before_quote("".join(lines))
        texts = chain(map(self._unescaped, lines) if self.escaped else lines, ["\n"])
        reader = csv.reader(texts, delimiter=self.separator, skipinitialspace=spaced)
        start, end, aligned = 0, len(lines), self.aligned
        for cells in reader:
            if start == end:
                return
            stop = reader.line_num
            if aligned and cells[-1:] == [""] and lines[stop - 1].rstrip("\r\n")[-1:] == " ":
                cells.pop()
            yield start, stop, cells
            start = stop

    def records(self, lines: Sequence[str]) -> Iterator[TextRow]:
        """The rows that are not blank."""
        return (TextRow(*each) for each in self.every_record(lines) if not is_blank_row(each[2]))

    def has_space_before_quote(self, text: str) -> bool:
        return self.separator != " " and f'{self.separator} "' in text

    def has_paired_quotes(self, record: str) -> bool:
        record = self._unescaped(record.rstrip("\r\n"))
        try:
            next(csv.reader([record], delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return False
        return True

    def _unescaped(self, text: str) -> str:
        return text.replace(ESCAPED_QUOTE, '""') if self.escaped else text


def single_spaced(data: bytes) -> bytes:
    """Aligned text that has no quotes, with one space between cells and none around a row."""
    codes = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    ends = (codes == ord("\n")) | (codes == ord("\r"))
    spaces = codes == ord(" ")
    kept = np.concatenate([[True], ~(spaces[1:] & (spaces | ends)[:-1])])
    codes, ends = codes[kept], ends[kept]
    trailing = (codes[:-1] == ord(" ")) & ends[1:]
    return bytes(codes[:-1][~trailing][1:].data)
