"""The optimal link, and its inverse as a calibration map.

A score s is the best one for the η at which the conditional risk is level there:
η / (1 - η) = φ'(-s) / φ'(s). The inverse link exists when that η rises with s, without a break.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import pairwise

import numpy as np

from calibrant.errors import InputError
from calibrant.losses.algebra.calculus import derivative
from calibrant.losses.algebra.intervals import ball_at
from calibrant.losses.algebra.numbers import Budget, Position, to_ball
from calibrant.losses.algebra.signs import chart, is_narrow
from calibrant.losses.definitions import Definition, LossInput, read_definition
from calibrant.losses.findings import places
from calibrant.losses.loss import MarginLoss, rigorous
from calibrant.losses.verdicts import Status
from calibrant.losses.wording import as_float, short
from calibrant.policy.maps import CalibrationMap, InterpolatedMap, LogisticMap, LogitCurveMap
from calibrant.policy.scales import Scale, sigmoid

PROBABILITY_TOLERANCE = 1e-6
_LOGIT_TOLERANCE = 2e-3  # keeps small probabilities accurate in relative terms
_LARGEST_LOGIT = 25.0
_LARGEST_BREAK = 1e-4
_MAX_KNOTS = 5000
_BESIDE = Fraction(1, 2**80)
_PROBES = tuple(map(Fraction, ("0.6", "0.9", "0.75", "0.51", "0.99", "0.999")))


class NoLinkError(InputError):
    """The loss's scores cannot be read as probabilities. The message gives only the reason."""


def link_map(loss: LossInput | Definition, scale: Scale) -> CalibrationMap:
    """The map from the scores of a model trained with `loss` to the probabilities they stand for.

    On the probability scale the margin is the score's logit, as for a network's sigmoid output.
    """
    definition = loss if isinstance(loss, Definition) else read_definition(loss)
    try:
        if definition.formula is None:
            raise NoLinkError("The function could not be traced into a formula.")
        with rigorous():
            margin_loss = MarginLoss(definition.formula)
            status = margin_loss.verdict().status
            return inverse_link(margin_loss, status, scale, definition.positive_weight)
    except NoLinkError as error:
        raise InputError(
            f"Scores trained with {definition.title} cannot be read as probabilities. {error} "
            "Fit a calibration map on outcomes instead."
        ) from None


def inverse_link(
    loss: MarginLoss, status: Status, scale: Scale, positive_weight: Fraction = Fraction(1)
) -> CalibrationMap:
    _require_distinct_minimisers(loss, status)
    top = _end_of_descent(loss)
    cuts = [cut.low for cut in loss.risk.right if cut.is_point and 0 < cut.low < top]
    _require_level_risk(loss, top, cuts)
    shift = -math.log(positive_weight)

    @cache
    def log_odds(score: float) -> float:
        if abs(score) >= as_float(top):
            return math.copysign(math.inf, score)
        size = _log_odds(loss, Fraction(abs(score))) if score else 0.0
        return shift + (size if score > 0 else -size)

    bounded = top != math.inf
    reach = as_float(top) if bounded else _reach(lambda score: log_odds(score) - shift)
    half = {*np.linspace(0, reach, 9).tolist(), *(as_float(cut) for cut in cuts if cut < reach)}
    knots = np.array(_refined(log_odds, sorted(half | {-t for t in half}), bounded))
    logits = np.array([log_odds(knot) for knot in knots])
    if np.isnan(logits).any() or np.any(np.diff(sigmoid(logits)) < -1e-12):
        raise NoLinkError("The best score jumps as η rises, so some scores stand for no η.")
    logits = np.maximum.accumulate(logits)
    if bounded:
        return InterpolatedMap("link", scale, knots, sigmoid(logits), on_margins=True)
    slope = float(f"{(logits[-1] - shift) / reach:.15g}")
    if np.allclose(logits, slope * knots + shift, rtol=0, atol=1e-11):
        return LogisticMap("link", scale, slope, shift + 0.0)
    return LogitCurveMap("link", scale, knots, logits)


