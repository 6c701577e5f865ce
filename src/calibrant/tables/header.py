"""Finding the header among title rows, wanted columns in the header, and totals under the rows."""

import re
import unicodedata
from collections.abc import Sequence, Set

from calibrant.errors import InputError
from calibrant.tables.source import quoted

HEADER_ROWS = 200
MAX_LISTED = 40
TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt(summe|ergebnis)?:?")

Row = Sequence[str]


def fold(text: str) -> str:
    """What is left of a name without its letter case, stray spaces and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def header_rank(row: Row, wanted: Set[str]) -> tuple[int, int]:
    """How like a header a row is: the wanted (folded) names in it, then the words in it."""
    cells = {fold(cell) for cell in row}
    return len(cells & wanted), sum(cell[:1].isalpha() for cell in cells)


def find_header(rows: Sequence[Row], wanted: Set[str]) -> int:
    return max(range(len(rows)), key=lambda index: header_rank(rows[index], wanted))


def find_column(name: str, names: Sequence[str], file: str) -> int:
    """The position of `name`: its exact spelling, or else the same but for case and spaces."""
    found = [at for at, other in enumerate(names) if other == name] or [
        at for at, other in enumerate(names) if fold(other) == fold(name)
    ]
    if not found:
        known = listed([other for other in names if other.strip()])
        raise InputError(f"{file} has no column {quoted(name)}. Its columns are {known}.")
    if len(found) > 1:
        places = " and ".join(str(at + 1) for at in found[:2])
        raise InputError(
            f"{file} has more than one column named {quoted(name)} (columns {places}). Rename one."
        )
    return found[0]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(map(quoted, names[:MAX_LISTED])) + more


def refuse_total(last_row: Row, where: str) -> None:
    """A row of totals can hold valid numbers, and would then count every row twice."""
    first = next((cell for cell in last_row if cell.strip()), "")
    if TOTAL.fullmatch(fold(first)):
        raise InputError(f"{where} is a row of totals ({quoted(first)}), not data. Remove it.")
