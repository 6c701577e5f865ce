"""The engine's results as records, in terms of scores."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Literal

from flint import arb

from calibrant.losses.algebra.calculus import HALF
from calibrant.losses.algebra.enclosures import ball_of
from calibrant.losses.algebra.limits import Value
from calibrant.losses.algebra.numbers import float_above, float_below
from calibrant.losses.algebra.signs import is_narrow
from calibrant.losses.infima import Candidate, Infimum, Minima
from calibrant.losses.wording import approach, as_float, closed_form, short
from calibrant.records import Absent, Record, Table

TOLERANCE = 1e-6
_RELATIVE_TOLERANCE = 1e-12  # for figures in the millions
_MAX_PLACES = 20
_AT_ONE_HALF = (
    "At η = 1/2 both labels are equally likely, so no score opposes the best decision: C*opp and "
    "the gap are undefined, and calibration asks nothing here."
)


class Quantity(Record):
    """Proved to lie from `low` to `high` (NaN for an estimate). `exact` is a closed form.

    `value` is within 1e-6 of the truth, or NaN if the enclosure is too wide for that.
    """

    value: float
    low: float = math.nan
    high: float = math.nan
    exact: str | None = None


class Place(Record):
    """A score, an interval of scores, a limit of them, or a range that could not be narrowed."""

    kind: Literal["score", "interval", "limit", "unknown"]
    low: float
    high: float
    low_included: bool = True
    high_included: bool = True
    exact: str | None = None
    text: str = ""


class Least(Quantity, kw_only=True):
    """An infimum, and the `places` where it is `attained` or approached (None: unproved)."""

    attained: bool | None
    places: Table[Place]


class Shares(Record):
    """The conditional `risk` of one score, and each label's part in it."""

    score: float
    score_text: str
    opposes: bool | None
    positive_loss: Quantity
    negative_loss: Quantity
    positive_share: Quantity
    negative_share: Quantity
    risk: Quantity


class AtEta(Record):
    """The findings at one η, whether proved or estimated. At ½ no score opposes, as `note` says."""

    eta: float
    eta_text: str
    c_star: Least
    opposing_set: str | None = None
    c_opp: Least | Absent = None
    gap: Quantity | Absent = None
    gap_is_positive: bool | None = None
    note: str | None = None
    score: Shares | Absent = None


def quantity(value: Value) -> Quantity:
    low, high = float_below(value.low), float_above(value.high)
    return Quantity(accurate(value.low, value.high), low, high, closed_form(value.exact))


def accurate(low: arb, high: arb) -> float:
    """The middle of an enclosure, or NaN if that may be off by more than the tolerance."""
    if low == high:
        return float(low)
    middle = (low + high) / 2
    is_tight = high - low < TOLERANCE or high - low < abs(middle) * _RELATIVE_TOLERANCE
    return float(middle) if is_tight and middle.is_finite() else math.nan


def layout(
    eta: Fraction, best: Least, opposing: Least, gap: Quantity, positive: bool | None
) -> AtEta:
    if eta == HALF:
        return AtEta(as_float(eta), short(eta), best, note=_AT_ONE_HALF)
    side = "s <= 0" if eta > HALF else "s >= 0"
    return AtEta(as_float(eta), short(eta), best, side, opposing, gap, positive)


def at_eta(eta: Fraction, minima: Minima) -> AtEta:
    """`minima` are those at max(η, 1 - η); below ½ every score is mirrored."""
    mirror = 1 if eta >= HALF else -1
    best, opposing = (
        Least(**vars(quantity(each.value)), attained=each.attained, places=places(each, mirror))
        for each in (minima.best, minima.opposing)
    )
    positive = None if minima.gap_sign is None else bool(minima.gap_sign)
    return layout(eta, best, opposing, quantity(minima.gap), positive)


def places(infimum: Infimum, mirror: int = 1) -> Table[Place]:
    """Where the infimum is attained or, failing that, approached; from left to right."""
    chosen = infimum.places
    if infimum.attained:
        chosen = [item for item in infimum.leaders if item.attained] or chosen
    merged: list[Place] = []
    found = (_place(item, item.segment.side * mirror) for item in chosen)
    for place in sorted(found, key=lambda place: (place.low, place.high)):
        if merged and _touch(merged[-1], place):
            last = merged.pop()
            closed = place.high_included or (last.high == place.high and last.high_included)
            last = replace(last, kind="score" if last.low == place.high else "interval")
            place = replace(last, high=place.high, high_included=closed)
        merged.append(place)
    return Table(map(with_text, merged[:_MAX_PLACES]))


def with_text(place: Place) -> Place:
    low, high = f"{place.low:.9g}", f"{place.high:.9g}"
    if place.kind == "limit":
        return place
    if place.kind == "score":
        exact = place.exact
        decimal = f" ≈ {low}" * (exact is None or "(" in exact)
        return replace(place, text="s" + (f" = {exact}" if exact else "") + decimal)
    below, above = ("<=" if closed else "<" for closed in (place.low_included, place.high_included))
    match place.low == -math.inf, place.high == math.inf:
        case True, True:
            text = "every s"
        case False, True:
            text = f"s {below.replace('<', '>')} {low}"
        case True, False:
            text = f"s {above} {high}"
        case _:
            text = f"{low} {below} s {above} {high}"
    return replace(place, exact=None, text="somewhere in " * (place.kind == "unknown") + text)


def _place(candidate: Candidate, side: int) -> Place:
    low, high = sorted(side * as_float(end) + 0.0 for end in (candidate.low, candidate.high))
    if candidate.end:
        return Place("limit", low, low, text=approach(candidate.end, side))
    if candidate.root is not None:
        root = candidate.root * side
        score = float(ball_of(root))
        return Place("score", score, score, exact=closed_form(root))
    if is_narrow(Fraction(candidate.low), candidate.high) and high - low < math.inf:
        return Place("score", low, low)
    return Place("interval" if candidate.is_flat else "unknown", low, high, False, False)


def _touch(left: Place, right: Place) -> bool:
    solid = {left.kind, right.kind} <= {"score", "interval"}
    joined = left.high_included or right.low_included
    return solid and joined and left.high == right.low
