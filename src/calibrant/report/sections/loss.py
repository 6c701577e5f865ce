"""A loss's tables and sentences."""

from calibrant.documents import Document
from calibrant.report.sections.section import Section

STATUSES = {
    "calibrated": "calibrated",
    "not_calibrated": "not calibrated",
    "undecided": "undecided",
}
_SIGNS = {True: "proved positive", False: "proved zero", None: "sign not proved"}
_LEADS = {True: "attained at", False: "not attained; approached as", None: "perhaps attained:"}
_STANCES = {True: ", which opposes", False: ", which does not oppose", None: ""}
_MAX_PLACES = 3


def formula(document: Document) -> str:
    name, written = document["loss"]["name"], document["loss"]["formula"]
    return ": ".join(filter(None, [name, written and f"φ(u) = {written}"]))


def quantity(found: Document, exactly: bool = True) -> str:
    value, exact = float(found["value"]), found["exact"]
    if found["low"] is None:
        return f"about {value:.6g}"
    low, high = float(found["low"]), float(found["high"])
    if not high - low <= max(1e-9 * abs(value), 1e-40):
        return f"{low:.6g} to {high:.6g}"
    decimal = f"{value:.9g}" if exactly else f"{value:.6g}"
    if not exactly or exact is None or len(exact) > 30 or exact == decimal:
        return decimal
    return f"{exact} {'=' if low == high or len(decimal) < 9 else '≈'} {decimal}"


def eta_table(findings: Document, exactly: bool = True) -> Section:
    def infimum(name: str, found: Document) -> list[str]:
        return [name, quantity(found, exactly), f"{_LEADS[found['attained']]} {_places(found)}"]

    title = f"Least conditional risk at η = {findings['eta_text']}"
    rows = [["", "value", ""], infimum("C*, any score", findings["c_star"])]
    if findings["c_opp"]:
        title += f", where the opposing scores are {findings['opposing_set']}"
        rows += [
            infimum("C*opp, opposing", findings["c_opp"]),
            ["gap", quantity(findings["gap"], exactly), _SIGNS[findings["gap_is_positive"]]],
        ]
    return _worded("eta", title, rows, findings["note"])


def score_table(shares: Document) -> Section:
    rows = [
        ["", "loss", "weighted share"],
        ["label +1", quantity(shares["positive_loss"]), quantity(shares["positive_share"])],
        ["label -1", quantity(shares["negative_loss"]), quantity(shares["negative_share"])],
        ["conditional risk", "", quantity(shares["risk"])],
    ]
    title = f"The score s = {shares['score_text']}{_STANCES[shares['opposes']]}"
    return _worded("score", title, rows)


def overview_table(document: Document) -> Section:
    rows = [
        [
            row["eta_text"],
            *(quantity(row[key], exactly=False) for key in ("c_star", "c_opp", "gap")),
            _places(row["c_star"]),
        ]
        for row in document["overview"]
    ]
    title = "Least conditional risk, of any score (C*) and of an opposing one (C*opp)"
    return _worded("overview", title, [["η", "C*", "C*opp", "gap", "best score"], *rows])


def certificate_table(steps: list[Document]) -> Section:
    rows = [[step["scores"], step["rule"], _step_reason(step)] for step in steps]
    title = "Proof that for η > 1/2 no opposing score, or limit of them, is the best"
    return _worded("certificate", title, [["scores", "rule", "why"], *rows])


def link_sentence(link: Document) -> str:
    if not link["exists"]:
        return f"{link['reason']} Fit a calibration map on outcomes instead."
    text = "Each η has its own best score, so scores can be read as probabilities"
    if link["map"]["form"] == "logistic":
        slope = link["map"]["slope"]
        text += f": η = sigmoid({'' if slope == 1 else f'{slope:.6g} '}s)"
    return f"{text}."


def excess_sentence(bound: Document) -> str:
    return (
        f"A model within {bound['risk']:.6g} of the least surrogate risk is within "
        f"{bound['error_bound']:.6g} of the least classification error."
    )


def costs_sentence(costs: Document) -> str:
    stretch = "" if costs["margin_ratio"] == 1 else f"{costs['margin_ratio']:.6g} "
    sentences = [
        f"Positives pay {costs['positive_weight']:.6g} φ(s) and negatives "
        f"{costs['negative_weight']:.6g} φ(-{stretch}s). For c_FN / c_FP = "
        f"{costs['cost_ratio']:.6g}, which calls for flagging η > {costs['threshold']:.6g}, "
        f"this is {STATUSES[costs['status']].upper()}."
    ]
    if costs["witness_eta"] is not None:
        sentences.append(f"At η = {costs['witness_eta']:.6g} the gap is zero.")
    if costs["implied_cost_ratio"] is None:
        sentences.append("No cost ratio was found for which it is calibrated.")
    elif costs["status"] != "calibrated":
        sentences.append(
            f"Its zero threshold flags η > {costs['implied_threshold']:.6g}, which implies "
            f"c_FN / c_FP = {costs['implied_cost_ratio']:.6g}."
        )
    return " ".join(sentences)


def _worded(key: str, title: str, rows: list[list[str]], note: str | None = None) -> Section:
    return Section(key, title, rows, [note] if note else [], tuple(range(len(rows[0]))))


def _places(infimum: Document) -> str:
    texts = [place["text"] for place in infimum["places"]]
    return " or ".join(texts[:_MAX_PLACES]) + ", and more" * (len(texts) > _MAX_PLACES)


def _step_reason(step: Document) -> str:
    rivals = step["rivals"]
    return f"{' or '.join(rivals)} does better" if 0 < len(rivals) < 3 else str(step["reason"])
