"""When a copy with more columns may take the place of its input."""

from collections.abc import Sequence
from pathlib import Path

from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.paths import refuse_replacing
from calibrant.tables.jsonlines import JsonLines
from calibrant.tables.source import Source
from calibrant.tables.text import is_gzipped
from calibrant.tables.writers import SPARK_SCHEMA, copies_records, is_gzip_name


def replaces_input(path: FilePath, sources: Sequence[Source], out: FilePath, form: str) -> bool:
    """Whether `out` is the one file that `path` names. Any replacing that loses is refused."""
    given, target = Path(path).expanduser(), Path(out).expanduser().resolve()
    if not (given.is_file() and target.is_file() and sources[0].file.path.samefile(target)):
        refuse_replacing(out, [path])
        return False
    if loss := _loss(sources[0], target, form):
        raise InputError(
            f"Cannot write {out}: it is an input, and {loss}. Give the output another name."
        )
    return True


def _loss(source: Source, target: Path, form: str) -> str | None:
    if copies_records(source, form) and is_gzipped(source.file) == is_gzip_name(target):
        recoded = isinstance(source, JsonLines) and not source.encoding.startswith("utf-8")
        return "its encoding would change" if recoded else None
    from calibrant.tables.parquet import Parquet

    if not (isinstance(source, Parquet) and form == "parquet"):
        return "its format would change"
    if kind := source.type_lost_in_a_copy():
        return f"its {kind} values would change their type"
    if SPARK_SCHEMA in (source.schema().metadata or {}):
        return "Spark's record of its types would be lost"
    return None
