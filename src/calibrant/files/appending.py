"""Copying a table with computed columns added."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibrant.columns.arrow import from_numpy, from_strings
from calibrant.cores import side_by_side
from calibrant.documents import FilePath
from calibrant.errors import InputError, quoted
from calibrant.files.dataset import NO_OPTIONS, make_shards, open_files
from calibrant.files.delimited import Delimited
from calibrant.files.formats import refuse_unused_options
from calibrant.files.in_place import replaces_input
from calibrant.files.jsonlines import JsonLines
from calibrant.files.parser import Batch, Parser
from calibrant.files.request import ReadOptions
from calibrant.files.shards import Chunk, Shard
from calibrant.files.writers import DELIMITED_FORMS, copies_records, format_of, writing
from calibrant.paths import shared_permissions
from calibrant.policy.labels import fold
from calibrant.saving import replacing


def append_columns(
    path: FilePath,
    out: FilePath,
    columns: Sequence[str],
    compute: Callable[[Chunk], Mapping[str, NDArray[Any]]],
    options: ReadOptions = NO_OPTIONS,
    on_rows: Callable[[int], object] | None = None,
) -> int:
    """Write the rows of `path` to `out`, followed by the columns that `compute` makes of `columns`.

    `out` is written whole or not at all, in the format of its suffix. NaN and masked entries are
    left empty. `on_rows` hears how many rows each step wrote; their sum is returned. For a file
    with no rows, `compute` gets one empty chunk, so that the header can be written. It may
    be called from several threads.
    """
    form = format_of(os.fspath(out))
    if form is None:
        raise InputError(
            f"Cannot tell which format to write {out} in. "
            "End its name in .csv, .tsv, .txt or .jsonl (with or without .gz), or in .parquet."
        )
    written = 0
    with (
        replacing(out, most_open=shared_permissions([path])) as scratch,
        open_files([path], columns, replace(options, for_copy=True)) as files,
    ):
        refuse_unused_options(files.parsers, options)
        in_place = replaces_input(path, files.parsers, out, form)
        # A key may first appear on the last line, and the header has to name it.
        parsers = [
            parser.surveyed() if isinstance(parser, JsonLines) else parser
            for parser in files.parsers
        ]
        _require_one_layout(parsers, form)
        shards = make_shards(parsers, columns)

        def computed(rows: tuple[Chunk, Batch]) -> dict[str, pa.Array]:
            return {name: _to_arrow(values) for name, values in compute(rows[0]).items()}

        def prepared(rows: tuple[Chunk, Batch]) -> tuple[int, object]:
            return len(rows[0]), writer.prepare(rows[1], list(computed(rows).values()))

        def write(piece: tuple[int, object]) -> int:
            writer.write(piece[1])
            return piece[0]

        with _convertible(files.name, out), ExitStack() as stack:
            first = next(rest := _rows(shards, form))
            new = computed(first)
            _require_new_names(list(new), parsers[0])
            added = pa.schema([(name, values.type) for name, values in new.items()])
            writer = stack.enter_context(
                writing(scratch, form, parsers[0], added, options.decimal, in_place)
            )
            opening = len(first[0]), writer.prepare(first[1], list(new.values()))
            pieces = chain([opening], side_by_side(prepared, rest))
            # It is closed first, so that no write is under way when the file is.
            for size in stack.enter_context(closing(side_by_side(write, pieces, in_turn=True))):
                written += size
                if on_rows:
                    on_rows(size)
    return written


@contextmanager
def _convertible(name: str, out: FilePath) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowNotImplementedError, OverflowError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"A column of {name} cannot be written to {out}: {reason}. Leave it out, or write "
            "another format."
        ) from None


def _rows(shards: Sequence[Shard], form: str) -> Iterator[tuple[Chunk, Batch]]:
    copying, empty = copies_records(shards[0].parser, form), True
    for shard in shards:
        needed = set(shard.positions.values()) if copying else range(len(shard.parser.names))
        positions = sorted(needed)
        for rows in shard.convert(shard.parser.batches(positions), positions):
            empty = False
            yield rows
    if empty:
        arrays = [pa.nulls(0, field.type) for field in shards[0].parser.schema()]
        yield from shards[0].convert([Batch(arrays, [])], range(len(arrays)))


def _require_one_layout(parsers: Sequence[Parser], form: str) -> None:
    first, *others = parsers
    for parser in others:
        if _layout(parser) != _layout(first):
            raise InputError(
                f"{parser.file.name} and {first.file.name} differ in their columns or format, "
                "so they cannot be written as one file."
            )
    name, count = Counter(first.names).most_common(1)[0] if first.names else ("", 0)
    if count > 1 and form not in DELIMITED_FORMS:
        raise InputError(
            f"{first.file.name} has {count} columns named {quoted(name)}. Rename them."
        )


def _layout(parser: Parser) -> tuple[object, ...]:
    text = (parser.separator, parser.has_row_names) if isinstance(parser, Delimited) else None
    return type(parser), parser.schema(), parser.has_header, text


def _require_new_names(names: Sequence[str], parser: Parser) -> None:
    added = {fold(name) for name in names}
    for name in parser.names:
        if fold(name) in added:
            raise InputError(
                f"{parser.file.name} already has a column {quoted(name)}, and it is not "
                "overwritten. Rename it, or name the new columns with --prefix."
            )


def _to_arrow(values: NDArray[Any]) -> pa.Array:
    data, missing = np.ma.getdata(values), np.ma.getmaskarray(values)
    if data.dtype.kind == "f":
        return from_numpy(data.astype(np.float64, copy=False), missing | np.isnan(data))
    if data.dtype.kind in "biu":
        return from_numpy(data, missing)
    cells = np.ma.masked_array(data, missing).tolist()
    return from_strings([None if cell is None else str(cell) for cell in cells])
