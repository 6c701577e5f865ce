"""An audit's tables: reliability, tests, recalibration and thresholds."""

from collections.abc import Iterator

from calibrant.documents import Document
from calibrant.report.numbers import DASH, count, number, p_value, span, with_span
from calibrant.report.sections.metrics import metric_tables, verdict_table
from calibrant.report.sections.parts import grades_table, parts_table
from calibrant.report.sections.section import Section

_BINS = {"bins": "uniform", "quantile_bins": "quantile", "verdict_bins": "the verdict's"}


def tables(audit: Document, full: bool) -> Iterator[Section]:
    for key, noun in (("segments", "segment"), ("periods", "period"), ("classes", "class")):
        if audit.get(key):
            yield parts_table(key, noun, audit[key])
    if audit.get("grades"):
        yield grades_table(audit["grades"])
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


def page_tables(audit: Document) -> Iterator[Section]:
    yield from tables(audit, full=True)
    yield from metric_tables(audit)
    if audit["verdict_bins"]:
        yield verdict_table(audit["verdict"])
        yield _reliability(audit, "verdict_bins")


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
    title = f"Reliability{' of the top label' * ('classes' in audit)}, in {_BINS[key]} bins"
    test = p_value(audit["verdict"]["p_value"])
    return Section(
        key,
        f"{title} (test of calibration: p {test if test[0] == '<' else '= ' + test})"
        if test != DASH
        else title,
        [["bin", "rows", "mean score", rate, "interval", "gap in SE"], *rows],
        glossary=f"The gap is the {rate} less the mean score, in standard errors.",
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
            else f"{gain['value']:+z.6f} ± {gain['high'] - gain['value']:.6f}"
        )
        rows.append(
            [name, *(number(method[key], digits) for key, (_, digits) in columns.items()), saved]
        )
        if "slope" in method:
            slope = f"{method['slope']:.6f}" + " as the score falls" * bool(
                audit["data"].get("reverse")
            )
            notes.append(f"{name}: slope {slope}, intercept {method['intercept']:.6f}")
        if method["log_loss"] == "inf" and "log_loss_clipped" in method and name != "none":
            clipped = number(method["log_loss_clipped"], 6)
            notes.append(f"{name}: log loss {clipped} clipped at {found['clip']:g}")
    how = (
        "fitted on the validation rows"
        if found["judged_by"] == "validation"
        else f"by {found['judged_by']}"
    )
    glossary = "Log loss saved is the paired gain out of sample, with its margin of error."
    if "at_threshold" in columns:
        glossary += (
            " g(t) is the probability at the threshold, and ratio the cost ratio it implies."
        )
    notes = ["; ".join(notes) + "."] if notes else []
    return Section("recalibration", f"Recalibration, {how}", rows, notes, glossary=glossary)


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
        digits = 6 if abs(choice["in_sample"]) < 1 else 3
        facts = [f"{title} {number(choice['in_sample'], digits)} where chosen"]
        if choice["out_of_sample"]["value"] is not None:
            facts.append(f"{with_span(choice['out_of_sample'], 3)} out of sample")
        if choice["constrained_rate"]:
            rate = best["objective"]["rate"].replace("_", " ")
            facts.append(f"{rate} {with_span(choice['constrained_rate'], 3)}")
        if choice["median"] is not None:
            facts.append(f"median {number(choice['median'], 3)}")
        if method == "empirical" and best["half_best_f1"] is not None:
            facts.append(f"F1*/2 {number(best['half_best_f1'], 3)}")
        notes.append(f"{method.capitalize()}: {', '.join(facts)}.")
    glossary = (
        "TP and FP are the events and non-events flagged; FN and TN, those not flagged. The cost "
        "ratio is the cost of a miss, in false alarms, at which a threshold would be the cheapest."
    )
    where = ", chosen on the validation rows" if best and best["chosen_on"] == "validation" else ""
    return Section("thresholds", f"Thresholds{where}", rows, notes, (0, 1), glossary=glossary)
