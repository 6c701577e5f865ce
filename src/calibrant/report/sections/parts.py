"""The tables of segments, periods, classes and grades."""

from calibrant.documents import Document
from calibrant.report.numbers import DASH, count, number, p_value, percent, span, with_span
from calibrant.report.sections.section import Section


def parts_table(key: str, noun: str, found: Document) -> Section:
    rows = [
        [
            row["name"],
            row["status"],
            count(row["rows"]),
            number(row["mean_score"]),
            number(row["event_rate"]),
            with_span(row["observed_expected"], 2),
            *(
                DASH if row["p_value"] is None else percent(max(error, 0))
                for error in (row["estimated_error"], row["relative_error"] - row["noise_level"])
            ),
            p_value(row["p_value"]),
        ]
        for row in found["rows"]
    ]
    name = ", ".join(found.get("columns") or [found.get("period", noun)])
    order = "in order" if key == "periods" else "worst first"
    return Section(
        key,
        f"By {name}, {order}; p is adjusted for {len(rows):,} tests",
        [
            [
                noun,
                "verdict",
                "rows",
                "score",
                "rate",
                "observed/expected",
                "error",
                "less noise",
                "p",
            ],
            *rows,
        ],
        text_columns=(0, 1),
        may_be_cut=True,
        latest_matter=key == "periods",
        glossary="Score is the mean score, and rate the event rate. Error is the likeliest "
        "calibration error, as a share of the rarer outcome's rate. Less noise is the observed "
        "error less all that noise alone would give, which is what the verdict goes by.",
    )


def grades_table(found: Document) -> Section:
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
    statistic = number(test["statistic"], 2)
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
        [f"Hosmer-Lemeshow {statistic} on {test['degrees_of_freedom']} df: {outcome}."],
    )
