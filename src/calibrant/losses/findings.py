"""The engine's results as plain data, in terms of scores."""

import math
from fractions import Fraction

from calibrant.documents import Document
from calibrant.losses.algebra.calculus import HALF
from calibrant.losses.algebra.intervals import ball_of
from calibrant.losses.algebra.limits import Value
from calibrant.losses.algebra.numbers import float_above, float_below
from calibrant.losses.algebra.signs import is_narrow
from calibrant.losses.infima import Candidate, Infimum, Minima
from calibrant.losses.verdicts import Verdict
from calibrant.losses.wording import approach, as_float, closed_form, short

_MAX_PLACES = 20
_AT_ONE_HALF = (
    "At η = 1/2 both labels are equally likely, so no score opposes the best decision: C*opp and "
    "the gap are undefined, and calibration asks nothing here."
)
_RULES = {
    "growth": "the risk grows without limit",
    "mirror": "the same score with its sign changed does better",
    "slope": "a nearby score does better",
    "hull": "one of a few fixed scores does better",
}


def quantity(value: Value) -> Document:
    low, high = float_below(value.low), float_above(value.high)
    middle = float((value.low + value.high) / 2) if value.finite else high
    return {"value": middle, "low": low, "high": high, "exact": closed_form(value.exact)}


def layout(
    eta: Fraction, best: Document, opposing: Document, gap: Document, positive: bool | None
) -> Document:
    """The findings at one η, whether proved or estimated."""
    common = {"eta": as_float(eta), "eta_text": short(eta), "c_star": best}
    if eta == HALF:
        undefined = dict.fromkeys(("opposing_set", "c_opp", "gap", "gap_is_positive"))
        return common | undefined | {"note": _AT_ONE_HALF}
    side = "s <= 0" if eta > HALF else "s >= 0"
    return common | {
        "opposing_set": side,
        "c_opp": opposing,
        "gap": gap,
        "gap_is_positive": positive,
        "note": None,
    }


def at_eta(eta: Fraction, minima: Minima) -> Document:
    """`minima` are those at max(η, 1 - η); below ½ every score is mirrored."""
    mirror = 1 if eta >= HALF else -1
    best, opposing = (
        quantity(infimum.value) | {"attained": infimum.attained, "places": places(infimum, mirror)}
        for infimum in (minima.best, minima.opposing)
    )
    positive = None if minima.gap_sign is None else bool(minima.gap_sign)
    return layout(eta, best, opposing, quantity(minima.gap), positive)


def places(infimum: Infimum, mirror: int = 1) -> list[Document]:
    """Where the infimum is attained or, failing that, approached; from left to right."""
    chosen = infimum.places
    if infimum.attained:
        chosen = [item for item in infimum.leaders if item.attained] or chosen
    merged: list[Document] = []
    found = (_place(item, item.segment.side * mirror) for item in chosen)
    for place in sorted(found, key=lambda place: (place["low"], place["high"])):
        if merged and _touch(merged[-1], place):
            last = merged.pop()
            closed = place["high_included"] or (
                last["high"] == place["high"] and last["high_included"]
            )
            kind = "score" if last["low"] == place["high"] else "interval"
            place = last | {"kind": kind, "high": place["high"], "high_included": closed}
        merged.append(place)
    return [with_text(place) for place in merged[:_MAX_PLACES]]


def score_place(score: float, exact: str | None = None) -> Document:
    ends = {"low": score, "high": score, "low_included": True, "high_included": True}
    return {"kind": "score", **ends, "exact": exact}


def with_text(place: Document) -> Document:
    low, high = (f"{place[end]:.9g}" for end in ("low", "high"))
    if place["kind"] == "limit":
        return place
    if place["kind"] == "score":
        exact = place["exact"]
        decimal = f" ≈ {low}" * (exact is None or "(" in exact)
        return place | {"text": "s" + (f" = {exact}" if exact else "") + decimal}
    below, above = ("<=" if place[end] else "<" for end in ("low_included", "high_included"))
    match place["low"] == -math.inf, place["high"] == math.inf:
        case True, True:
            text = "every s"
        case False, True:
            text = f"s {below.replace('<', '>')} {low}"
        case True, False:
            text = f"s {above} {high}"
        case _:
            text = f"{low} {below} s {above} {high}"
    return place | {"exact": None, "text": "somewhere in " * (place["kind"] == "unknown") + text}


def verdict_findings(verdict: Verdict, doubts: list[str]) -> Document:
    witness = at_eta(*verdict.witness) if verdict.witness else None
    return {
        "status": verdict.status,
        "reason": " ".join(doubts[:3]) or _reason(verdict, witness),
        "certificate": [
            step._asdict() | {"reason": _RULES[step.rule]} for step in verdict.certificate
        ],
        "unsettled": verdict.unsettled,
        "witness": witness,
    }


def _reason(verdict: Verdict, witness: Document | None) -> str:
    if witness:
        where = witness["c_opp"]["places"][0]["text"]
        reach = f"opposing scores approach the best risk as {where}"
        if witness["c_opp"]["attained"] is not False:
            reach = f"an opposing score ({where}) reaches the best risk"
        return (
            f"At η = {witness['eta_text']}, {reach}. Minimising this loss can therefore lead to "
            "the wrong decision."
        )
    if verdict.unsettled:
        return (
            "No η with a zero gap was found, but within the budget these opposing scores could not "
            f"be ruled out: {'; '.join(verdict.unsettled[:4])}."
        )
    return (
        "At every η from 0 to 1 except 1/2, the risk of the opposing scores stays a positive "
        "distance above the best. Minimising this loss therefore leads to the right decisions."
    )


def _place(candidate: Candidate, side: int) -> Document:
    low, high = sorted(side * as_float(end) + 0.0 for end in (candidate.low, candidate.high))
    if candidate.end:
        return score_place(low) | {"kind": "limit", "text": approach(candidate.end, side)}
    if candidate.root is not None:
        root = candidate.root * side
        return score_place(float(ball_of(root)), closed_form(root))
    if is_narrow(Fraction(candidate.low), candidate.high) and high - low < math.inf:
        return score_place(low)
    kind = "interval" if candidate.is_flat else "unknown"
    open_ends = {"low_included": False, "high_included": False}
    return score_place(low) | open_ends | {"kind": kind, "high": high}


def _touch(left: Document, right: Document) -> bool:
    solid = {left["kind"], right["kind"]} <= {"score", "interval"}
    joined = left["high_included"] or right["low_included"]
    return bool(solid and joined and left["high"] == right["low"])
