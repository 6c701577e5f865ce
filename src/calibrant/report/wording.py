"""Numbers as they are said in a sentence."""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence, Sized
from itertools import accumulate

from calibrant.evidence.estimate import Estimate
from calibrant.report.numbers import DASH

_ROOM_FOR_NAMES = 160


def rough_percent(share: float) -> str:
    if math.isnan(share):
        return DASH
    return f"{share:,.0%}" if share >= 0.2 else f"{share:.1%}"


def rounded_count(count: float) -> int:
    """Up to two significant digits."""
    step = 10 ** max(math.floor(math.log10(count)) - 1, 0)
    return int(math.ceil(count / step) * step)


def figure(value: float, digits: int = 3) -> str:
    """So many significant digits, in full rather than with an exponent when large."""
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if 10**digits <= abs(rounded) < 1e15 else f"{rounded:.{digits}g}"


def _digits_for(estimate: Estimate, digits: int) -> int:
    """More digits than usual, where an interval is too narrow to show in those."""
    width, size = estimate.high - estimate.low, max(abs(estimate.low), abs(estimate.high))
    if not 0 < width < math.inf:
        return digits
    return min(max(digits, math.ceil(math.log10(size / width) + 0.7)), 12)


def interval_note(estimate: Estimate, digits: int = 3) -> str:
    if not estimate.has_interval:
        return f"(no interval: {estimate.reason})"
    digits = _digits_for(estimate, digits)
    return f"({figure(estimate.low, digits)} to {figure(estimate.high, digits)})"


def with_interval(estimate: Estimate, digits: int = 3) -> str:
    value = figure(estimate.value, _digits_for(estimate, digits))
    return f"{value} {interval_note(estimate, digits)}"


def some_of(names: Sequence[str]) -> str:
    """All the names, or as many as fit in two lines. A single one is never left out."""
    fitting = max(bisect(list(accumulate(len(name) + 2 for name in names)), _ROOM_FOR_NAMES), 1)
    if len(names) > fitting + 1:
        return f"{', '.join(names[:fitting])} and {len(names) - fitting:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else noun + ("es" if noun.endswith("s") else "s")


def amount(count: float) -> str:
    """Of events, which an expectation need not make whole."""
    return f"{count:,.0f}" if count >= 10 else figure(count, 2)


def flagging(reverse: bool) -> str:
    return f"A row is flagged when its score is at {'most' if reverse else 'least'} the threshold."


def spelled_out(values: Mapping[str, object], sign: str = "=", separator: str = ", ") -> str:
    """Options as they would be typed, without those that are unset or follow from the others."""

    def spelled(value: object) -> str:
        if isinstance(value, Mapping):
            return f"({spelled_out(value)})"
        return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    return separator.join(
        f"{key}{sign}{spelled(value)}"
        for key, value in values.items()
        if value is not None and key not in ("title", "higher_is_better")
    )


def left_out(shown: Sized, every: Sized, which: str) -> str:
    return f" The {which} {len(shown)} of {len(every):,} are shown." * (len(shown) < len(every))


def rate_percent(rate: float) -> str:
    """With three digits, and more where those would round a rate up to 100%."""
    digits = 3 if not 0.99 < rate < 1 else min(2 - math.floor(math.log10(1 - rate)), 12)
    return f"{100 * rate:.{digits}g}%"
