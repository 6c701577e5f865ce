"""HTML and SVG elements. Every string is escaped unless it was built here."""

from collections.abc import Iterable
from html import escape

from calibrant.report.text import printable, shortened

_VOID = frozenset({"meta", "link", "input"})
_LONGEST_TEXT = 4000


class Markup(str):
    """Text that is already HTML or SVG."""


type Content = str | Iterable[Content] | None


def joined(*parts: Content) -> Markup:
    return Markup("".join(map(_as_markup, parts)))


def tag(name: str, /, *children: Content, **attributes: object) -> Markup:
    """`class_` and `aria_label` become `class` and `aria-label`; None leaves one out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>" + ("" if name in _VOID else f"{joined(children)}</{name}>"))


def _as_markup(part: Content) -> str:
    if isinstance(part, Markup):
        return part
    if isinstance(part, str):
        return escape(printable(shortened(part, _LONGEST_TEXT)))
    return "" if part is None else joined(*part)


def _attribute(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else escape(printable(value))
