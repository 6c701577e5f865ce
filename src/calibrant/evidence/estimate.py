"""A number with its uncertainty, spelled one way everywhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from calibrant.documents import Document, plain


@dataclass(frozen=True)
class Estimate:
    """A value and its confidence interval.

    What cannot be given is NaN (null in JSON), and `reason` says why.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    confidence: float = 0.95
    method: str = "none"
    reason: str | None = None

    def __post_init__(self) -> None:
        for name in ("value", "low", "high"):
            object.__setattr__(self, name, float(getattr(self, name)))

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"undefined ({self.reason})"
        if not self.has_interval:
            return f"{self.value:.6g} (no interval: {self.reason})"
        return f"{self.value:.6g} ({self.confidence * 100:g}%: {self.low:.6g} to {self.high:.6g})"

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def through(self, monotone: Callable[[float], float]) -> "Estimate":
        """The estimate of a rising or falling function of this quantity."""
        low, high = sorted((monotone(self.low), monotone(self.high)))
        return replace(self, value=monotone(self.value), low=low, high=high)

    @staticmethod
    def from_dict(stored: Document) -> "Estimate":
        value, low, high = (
            float(math.nan if stored[key] is None else stored[key])
            for key in ("value", "low", "high")
        )
        return Estimate(value, low, high, stored["confidence"], stored["method"], stored["reason"])

    def to_dict(self) -> Document:
        document: Document = plain(vars(self))
        return document
