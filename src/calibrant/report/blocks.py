"""What a section can say, in terms that no medium owns.

A block's `topic` is the heading that a page puts it under, in the order of first appearance.
A chart that an explorer holds is shown there, and not again by itself. The topic of a chart that
`leads` comes first.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import Flag, auto
from typing import Literal, NamedTuple

from calibrant.policy.scales import Floats
from calibrant.report.drawing.chart import Chart
from calibrant.report.numbers import DASH

Tone = Literal["good", "bad", "unsure"]
Entry = tuple[str, str]

EVIDENCE = "The evidence in full"
LONG_TABLE = 14


class Shown(Flag):
    """In which reports a block has a place: the brief text, the full text, and the page."""

    BRIEF = auto()
    FULL = auto()
    PAGE = auto()
    IN_DETAIL = FULL | PAGE
    ALWAYS = BRIEF | FULL | PAGE


class Heading(NamedTuple):
    """A page has a `title` over the `facts`, and a text has one `line` for both."""

    title: str
    facts: str
    line: str
    explains_terms: bool = False


class Alert(NamedTuple):
    sentence: str


class Answer(NamedTuple):
    """The one that has a `tone` is the headline. A page sets it in bold up to its first colon."""

    label: str
    sentence: str
    tone: Tone | None = None
    shown: Shown = Shown.ALWAYS


class TextTable(NamedTuple):
    """A page takes its first row for the header, and adds the `glossary` of its columns.

    Where there is not room for all of a table that has an end to `keep`, the other end is cut.
    """

    topic: str
    title: str
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: Sequence[int] = (0,)
    shown: Shown = Shown.ALWAYS
    glossary: str = ""
    keep: Literal["first", "last"] | None = None
    is_wide: bool = True

    def filled(self) -> TextTable:
        """Without the columns that hold no value."""
        columns = list(zip(*self.rows, strict=True))
        kept = [at for at, cells in enumerate(columns) if not _is_blank(cells[1:])]
        return self._replace(
            rows=[[row[at] for at in kept] for row in self.rows],
            text_columns=[kept.index(at) for at in self.text_columns if at in kept],
        )

    def cut(self, most: int) -> Sequence[Sequence[str]]:
        header, *rows = self.rows
        return [header, *(rows[-most:] if self.keep == "last" else rows[:most])]


def _is_blank(cells: Sequence[str]) -> bool:
    return DASH in cells and set(cells) <= {DASH, ""}


class Method(NamedTuple):
    """How a finding was made."""

    term: str
    text: str


class Provenance(Method):
    """What it was made from."""


class Command(Provenance):
    """What to type, to get the same result."""


class ThresholdExplorer(NamedTuple):
    """Sliders for the threshold and the cost of a miss, which open at `start` and `price`.

    `series` has the thresholds and their confusion counts. `risks` has, for each way of finding
    the probability at each threshold, its name and those probabilities.
    """

    chart: Chart
    series: Mapping[str, Floats]
    risks: Mapping[str, tuple[str, Sequence[float]]]
    reverse: bool
    ratios: Sequence[float]
    price: int
    start: int


class Slide(NamedTuple):
    label: str
    chart: Chart
    entries: Sequence[Entry]
    notes: Sequence[str]


class Flipbook(NamedTuple):
    """A slider that shows one frame at a time, and opens at `start`."""

    label: str
    frames: Sequence[Slide]
    start: int

    @property
    def chart(self) -> Chart:
        return self.frames[self.start].chart


Block = Heading | Alert | Answer | TextTable | Chart | Method | ThresholdExplorer | Flipbook
Blocks = Iterator[Block]
