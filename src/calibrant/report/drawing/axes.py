"""An axis: where a value lies along it, and which values get a label."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["linear", "log", "logit"]
Tick = tuple[float, str]


def _stretched(value: float, kind: Kind) -> float:
    if kind == "linear" or math.isnan(value):
        return value
    if value <= 0:
        return -math.inf
    if kind == "log":
        return math.log(value)
    return math.log(value / (1 - value)) if value < 1 else math.inf


def _unstretched(place: float, kind: Kind) -> float:
    if kind == "linear":
        return place
    value = math.exp(min(place, 700 if kind == "log" else 35))
    return value if kind == "log" else value / (1 + value)


@dataclass(frozen=True)
class Axis:
    """With `names`, it has one slot for each, at 0, 1, 2 and so on."""

    title: str
    low: float
    high: float
    kind: Kind = "linear"
    percent: bool = False
    names: Sequence[str] = ()

    def share(self, value: float) -> float:
        """0 at `low` and 1 at `high`; not finite for a value that has no place."""
        low, high = _stretched(self.low, self.kind), _stretched(self.high, self.kind)
        return (_stretched(value, self.kind) - low) / (high - low)

    def held(self, value: float) -> float:
        """The value, or the end of the axis that it lies beyond."""
        share = self.share(value)
        return self.low if share < 0 else self.high if share > 1 else value

    def titled(self, title: str) -> Axis:
        return replace(self, title=title)

    def along(self, places: Iterable[float], values: Iterable[float]) -> list[float]:
        """The values whose places lie on this axis."""
        return [value for at, value in zip(places, values, strict=True) if self._holds(at)]

    def ticks(self, about: int) -> list[Tick]:
        """Candidates for a label, the most wanted first."""
        if self.names:
            stride = math.ceil(len(self.names) / about)
            stride = next((each for each in (1, 2, 3, 4, 6, 12) if each >= stride), stride)
            return [(place, self.names[place]) for place in range(0, len(self.names), stride)]
        if self.kind != "linear":
            values = list(filter(self._holds, _round_ratios(self.kind)))
            major = [value for value in values if _is_major(value, self.kind)]
            if len(values) >= 3:
                values = major if len(values) > about + 4 and len(major) > 2 else values
                return [(value, self.label(value, ",.9g")) for value in values]
        step = _round_step((self.high - self.low) / about)
        first = math.floor(self.low / step)
        values = [(first + place) * step for place in range(2 * about + 3)]
        decimals = max(-math.floor(math.log10(step) + 1e-9) - 2 * self.percent, 0)
        form = f",.{decimals}f" if decimals < 8 and step < 1e9 else ".12g"
        return [(value, self.label(value, form)) for value in filter(self._holds, values)]

    def _holds(self, value: float) -> bool:
        return -1e-9 <= self.share(value) <= 1 + 1e-9

    def label(self, value: float, form: str) -> str:
        shown = format(value * 100 if self.percent else value, form) if value else "0"
        return shown.replace("-", "−") + "%" * self.percent


def spanning(
    title: str, values: Iterable[float], kind: Kind = "linear", percent: bool = False
) -> Axis:
    """An axis that holds every value that can be drawn, with a little room at each end."""
    stretched = (_stretched(value, kind) for value in values)
    places = [place for place in stretched if abs(place) < 1e300] or [0.0]
    low, high = min(places), max(places)
    is_flat = high - low <= max(1e-13 * abs(high), 1e-300)
    room = max(abs(high) / 10, 0.05) if is_flat else (high - low) / 25
    # A scale that starts at zero, or a share that ends at one, gains nothing by going beyond.
    if kind == "linear":
        end = min(high + room, 1) if percent and high <= 1 else high + room
        start = max(low - room, 0) if low >= 0 else low - room
        return Axis(title, start, end, kind, percent)
    return Axis(
        title, _unstretched(low - room, kind), _unstretched(high + room, kind), kind, percent
    )


def slots(names: Sequence[str], title: str = "", downward: bool = False) -> Axis:
    ends = (-0.5, len(names) - 0.5)
    low, high = ends[::-1] if downward else ends
    return Axis(title, low, high, names=names)


def _round_step(rough: float) -> float:
    power = 10.0 ** math.floor(math.log10(rough))
    return min((1, 2, 5, 10), key=lambda unit: abs(math.log(unit * power / rough))) * power


def _round_ratios(kind: Kind) -> list[float]:
    ratios = [unit * 10.0**power for unit in (1, 5, 2) for power in range(-15, 16)]
    if kind == "log":
        return ratios
    small = [ratio for ratio in ratios if ratio < 0.5]
    return [0.5, *(value for ratio in small for value in (ratio, 1 - ratio))]


def _is_major(value: float, kind: Kind) -> bool:
    if kind == "logit" and value == 0.5:
        return True
    power = math.log10(min(value, 1 - value) if kind == "logit" else value)
    return abs(power - round(power)) < 1e-3
