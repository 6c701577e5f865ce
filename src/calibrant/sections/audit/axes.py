"""The axes that the charts of an audit share."""

from collections.abc import Iterable

import calibrant as cb
from calibrant.report.drawing.axes import Axis, spanning

_SCORE_NAMES = {"probability": "", "logit": " (logit)", "raw": " (raw)"}


def risk_axis(title: str, values: Iterable[float], is_logit: bool) -> Axis:
    if is_logit:
        return spanning(f"{title} (logit axis)", values, "logit", percent=True)
    return spanning(title, values, percent=True)


def score_axis(audit: cb.Audit, title: str, values: Iterable[float]) -> Axis:
    """For scores and thresholds on the scale that they came in."""
    if audit.data.scale == "probability" and not audit.map_in_use and audit.verdict.is_rare:
        return spanning(f"{title} (logit axis)", values, "logit")
    return spanning(title + _SCORE_NAMES[audit.data.scale], values)
