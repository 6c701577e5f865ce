"""How the values of a document are written in a table. A missing one is a dash."""

import math
from typing import Any

from calibrant.documents import Document

DASH = "-"


def number(value: Any, digits: int = 4) -> str:
    """With this many decimals, or as many significant digits if that would lose the value."""
    if value is None:
        return DASH
    if isinstance(value, str):
        return value
    if abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    return (
        f"{value:.{digits}f}" if value == 0 or abs(value) >= 10 ** (1 - digits) else f"{value:.2g}"
    )


def count(value: Any) -> str:
    return DASH if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def span(estimate: Document, digits: int = 4) -> str:
    """With more decimals, where an interval is too narrow to show in these."""
    if estimate.get("low") is None:
        return DASH
    low, high = estimate["low"], estimate["high"]
    if isinstance(low, float) and isinstance(high, float) and high - low > 1e-9:
        digits = max(digits, math.ceil(0.5 - math.log10(high - low)))
    return f"{number(low, digits)} to {number(high, digits)}"


def with_span(estimate: Document | None, digits: int = 4) -> str:
    if estimate is None:
        return DASH
    value = number(estimate["value"], digits)
    return value if estimate.get("low") is None else f"{value} ({span(estimate, digits)})"


def p_value(value: float | None) -> str:
    return DASH if value is None else "<0.0001" if value < 1e-4 else f"{value:.2g}"


def percent(value: float | None) -> str:
    return DASH if value is None else f"{value:,.1%}"


def exact_percent(share: float) -> str:
    return f"{100.0 * share:g}%"


def level(document: Document) -> str:
    """The confidence of a document's intervals."""
    return exact_percent(document["settings"]["confidence"])


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "ROC AUC" as it is."""
    return text[:1].upper() + text[1:]
