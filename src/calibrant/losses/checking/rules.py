"""The rules of a certificate.

All is said of the likelier label: its loss is `own`, the other label's is `other`, and a margin is
the score times that label. So margins <= 0 oppose, and the label's probability η is in (½, 1].
The risk is η * own + (1 - η) * other = (2η - 1) * own + (1 - η) * (own + other).
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, NamedTuple

from flint import arb, arb_series

from calibrant.losses.algebra.intervals import Interval, interval_of
from calibrant.losses.algebra.numbers import INFINITY, NOUGHT, Position, above, below, to_ball
from calibrant.losses.checking.curves import Curve
from calibrant.losses.checking.gates import Circuit, Gate

type Weights = tuple[int, int]

OWN, SUM, LEAD = (1, 0), (1, 1), (1, -1)
_ZERO = Fraction(0)
_BESIDE_ZERO = Fraction(1, 2**160)
_FAR_OUT = Fraction(2**64)


class Partials(NamedTuple):
    """Each label's loss at its own margin. They are one circuit for a margin loss."""

    own: Circuit
    other: Circuit

    @property
    def is_symmetric(self) -> bool:
        return self.own is self.other

    def of_label(self, label: int) -> Partials:
        return self if label == 1 else Partials(self.other, self.own)


class Step(NamedTuple):
    """The rule for margins whose size is from `low` to `high`.

    `rivals` are margins, and `share` is that of the first in a mixture of them.
    """

    low: Fraction
    high: Position
    rule: str
    rivals: tuple[Fraction, ...] = ()
    share: Fraction = Fraction(1)


class Stretch:
    """Both losses at the margins side * t. It exists only if they are finite and bounded below."""

    def __init__(self, partials: Partials, side: int, low: Fraction, high: Position) -> None:
        self.low, self.high = low, high
        self.own = Curve(partials.own.output, side, low, high)
        self.other = Curve(partials.other.output, -side, low, high)

    @property
    def joins_inner_end(self) -> bool:
        return self.low > 0 or (self.own.joins_zero and self.other.joins_zero)

    def value(self, weights: Weights) -> Any:
        of = self.own.arithmetic
        own, other = (of.constant(interval_of(Fraction(weight))) for weight in weights)
        return of.plus(of.times(own, self.own.value), of.times(other, self.other.value))

    def bounds(self, weights: Weights) -> Interval:
        return self.own.arithmetic.bounds(self.value(weights))

    def floor(self, weights: Weights) -> arb:
        """A number that the weighted sum of the losses is never below."""
        plain = self.bounds(weights)[0]
        if isinstance(self.high, float) or self.low == self.high:
            return plain
        middle, step = self._middle(self.high)
        at, over = self.series(weights, middle), self.series(weights, None)
        return max(plain, below(at[0] + step * (at[1] + step * (at[2] + step * over[3]))))

    def least_slope(self, weights: Weights) -> arb:
        """The same for its slope in t. That is finite only if the sum is continuous."""
        if isinstance(self.high, float) or not (over := self.series(weights, None))[1].is_finite():
            return -INFINITY
        middle, step = self._middle(self.high)
        at = self.series(weights, middle)
        least = max(below(over[1]), below(at[1] + step * (2 * at[2] + 3 * step * over[3])))
        # A slope that only grows is least at the start, where it may be exactly zero.
        return max(least, below(self.series(weights, self.low)[1])) if over[2] >= 0 else least

    def series(self, weights: Weights, t: Fraction | None) -> arb_series:
        own, other = weights
        series = self.own.series(t) * own
        return series + self.other.series(t) * other if other else series

    def _middle(self, high: Fraction) -> tuple[Fraction, arb]:
        return (self.low + high) / 2, arb(0, above(to_ball((high - self.low) / 2)))


def point(partials: Partials, margin: Fraction) -> Stretch:
    return Stretch(partials, 1 if margin > 0 else -1, abs(margin), abs(margin))