def _require_distinct_minimisers(loss: MarginLoss, status: Status) -> None:
    if status != "calibrated":
        verb = "is not" if status == "not_calibrated" else "could not be proved"
        raise NoLinkError(f"The loss {verb} calibrated, so even the sign of a score may mislead.")
    seen: dict[str, Fraction] = {}
    for eta in _PROBES:
        best = loss.minima(eta).best
        text = " or ".join(place.text for place in places(best))
        if best.attained is None:
            raise NoLinkError(f"No score could be proved the best at η = {short(eta)}.")
        if not best.attained:
            raise NoLinkError(
                f"The loss gives right signs, but no probabilities: at η = {short(eta)} no score "
                f"is the best, and the risk keeps falling as {text}."
            )
        if text in seen:
            raise NoLinkError(
                f"The loss gives right signs, but no probabilities: η = {short(seen[text])} and "
                f"η = {short(eta)} have the same best score, {text}."
            )
        seen[text] = eta


def _require_level_risk(loss: MarginLoss, top: Position, cuts: list[Fraction]) -> None:
    """The formula must pass through every cut unbroken, and agree with the global minima."""

    def eta_at(t: Fraction) -> float:
        return 1.0 if t >= top else float(sigmoid(_log_odds(loss, t)))

    for cut in [*cuts, top] if isinstance(top, Fraction) else cuts:
        if not abs(eta_at(cut * (1 + _BESIDE)) - eta_at(cut * (1 - _BESIDE))) < _LARGEST_BREAK:
            raise NoLinkError(
                f"The loss has a kink at ±{short(cut)}: no one η belongs to that score."
            )
    for eta in _PROBES:
        for place in loss.minima(eta).best.places:
            t = place.simple_place if place.is_flat else Fraction(place.low) * (1 - _BESIDE)
            if place.attained and not abs(eta_at(t) - eta) < _LARGEST_BREAK:
                raise NoLinkError(f"The best score at η = {short(eta)} is also best for other η.")


def _end_of_descent(loss: MarginLoss) -> Position:
    """The score at which φ stops falling, which stands for η = 1."""
    budget, top = Budget(), Fraction(0)
    for segment in loss.risk.right[1::2]:
        for run in chart(derivative(segment.positive), segment.low, segment.high, budget):
            if run.sign != -1 and not is_narrow(run.low, run.high):
                return top
            if isinstance(run.high, Fraction):
                top = run.high
    return math.inf


def _log_odds(loss: MarginLoss, t: Fraction) -> float:
    segment = next(segment for segment in loss.risk.right[1::2] if t < segment.high)
    fall, rise = (ball_at(derivative(f), to_ball(t)) for f in (segment.positive, segment.negative))
    return float((-rise / fall).log())


def _reach(log_odds: Callable[[float], float]) -> float:
    """A score, a power of two, whose probability is as near 1 as the table needs to go."""
    reach = 1.0
    while log_odds(reach / 2) > _LARGEST_LOGIT and reach > 1e-100:
        reach /= 2
    while log_odds(reach) < _LARGEST_LOGIT and reach < 1e60:
        reach *= 2
    return reach


def _refined(log_odds: Callable[[float], float], knots: list[float], bounded: bool) -> list[float]:
    """Halve each interval until a straight line, in probability if `bounded`, is accurate."""

    def is_straight(left: float, middle: float, right: float) -> bool:
        logits = [log_odds(score) for score in (left, middle, right)]
        low, true, high = sigmoid(logits)
        share = (middle - left) / (right - left)
        if bounded:
            return not abs(low + share * (high - low) - true) > PROBABILITY_TOLERANCE * 0.8
        error = abs(logits[0] + share * (logits[2] - logits[0]) - logits[1])
        steepest = max(low * (1 - low), high * (1 - high))
        return not (error > _LOGIT_TOLERANCE or error * steepest > PROBABILITY_TOLERANCE * 0.8)

    done, pending = [knots[0]], list(pairwise(knots))[::-1]
    while pending:
        if len(done) > _MAX_KNOTS:
            raise NoLinkError(f"Its link is too irregular for a table of {_MAX_KNOTS:,} knots.")
        left, right = pending.pop()
        # Two trial points, since a curve can cross its chord at the middle.
        trials = [left + (right - left) * share for share in (0.35, 0.65)]
        if all(not left < trial < right or is_straight(left, trial, right) for trial in trials):
            done.append(right)
        else:
            middle = (left + right) / 2
            pending += [(middle, right), (left, middle)]
    return done
