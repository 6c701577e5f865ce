"""How numbers are written in a table. One that is undefined is a dash."""

import math

from calibrant.evidence.estimate import Estimate

DASH = "-"


def number(value: float, digits: int = 4) -> str:
    """With this many decimals, or as many significant digits if that would lose the value."""
    if math.isnan(value):
        return DASH
    if abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    is_shown = value == 0 or abs(value) >= 10 ** (1 - digits)
    return f"{value:.{digits}f}" if is_shown else f"{value:.2g}"


def count(value: float | None) -> str:
    return DASH if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def span(low: float, high: float, digits: int = 4) -> str:
    """With more decimals, where an interval is too narrow to show in these."""
    if math.isnan(low):
        return DASH
    if 1e-9 < high - low < math.inf:
        digits = max(digits, math.ceil(0.5 - math.log10(high - low)))
    return f"{number(low, digits)} to {number(high, digits)}"


def with_span(estimate: Estimate, digits: int = 4) -> str:
    value, interval = number(estimate.value, digits), span(estimate.low, estimate.high, digits)
    return f"{value} ({interval})" if estimate.has_interval else value


def p_value(value: float) -> str:
    return DASH if math.isnan(value) else "<0.0001" if value < 1e-4 else f"{value:.2g}"


def percent(value: float) -> str:
    return DASH if math.isnan(value) else f"{value:,.1%}"


def exact_percent(share: float) -> str:
    return f"{100.0 * share:g}%"


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "ROC AUC" as it is."""
    return text[:1].upper() + text[1:]
