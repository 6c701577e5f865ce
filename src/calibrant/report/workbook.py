"""A result as a workbook: its answers, then a sheet for each of its tables."""

import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import xlsxwriter

from calibrant.records import Record, Table, Tabulated
from calibrant.records.frames import Series
from calibrant.records.table import Framed
from calibrant.report.blocks import Alert, Answer, Block, Heading, Method, Shown
from calibrant.report.text import printable, shortened

Sheet = tuple[str, Sequence[Sequence[object]]]
_LONGEST_NAME, _LONGEST_TEXT, _WIDEST = 31, 16_000, 100


class _Exact(float):
    """XlsxWriter keeps 16 digits, and a threshold can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def workbook_of(findings: object, blocks: Iterable[Block]) -> bytes:
    tables: list[Sheet] = []
    figures = list(_walk("", findings, tables))
    blocks = list(blocks)
    sheets = [("answers", list(_said(blocks))), *tables]
    sheets.append(("figures", [("name", "value", "low", "high"), *figures]))
    sheets.append(("method", [("term", "text"), *(b for b in blocks if isinstance(b, Method))]))
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        bold, wrapped = (
            book.add_format({key: True, "valign": "top"}) for key in ("bold", "text_wrap")
        )
        for name, rows in sheets:
            sheet = book.add_worksheet(shortened(name, _LONGEST_NAME))
            sheet.freeze_panes(1, 0)
            for down, row in enumerate(rows):
                style = bold if down == 0 else wrapped if name in ("answers", "method") else None
                for across, cell in enumerate(row):
                    _write(sheet, down, across, cell, style)
            for across, title in enumerate(rows[0]):
                texts = (row[across] for row in rows if across < len(row))
                longest = max(len(each) if isinstance(each, str) else 0 for each in texts)
                sheet.set_column(
                    across, across, min(max(longest, len(str(title)), 10) + 2, _WIDEST)
                )
    return content.getvalue()


def _said(blocks: Iterable[Block]) -> Iterator[tuple[str, str]]:
    for block in blocks:
        match block:
            case Heading(title, facts):
                yield title, facts
            case Alert(sentence):
                yield "Caution", sentence
            case Answer(label, sentence) if Shown.PAGE in block.shown:
                yield label, sentence


def _walk(path: str, found: Any, tables: list[Sheet]) -> Iterator[tuple[object, ...]]:
    """Tables are added to `tables`, and every other figure is yielded under its path."""
    found = getattr(found, "_findings", found)
    if isinstance(found, Framed) and (columns := found._series()) and len(columns[0].values):
        tables.append((path, _rows(columns)))
        tables += ((f"{path}.{name}", rows) for name, rows in _within_rows(found).items())
    if isinstance(found, Record) and hasattr(found, "has_interval"):
        yield path, found.value, found.low, found.high  # type: ignore[attr-defined]
    elif isinstance(found, Record):
        own = getattr(found, "rows", None) if isinstance(found, Framed) else None
        for item in fields(found):
            if (value := getattr(found, item.name)) is not own or own is None:
                yield from _walk(f"{path}.{item.name}".lstrip("."), value, tables)
    elif isinstance(found, Framed):
        return
    elif isinstance(found, Mapping):
        for key, value in found.items():
            yield from _walk(f"{path}.{key}", value, tables)
    elif isinstance(found, tuple):
        for place, value in enumerate(found):
            yield from _walk(f"{path}[{place}]", value, tables)
    elif isinstance(found, str | int | float) and not path.endswith("sentence"):
        yield path, found


def _within_rows(table: Any) -> dict[str, list[Sequence[object]]]:
    """The tables that its named rows hold, such as each model's bins, one under the other."""
    stacked: dict[str, list[Sequence[object]]] = {}
    for row in table if isinstance(table, Table | Tabulated) else ():
        for name, inner in vars(row).items():
            if row._named_by and isinstance(inner, Table) and inner:
                header, *lines = _rows(inner._series())
                rows = stacked.setdefault(name, [[row._named_by, *header]])
                rows += ([getattr(row, row._named_by), *line] for line in lines)
    return stacked


def _rows(columns: Sequence[Series]) -> list[Sequence[object]]:
    return [[each.name for each in columns], *zip(*(each.values for each in columns), strict=True)]


def _write(sheet: Any, down: int, across: int, cell: object, style: object) -> None:
    """By type, so that no text is ever taken for a formula, a link or a number."""
    if isinstance(cell, bool):
        sheet.write_boolean(down, across, cell, style)
    elif isinstance(cell, int | float) and math.isfinite(cell):
        sheet.write_number(down, across, _Exact(cell), style)
    elif cell is not None and cell == cell:
        sheet.write_string(down, across, shortened(printable(cell), _LONGEST_TEXT), style)
