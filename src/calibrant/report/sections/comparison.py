"""A comparison's tables."""

from collections.abc import Iterator

from calibrant.documents import Document
from calibrant.report.numbers import level, number, p_value, span
from calibrant.report.sections.section import Section


def comparison_tables(comparison: Document) -> Iterator[Section]:
    titles = comparison["titles"]
    rows = [
        [
            model["name"],
            *(number(model["metrics"][key]["value"], 5) for key in titles),
            model["verdict"]["status"],
        ]
        for model in comparison["models"]
    ]
    falling = [model["name"] for model in comparison["models"] if model.get("reverse")]
    notes = [f"Low means risky in {', '.join(falling)}."] if falling else []
    if "cost" in titles:
        costs = comparison["settings"]["costs"]
        prices = (
            "costs by row"
            if costs["by_row"]
            else f"a false alarm at {costs['fp_cost']:g} and a miss at {costs['fn_cost']:g}"
        )
        each = (
            f"{m['threshold']}{' down' if m.get('reverse') else ''}" for m in comparison["models"]
        )
        cuts = ", ".join(dict.fromkeys(each))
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
            [["metric", "difference", f"{level(comparison)} interval", "p"], *rows],
            [
                f"No interval where {reason}."
                if reason.startswith("a ")
                else f"No intervals: {reason}."
                for reason in reasons
            ],
        )
