"""The axes that an audit's charts share."""

from collections.abc import Iterable
from typing import Any

from calibrant.documents import Document
from calibrant.report.drawing.axes import Axis, spanning

_RARE = 0.02
_SCORE_NAMES = {"probability": "", "logit": " (logit)", "raw": " (raw)"}


def is_rare(verdict: Document) -> bool:
    """Whether an even axis would press all the rows into one of its ends."""
    mean_score = verdict.get("mean_score", 0.5)
    return bool(min(verdict.get("rarer_rate", 1), mean_score, 1 - mean_score) < _RARE)


def risk_axis(title: str, values: Iterable[Any], is_logit: bool) -> Axis:
    if is_logit:
        return spanning(f"{title} (logit axis)", values, "logit", percent=True)
    return spanning(title, values, percent=True)


def score_axis(audit: Document, title: str, values: Iterable[Any]) -> Axis:
    """For scores and thresholds on the scale that they came in."""
    scale = audit["data"]["scale"]
    if scale == "probability" and not audit["reading"] and is_rare(audit["verdict"]):
        return spanning(f"{title} (logit axis)", values, "logit")
    return spanning(title + _SCORE_NAMES[scale], values)


def column(rows: Iterable[Document], *keys: str) -> list[Any]:
    return [row[key] for row in rows for key in keys]
