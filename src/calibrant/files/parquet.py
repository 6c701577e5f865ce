"""Parquet files, in runs of row groups."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.parquet as pq

from calibrant.columns.arrow import scalar
from calibrant.errors import InputError
from calibrant.files.parser import Batch, File, Parser, batch_rows
from calibrant.policy.names import find_column

SHARD_ROWS = 2_000_000
_LARGE_GROUP = 100_000


@contextmanager
def _opened(file: File, repetitive: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    # Given an open file, Arrow cannot take its name for a URL.
    with file.reading(), pa.OSFile(str(file.path)) as stream:
        yield pq.ParquetFile(
            stream,
            read_dictionary=list(repetitive) or None,
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # nanoseconds wrap round after the year 2262
        )


@dataclass(frozen=True, kw_only=True)
class Parquet(Parser):
    group_rows: tuple[int, ...]
    repetitive: tuple[str, ...] = ()  # columns of text to read as the codes that they are stored as
    first_group: int = 0
    rows_before: int = 0

    def schema(self) -> pa.Schema:
        with _opened(self.file) as parquet:
            stored = parquet.schema_arrow
        keys = [pa.field(key, pa.string()) for key in self.names[len(stored) :]]
        return pa.schema([*stored, *keys], stored.metadata)

    def type_lost_in_a_copy(self) -> str | None:
        """Arrow reads these, and writes them as something else."""
        with _opened(self.file) as parquet:
            for column in parquet.schema:
                for kind in {column.physical_type, column.converted_type} & {"INT96", "INTERVAL"}:
                    return str(kind)
        return None

    def parts(self) -> list[Parquet]:
        parts, start, rows, before = [], 0, 0, self.rows_before
        for stop, group in enumerate(self.group_rows, 1):
            rows += group
            if rows >= SHARD_ROWS or (rows and stop == len(self.group_rows)):
                run = replace(self, group_rows=self.group_rows[start:stop], estimated_rows=rows)
                parts.append(replace(run, first_group=self.first_group + start, rows_before=before))
                start, rows, before = stop, 0, before + rows
        return parts or [self]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        done = self.rows_before
        with _opened(self.file, self.repetitive) as parquet:
            n_stored = len(parquet.schema_arrow)
            stored = [self.names[at] for at in positions if at < n_stored]
            for name in stored:
                find_column(name, self.names, self.file.name)  # Arrow cannot tell namesakes apart
            for batch in parquet.iter_batches(
                batch_rows(len(positions)),
                range(self.first_group, self.first_group + len(self.group_rows)),
                columns=stored,
                use_threads=False,
            ):
                arrays = [
                    batch.column(self.names[at])
                    if at < n_stored
                    else pa.repeat(scalar(dict(self.file.partition)[self.names[at]]), len(batch))
                    for at in positions
                ]
                yield Batch(arrays, range(done + 1, done + 1 + len(batch)))
                done += len(batch)
        if done - self.rows_before != self.estimated_rows:
            raise InputError(f"{self.file.name} is damaged: it lacks rows that its footer counts.")


def _repetitive_texts(footer: pq.FileMetaData, schema: pa.Schema) -> tuple[str, ...]:
    """A batch of codes ends with its row group, so those must be large."""
    if not footer.num_row_groups or (group := footer.row_group(0)).num_rows < _LARGE_GROUP:
        return ()
    texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
    columns = map(group.column, range(group.num_columns))
    small = (each for each in columns if each.total_uncompressed_size < 2 * group.num_rows)
    return tuple(each.path_in_schema for each in small if each.path_in_schema in texts)


def open_parquet(file: File, for_copy: bool) -> Parquet:
    with _opened(file) as parquet:
        footer, stored = parquet.metadata, parquet.schema_arrow
        group_rows = tuple(footer.row_group(at).num_rows for at in range(footer.num_row_groups))
    keys = [key for key, _ in file.partition if key not in stored.names]
    return Parquet(
        file=file,
        names=(*stored.names, *keys),
        types=(*stored.types, *[pa.string()] * len(keys)),
        estimated_rows=sum(group_rows),
        group_rows=group_rows,
        repetitive=() if for_copy else _repetitive_texts(footer, stored),
    )
