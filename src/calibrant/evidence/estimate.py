"""A number with its uncertainty, spelled one way everywhere."""

import math
from collections.abc import Callable
from dataclasses import fields, replace

from calibrant.records import Record


class Estimate(Record):
    """A value and its confidence interval.

    What cannot be given is NaN (null in JSON), and `reason` says why. A format applies to
    the value.

    >>> ratio = Estimate(3.17, 2.81, 3.58)
    >>> f"{ratio:.1f}", str(ratio)
    ('3.2', '3.17 (95%: 2.81 to 3.58)')
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    confidence: float = 0.95
    method: str = "none"
    reason: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(value=float(self.value), low=float(self.low), high=float(self.high))

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __str__(self) -> str:
        if math.isnan(self.value):
            return f"undefined ({self.reason})" if self.reason else "undefined"
        if not self.has_interval:
            return f"{self.value:.6g} (no interval{f': {self.reason}' if self.reason else ''})"
        return f"{self.value:.6g} ({self.confidence * 100:g}%: {self.low:.6g} to {self.high:.6g})"

    @property
    def lacks_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def through(self, monotone: Callable[[float], float]) -> Estimate:
        """The estimate of a rising or falling function of this quantity."""
        low, high = sorted((monotone(self.low), monotone(self.high)))
        return replace(self, value=monotone(self.value), low=low, high=high)

    def _identity(self) -> str:
        """A metric's title, or a difference's test, does not make it another estimate."""
        return repr([getattr(self, item.name) for item in fields(Estimate)])
