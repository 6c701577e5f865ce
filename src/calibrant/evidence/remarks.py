"""What the door noticed in the rows, in a form that adds up over chunks."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from calibrant.errors import InputError, listed, quoted
from calibrant.policy.categories import Categories
from calibrant.policy.labels import fold

# Of more names than this, only those that already have a lookalike are remembered.
REMEMBERED = 2000
_SHOWN = 3


@dataclass(frozen=True)
class Spellings:
    """The rows under each spelling of a column's names, and whether lookalikes count as one."""

    title: str
    merged: bool
    rows: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def of(title: str, merged: bool, names: Categories) -> Spellings:
        texts = names.levels
        # Most long lists of ids are ASCII, where folding each in full would find nothing more.
        is_plain = len(texts) > REMEMBERED and all(map(str.isascii, texts))
        if is_plain and len(set(map(str.lower, texts))) == len(texts):
            return Spellings(title, merged)
        rows = Counter(dict(zip(texts, names.rows().tolist(), strict=True)))
        return Spellings(title, merged, rows)._pruned()

    def __add__(self, other: Spellings) -> Spellings:
        return replace(self, rows=self.rows + other.rows)._pruned()

    def _pruned(self) -> Spellings:
        if len(self._by_key) <= REMEMBERED:
            return self
        kept = {text: self.rows[text] for texts in self._lookalikes for text in texts}
        return replace(self, rows=Counter(kept))

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key = defaultdict(list)
        for text in self.rows:
            by_key[fold(text)].append(text)
        return dict(by_key)

    @cached_property
    def _lookalikes(self) -> list[list[str]]:
        return sorted(sorted(texts) for texts in self._by_key.values() if len(texts) > 1)

    def usual(self, key: str) -> str:
        """The commonest spelling of a merged name, so that the order of the rows cannot matter."""
        texts = self._by_key.get(key, [key]) if self.merged else [key]
        return min(texts, key=lambda text: (-self.rows[text], text))

    def sentence(self) -> str | None:
        if not self._lookalikes:
            return None
        shown = "; ".join(listed(texts, _SHOWN) for texts in self._lookalikes[:_SHOWN])
        shown += "; and others" if len(self._lookalikes) > _SHOWN else ""
        outcome = (
            "count as one. ignore_case=False (--no-ignore-case) keeps them apart"
            if self.merged
            else "are kept apart. ignore_case=True (--ignore-case) merges them"
        )
        return f"{self.title}: some names differ only in case or form ({shown}); they {outcome}."


@dataclass(frozen=True)
class Remarks:
    """`spellings` are by role and place in it. `digest` tells these rows from any others."""

    dropped: int = 0
    non_event: Hashable | None = None
    clipped: int = 0
    unsummed: int = 0
    spellings: Mapping[tuple[str, int], Spellings] = field(default_factory=dict)
    notes: frozenset[str] = frozenset()
    digest: int = 0

    def __add__(self, other: Remarks) -> Remarks:
        spellings = {**self.spellings, **other.spellings}
        for key in self.spellings.keys() & other.spellings.keys():
            spellings[key] = self.spellings[key] + other.spellings[key]
        return Remarks(
            self.dropped + other.dropped,
            _one_non_event(self.non_event, other.non_event),
            self.clipped + other.clipped,
            self.unsummed + other.unsummed,
            spellings,
            self.notes | other.notes,
            (self.digest + other.digest) % 2**64,
        )

    def names(self, grouping: str, keys: tuple[str, ...]) -> tuple[str, ...]:
        """A group's keys, as the user spells them."""
        known = (self.spellings.get((grouping, place)) for place in range(len(keys)))
        return tuple(
            each.usual(key) if each else key for each, key in zip(known, keys, strict=True)
        )

    def sentences(self) -> Iterator[str]:
        if self.clipped:
            yield (
                f"{_rows(self.clipped)} a probability just outside [0, 1], as float32 arithmetic "
                "leaves it; it is read as 0 or 1."
            )
        if self.unsummed:
            yield (
                f"{_rows(self.unsummed)} probabilities that add up to 1 only roughly, as rounding "
                "leaves them; they are used as they are."
            )
        yield from filter(None, (self.spellings[key].sentence() for key in sorted(self.spellings)))
        yield from sorted(self.notes)


NO_REMARKS = Remarks()


def _rows(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"


def _one_non_event(first: Hashable | None, second: Hashable | None) -> Hashable | None:
    """Chunks are read apart, so a third label can hide in one of them."""
    if first is not None and second is not None and first != second:
        spelled = ", ".join(sorted(map(quoted, (first, second))))
        raise InputError(
            f"The outcomes must have two labels; beside the event they have {spelled}."
        )
    return second if first is None else first
