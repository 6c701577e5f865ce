"""An audit's metrics, and the figures that its verdict rests on."""

from collections.abc import Iterator, Sequence

from calibrant.documents import Document
from calibrant.report.numbers import DASH, count, level, number, p_value, percent, span
from calibrant.report.sections.section import Section

LEADING_METRICS = (
    "brier", "log_loss", "ece", "roc_auc", "mean_score", "event_rate", "observed_expected",
    "intercept", "slope", "log_loss_skill", "error_rate",
)  # fmt: skip


def is_moot(metric: Document) -> bool:
    return metric["value"] is None and metric["reason"] == "raw scores are not probabilities"


def metric_notes(audit: Document, keys: Sequence[str]) -> Iterator[str]:
    metrics = audit["metrics"]
    ece, loss = metrics["ece"], metrics["log_loss"]
    if "perfect_model" in ece:
        resampled = ece["percentile"]
        note = (
            f"A perfect model would show an ECE of {number(ece['perfect_model'])} on these scores"
        )
        yield note + (f"; percentile bootstrap {span(resampled, 3)}." if resampled["low"] else ".")
    if "clipped" in loss:
        clipped = number(loss["clipped"], 7)
        yield f"With scores clipped at {loss['clip']:g}, the log loss is {clipped}."
    titles_by_reason: dict[str, list[str]] = {}
    for key in keys:
        if metrics[key]["reason"]:
            titles_by_reason.setdefault(metrics[key]["reason"], []).append(metrics[key]["title"])
    for reason, titles in titles_by_reason.items():
        yield f"{'No intervals' if len(titles) > 3 else '; '.join(titles)}: {reason}."
    if "streamed" in audit["data"]:
        streamed = audit["data"]["streamed"]
        yield (
            f"Streamed: sums and counts are exact; ranks and fits use {streamed['cells']:,} cells, "
            f"which moves the AUC by about {number(streamed['auc_error'])} (at most "
            f"{number(streamed['auc_error_bound'])})."
        )


def metric_tables(audit: Document) -> Iterator[Section]:
    metrics = {key: each for key, each in audit["metrics"].items() if not is_moot(each)}
    header = ["metric", "value", f"{level(audit)} interval", "method of the interval"]
    rows = {
        key: [
            each["title"],
            number(each["value"]),
            span(each),
            DASH if each["low"] is None else each["method"],
        ]
        for key, each in metrics.items()
    }
    leading = [key for key in LEADING_METRICS if key in metrics]
    short = [row[:3] for row in (header, *(rows[key] for key in leading))]
    yield Section("metrics", "Leading metrics", short, list(metric_notes(audit, leading)))
    notes = list(metric_notes(audit, list(metrics)))
    yield Section("all_metrics", "All metrics", [header, *rows.values()], notes, (0, 3))


def verdict_table(verdict: Document) -> Section:
    rows = [
        ["finding", "value"],
        ["Calibration error, as observed", percent(verdict["relative_error"])],
        ["What noise alone would give", percent(verdict["noise_level"])],
        ["Upper bound on the true error", percent(verdict["upper_bound"])],
        ["Tolerance", percent(verdict["tolerance"])],
        ["Test of calibration, p", p_value(verdict["p_value"])],
        ["The test rejects below", p_value(verdict["significance"])],
        ["Bins", count(verdict["n_bins"])],
    ]
    if verdict["rows_needed"]:
        rows.append(["Rows that would settle it, about", count(verdict["rows_needed"])])
    note = f"Errors are shares of the rarer outcome's rate, {number(verdict['rarer_rate'])}."
    return Section("verdict", "What the verdict rests on", rows, [note])
