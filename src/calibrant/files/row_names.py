"""Telling R's row names, which have no name in the header, from a value that slid along."""

import re
from collections.abc import Sequence
from itertools import pairwise

from calibrant.files.header import Row, cell_kind
from calibrant.policy.labels import fold

ID_NAME = re.compile(r"(.*[\W_])?(id|no|nr|key|row|index|number)")
# Two fields, joined by a line end.
SPLIT_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2}\n\d{3}([.,]\d+)?")
SPLIT_DECIMALS = re.compile(r"\D?\d+\n\d+ ?\D?")


def has_row_names(names: Row, rows: Sequence[Row], separator: str, are_quoted: bool) -> bool:
    """Whether each row starts with a name of its own. R quotes those unless it is told not to."""
    if not rows or any(len(row) != len(names) + 1 for row in rows):
        return False
    row_names = [row[0] for row in rows]
    row_names = _without_repeats(row_names) if are_quoted else row_names
    if not _identify_rows(row_names):
        return False
    # If the header starts with an id, the field after a row name has to be one.
    has_id = bool(ID_NAME.fullmatch(fold(names[0])))
    lacks_its_id = has_id and not _identify_rows([row[1] for row in rows])
    split = _may_hold_split_number([row[are_quoted or has_id :] for row in rows], separator)
    are_numbers = all(name.strip().isdecimal() for name in row_names)
    if are_quoted:
        return not split or (are_numbers and not lacks_its_id)
    # Bare text at the start is as likely an id, under a header that lacks its last name.
    if len(rows) < 2 or split or lacks_its_id or not are_numbers:
        return False
    if not all(row[-1].strip() for row in rows):
        return False
    # Under one name, "New York" and "24 %" are more likely one value each.
    return len(names) > 1 or any(cell_kind(row[1]) == "fraction" for row in rows)


def _without_repeats(row_names: Sequence[str]) -> list[str]:
    """When row 12 is drawn again, R names it 12.1."""
    drawn = set(row_names) - {"0"}
    return [name for name in row_names if "." not in name or name.partition(".")[0] not in drawn]


def _identify_rows(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells) and all(
        cell.strip() and cell_kind(cell) != "fraction" for cell in cells
    )


def _may_hold_split_number(rows: Sequence[Row], separator: str) -> bool:
    """Whether every row has two fields that are one number, such as 0,25 or 1,234.50."""
    if separator not in ", ":
        return False
    has_points = any("." in cell and cell_kind(cell) == "fraction" for row in rows for cell in row)
    number = SPLIT_DECIMALS if separator == "," and not has_points else SPLIT_THOUSANDS
    return all(any(number.fullmatch("\n".join(pair)) for pair in pairwise(row)) for row in rows)
