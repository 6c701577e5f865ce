"""What a validator needs to repeat a result: how it was found, and from what."""

from calibrant.documents import Document
from calibrant.report import sections
from calibrant.report.numbers import capitalized, exact_percent, level
from calibrant.report.page.note import Entries


def audit_methods(audit: Document) -> Entries:
    verdict, curves = audit["verdict"], audit["curves"]
    if curves:
        yield "Verdict", _verdict_rule(verdict["tolerance"])
        yield "Not covered", f"{capitalized(verdict['not_covered'])}."
        smooth, isotonic = curves["smooth"]["method"], curves["isotonic"]["method"]
        yield "Curves", f"Smooth: {smooth}. Isotonic: {isotonic}."
    yield "Intervals", f"{_intervals(audit)} The table of all metrics names the method of each."
    judged_by = audit["recalibration"]["judged_by"]
    how = (
        "after fitting it on the validation rows"
        if judged_by == "validation"
        else f"by {judged_by}"
    )
    yield (
        "Recalibration",
        f"Each map is judged on rows that it was not fitted on, {how}. One is recommended only if "
        "the interval of its paired gain over changing nothing lies above zero.",
    )
    if audit.get("best_threshold"):
        yield (
            "Thresholds",
            f"{sections.flagging(audit['data'].get('reverse'))} The smooth choice "
            "optimises the objective as expected under a calibration map; the empirical choice "
            "optimises it as observed, which is noisier. Where the event's probability is p, a "
            "threshold implies that a miss costs (1 − p) / p false alarms.",
        )


def comparison_methods(comparison: Document) -> Entries:
    yield (
        "Winner",
        f"Models are judged by {comparison['titles'][comparison['judged_by']]}. A winner beats "
        "each other model, at a level that allows for having picked it as the best.",
    )
    yield "Intervals", f"{_intervals(comparison)} Differences are paired, row by row."
    first = comparison["models"][0]
    if first["bins"]:
        yield "Verdicts", _verdict_rule(first["verdict"]["tolerance"])


def loss_methods(loss: Document) -> Entries:
    yield (
        "Definitions",
        "Labels are −1 and +1. A score s opposes the best decision when (2η − 1) s ≤ 0, so zero "
        "opposes. C* is the infimum of the conditional risk over all scores, C*opp that over the "
        "opposing ones, and the gap their difference.",
    )
    yield (
        "Verdict",
        "A loss is classification calibrated when the gap is positive at every η from 0 to 1 "
        "except ½ (Bartlett, Jordan and McAuliffe 2006).",
    )
    yield "Not covered", "The verdict is about signs: it does not make the scores probabilities."
    yield (
        "Rigour",
        "Infima are enclosed by exact or interval arithmetic over the whole real line. The "
        "curves are samples, and no verdict rests on them."
        if loss["rigorous"]
        else "Every figure is an estimate from sampled scores, and nothing is proved.",
    )


def provenance(document: Document) -> Entries:
    data = document["data"]
    if "name" in data:
        yield "Data", data["name"]
    if data.get("columns"):
        yield "Columns", _listed(data["columns"], ": ", "; ")
    yield "Rows", f"{sections.facts(document)}; scores on the {data['scale']} scale"
    yield "Fingerprint", f"{data['fingerprint']}, a hash of the pooled scores and outcomes"
    if other := data.get("validation"):
        name = f"{data['validation_name']}: " if "validation_name" in data else ""
        yield "Validation", f"{name}{other['rows']:,} rows, fingerprint {other['fingerprint']}"
    yield "Settings", _listed(document["settings"])
    if best := document.get("best_threshold"):
        yield "Objective", _listed(best["objective"])
    yield software(document)


def software(document: Document) -> tuple[str, str]:
    version, form = document["calibrant_version"], document["format_version"]
    return "Software", f"Calibrant {version}, document format {form}"


def _verdict_rule(tolerance: float) -> str:
    return (
        "Calibration error is measured on bins that adapt to the scores, as a share of the rate "
        f"of the rarer outcome, against a tolerance of {exact_percent(tolerance)}. Calibrated "
        "means that its upper confidence bound is within the tolerance. Miscalibrated means that "
        "a test rejects calibration and that the error, less what noise alone would give, "
        "exceeds the tolerance. Anything else is inconclusive."
    )


def _intervals(document: Document) -> str:
    unit = "clusters" if document["data"]["clustered"] else "rows"
    return (
        f"Intervals are at {level(document)} and take the {unit} to be independent; those that "
        f"resample use {document['settings']['n_resamples']:,} replicates."
    )


def _listed(values: Document, sign: str = "=", separator: str = ", ") -> str:
    def spelled(value: object) -> str:
        if isinstance(value, dict):
            return f"({_listed(value)})"
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    return separator.join(
        f"{key}{sign}{spelled(value)}"
        for key, value in values.items()
        if value not in (None, []) and key not in ("title", "higher_is_better")
    )
