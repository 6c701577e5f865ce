"""Finding the header among title rows, and totals under the rows."""

import re
from collections.abc import Sequence, Set

from calibrant.errors import InputError, quoted
from calibrant.policy.labels import fold

HEADER_ROWS = 200
TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt(summe|ergebnis)?:?")

Row = Sequence[str]


def header_rank(row: Row, wanted: Set[str]) -> tuple[int, int]:
    """How like a header a row is: the wanted (folded) names in it, then the words in it."""
    cells = {fold(cell) for cell in row}
    return len(cells & wanted), sum(cell[:1].isalpha() for cell in cells)


def find_header(rows: Sequence[Row], wanted: Set[str]) -> int:
    return max(range(len(rows)), key=lambda index: header_rank(rows[index], wanted))


def refuse_total(last_row: Row, where: str) -> None:
    """A row of totals can hold valid numbers, and would then count every row twice."""
    first = next((cell for cell in last_row if cell.strip()), "")
    if TOTAL.fullmatch(fold(first)):
        raise InputError(f"{where} is a row of totals ({quoted(first)}), not data. Remove it.")
