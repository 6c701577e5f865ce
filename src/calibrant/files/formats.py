"""From a file's content to its format. Suffixes lie, and pipes have none."""

import re
from collections.abc import Sequence, Set
from pathlib import Path

from calibrant.errors import InputError, refuse_unused
from calibrant.files.jsonlines import open_json_lines
from calibrant.files.layout import open_delimited
from calibrant.files.parser import File, Parser
from calibrant.files.request import ReadOptions
from calibrant.files.statistical import PROGRAMS, open_statistical
from calibrant.files.text import Head

MAGIC_BYTES = 32
JSON_OBJECT = re.compile(r'\A(\s*\[|(#|//|`).*\n|(\s*+null)+)?\s*\{\s*["}]')  # or behind these
UNREAD_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook. Save it as plain .xlsx",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first, or pipe it in as -",
    rb"\xfd7zX": "compressed with xz. Unpack it first, or pipe it in as -",
    rb"BZh\d1AY&SY": "compressed with bzip2. Unpack it first, or pipe it in as -",
    rb"\x80[\x02-\x05]": "a pickle, which runs code when it is read. Save the rows as Parquet",
}
USED_BY = {
    "sheet": "a workbook",
    "separator": "delimited text",
    "header": "delimited text or a workbook",
    "encoding": "text, or a file from Stata, SAS or SPSS",
}


def _magic(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAGIC_BYTES)


def is_parquet(path: Path) -> bool:
    """The suffix counts too, so that a part which lost its start is reported as damaged."""
    return path.suffix.lower() in (".parquet", ".parq", ".pq") or _magic(path)[:4] == b"PAR1"


def open_parser(file: File, wanted: Set[str], options: ReadOptions, scratch: Path) -> Parser:
    """`wanted` holds folded names. A reader that is slow to import loads when it is needed."""
    with file.reading():
        magic, parquet = _magic(file.path), is_parquet(file.path)
    for pattern, refusal in UNREAD_FORMATS.items():
        if re.match(pattern, magic):
            raise InputError(f"{file.name} is {refusal}.")
    if parquet:
        from calibrant.files.parquet import open_parquet

        return open_parquet(file, options.for_copy)
    if magic.startswith((b"ARROW1\0", b"\xff\xff\xff\xff")):
        from calibrant.files.feather import open_feather

        return open_feather(file, is_stream=not magic.startswith(b"ARROW1"))
    if magic.startswith((b"\x93NUMPY", b"PK\x03\x04")):
        from calibrant.files import arrays

        if not magic.startswith(b"PK"):
            return arrays.open_npy(file, wanted, options.for_copy)
        if arrays.is_npz(file):
            return arrays.open_npz(file, wanted, scratch)
        from calibrant.files.workbook import open_workbook

        return open_workbook(file, wanted, options, scratch)
    for program in PROGRAMS:
        if re.match(program.magic, magic):
            return open_statistical(file, program, options.encoding)
    head = Head.of(file, options.encoding)
    if JSON_OBJECT.search(head.text, endpos=1000):
        return open_json_lines(file, head)
    return open_delimited(file, head, wanted, options)


def refuse_unused_options(parsers: Sequence[Parser], options: ReadOptions) -> None:
    for option, user in USED_BY.items():
        given = getattr(options, option) is not None  # header=False is given too
        if not any(option in parser.options_used for parser in parsers):
            refuse_unused(f"when no input is {user}", **{option: given})
