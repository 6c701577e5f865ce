"""Every chart, defined once: a function that gives a document's chart, or None if it has none."""

from collections.abc import Callable, Mapping

from calibrant.documents import Document
from calibrant.errors import InputError
from calibrant.report.charts import comparison, decisions, loss, parts, reliability
from calibrant.report.drawing.chart import Chart

_CALIBRATION = {
    "reliability": reliability.reliability,
    "isotonic": reliability.isotonic,
    "segments": parts.segments,
    "periods": parts.periods,
    "grades": parts.grades,
}
_BY_KIND: dict[str, Mapping[str, Callable[[Document], Chart | None]]] = {
    "audit": _CALIBRATION
    | {
        "maps": reliability.maps,
        "objective": decisions.objective,
        "operating_points": decisions.operating_points,
        "decision_curve": decisions.decision_curve,
        "cost_curve": decisions.cost_curve,
    },
    "multiclass_audit": _CALIBRATION | {"classes": parts.classes},
    "comparison": {"differences": comparison.differences, "reliability": comparison.reliability},
    "loss": {
        "loss": loss.shape,
        "conditional_risk": loss.conditional_risk,
        "gap": loss.gap,
        "psi": loss.psi,
        "link": loss.link,
    },
}


def charts_of(document: Document) -> dict[str, Chart]:
    defined = _BY_KIND.get(document["kind"], {}).items()
    return {name: chart for name, define in defined if (chart := define(document))}


def chart_of(document: Document, name: str) -> Chart:
    charts = charts_of(document)
    if not isinstance(name, str) or name not in charts:
        known = f"its charts are {', '.join(charts)}" if charts else "it has none"
        raise InputError(f"This result has no chart named {name!r}; {known}.")
    return charts[name]
