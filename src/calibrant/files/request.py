"""How a caller settles what a file leaves open."""

import io
from dataclasses import dataclass

from calibrant.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Answers for ambiguous files. Each one left as None is worked out from the file.

    Rows that are `paired_by_place` with another table's count even when they are blank.
    `for_copy` says that each row is to be written out again.
    """

    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    paired_by_place: bool = False
    for_copy: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ','; got {self.decimal!r}.")
        if not isinstance(self.header, bool | None):
            raise InputError(f"header must be True or False; got {self.header!r}.")
        if spelled := {"tab": "\t", r"\t": "\t", "space": " "}.get(self.separator or ""):
            object.__setattr__(self, "separator", spelled)
        if (mark := self.separator) is not None and (
            len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'
        ):
            raise InputError(
                f"--separator must be one ASCII character, 'tab' or 'space'; got {mark!r}."
            )
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except LookupError:
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Usual ones are utf-8 and cp1252."
                ) from None
