"""Two partial losses, on pieces that they share: what a score costs under each label."""

from fractions import Fraction
from typing import NamedTuple

from calibrant.losses.algebra.expressions import Expr
from calibrant.losses.algebra.numbers import Position
from calibrant.losses.pieces import Piece, restricted


class Segment(NamedTuple):
    """Scores side * t, for t in an open interval or at a point, with each label's loss."""

    side: int
    low: Fraction
    high: Position
    positive: Expr
    negative: Expr

    @property
    def is_point(self) -> bool:
        return self.low == self.high

    def risk(self, eta: Fraction) -> Expr:
        return self.positive * eta + self.negative * (1 - eta)

    def part(self, low: Fraction, high: Position) -> Segment:
        losses = (restricted(loss, low, high) for loss in (self.positive, self.negative))
        return Segment(self.side, low, high, *losses)

    def flipped(self) -> Segment:
        """The same, with the labels and the sign of the score exchanged."""
        return Segment(-self.side, self.low, self.high, self.negative, self.positive)


class Risk(NamedTuple):
    """Points and open segments in turn, outward from zero, on each side.

    The engine asks only about η >= ½, where the left side opposes; `flipped` covers the rest.
    """

    left: list[Segment]
    right: list[Segment]

    def flipped(self) -> Risk:
        return Risk(*([segment.flipped() for segment in side] for side in (self.right, self.left)))

    def of_label(self, label: int) -> Risk:
        """As the engine sees it when this label is the likelier one."""
        return self if label == 1 else self.flipped()

    def weighted(self, negative_weight: Fraction) -> Risk:
        sides = ([s._replace(negative=s.negative * negative_weight) for s in side] for side in self)
        return Risk(*sides)

    def segment_at(self, score: Fraction) -> Segment:
        side, t = self.right if score > 0 else self.left, abs(score)
        return next(part for part in side if t < part.high or t == part.low)


def aligned(side: int, positive: list[Piece], negative: list[Piece]) -> list[Segment]:
    """Cut two lists of pieces at each other's cuts."""
    segments = []
    i = j = 0
    while i < len(positive):
        first, second = positive[i], negative[j]
        low, high = max(first.low, second.low), min(first.high, second.high)
        segments.append(Segment(side, low, high, first.expr, second.expr).part(low, high))
        i += first.high == high
        j += second.high == high
    return segments
