"""Every chart, defined once: a function that gives a document's chart, or None if it has none."""

from collections.abc import Callable, Mapping

from calibrant.documents import Document
from calibrant.errors import require_choice
from calibrant.report.charts import comparison, decisions, parts, reliability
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
}


def charts_of(document: Document) -> dict[str, Chart]:
    defined = _BY_KIND[document["kind"]].items()
    return {name: chart for name, define in defined if (chart := define(document))}


def chart_of(document: Document, name: str) -> Chart:
    charts = charts_of(document)
    require_choice("This result's chart", name, charts)
    return charts[name]
