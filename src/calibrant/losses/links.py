"""The optimal link, and its inverse as a calibration map.

A score s is the best one for the η at which the conditional risk is level there:
η / (1 - η) = -ℓ₋'(s) / ℓ₊'(s). The inverse link exists when that η rises with s, without a break.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import pairwise, product

import numpy as np

from calibrant.errors import InputError
from calibrant.losses.algebra.calculus import derivative
from calibrant.losses.algebra.enclosures import ball_at
from calibrant.losses.algebra.numbers import Budget, Position, to_ball
from calibrant.losses.algebra.signs import chart, is_narrow
from calibrant.losses.findings import places
from calibrant.losses.infima import Candidate
from calibrant.losses.loss import MarginLoss, rigorous
from calibrant.losses.reading.definitions import Definition, LossInput, read_definition
from calibrant.losses.risk import Risk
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
            margin_loss = MarginLoss(definition.formula, definition.negative)
            return inverse_link(margin_loss, margin_loss.verdict().status, scale)
    except NoLinkError as error:
        raise InputError(
            f"Scores trained with {definition.title} cannot be read as probabilities. {error} "
            "Fit a calibration map on outcomes instead."
        ) from None


def inverse_link(loss: MarginLoss, status: Status, scale: Scale) -> CalibrationMap:
    # Unequal partial losses move the threshold, which the link itself puts right.
    if status != "calibrated" and (loss.is_symmetric or loss.doubts):
        verb = "is not" if status == "not_calibrated" else "could not be proved"
        raise NoLinkError(f"The loss {verb} calibrated, so even the sign of a score may mislead.")
    best = _best_scores(loss, "gives right signs, but" if status == "calibrated" else "gives")
    centre = Fraction(0) if loss.is_symmetric else best[_PROBES[0]][0]
    ends = -_end_of_descent(loss.risk.flipped(), -centre), _end_of_descent(loss.risk, centre)
    link = _Link(loss, *ends)
    link.require_level_risk(best)
    log_odds, bounded = cache(link.log_odds), any(isinstance(end, Fraction) for end in ends)
    start = 0.0 if ends[0] < 0 < ends[1] else as_float(centre)
    low, high = (
        as_float(end) if isinstance(end, Fraction) else _reach(log_odds, start, side)
        for side, end in zip((-1, 1), ends, strict=True)
    )
    first = {*np.linspace(low, start, 9).tolist(), *np.linspace(start, high, 9).tolist()}
    first |= {as_float(cut) for cut in link.cuts if low < cut < high}
    knots = np.array(_refined(log_odds, sorted(first), bounded))
    logits = np.array([log_odds(knot) for knot in knots])
    if np.isnan(logits).any() or np.any(np.diff(sigmoid(logits)) < -1e-12):
        raise NoLinkError("The best score jumps as η rises, so some scores stand for no η.")
    logits = np.maximum.accumulate(logits)
    if bounded:
        return InterpolatedMap("link", scale, knots, sigmoid(logits), on_margins=True)
    slope, intercept = float(f"{(logits[-1] - logits[0]) / (high - low):.14g}"), log_odds(0.0)
    if np.allclose(logits, slope * knots + intercept, rtol=0, atol=1e-11):
        return LogisticMap("link", scale, slope, intercept + 0.0)
    return LogitCurveMap("link", scale, knots, logits)


def _best_scores(loss: MarginLoss, gives: str) -> dict[Fraction, list[Fraction]]:
    """At each probe, if each has its own."""
    seen: dict[str, Fraction] = {}
    found = {}
    for label, larger in product(loss.labels, _PROBES):
        eta = larger if label == 1 else 1 - larger
        best = loss.minima(eta).best
        text = " or ".join(place.text for place in places(best, label))
        if best.attained is None:
            raise NoLinkError(f"No score could be proved the best at η = {short(eta)}.")
        if not best.attained:
            raise NoLinkError(
                f"The loss {gives} no probabilities: at η = {short(eta)} no score is the best, "
                f"and the risk keeps falling as {text}."
            )
        if text in seen:
            raise NoLinkError(
                f"The loss {gives} no probabilities: η = {short(seen[text])} and "
                f"η = {short(eta)} have the same best score, {text}."
            )
        seen[text] = eta
        found[eta] = [label * p.segment.side * _inside(p) for p in best.places if p.attained]
    return found


def _inside(place: Candidate) -> Fraction:
    return place.simple_place if place.is_flat else Fraction(place.low) * (1 - _BESIDE)


class _Link:
    """The η at which the risk is level, for scores between those that stand for 0 and for 1."""

    def __init__(self, loss: MarginLoss, bottom: Position, top: Position) -> None:
        self._loss, self._bottom, self._top = loss, bottom, top
        points = {cut.side * cut.low for side in loss.risk for cut in side if cut.is_point}
        self.cuts = sorted(cut for cut in points if bottom < cut < top)

    def log_odds(self, score: float) -> float:
        if as_float(self._bottom) < score < as_float(self._top):
            return self._exactly_at(Fraction(score))
        return math.inf if score >= as_float(self._top) else -math.inf

    def require_level_risk(self, best: dict[Fraction, list[Fraction]]) -> None:
        """The formula must pass through every cut unbroken, and agree with the global minima."""

        def eta_at(score: Fraction) -> float:
            return float(sigmoid(self._exactly_at(score)))

        ends = (end for end in (self._bottom, self._top) if isinstance(end, Fraction))
        for cut in (*self.cuts, *ends):
            step = (abs(cut) or 1) * _BESIDE
            if not abs(eta_at(cut + step) - eta_at(cut - step)) < _LARGEST_BREAK:
                raise NoLinkError(
                    f"The loss has a kink at s = {short(cut)}: no one η belongs to that score."
                )
        for eta, scores in best.items():
            if not all(abs(eta_at(score) - eta) < _LARGEST_BREAK for score in scores):
                raise NoLinkError(f"The best score at η = {short(eta)} is also best for other η.")

    def _exactly_at(self, score: Fraction) -> float:
        if not self._bottom < score < self._top:
            return math.inf if score >= self._top else -math.inf
        if score == 0 and self._loss.is_symmetric:
            return 0.0
        t, side = abs(score) or _BESIDE, self._loss.risk[score >= 0]
        segment = next(segment for segment in side[1::2] if t < segment.high)
        fall, rise = (ball_at(derivative(f), to_ball(t)) for f in segment[3:])
        return float((-rise / fall).log())


def _end_of_descent(risk: Risk, start: Fraction) -> Position:
    """The score above `start` at which the positives' loss stops falling: it stands for η = 1."""
    budget, top = Budget(), start
    for segment in (*risk.left[::-2], *risk.right[1::2]):
        runs = chart(derivative(segment.positive), segment.low, segment.high, budget)
        for run in runs[:: segment.side]:
            end = max(run.low * segment.side, run.high * segment.side)
            if end > start and run.sign != -segment.side and not is_narrow(run.low, run.high):
                return top
            if isinstance(end, Fraction):
                top = max(top, end)
    return math.inf


def _reach(log_odds: Callable[[float], float], start: float, side: int) -> float:
    """A score, a power of two from the start, that is as sure as the table needs to go."""

    def sureness(reach: float) -> float:
        return side * log_odds(start + side * reach)

    reach = 1.0
    while sureness(reach / 2) > _LARGEST_LOGIT and reach > 1e-100:
        reach /= 2
    while sureness(reach) < _LARGEST_LOGIT and reach < 1e60:
        reach *= 2
    return start + side * reach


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
