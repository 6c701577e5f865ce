"""JSON Lines: one object a line, with its keys as columns."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.json
from numpy.typing import NDArray

from calibrant.columns.arrow import from_strings
from calibrant.errors import InputError, quoted
from calibrant.files.header import HEADER_ROWS
from calibrant.files.parser import Batch, File, Parser
from calibrant.files.text import (
    LENIENT,
    Head,
    as_records,
    blocks,
    encoding_error,
    line_breaks,
    lines_of,
    split_lines,
)

MAX_KEYS = 20_000


@dataclass(frozen=True, kw_only=True)
class JsonLines(Parser):
    options_used = ("encoding",)

    encoding: str

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        schema = pa.schema([(self.names[at], self.types[at]) for at in positions])
        line = 1
        for block in blocks(self.file, self.encoding):
            data = block.encode(errors=LENIENT)
            breaks = np.flatnonzero(line_breaks(data))
            numbers = range(line, line + len(breaks) + bool(data))
            if _are_braced(data, breaks) and (arrays := _read_regular(data, schema, len(numbers))):
                yield Batch(arrays, numbers, partial(lines_of, block))
            elif block.strip():
                yield self._read_any(block, line, schema)
            line = numbers.stop

    def surveyed(self, lines: Iterable[str] | None = None) -> Self:
        """This parser with the keys and types found in these lines, or else in the whole file."""
        if lines is None:
            lines = chain.from_iterable(map(split_lines, blocks(self.file, self.encoding)))
        seen: dict[str, set[type]] = defaultdict(set)
        for number, line in enumerate(lines, 1):
            for key, value in self._parse(line, number).items() if line.strip() else ():
                too_long = isinstance(value, int) and abs(value) >= 2**63
                seen[key].add(str if too_long else type(value))
            if len(seen) > MAX_KEYS:
                raise InputError(f"{self.file.name} has over {MAX_KEYS:,} different keys.")
        try:
            "".join(seen).encode()
        except UnicodeEncodeError:
            raise encoding_error(f"A key in {self.file.name}", self.encoding) from None
        return replace(self, names=tuple(seen), types=tuple(map(_common_type, seen.values())))

    def _read_any(self, block: str, first_line: int, schema: pa.Schema) -> Batch:
        lines = {at: line for at, line in enumerate(split_lines(block), first_line) if line.strip()}
        rows = [self._parse(line, number) for number, line in lines.items()]
        arrays = []
        for field in schema:
            cells = [_as_text(row.get(field.name)) for row in rows]
            try:
                values = from_strings(cells)
            except UnicodeEncodeError as error:
                where = self.where(list(lines)[cells.index(error.object)])
                raise encoding_error(where, self.encoding) from None
            with suppress(pa.ArrowInvalid):  # the first rows' type need not hold further down
                values = values.cast(field.type)
            arrays.append(values)
        return Batch(arrays, list(lines), partial(as_records, list(lines.values())))

    def _parse(self, line: str, number: int) -> dict[str, Any]:
        try:
            row = json.loads(line)
        except ValueError, RecursionError:
            row = None
        if not isinstance(row, dict):
            raise InputError(
                f"{self.where(number)} is not one whole JSON object: {quoted(line.strip())}. "
                "JSON Lines has one object on each line."
            )
        return row


def _are_braced(data: bytes, breaks: NDArray[np.intp]) -> bool:
    """Whether each line starts with a brace and follows one, so that no value spans two lines.

    Arrow takes `null` for a row of missing values. Before version 27 it crashes if that is first.
    """
    if not data.startswith(b"{"):
        return False
    codes = np.frombuffer(data, np.uint8)
    ends = breaks - 1
    if b"\r" in data:
        ends -= codes.take(ends) == ord("\r")
    return bool((codes.take(ends) == ord("}")).all() and (codes[1:].take(breaks) == ord("{")).all())


def _read_regular(data: bytes, schema: pa.Schema, n_lines: int) -> list[pa.Array] | None:
    """The columns, if each line is a row and each value has its column's type."""
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return [column.combine_chunks() for column in table.columns] if len(table) == n_lines else None


def _common_type(seen: set[type]) -> pa.DataType:
    seen = seen - {type(None)}
    if seen == {bool}:
        return pa.bool_()
    if seen == {int}:
        return pa.int64()
    return pa.float64() if seen and seen <= {int, float} else pa.string()


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def open_json_lines(file: File, head: Head) -> JsonLines:
    parser = JsonLines(
        file=file,
        names=(),
        estimated_rows=head.estimate_rows(),
        unit="line",
        encoding=head.encoding,
    )
    return parser.surveyed(split_lines(head.text)[: 10 * HEADER_ROWS])