class Calibration:
    """The claim that at no η does an opposing margin, or a limit of them, have the least risk."""

    def __init__(self, partials: Partials) -> None:
        self.partials = partials
        self.rival = cache(lambda margin: point(partials, margin))

    def stretch(self, low: Fraction, high: Position) -> Stretch:
        return Stretch(self.partials, -1, low, high)

    def holds(self, step: Step, stretch: Stretch, rule_before: str | None) -> bool:
        is_mirrored = self.partials.is_symmetric and step.high > 0
        match step.rule:
            case "slope":
                return step.high == 0 and self._zero_is_passed
            case "mirror":
                return is_mirrored and stretch.floor(LEAD) > 0
            case "widening":
                starts_ahead = step.low == 0 or rule_before in ("mirror", "widening")
                widens = is_mirrored and starts_ahead and stretch.least_slope(LEAD) > 0
                return widens and stretch.joins_inner_end
            case "rising":
                rises = step.high > 0 and all(stretch.least_slope(w) >= 0 for w in (OWN, SUM))
                return rises and stretch.joins_inner_end
            case "beaten" if 0 < len(step.rivals) < 3 and 0 <= step.share <= 1:
                own, total = (self._mixture(step, weights) for weights in (OWN, SUM))
                return own < stretch.floor(OWN) and total <= stretch.floor(SUM)
        return False

    def _mixture(self, step: Step, weights: Weights) -> arb:
        first, last = (self.rival(step.rivals[at]).bounds(weights)[1] for at in (0, -1))
        return above(first * to_ball(step.share) + last * to_ball(1 - step.share))

    @cached_property
    def _zero_is_passed(self) -> bool:
        """Whether the risk falls, at every η, as the margin rises from zero."""
        ahead = Stretch(self.partials, 1, _ZERO, _BESIDE_ZERO)
        if not (ahead.joins_inner_end and ahead.series(OWN, _ZERO)[1] < 0):
            return False
        if ahead.series(SUM, _ZERO)[1] <= 0:
            return True
        # The two slopes of a margin loss cancel if it has a derivative at zero.
        is_unbroken = ahead.own.compares_as_zero_does and ahead.other.compares_as_zero_does
        return self.partials.is_symmetric and is_unbroken and _is_smooth(ahead.own, ahead.other)


def _is_smooth(right: Curve, left: Curve) -> bool:
    @cache
    def has_derivative(gate: Gate) -> bool:
        slopes = right.series(_ZERO, gate)[1], left.series(_ZERO, gate)[1]
        if not all(slope.is_finite() for slope in slopes):
            return False
        if (slopes[0] + slopes[1]).is_zero():
            return True
        if gate not in right.choices:
            return all(map(has_derivative, gate.operands))
        choice = right.choices[gate]
        is_same = choice is not None and left.choices[gate] == choice
        return is_same and has_derivative(gate.operands[choice or 0])

    return has_derivative(right.output)


class Refutation:
    """The claim that at this η no positive margin has less risk than the opposing ones."""

    def __init__(self, partials: Partials, eta: Fraction, margin: Position) -> None:
        self.partials = partials
        self._weights = eta.numerator, eta.denominator - eta.numerator
        if isinstance(margin, float):
            far = Stretch(partials, -1, _FAR_OUT, math.inf)
            lasting = [term for term in far.value(self._weights) if not term.vanishes]
            self._ceiling = far.own.arithmetic.bounds(lasting)[1] if lasting else NOUGHT
        else:
            self._ceiling = point(partials, margin).bounds(self._weights)[1]

    def stretch(self, low: Fraction, high: Position) -> Stretch:
        if not self.partials.is_symmetric:
            Stretch(self.partials, -1, low, high)  # it must be a loss on that side too
        return Stretch(self.partials, 1, low, high)

    def holds(self, step: Step, stretch: Stretch, rule_before: str | None) -> bool:
        match step.rule:
            case "opposes":
                return step.high == 0
            case "above":
                return stretch.floor(self._weights) >= self._ceiling
            case "mirror":
                return self.partials.is_symmetric and stretch.floor(LEAD) >= 0
            case "rising":
                return stretch.least_slope(self._weights) >= 0 and stretch.joins_inner_end
        return False


type Claim = Calibration | Refutation


def covers(steps: Sequence[Step]) -> bool:
    """Zero by itself, and then ranges that meet, out to infinity."""
    ends = [_ZERO, *(step.high for step in steps)]
    if len(steps) < 3 or ends[1] != 0 or ends[-1] != math.inf or steps[-1].low < 1:
        return False
    meet = all(step.low == end for step, end in zip(steps, ends, strict=False))
    return meet and all(step.low < step.high for step in steps[1:])
