"""The features of a sample's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibrant.policy import categories
from calibrant.policy.features import Feature, Features
from calibrant.policy.names import find_column


@dataclass(frozen=True, eq=False)
class FeatureTable(Mapping[str, Feature]):
    """There may be hundreds, so taking rows copies none of them until it is read."""

    columns: Features
    size: int
    rows: Any = None

    def __getitem__(self, name: str) -> Feature:
        if name not in self.columns:
            name = list(self)[find_column(name, list(self), "features")]
        found = self.columns[name]
        return found if self.rows is None else found._replace(values=found.values[self.rows])

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: Any) -> FeatureTable:
        places = (np.arange(self.size) if self.rows is None else self.rows)[rows]
        return FeatureTable(self.columns, len(places), places)

    def copied(self) -> FeatureTable:
        """Without the rows that were not taken, so that those can be freed."""
        return FeatureTable(dict(self), self.size)

    @staticmethod
    def joined(parts: Sequence[FeatureTable]) -> FeatureTable:
        columns = {name: _joined(name, [part[name] for part in parts]) for name in parts[0]}
        return FeatureTable(columns, sum(part.size for part in parts))


def _joined(name: str, parts: Sequence[Feature]) -> Feature:
    """Chunks are typed apart. Where they disagree, the values are names."""
    kinds = {each.kind for each in parts if each.kind == "name" or not np.isnan(each.values).all()}
    kind = kinds.pop() if len(kinds) == 1 else "name"
    values = [each.read_as(kind, name) for each in parts]
    return Feature(
        kind, categories.concatenate(values) if kind == "name" else np.concatenate(values)
    )
