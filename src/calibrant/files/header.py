"""Which rows of text or of a sheet are data: titles, the header, blank rows and totals."""

import re
from collections.abc import Sequence, Set
from typing import Literal

from calibrant.columns.number_text import number_pattern
from calibrant.errors import InputError, listed, quoted
from calibrant.files.parser import position_names
from calibrant.files.request import ReadOptions
from calibrant.policy.labels import NO_VALUE, fold

HEADER_ROWS = 200
TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt(summe|ergebnis)?:?")
NUMBER = re.compile(rf"[$€£¥]?({number_pattern('.')}|{number_pattern(',')})( %)?", re.IGNORECASE)
MISSING = re.compile(f"{NO_VALUE}|none|", re.IGNORECASE)
LONGEST_NUMBER = 64

Row = Sequence[str]
CellKind = Literal["missing", "whole", "fraction", "word"]
NUMBERS: Set[CellKind] = {"whole", "fraction"}


def cell_kind(cell: str) -> CellKind:
    cell = cell.strip()
    if MISSING.fullmatch(cell):
        return "missing"
    if len(cell) > LONGEST_NUMBER or not NUMBER.fullmatch(cell):
        return "word"
    return "whole" if cell.lstrip("+-").isdecimal() else "fraction"


def uncommented(name: str) -> str:
    """NumPy writes its header as a comment."""
    return name.removeprefix("#").lstrip()


def header_rank(row: Row, wanted: Set[str]) -> tuple[int, int]:
    """How like a header a row is: the wanted (folded) names in it, then the words in it."""
    cells = {fold(cell) for cell in row}
    found = (cells | {uncommented(fold(row[0]))}) & wanted
    return len(found), sum(cell[:1].isalpha() for cell in cells)


def likeliest_header(rows: Sequence[Row], wanted: Set[str]) -> int:
    return max(range(len(rows)), key=lambda index: header_rank(rows[index], wanted))


def names_a_column(row: Row, wanted: Set[str]) -> bool:
    """Whether the row holds a wanted name that could not as well be a value."""
    return header_rank(row, {name for name in wanted if not name.isdecimal()})[0] > 0


def are_numerals(wanted: Set[str]) -> bool:
    return bool(wanted) and all(name.isdecimal() for name in wanted)


def are_positions(wanted: Set[str], width: int) -> bool:
    return bool(wanted) and wanted <= set(position_names(width))


def find_header(
    rows: Sequence[Row], wanted: Set[str], has_header: bool | None, table: str
) -> int | None:
    """The header's place among the first rows, or None if they are all data."""
    if has_header is False:
        return None
    likeliest = likeliest_header(rows, wanted)
    if names_a_column(rows[likeliest], wanted):
        return likeliest
    first = next((at for at, row in enumerate(rows) if _n_filled(row)), 0)
    role = _role(rows[first:], wanted)
    if not are_numerals(wanted):  # a column is missing, and this only decides what the error says
        return likeliest if has_header or role == "names" else None
    if role == "data" and not has_header:
        return None
    place = _numbered_header(rows, wanted, first)
    if (
        not has_header
        and are_positions(wanted, len(rows[place]))
        and "either" in (role, _role(rows[place:], wanted))
    ):
        raise InputError(
            f"{table} starts with {listed(rows[place], 6)}, which may be names or data. If they "
            "are data, give header=False (--no-header), and if names, header=True (--header)."
        )
    return place


def _numbered_header(rows: Sequence[Row], wanted: Set[str], first: int) -> int:
    """Any row may hold a 1, so only one that is fuller than all above it can be the header."""
    candidates, fullest = [first], _n_filled(rows[first])
    for at in range(first + 1, len(rows)):
        if _n_filled(rows[at]) > fullest:
            fullest = _n_filled(rows[at])
            if _role(rows[at:], wanted) == "data":
                break
            candidates.append(at)
    return candidates[likeliest_header([rows[at] for at in candidates], wanted)]


def _n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _role(rows: Sequence[Row], wanted: Set[str]) -> Literal["names", "data", "either"]:
    """What the first of these rows is, judged by how it differs from the others."""
    first, *below = rows
    kinds = [cell_kind(cell) for cell in first]
    beneath: list[set[CellKind]] = [set() for _ in first]
    for row in below:
        for seen, cell in zip(beneath, row, strict=False):
            seen.add(cell_kind(cell))
    words_head_numbers = any(
        kind == "word" and seen & NUMBERS and "word" not in seen
        for kind, seen in zip(kinds, beneath, strict=True)
    )
    if "fraction" in kinds:
        return "either" if words_head_numbers else "data"
    if words_head_numbers:
        return "names"
    if "whole" not in kinds:
        lacks_a_number = any(seen & NUMBERS for seen in beneath) and "missing" in kinds
        return "either" if lacks_a_number else "names"

    # Whole numbers also name classes, years and the columns of a pandas frame.
    numerals = [fold(cell) for cell, kind in zip(first, kinds, strict=True) if kind == "whole"]
    if len(set(numerals)) < len(numerals):
        return "data"
    over_fractions = {
        fold(cell) for cell, seen in zip(first, beneath, strict=True) if "fraction" in seen
    }
    if len(wanted) > 1 and wanted <= over_fractions:
        return "names"
    counting = len(numerals) > 1 and numerals == [str(place) for place in range(len(numerals))]
    return "either" if counting or over_fractions or wanted <= set(numerals) else "data"


def keeps_blank_rows(names: Row, wanted: Set[str], options: ReadOptions) -> bool:
    """Whether a blank row before the last one is a row of missing values.

    It is where nothing else could show a missing value, and the row's place is all its identity.
    """
    holds_scores_alone = options.for_copy and all(fold(name) in wanted for name in names)
    return len(names) == 1 or holds_scores_alone or options.paired_by_place


def refuse_total(last_row: Row, where: str) -> None:
    """A row of totals can hold valid numbers, and would then count every row twice."""
    first = next((cell for cell in last_row if cell.strip()), "")
    if TOTAL.fullmatch(fold(first)):
        raise InputError(f"{where} is a row of totals ({quoted(first)}), not data. Remove it.")
