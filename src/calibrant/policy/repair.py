"""A repair: what is added to a map's log-odds for the features of a row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from calibrant.documents import Document
from calibrant.errors import InputError, require_choice
from calibrant.policy.features import LARGEST, Features, Kind, by_key, name_key
from calibrant.policy.rules import Condition, all_hold, rule_text
from calibrant.policy.scales import Floats, logit, sigmoid

# A map's probability is kept this far from 0 and 1, so that a repair can move it.
EDGE = 1e-9


def held_log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, EDGE, 1 - EDGE))


def _require(is_sound: Any) -> None:
    if not is_sound:
        raise InputError("These values do not make a term of a repair.")


@dataclass(frozen=True)
class RuleTerm:
    """The `shift` is added where all the conditions hold."""

    conditions: tuple[Condition, ...]
    shift: float

    def __post_init__(self) -> None:
        _require(self.conditions and math.isfinite(self.shift))

    def values(self, features: Features) -> Floats:
        return np.where(all_hold(self.conditions, features), self.shift, 0.0)

    def __str__(self) -> str:
        return f"{self.shift:+.2f} where {rule_text(self.conditions)}"


@dataclass(frozen=True)
class SmoothTerm:
    """A line through the `shifts` at the `knots`, and level beyond them. A missing one adds 0."""

    feature: str
    knots: tuple[float, ...]
    shifts: tuple[float, ...]

    def __post_init__(self) -> None:
        _require(len(self.knots) == len(self.shifts) > 1 and np.isfinite(self.shifts).all())
        _require((np.diff([-2 * LARGEST, *self.knots, 2 * LARGEST]) > 0).all())

    def values(self, features: Features) -> Floats:
        numbers = features[self.feature].read_as("number", self.feature)
        return np.asarray(np.nan_to_num(np.interp(numbers, self.knots, self.shifts), copy=False))

    def __str__(self) -> str:
        steepest = int(np.argmax(np.abs(np.diff(self.shifts))))
        places = {0, steepest, steepest + 1, len(self.knots) - 1}
        places |= {int(np.argmin(self.shifts)), int(np.argmax(self.shifts))}
        points = (
            f"{self.shifts[at]:+.2f} at {float(f'{self.knots[at]:.6g}'):,.15g}"
            for at in sorted(places)
        )
        return f"by {self.feature}: {', '.join(points)}"


@dataclass(frozen=True)
class NameTerm:
    """A shift for each of the `names`. Any other, and a missing one, adds 0."""

    feature: str
    names: tuple[str, ...]
    shifts: tuple[float, ...]

    def __post_init__(self) -> None:
        _require(len(self.names) == len(self.shifts) > 0 and np.isfinite(self.shifts).all())

    def values(self, features: Features) -> Floats:
        shifts: Any = dict(zip(map(name_key, self.names), self.shifts, strict=True))
        return by_key(features[self.feature].read_as("name", self.feature), shifts, 0.0)

    def __str__(self) -> str:
        pairs = sorted(zip(self.shifts, self.names, strict=True), key=lambda pair: -abs(pair[0]))
        shown = ", ".join(f"{shift:+.2f} for {name}" for shift, name in pairs[:5])
        return f"by {self.feature}: {shown}" + f" and {len(pairs) - 5} more" * (len(pairs) > 5)


Term = RuleTerm | SmoothTerm | NameTerm


@dataclass(frozen=True)
class Repair:
    """The log-odds become `slope` times the map's, plus the `intercept` and each of the `terms`.

    `print` lists the terms.
    """

    slope: float
    intercept: float
    terms: tuple[Term, ...]

    def __post_init__(self) -> None:
        _require(self.terms and self.slope >= 0 and math.isfinite(self.slope + self.intercept))

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The features that it needs."""
        return dict(pair for term in self.terms for pair in _kinds_in(term))

    def evaluate(self, probabilities: Floats, features: Features) -> Floats:
        """`probabilities` are the map's."""
        log_odds = self.slope * held_log_odds(probabilities) + self.intercept
        for term in self.terms:
            log_odds += term.values(features)
        return sigmoid(log_odds)

    def __str__(self) -> str:
        overall = f"{self.intercept:+.2f} plus {self.slope:.2f} times the map's log-odds"
        return "\n".join([overall, *map(str, self.terms)])

    def to_dict(self) -> Document:
        return {
            "slope": self.slope,
            "intercept": self.intercept,
            "terms": list(map(_stored, self.terms)),
        }

    @staticmethod
    def from_dict(stored: Document) -> Repair:
        terms = tuple(map(_term, stored["terms"]))
        return Repair(float(stored["slope"]), float(stored["intercept"]), terms)


def _kinds_in(term: Term) -> Iterator[tuple[str, Kind]]:
    if isinstance(term, RuleTerm):
        yield from ((each.feature, each.kind) for each in term.conditions)
    else:
        yield term.feature, "name" if isinstance(term, NameTerm) else "number"


def _stored(term: Term) -> Document:
    if isinstance(term, RuleTerm):
        return {"conditions": list(map(vars, term.conditions)), "shift": term.shift}
    return dict(vars(term))


def _term(stored: Document) -> Term:
    if "conditions" in stored:
        return RuleTerm(tuple(map(_condition, stored["conditions"])), float(stored["shift"]))
    feature, shifts = str(stored["feature"]), tuple(map(float, stored["shifts"]))
    if "names" in stored:
        return NameTerm(feature, tuple(map(str, stored["names"])), shifts)
    return SmoothTerm(feature, tuple(map(float, stored["knots"])), shifts)


def _condition(stored: Document) -> Condition:
    require_choice("A feature's kind", stored["kind"], ("number", "date", "name"))
    low, high = (None if stored[end] is None else float(stored[end]) for end in ("low", "high"))
    found = Condition(str(stored["feature"]), stored["kind"], low, high)
    return replace(found, names=tuple(map(str, stored["names"])), missing=bool(stored["missing"]))
