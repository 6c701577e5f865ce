"""The migration matrix: where the rows of each previous grade are now."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from calibrant.errors import InputError
from calibrant.evidence.census import Census, take_census
from calibrant.evidence.sample import Sample
from calibrant.policy.categories import MISSING_NAME, Categories, cross
from calibrant.records import Record, Table, Tabulated
from calibrant.report.blocks import Answer, Blocks, Method, Shown, TextTable
from calibrant.report.numbers import count, number, p_value, percent
from calibrant.report.wording import some_of
from calibrant.sections.audit.drift.shifts import by_name, in_order_of_risk, require_shared_grades
from calibrant.sections.audit.study import BinaryStudy, ScoreStudy
from calibrant.sections.section import Section
from calibrant.stats import stability
from calibrant.stats.reliability.significance import SMALLEST_P, holm

_TOPIC = "How have the grades migrated?"
_NONE = (MISSING_NAME,)
MAX_GRADES = 100


class Move(Record):
    """The rows that went from one grade to another, and their `share` of the previous grade's.

    A small `p_value` means that more went here than to the next grade nearer the diagonal.
    `adjusted_p` allows for all the cells.
    """

    previous: str
    grade: str
    rows: int
    share: float
    z: float = math.nan
    p_value: float = math.nan
    adjusted_p: float = math.nan


class Migration(Tabulated[Move], Section, kw_only=True):
    """A row for each cell of the matrix. The `grades` run from the best, by their mean scores.

    The bandwidths say how far the rows moved that went to worse grades (upper) and to better ones
    (lower), as a share of the furthest possible. `new_rows` had no previous grade, and the
    share that has `left` has no present one.
    """

    sentence: str
    grades: tuple[str, ...]
    unchanged: float
    downgraded: float
    upgraded: float
    left: float
    upper_bandwidth: float
    lower_bandwidth: float
    new_rows: int
    rows: Table[Move]

    def view(self, report: object, /) -> Blocks:
        yield Answer("Migration", self.sentence)
        lines: dict[str, list[Move]] = {}
        for move in self:
            lines.setdefault(move.previous, []).append(move)
        rows = [["from, to", "rows", *(move.grade for move in lines[self[0].previous])]]
        for previous, moves in lines.items():
            shares = (percent(move.share) if move.rows else "0" for move in moves)
            rows.append([previous, count(sum(move.rows for move in moves)), *shares])
        note = (
            f"The matrix weighted bandwidth is {number(self.upper_bandwidth)} toward worse grades, "
            f"and {number(self.lower_bandwidth)} toward better ones."
        )
        yield TextTable(_TOPIC, "Migration matrix", rows, [note], shown=Shown.IN_DETAIL)
        rows = [
            [m.previous, m.grade, number(m.z, 2), p_value(m.p_value), p_value(m.adjusted_p)]
            for m in self
            if m.p_value < 0.05
        ]
        if rows:
            title = "Cells that hold more rows than the next one nearer the diagonal"
            rows.insert(0, ["from", "to", "z", "p", "adjusted p"])
            yield TextTable(_TOPIC, title, rows, (), (0, 1), Shown.IN_DETAIL, keep="first")
        yield Method(
            "Migration",
            "The bandwidths and the z-tests follow the ECB's 2019 instructions, as public "
            "implementations give them. The adjusted p-values, by Holm's method, allow for "
            "the number of cells.",
        )

    short_view = view


def _by_move(chunk: Sample) -> Categories:
    columns = [chunk.groupings[name] for name in ("previous_grade", "grade")]
    _require_few(max(len(column.levels) for column in columns) - 1)
    return cross(columns)


def _require_few(grades: int) -> None:
    if grades > MAX_GRADES:
        raise InputError(f"A migration matrix takes up to {MAX_GRADES} grades; got {grades:,}.")


def _margin(moves: Census, side: int) -> Census:
    sums: dict[Hashable, Any] = {}
    pair: Any
    for pair, own in moves.sums.items():
        sums[pair[side]] = sums.get(pair[side], 0) + own
    return replace(moves, sums=sums)


def find_migration(study: BinaryStudy | ScoreStudy) -> Migration | None:
    if not study.is_grouped("previous_grade"):
        return None
    source, evidence, _ = study.population
    moves = take_census(source, evidence, _by_move)
    before, after = _margin(moves, 0), _margin(moves, 1)
    require_shared_grades(after.sums, before.sums, "The previous grades")
    keys: list[Any] = in_order_of_risk(after, before)
    _require_few(size := len(keys))
    # Rows that have left the grades still count in the shares of the grade that they were in.
    ends = [*keys, *[_NONE] * any((key, _NONE) in moves.sums for key in keys)]
    names = [evidence.remarks.names("grade", key)[0] for key in ends]
    lines = [moves.of([(key, end) for end in ends]) for key in keys]
    cells = list[Move]()
    for start, line in enumerate(lines):
        deviates = np.append(stability.neighbour_deviates(line, start, size), math.nan)[: len(ends)]
        if line.rows.any():
            counts = np.rint(line.rows).astype(np.int64)
            cells += map(
                Move, [names[start]] * len(ends), names, counts, line.values, deviates, strict=True
            )
    rows = _tested(cells, math.nan if evidence.cluster_shortage else stability.freedom_of(evidence))
    weights = np.array([line.weights for line in lines])
    matrix = weights[:, :size] / weights.sum()
    upper, lower = stability.bandwidths(matrix)
    found = Migration(
        sentence="",
        grades=tuple(names[:size]),
        unchanged=float(np.trace(matrix)),
        downgraded=np.triu(matrix, 1).sum(),
        upgraded=np.tril(matrix, -1).sum(),
        left=weights[:, size:].sum() / weights.sum(),
        upper_bandwidth=upper,
        lower_bandwidth=lower,
        new_rows=round(before.of([_NONE]).rows[0]),
        rows=rows,
    )
    return replace(found, sentence=_sentence(found, 1 - evidence.confidence))


def _tested(cells: Sequence[Move], freedom: float) -> Table[Move]:
    p_values = np.maximum(scipy.special.stdtr(freedom, [cell.z for cell in cells]), SMALLEST_P)
    adjusted, tested = p_values.copy(), ~np.isnan(p_values)
    adjusted[tested] = holm(p_values[tested])
    return Table(
        replace(cell, p_value=p, adjusted_p=q)
        for cell, p, q in zip(cells, p_values, adjusted, strict=True)
    )


def _sentence(found: Migration, significance: float) -> str:
    said = (
        f"Of the rows that had a grade, {percent(found.unchanged)} kept it, "
        f"{percent(found.downgraded)} went to a worse one and {percent(found.upgraded)} to a "
        "better."
    )
    if found.left:
        said += f" The other {percent(found.left)} have none now."
    names = [(name,) for name in found.grades]
    if names not in (sorted(names, key=by_name), sorted(names, key=by_name, reverse=True)):
        said += f" By their mean scores, the grades run {some_of(found.grades)}."
    if found.new_rows:
        said += f" Another {found.new_rows:,} had none."
    odd = [f"{move.previous} to {move.grade}" for move in found if move.adjusted_p <= significance]
    if odd:
        return f"{said} Commoner than a move of one grade less: {some_of(odd)}."
    if all(math.isnan(move.p_value) for move in found):
        return said
    return f"{said} No move is shown to be commoner than a shorter one."
