"""Numbers as they are said in a sentence."""

import math

from calibrant.evidence.estimate import Estimate


def percent(share: float) -> str:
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


def some_of(names: list[str], most: int = 3) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
