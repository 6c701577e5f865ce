"""Rows out, with new columns after their own: delimited text, JSON Lines or Parquet."""

import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from calibrant.columns.arrow import from_numpy, from_strings, matches, scalar
from calibrant.columns.number_text import number_pattern
from calibrant.errors import InputError
from calibrant.files.delimited import Delimited
from calibrant.files.jsonlines import JsonLines
from calibrant.files.parser import Batch, Parser
from calibrant.files.text import LENIENT, text_of

FORMATS = {
    ".csv": "csv",
    ".txt": "txt",
    ".dat": "txt",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
DELIMITED_FORMS = ("csv", "tsv", "txt")
FORMULA = r"(?s)[=+\-@\t\r].+"
_GLIMPSED_ROWS = 2**14
_OFTEN_DISTINCT = (pa.float64(), pa.float32(), pa.int64(), pa.string())
# Spark trusts this copy of the schema over the real one, and would not see new columns.
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"

Lines = Callable[[Batch, Sequence[pa.Array]], pa.Array]


class Writer(NamedTuple):
    """Any thread may `prepare` a batch with its new columns. The pieces are written in order."""

    prepare: Callable[[Batch, Sequence[pa.Array]], Any]
    write: Callable[[Any], object]


def _of_lines(stream: TextIO, lines: Lines) -> Writer:
    return Writer(lambda batch, new: text_of(lines(batch, new)), stream.write)


def _joined(*parts: pa.Array | str) -> pa.Array:
    texts = (scalar(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*texts, scalar(""), null_handling="replace")


def format_of(name: str) -> str | None:
    if name.lower().endswith(".parquet.gz"):
        return None
    return FORMATS.get(Path(name.lower().removesuffix(".gz")).suffix)


def is_gzip_name(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def copies_records(parser: Parser, form: str) -> bool:
    """Whether rows can be written as they were typed, with no need to split them into cells."""
    if isinstance(parser, Delimited):
        return form in DELIMITED_FORMS and _separator(parser, form) == parser.separator
    return isinstance(parser, JsonLines) and form == "jsonl"


@contextmanager
def writing(
    path: Path, form: str, parser: Parser, added: pa.Schema, decimal: str | None, keep_title: bool
) -> Iterator[Writer]:
    """For batches from `parser`, each followed by the `added` columns."""
    if form == "parquet":
        with _parquet_writer(path, parser.schema(), added) as writer:
            yield writer
        return
    # Text keeps its encoding, so its bytes survive even if the encoding was misjudged.
    encoding = parser.encoding if isinstance(parser, Delimited) and form != "jsonl" else "utf-8"
    with (
        gzip.open(path, "wt", 1, encoding, LENIENT, newline="")
        if is_gzip_name(path)
        else path.open("w", encoding=encoding, errors=LENIENT, newline="")
    ) as stream:
        if form == "jsonl":
            yield _of_lines(stream, _json_lines(parser, added.names))
        else:
            if keep_title and isinstance(parser, Delimited):
                stream.write(parser.title_and_header()[0])
            try:
                yield _delimited_writer(stream, form, parser, added.names, decimal)
            except UnicodeEncodeError as error:
                letters = error.object[error.start : error.end]
                raise InputError(f"Cannot write {letters!r} in {encoding}.") from None


@contextmanager
def _parquet_writer(path: Path, kept: pa.Schema, added: pa.Schema) -> Iterator[Writer]:
    import pyarrow.parquet as pq

    metadata = {key: value for key, value in (kept.metadata or {}).items() if key != SPARK_SCHEMA}
    schema = pa.schema([*map(_storable, kept), *added], metadata)
    with pa.OSFile(str(path), "w") as sink, ExitStack() as stack:
        opened: list[pq.ParquetWriter] = []

        def write(batch: pa.RecordBatch) -> None:
            if not opened:
                options = {"use_dictionary": _may_repeat(batch), "write_page_checksum": True}
                opened.append(stack.enter_context(pq.ParquetWriter(sink, schema, **options)))
            opened[0].write_batch(batch)

        yield Writer(
            lambda batch, new: pa.RecordBatch.from_arrays([*batch.arrays, *new], schema=schema),
            write,
        )


def _may_repeat(first: pa.RecordBatch) -> list[str] | bool:
    """The columns to encode by dictionary, or True for all. A vain search doubles the time."""
    if len(first) < _GLIMPSED_ROWS or any(map(pa.types.is_nested, first.schema.types)):
        return True

    def is_distinct(values: pa.Array) -> bool:
        return values.type in _OFTEN_DISTINCT and len(values.unique()) > 0.95 * len(values)

    seen = first.slice(0, _GLIMPSED_ROWS)
    return [name for name in seen.schema.names if not is_distinct(seen[name])]


def _storable(field: pa.Field) -> pa.Field:
    """Polars keeps its text as views, which Arrow cannot write to Parquet in every place."""
    kind = field.type
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        return field.with_type(pa.dictionary(kind.index_type, pa.string(), kind.ordered))
    if pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(_storable(kind.value_field)))
    if pa.types.is_fixed_size_list(kind):
        return field.with_type(pa.list_(_storable(kind.value_field), kind.list_size))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(list(map(_storable, kind))))
    return field.with_type(pa.large_string()) if kind == pa.string_view() else field


def _delimited_writer(
    stream: TextIO, form: str, parser: Parser, added: Sequence[str], decimal: str | None
) -> Writer:
    separator, copying = _separator(parser, form), copies_records(parser, form)
    was_text = isinstance(parser, Delimited)
    newline = parser.newline if isinstance(parser, Delimited) else "\n"
    comma = was_text and (decimal or parser.decimal or ".") != "."
    # At the end of these rows an empty cell would look like no cell at all.
    spells_missing = isinstance(parser, Delimited) and (separator == " " or parser.has_row_names)

    def cells(values: pa.Array, *, new: bool = False) -> pa.Array:
        texts = _as_text(values)
        if not pa.types.is_primitive(values.type) and (new or not was_text):
            texts = _defused(texts)
        if comma and pa.types.is_floating(values.type):
            texts = pc.replace_substring(texts, ".", ",")
        if new and copying and spells_missing:
            texts = texts.fill_null(scalar("NA"))
        is_number = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
        is_safe = is_number and separator in ";\t| " + ("" if comma else ",")
        return texts if is_safe else _quoted(texts, separator)

    def joined(columns: Sequence[pa.Array], end: str) -> pa.Array:
        parts = [part for values in columns for part in (values, separator)]
        return _joined(*parts[:-1], end)

    def lines(batch: Batch, new: Sequence[pa.Array]) -> pa.Array:
        if copying and batch.records:
            kept = [pc.ascii_rtrim(batch.records(), "\r\n")]
        else:
            kept = list(map(cells, batch.arrays))
        return joined([*kept, *(cells(values, new=True) for values in new)], newline)

    def header(names: Sequence[str]) -> str:
        return text_of(joined([cells(from_strings([name])) for name in names], ""))

    if parser.has_header:
        typed = _typed_header(parser) if copying and isinstance(parser, Delimited) else None
        stream.write((typed or header(parser.names)) + separator + header(added) + newline)
    return _of_lines(stream, lines)


def _typed_header(parser: Delimited) -> str:
    """The header as typed, less any separators at its end that the rows lack."""
    typed = parser.title_and_header()[1].rstrip("\r\n")
    cells = next(parser.dialect.records([typed])).cells
    for cell in reversed(cells[len(parser.names) :]):
        if not cell.strip():
            typed = typed.rpartition(parser.separator)[0]
    return typed


def _separator(parser: Parser, form: str) -> str:
    if form == "tsv":
        return "\t"
    if not isinstance(parser, Delimited):
        return ","
    named = format_of(parser.file.name)
    becomes_csv = form == "csv" and named != "csv" and (named == "tsv" or parser.separator == " ")
    return "," if becomes_csv else parser.separator


def _as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if not pa.types.is_fixed_size_binary(getattr(kind, "storage_type", kind)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return values.cast(pa.string())
    cells = values.to_pylist()
    return from_strings([None if cell is None else _cell_text(cell) for cell in cells])


def _cell_text(value: object) -> str:
    if isinstance(value, list | dict):
        return _json(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _defused(texts: pa.Array) -> pa.Array:
    """An apostrophe before text that a spreadsheet would run as a formula. "-5" is no such text."""
    risky = matches(texts, FORMULA)
    if not risky.any():
        return texts
    risky = risky & ~matches(texts, "|".join(map(number_pattern, ".,")))
    return pc.if_else(from_numpy(risky), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _quoted(texts: pa.Array, separator: str) -> pa.Array:
    special = pc.match_substring_regex(texts, rf'["\r\n\x{ord(separator):02x}]')
    if not special.true_count:
        return texts
    quote, doubled = scalar('"'), pc.replace_substring(texts, '"', '""')
    return pc.if_else(
        special, pc.binary_join_element_wise(quote, doubled, quote, scalar("")), texts
    )


def _json_lines(parser: Parser, added: Sequence[str]) -> Lines:
    def members(names: Sequence[str], columns: Sequence[pa.Array]) -> pa.Array:
        parts: list[str | pa.Array] = []
        for name, values in zip(names, columns, strict=True):
            parts += [f"{', ' if parts else ''}{_json(name)}: ", _as_json(values)]
        return _joined(*parts)

    def lines(batch: Batch, new: Sequence[pa.Array]) -> pa.Array:
        if copies_records(parser, "jsonl") and batch.records:
            braced = pc.ascii_trim_whitespace(batch.records()).view(pa.binary())
            kept = pc.ascii_trim_whitespace(pc.binary_slice(braced, 1, -1).view(pa.string()))
        else:
            kept = members(parser.names, batch.arrays)
        comma = pc.if_else(pc.equal(kept, scalar("")), scalar(""), scalar(", "))
        return _joined("{", kept, comma, members(added, new), "}\n")

    return lines


def _as_json(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_temporal(kind):
        return _as_json(values.cast(pa.string()))
    if not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)) or kind == pa.null():
        return from_strings(list(map(_json, values.to_pylist())))
    texts = values.cast(pa.string()).fill_null(scalar("null"))
    if pa.types.is_floating(kind):  # strict JSON has no NaN and no infinity
        texts = pc.replace_substring(texts, "nan", "null")
        texts = pc.replace_substring_regex(texts, "^-?inf", r'"\0"')
    return texts


_json = json.JSONEncoder(ensure_ascii=False, default=_cell_text).encode
