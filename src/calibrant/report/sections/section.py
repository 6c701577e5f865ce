"""A titled table of text."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Section:
    """A table whose first row is its header. A page adds `glossary`, on its columns."""

    key: str
    title: str
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: tuple[int, ...] = (0,)
    may_be_cut: bool = False
    latest_matter: bool = False
    glossary: str = ""
