"""Calibration maps: frozen, non-decreasing functions from a score to a probability."""

import math
from abc import ABC, abstractmethod
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from calibrant.documents import Document, plain
from calibrant.errors import InputError, require_choice
from calibrant.policy.intake import Intake
from calibrant.policy.inversion import first_reaching
from calibrant.policy.ruler import locate
from calibrant.policy.scales import SCALES, Floats, Scale, logit, margins, sigmoid
from calibrant.policy.scores import score_range

# The sigmoid of anything larger rounds to 1.
LARGEST_LOGIT = 36.0


@dataclass(frozen=True, eq=False)
class CalibrationMap(ABC):
    """Call it on scores to get probabilities. `note` says if the fit had to depart from plan.

    Its parameters and its other methods are about rising scores: where low means risky, a call
    first negates the scores, or takes probabilities from 1.
    """

    form: ClassVar[str]
    method: str
    scale: Scale
    note: str | None = field(default=None, kw_only=True)
    intake: Intake = field(default=Intake(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        require_choice("scale", self.scale, SCALES)
        if not self._is_sound():
            raise InputError(f"These values do not make a non-decreasing {self.form} map.")

    def __call__(self, scores: ArrayLike) -> Floats:
        return self.evaluate(self._rising(scores))

    def _rising(self, scores: ArrayLike) -> Floats:
        given, form = self.intake.read(scores, self.scale)
        rising: Floats = form.mirrored(given)
        return rising

    @abstractmethod
    def evaluate(self, scores: Floats) -> Floats:
        """Probabilities for float64 scores that are known to be valid."""

    def log_odds(self, scores: Floats) -> Floats:
        return logit(self.evaluate(scores))

    @abstractmethod
    def _is_sound(self) -> bool: ...

    def lowest_scores(self, probabilities: ArrayLike) -> Floats:
        """The lowest score that reaches each probability, or infinity if none does."""
        return first_reaching(self.evaluate, probabilities, *score_range(self.scale))

    def to_dict(self) -> Document:
        values = {item.name: plain(getattr(self, item.name)) for item in _stored_fields(self)}
        return {"form": self.form} | values

    @staticmethod
    def from_dict(stored: Document) -> CalibrationMap:
        """Rebuild a map from `to_dict`. Damage raises a LookupError, TypeError or ValueError."""
        kind = MAP_BY_FORM[stored["form"]]
        readers: dict[Any, Any] = {
            float: float,
            Floats: lambda values: np.array([float(value) for value in values]),
            CalibrationMap: CalibrationMap.from_dict,
        }
        values = {
            item.name: readers.get(item.type, lambda value: value)(stored[item.name])
            for item in _stored_fields(kind)
        }
        return kind(**values)


def _stored_fields(kind: CalibrationMap | type[CalibrationMap]) -> list[Field[Any]]:
    """The intake is stored once, by the policy."""
    return [item for item in fields(kind) if item.name != "intake"]


def _ascends(values: Floats, strictly: bool = False) -> bool:
    if values.ndim != 1 or len(values) == 0 or not np.isfinite(values).all():
        return False
    return bool(np.all(np.diff(values) > 0 if strictly else np.diff(values) >= 0))


def _are_rising_probabilities(values: Floats, knots: Floats) -> bool:
    return _ascends(values) and values.shape == knots.shape and 0 <= values[0] <= values[-1] <= 1


class _LogOddsMap(CalibrationMap):
    """A map that works on log-odds, and so keeps their precision."""

    @abstractmethod
    def log_odds(self, scores: Floats) -> Floats: ...

    def evaluate(self, scores: Floats) -> Floats:
        return sigmoid(self.log_odds(scores))


@dataclass(frozen=True, eq=False)
class IdentityMap(CalibrationMap):
    """Scores at face value."""

    form = "identity"

    def evaluate(self, scores: Floats) -> Floats:
        return scores + 0.0 if self.scale == "probability" else sigmoid(scores)

    def log_odds(self, scores: Floats) -> Floats:
        return logit(scores) if self.scale == "probability" else scores

    def _is_sound(self) -> bool:
        return self.scale != "raw"


@dataclass(frozen=True, eq=False)
class LogisticMap(_LogOddsMap):
    """sigmoid(slope * margin + intercept), with the margin held within [floor, ceiling]."""

    form = "logistic"
    slope: float
    intercept: float
    floor: float = -math.inf
    ceiling: float = math.inf

    @property
    def temperature(self) -> float:
        return 1 / self.slope if self.slope else math.inf

    def log_odds(self, scores: Floats) -> Floats:
        held = np.clip(margins(scores, self.scale), self.floor, self.ceiling)
        return self.slope * held + self.intercept

    def _is_sound(self) -> bool:
        finite = math.isfinite(self.slope + self.intercept)
        return finite and self.slope >= 0 and self.floor < self.ceiling


@dataclass(frozen=True, eq=False)
class BetaMap(_LogOddsMap):
    """sigmoid(a ln p - b ln(1 - p) + c), with logit p held within [floor, ceiling]."""

    form = "beta"
    a: float
    b: float
    c: float
    floor: float = -math.inf
    ceiling: float = math.inf

    def log_odds(self, scores: Floats) -> Floats:
        held = np.clip(margins(scores, self.scale), self.floor, self.ceiling)
        # ln p - ln(1 - p) is the margin itself, so one logarithm serves both terms.
        shared = np.log1p(np.exp(-np.abs(held)))
        linear = self.a * np.minimum(held, 0) + self.b * np.maximum(held, 0)
        log_odds: Floats = linear + (self.b - self.a) * shared + self.c
        return log_odds

    def _is_sound(self) -> bool:
        finite = math.isfinite(self.a + self.b + self.c)
        return finite and min(self.a, self.b) >= 0 and self.floor < self.ceiling


@dataclass(frozen=True, eq=False)
class LogitCurveMap(_LogOddsMap):
    """Log-odds, linear in the margin between knots.

    Beyond the knots they keep rising, but only logarithmically: the ranking survives, and the
    probability never reaches 0 or 1.
    """

    form = "logit_curve"
    knots: Floats = field(repr=False)
    logits: Floats = field(repr=False)

    def log_odds(self, scores: Floats) -> Floats:
        margin = margins(scores, self.scale)
        beyond = margin - np.clip(margin, self.knots[0], self.knots[-1])
        log_odds = np.interp(margin, self.knots, self.logits)
        if beyond.any():
            log_odds = log_odds + np.copysign(np.log1p(np.abs(beyond) / self.stride), beyond)
        held: Floats = np.clip(log_odds, -LARGEST_LOGIT, LARGEST_LOGIT)
        return held

    def scores_at(self, log_odds: Floats) -> Floats:
        """The inverse of a strictly rising curve, to within rounding."""
        beyond = log_odds - np.clip(log_odds, self.logits[0], self.logits[-1])
        margin = np.interp(log_odds, self.logits, self.knots)
        margin += np.copysign(np.expm1(np.abs(beyond)), beyond) * self.stride
        return sigmoid(margin) if self.scale == "probability" else margin

    @property
    def stride(self) -> float:
        """The change of margin that, on average, adds one to the log-odds."""
        rise = max(float(self.logits[-1] - self.logits[0]), 1e-6)
        return float(self.knots[-1] - self.knots[0]) / rise + 1e-100 if len(self.knots) > 1 else 1.0

    def _is_sound(self) -> bool:
        matched = self.knots.shape == self.logits.shape
        return matched and _ascends(self.knots, strictly=True) and _ascends(self.logits)


@dataclass(frozen=True, eq=False)
class InterpolatedMap(CalibrationMap):
    """Probabilities, linear in the score (or its margin) between knots and held beyond them."""

    form = "interpolated"
    knots: Floats = field(repr=False)
    probabilities: Floats = field(repr=False)
    on_margins: bool = False

    def evaluate(self, scores: Floats) -> Floats:
        where = margins(scores, self.scale) if self.on_margins else scores
        values: Floats = np.interp(where, self.knots, self.probabilities)
        if np.isinf(values).any():  # between knots a few subnormals apart, the slope overflows
            above = self.probabilities.take(np.searchsorted(self.knots, where), mode="clip")
            values = np.where(np.isinf(values), above, values)
        # Rounding between two knots must not overshoot the last.
        held: Floats = np.clip(values, self.probabilities[0], self.probabilities[-1])
        return held

    def _is_sound(self) -> bool:
        rising = _are_rising_probabilities(self.probabilities, self.knots)
        return rising and _ascends(self.knots, strictly=True)


@dataclass(frozen=True, eq=False)
class VennAbersMap(CalibrationMap):
    """Steps with a lower and an upper probability; step i starts at `starts[i]`."""

    form = "venn_abers"
    starts: Floats = field(repr=False)
    lower: Floats = field(repr=False)
    upper: Floats = field(repr=False)

    def bounds(self, scores: ArrayLike) -> tuple[Floats, Floats]:
        """The lower and the upper probability of each score."""
        step = self._step(self._rising(scores))
        return self.lower[step], self.upper[step]

    def evaluate(self, scores: Floats) -> Floats:
        merged: Floats = self._merged[self._step(scores)]
        return merged

    @property
    def _merged(self) -> Floats:
        """The one probability with the least worst-case log loss."""
        return np.maximum.accumulate(self.upper / (1 - self.lower + self.upper))

    def _step(self, scores: Floats) -> Any:
        return locate(self.starts[1:], scores)

    def _is_sound(self) -> bool:
        rising = all(_are_rising_probabilities(p, self.starts) for p in (self.lower, self.upper))
        ordered = rising and np.all(np.diff(self.starts) > 0) and np.all(self.lower <= self.upper)
        return bool(ordered and np.isfinite(self.starts[1:]).all())


@dataclass(frozen=True, eq=False)
class ComposedMap(CalibrationMap):
    """One map, then another on its probabilities."""

    form = "composed"
    first: CalibrationMap
    second: CalibrationMap

    def evaluate(self, scores: Floats) -> Floats:
        return self.second.evaluate(self.first.evaluate(scores))

    def log_odds(self, scores: Floats) -> Floats:
        return self.second.log_odds(self.first.evaluate(scores))

    def _is_sound(self) -> bool:
        return self.first.scale == self.scale and self.second.scale == "probability"


def compose(first: CalibrationMap, second: CalibrationMap) -> CalibrationMap:
    method = f"{first.method} + {second.method}"
    return ComposedMap(method, first.scale, first, second, note=second.note or first.note)


MAP_BY_FORM = {
    kind.form: kind
    for kind in (IdentityMap, LogisticMap, BetaMap, LogitCurveMap, InterpolatedMap, VennAbersMap)
} | {ComposedMap.form: ComposedMap}
