"""A loss document as text."""

from calibrant.documents import Document
from calibrant.report.text import paragraph, table

_HEADLINES = {
    "calibrated": "CALIBRATED",
    "not_calibrated": "NOT CALIBRATED",
    "undecided": "UNDECIDED",
}
_MAX_STEPS = 12
_MAX_PLACES = 3


def draw(document: Document) -> str:
    name, formula = document["loss"]["name"], document["loss"]["formula"]
    title = ": ".join(filter(None, [name, formula and f"φ(u) = {formula}"]))
    verdict = document["verdict"]
    blocks = [
        paragraph(title, "Loss  "),
        paragraph(f"{_HEADLINES[verdict['status']]}. {verdict['reason']}"),
        *map(draw_eta, document["at"]),
    ]
    if not document["at"]:
        blocks.append(draw_eta(verdict["witness"]) if verdict["witness"] else _overview(document))
    if verdict["status"] == "calibrated":
        blocks += [_certificate(verdict["certificate"]), _link(document["link"])]
    if bound := document.get("excess"):
        blocks.append(_excess(bound))
    if costs := document.get("costs"):
        blocks.append(draw_costs(costs))
    return "\n\n".join(blocks)


def draw_eta(findings: Document) -> str:
    heading = f"Least conditional risk at η = {findings['eta_text']}"
    rows = [["C*, any score", *_infimum(findings["c_star"])]]
    if findings["c_opp"]:
        heading += f", where the opposing scores are {findings['opposing_set']}"
        sign = {True: "proved positive", False: "proved zero", None: "sign not proved"}
        rows += [
            ["C*opp, opposing", *_infimum(findings["c_opp"])],
            ["gap", _number(findings["gap"]), sign[findings["gap_is_positive"]]],
        ]
    blocks = [heading, table(rows, left=range(3))]
    if findings["note"]:
        blocks.append(paragraph(findings["note"], "  "))
    if findings.get("score"):
        blocks += ["", _score(findings["score"])]
    return "\n".join(blocks)


def draw_costs(costs: Document) -> str:
    stretch = "" if costs["margin_ratio"] == 1 else f"{costs['margin_ratio']:.6g} "
    sentences = [
        f"Positives pay {costs['positive_weight']:.6g} φ(s) and negatives "
        f"{costs['negative_weight']:.6g} φ(-{stretch}s). For c_FN / c_FP = "
        f"{costs['cost_ratio']:.6g}, which calls for flagging η > {costs['threshold']:.6g}, "
        f"this is {_HEADLINES[costs['status']]}."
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
    return "Unequal costs\n" + paragraph(" ".join(sentences), "  ")


def _number(quantity: Document, exactly: bool = True) -> str:
    value, exact = float(quantity["value"]), quantity["exact"]
    if quantity["low"] is None:
        return f"about {value:.6g}"
    low, high = float(quantity["low"]), float(quantity["high"])
    if not high - low <= max(1e-9 * abs(value), 1e-40):
        return f"{low:.6g} to {high:.6g}"
    decimal = f"{value:.9g}" if exactly else f"{value:.6g}"
    if not exactly or exact is None or len(exact) > 30 or exact == decimal:
        return decimal
    return f"{exact} {'=' if low == high or len(decimal) < 9 else '≈'} {decimal}"


def _places(infimum: Document) -> str:
    texts = [place["text"] for place in infimum["places"]]
    return " or ".join(texts[:_MAX_PLACES]) + ", and more" * (len(texts) > _MAX_PLACES)


def _infimum(infimum: Document) -> list[str]:
    lead = {True: "attained at", False: "not attained; approached as", None: "perhaps attained:"}
    return [_number(infimum), f"{lead[infimum['attained']]} {_places(infimum)}"]


def _score(shares: Document) -> str:
    stance = {True: ", which opposes", False: ", which does not oppose", None: ""}
    rows = [
        ["", "loss", "weighted share"],
        ["label +1", _number(shares["positive_loss"]), _number(shares["positive_share"])],
        ["label -1", _number(shares["negative_loss"]), _number(shares["negative_share"])],
        ["conditional risk", "", _number(shares["risk"])],
    ]
    heading = f"The score s = {shares['score_text']}{stance[shares['opposes']]}"
    return f"{heading}\n{table(rows, left=range(3))}"


def _overview(document: Document) -> str:
    rows = [
        [
            row["eta_text"],
            *(_number(row[key], exactly=False) for key in ("c_star", "c_opp", "gap")),
            _places(row["c_star"]),
        ]
        for row in document["overview"]
    ]
    heading = "Least conditional risk, of any score (C*) and of an opposing one (C*opp)"
    return f"{heading}\n{table([['η', 'C*', 'C*opp', 'gap', 'best score'], *rows], left=range(5))}"


def _certificate(steps: list[Document]) -> str:
    rows = [[step["scores"], step["rule"], _step_reason(step)] for step in steps[:_MAX_STEPS]]
    if len(steps) > _MAX_STEPS:
        rows.append(["...", "", f"and {len(steps) - _MAX_STEPS} more steps, all in the JSON"])
    heading = "Proof that for η > 1/2 no opposing score, or limit of them, is the best"
    return f"{heading}\n{table(rows, left=range(3))}"


def _step_reason(step: Document) -> str:
    rivals = step["rivals"]
    return f"{' or '.join(rivals)} does better" if 0 < len(rivals) < 3 else str(step["reason"])


def _link(link: Document) -> str:
    if not link["exists"]:
        text = f"{link['reason']} Fit a calibration map on outcomes instead."
    else:
        text = "Each η has its own best score, so scores can be read as probabilities"
        if link["map"]["form"] == "logistic":
            slope = link["map"]["slope"]
            text += f": η = sigmoid({'' if slope == 1 else f'{slope:.6g} '}s)"
        text += ". Pass this loss as --trained-with, or trained_with= in Python, to read them so."
    return "Probabilities\n" + paragraph(text, "  ")


def _excess(bound: Document) -> str:
    text = (
        f"A model within {bound['risk']:.6g} of the least surrogate risk is within "
        f"{bound['error_bound']:.6g} of the least classification error."
    )
    return "What the gap buys\n" + paragraph(text, "  ")
