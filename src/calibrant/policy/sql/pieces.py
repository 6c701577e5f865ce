"""A rising function as plain formulas, each on its own stretch of the line.

Python finds where the stretches begin, to the last bit. So an engine never evaluates a formula
where it could overflow, and a chain of maps needs neither subqueries nor deeply nested CASEs.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from calibrant.policy.inversion import first_reaching
from calibrant.policy.scales import Floats
from calibrant.policy.sql.dialects import Dialect

# From SQL to SQL, where both can stand as an operand without further brackets.
Formula = Callable[[str], str]
Rising = Callable[[Floats], Floats]
Range = tuple[float, float]

# Engines try the branches of a CASE in turn, and limit how deeply CASEs nest.
_MOST_BRANCHES = 32


class Piece(NamedTuple):
    """It lasts until the next one starts. Without a formula, the function is level there."""

    start: float
    formula: Formula | None = None


Pieces = Sequence[Piece]
UNCHANGED = (Piece(-math.inf, lambda value: value),)


def held(pieces: Pieces, low: float, high: float) -> Pieces:
    """The same function from `low` to `high`, and level beyond them."""
    moved = (Piece(min(max(start, low), high), formula) for start, formula in pieces)
    return _without_empty([Piece(-math.inf), *moved, Piece(high)])


def chained(inner: Pieces, inner_values: Rising, outer: Pieces, domain: Range) -> Pieces:
    """`outer` of `inner`, which Python evaluates as `inner_values` on `domain`."""
    inner, outer = _without_empty(inner), _without_empty(outer)
    reached = first_reaching(inner_values, [piece.start for piece in outer[1:]], *domain)
    outer_starts = [-math.inf, *np.maximum.accumulate(reached).tolist()]
    inner_starts = [piece.start for piece in inner]

    def piece_from(start: float) -> Piece:
        first = inner[bisect_right(inner_starts, start) - 1].formula
        second = outer[bisect_right(outer_starts, start) - 1].formula
        return Piece(start, (lambda value: second(first(value))) if first and second else None)

    return [piece_from(start) for start in sorted({*inner_starts, *outer_starts})]


def as_case(pieces: Pieces, values: Rising, domain: Range, value: str, dialect: Dialect) -> str:
    """The function of `value` as SQL. Level stretches take their height from `values`."""
    low, high = domain
    pieces = _without_empty(
        Piece(dialect.rounded_up(max(start, low)), formula)
        for start, formula in pieces
        if start <= high
    )
    starts = np.array([piece.start for piece in pieces])
    ends = np.append(np.nextafter(starts[1:], -np.inf), high)
    branches = [
        (start, formula(value) if formula and first != last else dialect.number(first))
        for (start, formula), first, last in zip(pieces, values(starts), values(ends), strict=True)
    ]
    distinct = [next(alike) for _, alike in groupby(branches, key=lambda branch: branch[1])]
    return search(distinct, value, dialect)


def _without_empty(pieces: Iterable[Piece]) -> Pieces:
    """Of pieces that start together, the last is the one that lasts."""
    return list({piece.start: piece for piece in pieces}.values())


def search(branches: Sequence[tuple[float, str]], value: str, dialect: Dialect) -> str:
    if len(branches) == 1:
        return branches[0][1]
    size = math.ceil(len(branches) / _MOST_BRANCHES)
    *earlier, last = (branches[at : at + size] for at in range(0, len(branches), size))
    cases = "".join(
        f"\n  WHEN {value} < {dialect.exact_number(following[0][0])} "
        f"THEN {search(group, value, dialect)}"
        for group, following in zip(earlier, [*earlier[1:], last], strict=True)
    )
    return f"CASE{cases}\n  ELSE {search(last, value, dialect)} END"
