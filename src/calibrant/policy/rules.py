"""Rules that a person can read, such as "income < 21,000 and channel is broker"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import numpy as np
from numpy.typing import NDArray

from calibrant.policy.features import Features, Kind, by_key, day_text, name_key

Mask = NDArray[np.bool_]


def as_compared(bound: float) -> float:
    """A float32 that shows as the bound reaches it too."""
    is_exact = not abs(bound) < 1e30 or bound % 1 == 0
    return bound if is_exact else min(bound, float(np.float32(bound)))


@dataclass(frozen=True)
class Condition:
    """A number or date from `low` up to but not including `high`, or one of the `names`.

    Equal bounds stand for that one value. A row that lacks the feature meets it only if `missing`.
    """

    feature: str
    kind: Kind
    low: float | None = None
    high: float | None = None
    names: tuple[str, ...] = ()
    missing: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        """As they are compared."""
        low = -math.inf if self.low is None else as_compared(self.low)
        if self.low is not None and self.low == self.high:
            return low, math.nextafter(low, math.inf)
        return low, math.inf if self.high is None else as_compared(self.high)

    def holds(self, features: Features) -> Mask:
        values = features[self.feature].read_as(self.kind, self.feature)
        if self.kind == "name":
            met: dict[str | None, bool] = dict.fromkeys(map(name_key, self.names), True)
            return by_key(values, met | {None: self.missing}, False)
        low, high = np.array(self.bounds)
        found: Mask = np.isnan(values) if self.missing else (values >= low) & (values < high)
        return found

    @property
    def text(self) -> str:
        if self.kind == "name" or self.missing:
            *others, last = [*self.names, *["missing"] * self.missing]
            return f"{self.feature} is {', '.join(others)}{' or ' * bool(others)}{last}"
        low, high = (None if each is None else self._shown(each) for each in (self.low, self.high))
        if low == high:
            return f"{self.feature} is {low or 'not missing'}"
        if low and high:
            return f"{low} <= {self.feature} < {high}"
        return f"{self.feature} >= {low}" if low else f"{self.feature} < {high}"

    def _shown(self, bound: float) -> str:
        if self.kind == "date":
            return day_text(bound)
        return f"{bound:,.15g}" if abs(bound) >= 10_000 else f"{bound:.15g}"


def all_hold(conditions: Sequence[Condition], features: Features) -> Mask:
    return reduce(and_, (condition.holds(features) for condition in conditions))


def rule_text(conditions: Sequence[Condition]) -> str:
    texts = [condition.text for condition in conditions]
    return " and ".join(
        f"({each})" if " or " in each and len(texts) > 1 else each for each in texts
    )
