"""Arrow's own files (Feather) and streams."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from calibrant.files.parser import Batch, File, Parser, batch_rows


@contextmanager
def _opened(
    file: File, is_stream: bool, fields: Sequence[int] = ()
) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    """These fields in the file's order, or all of them if none is named."""
    options = pa.ipc.IpcReadOptions(included_fields=list(fields), use_threads=False)
    with file.reading(), pa.OSFile(str(file.path)) as stream:
        if is_stream:
            reader = pa.ipc.open_stream(stream, options=options)
            yield reader.schema, iter(reader)
        else:
            reader = pa.ipc.open_file(stream, options=options)
            yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))


@dataclass(frozen=True, kw_only=True)
class Feather(Parser):
    is_stream: bool

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        fields, done, step = sorted(positions), 0, batch_rows(len(positions))
        with _opened(self.file, self.is_stream, fields) as (_, batches):
            for stored in batches:
                stored.validate(full=True)  # Arrow trusts the offsets in a file
                for start in range(0, len(stored), step):
                    rows = stored.slice(start, step)
                    arrays = [rows.column(fields.index(at)) for at in positions]
                    yield Batch(arrays, range(done + 1, done + 1 + len(rows)))
                    done += len(rows)


def open_feather(file: File, is_stream: bool) -> Feather:
    with _opened(file, is_stream) as (schema, _):
        names, types = tuple(schema.names), tuple(schema.types)
    with _opened(file, is_stream, [0] if names else []) as (_, batches):
        n_rows = sum(batch.num_rows for batch in batches)
    return Feather(file=file, names=names, types=types, estimated_rows=n_rows, is_stream=is_stream)
