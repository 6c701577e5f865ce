"""When a copy with more columns may take the place of its input."""

from collections.abc import Sequence
from pathlib import Path

from calibrant.documents import FilePath
from calibrant.errors import InputError
from calibrant.files.jsonlines import JsonLines
from calibrant.files.parser import Parser
from calibrant.files.text import is_gzipped
from calibrant.files.writers import SPARK_SCHEMA, copies_records, is_gzip_name
from calibrant.paths import refuse_replacing


def replaces_input(path: FilePath, parsers: Sequence[Parser], out: FilePath, form: str) -> bool:
    """Whether `out` is the one file that `path` names. Any replacing that loses is refused."""
    given, target = Path(path).expanduser(), Path(out).expanduser().resolve()
    if not (given.is_file() and target.is_file() and parsers[0].file.path.samefile(target)):
        refuse_replacing(out, [path])
        return False
    if loss := _loss(parsers[0], target, form):
        raise InputError(
            f"Cannot write {out}: it is an input, and {loss}. Give the output another name."
        )
    return True


def _loss(parser: Parser, target: Path, form: str) -> str | None:
    if copies_records(parser, form) and is_gzipped(parser.file) == is_gzip_name(target):
        recoded = isinstance(parser, JsonLines) and not parser.encoding.startswith("utf-8")
        return "its encoding would change" if recoded else None
    from calibrant.files.parquet import Parquet

    if not (isinstance(parser, Parquet) and form == "parquet"):
        return "its format would change"
    if kind := parser.type_lost_in_a_copy():
        return f"its {kind} values would change their type"
    if SPARK_SCHEMA in (parser.schema().metadata or {}):
        return "Spark's record of its types would be lost"
    return None
