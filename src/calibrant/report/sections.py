"""A document's answers and tables as text, once for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from calibrant.documents import Document
from calibrant.report.numbers import DASH, count, number, p_value, percent, span, with_span


@dataclass(frozen=True)
class Section:
    """A table whose first row is its header."""

    key: str
    title: str
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    text_columns: tuple[int, ...] = (0,)
    may_be_cut: bool = False
    latest_matter: bool = False


def heading(document: Document) -> str:
    data = document["data"]
    subject = "Comparison" if document["kind"] == "comparison" else "Audit"
    scores = data.get("columns", {}).get("scores", ())
    subject += f" of {scores[0]}" if len(scores) == 1 else ""
    subject += f" {'in' if len(scores) == 1 else 'of'} {data['name']}" if "name" in data else ""
    facts = [f"{data['rows']:,} rows"]
    facts.append(
        f"{len(data['classes']):,} classes" if "classes" in data else f"{data['events']:,} events"
    )
    kinds = [kind for kind in ("weighted", "clustered") if data[kind]]
    if kinds:
        facts.append(
            f"{' and '.join(kinds)} (worth about {data['effective_rows']:,.0f} plain rows)"
        )
    if data["dropped"]:
        facts.append(f"{data['dropped']:,} more dropped as missing")
    if "policy" in data:
        facts.append(f"under policy {data['policy']}")
    return f"{subject}: {', '.join(facts)}"


def answers(audit: Document) -> list[tuple[str, str]]:
    labels = {
        "verdict": "Verdict",
        "segments": "Segments",
        "periods": "Over time",
        "grades": "Grades",
        "classes": "Classes",
        "reading": "Map in use",
        "recalibration": "Recalibrate?",
        "threshold": "Threshold",
        "best_threshold": "Move it?" if audit.get("threshold") else "Threshold",
        "decisions": "Decisions",
    }
    return [(label, audit[key]["sentence"]) for key, label in labels.items() if audit.get(key)]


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
        yield f"With scores clipped at {loss['clip']:g}, the log loss is {number(loss['clipped'], 7)}."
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
            f"which moves the AUC by at most {number(streamed['auc_error_bound'])}."
        )


def tables(audit: Document, full: bool) -> Iterator[Section]:
    for key, noun in (("segments", "segment"), ("periods", "period"), ("classes", "class")):
        if audit.get(key):
            yield _parts(key, noun, audit[key])
    if audit.get("grades"):
        yield _grades(audit["grades"])
    if audit["bins"]:
        # Ten even bins show nothing of scores that all lie in the first of them.
        is_crowded = max(row["count"] for row in audit["bins"]) > 0.8 * audit["data"]["rows"]
        for key in (
            ("bins", "quantile_bins") if full else ("quantile_bins" if is_crowded else "bins",)
        ):
            yield _reliability(audit, key)
    if full and audit["tests"]:
        yield _tests(audit["tests"])
    yield _recalibration(audit)
    if audit.get("threshold") or audit.get("best_threshold"):
        yield _thresholds(audit)


def _reliability(audit: Document, key: str) -> Section:
    def name(place: int, row: Document) -> str:
        return f"{row['from']:.3g}-{row['to']:.3g}" if "from" in row else str(place)

    rows = [
        [
            name(place, row),
            count(row["count"]),
            number(row["mean_score"]),
            number(row["event_rate"]),
            span(row),
            f"{row['z']:+.1f}",
        ]
        for place, row in enumerate(audit[key], 1)
    ]
    rate = "accuracy" if "classes" in audit else "event rate"
    title = f"Reliability{' of the top label' * ('classes' in audit)}, in {'uniform' if key == 'bins' else 'quantile'} bins"
    test = p_value(audit["verdict"]["p_value"])
    return Section(
        key,
        f"{title} (test of calibration: p {test if test[0] == '<' else '= ' + test})"
        if test != DASH
        else title,
        [["bin", "rows", "mean score", rate, "interval", "gap in SE"], *rows],
    )


def _tests(tests: Document) -> Section:
    rows = [
        [
            test["method"],
            number(test["statistic"], 2),
            count(test["degrees_of_freedom"]),
            p_value(test["p_value"]),
        ]
        for test in tests.values()
    ]
    return Section(
        "tests", "Tests of calibration, two-sided", [["test", "statistic", "df", "p"], *rows]
    )


def _recalibration(audit: Document) -> Section:
    found = audit["recalibration"]
    methods = found["methods"]
    columns = {
        "brier": ("Brier", 6),
        "log_loss": ("log loss", 6),
        "ece": ("ECE", 6),
        "roc_auc": ("AUC", 6),
        "mean_score": ("mean", 6),
        "error_rate": ("errors", 4),
        "at_threshold": ("g(t)", 6),
        "cost_ratio": ("ratio", 3),
    }
    columns = {key: how for key, how in columns.items() if methods[0].get(key) is not None}
    rows = [["map", *(title for title, _ in columns.values()), "log loss saved"]]
    notes = []
    for method in methods:
        name, gain = method["method"], method["gain"] and method["gain"]["log_loss"]
        saved = (
            DASH
            if not gain or gain["low"] is None
            else f"{gain['value']:+.4f} ± {gain['high'] - gain['value']:.4f}"
        )
        rows.append(
            [name, *(number(method[key], digits) for key, (_, digits) in columns.items()), saved]
        )
        if "slope" in method:
            notes.append(
                f"{name}: slope {method['slope']:.6f}, intercept {method['intercept']:.6f}"
            )
        if method["log_loss"] == "inf" and "log_loss_clipped" in method and name != "none":
            notes.append(
                f"{name}: log loss {number(method['log_loss_clipped'], 6)} clipped at {found['clip']:g}"
            )
    how = (
        "fitted on the validation rows"
        if found["judged_by"] == "validation"
        else f"by {found['judged_by']}"
    )
    return Section(
        "recalibration", f"Recalibration, {how}", rows, ["; ".join(notes) + "."] if notes else []
    )


def _thresholds(audit: Document) -> Section:
    current, best = audit["threshold"], audit["best_threshold"]
    rows = [["threshold", "", "interval", "near-optimal", "TP", "FP", "FN", "TN", "cost ratio"]]
    notes = []

    def add(name: str, value: object, interval: str, near: str, found: Document) -> None:
        counts = (count(found["confusion"][key]) for key in ("tp", "fp", "fn", "tn"))
        rows.append(
            [name, str(value), interval, near, *counts, number(found["cost_ratio"]["value"], 2)]
        )

    if current:
        add("current", current["value"], "", "", current)
        rates = (f"{name} {number(current[name]['value'], 3)}" for name in ("recall", "precision"))
        notes.append(
            f"At {current['value']}: F1 {number(current['f1']['value'], 7)}, {', '.join(rates)}."
        )
    title = best["objective"]["title"] if best else ""
    for method in ("smooth", "empirical") if best else ():
        choice = best[method]
        if choice["threshold"]["value"] is None:
            continue
        near = dict(zip(("low", "high"), choice["near_optimal"], strict=True))
        add(
            method,
            choice["threshold"]["value"],
            span(choice["threshold"], 3),
            span(near, 3),
            choice,
        )
        facts = [
            f"{title} {number(choice['in_sample'], 6 if abs(choice['in_sample']) < 1 else 3)} where chosen"
        ]
        if choice["out_of_sample"]["value"] is not None:
            facts.append(f"{with_span(choice['out_of_sample'], 3)} out of sample")
        if choice["constrained_rate"]:
            facts.append(
                f"{best['objective']['rate'].replace('_', ' ')} {with_span(choice['constrained_rate'], 3)}"
            )
        if choice["median"] is not None:
            facts.append(f"median {number(choice['median'], 3)}")
        if method == "empirical" and best["half_best_f1"] is not None:
            facts.append(f"F1*/2 {number(best['half_best_f1'], 3)}")
        notes.append(f"{method.capitalize()}: {', '.join(facts)}.")
    where = ", chosen on the validation rows" if best and best["chosen_on"] == "validation" else ""
    return Section("thresholds", f"Thresholds{where}", rows, notes, (0, 1))


def _parts(key: str, noun: str, found: Document) -> Section:
    rows = [
        [
            row["name"],
            row["status"],
            count(row["rows"]),
            number(row["mean_score"]),
            number(row["event_rate"]),
            with_span(row["observed_expected"], 2),
            DASH
            if row["p_value"] is None
            else percent(max(row["relative_error"] - row["noise_level"], 0)),
            p_value(row["p_value"]),
        ]
        for row in found["rows"]
    ]
    name = ", ".join(found.get("columns") or [found.get("period", noun)])
    order = "in order" if key == "periods" else "worst first"
    return Section(
        key,
        f"By {name}, {order}; p is adjusted for {len(rows):,} tests",
        [[noun, "verdict", "rows", "score", "rate", "observed/expected", "less noise", "p"], *rows],
        text_columns=(0, 1),
        may_be_cut=True,
        latest_matter=key == "periods",
    )


def _grades(found: Document) -> Section:
    rows = [
        [
            row["grade"],
            count(row["rows"]),
            count(row["defaults"]),
            number(row["pd"]),
            number(row["default_rate"]),
            span(row),
            *(
                f"{p_value(row[f'{test}_p'])} {row[f'{test}_light']:<5}"
                for test in ("jeffreys", "binomial")
            ),
        ]
        for row in found["rows"]
    ]
    test = found["hosmer_lemeshow"]
    outcome = (
        f"no p-value, as {test['reason']}" if test["reason"] else f"p {p_value(test['p_value'])}"
    )
    return Section(
        "grades",
        "By grade; a small p means that the PD is too low",
        [
            ["grade", "rows", "defaults", "PD", "rate", "interval", "Jeffreys p", "binomial p"],
            *rows,
        ],
        [
            f"Hosmer-Lemeshow {number(test['statistic'], 2)} on {test['degrees_of_freedom']} df: {outcome}."
        ],
    )


def comparison_tables(comparison: Document) -> Iterator[Section]:
    titles, level = comparison["titles"], f"{comparison['settings']['confidence'] * 100:g}%"
    rows = [
        [
            model["name"],
            *(number(model["metrics"][key]["value"], 5) for key in titles),
            model["verdict"]["status"],
        ]
        for model in comparison["models"]
    ]
    notes = []
    if "cost" in titles:
        costs = comparison["settings"]["costs"]
        prices = (
            "costs by row"
            if costs["by_row"]
            else f"a false alarm at {costs['fp_cost']:g} and a miss at {costs['fn_cost']:g}"
        )
        cuts = ", ".join(dict.fromkeys(str(model["threshold"]) for model in comparison["models"]))
        notes.append(f"Cost is per row, with {prices}, flagging from {cuts}.")
    yield Section(
        "models",
        "Each model",
        [["model", *titles.values(), "verdict"], *rows],
        notes,
        (0, len(titles) + 1),
    )
    for pair in comparison["differences"]:
        rows = [
            [titles[key], number(each["value"], 5), span(each, 5), p_value(each["p_value"])]
            for key, each in pair["metrics"].items()
        ]
        reasons = dict.fromkeys(
            each["reason"] for each in pair["metrics"].values() if each["reason"]
        )
        yield Section(
            "difference",
            f"{pair['model']} less {pair['against']}",
            [["metric", "difference", f"{level} interval", "p"], *rows],
            [
                f"No interval where {reason}."
                if reason.startswith("a ")
                else f"No intervals: {reason}."
                for reason in reasons
            ],
        )
