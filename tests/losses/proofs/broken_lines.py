"""Random losses made of straight pieces and jumps, for which every answer is known exactly.

The risk is then least at a cut, at a limit toward one, or along a flat stretch.
"""

import random
from fractions import Fraction
from itertools import combinations, pairwise
from typing import NamedTuple

HALF = Fraction(1, 2)


class Corner(NamedTuple):
    opposes: bool
    attained: bool
    positive: Fraction
    negative: Fraction

    def risk(self, eta):
        return eta * self.positive + (1 - eta) * self.negative


class BrokenLine:
    """At each whole u within reach: the limit from the left, the value, and that from the right."""

    def __init__(self, seed):
        generator = random.Random(seed)
        self.reach = generator.choice([1, 1, 2])
        cuts = range(-self.reach, self.reach + 1)
        levels = [Fraction(generator.randrange(9), 2) for _ in cuts]
        if generator.random() < 0.7:
            levels.sort(reverse=True)

        def nudged(level):
            return Fraction(generator.randrange(9), 2) if generator.random() < 0.15 else level

        self.knots = {
            cut: [nudged(level) for _ in range(3)] for cut, level in zip(cuts, levels, strict=True)
        }

    @property
    def formula(self):
        text = f"{self.knots[self.reach][2]}"
        for cut, (before, value, _) in reversed(self.knots.items()):
            slope = before - self.knots[cut - 1][2] if cut > -self.reach else 0
            line = f"{before} + {slope}*(u - {cut})"
            text = f"where(u < {cut}, {line}, where(u == {cut}, {value}, {text}))"
        return text

    def corners(self, weight=1):
        """With the loss of the negatives multiplied by `weight`."""

        def pair(cut, side):
            return self.knots[cut][1 + side], weight * self.knots[-cut][1 - side]

        found = [
            Corner((cut, side) <= (0, 0), not side or cut * side == self.reach, *pair(cut, side))
            for cut in self.knots
            for side in (-1, 0, 1)
        ]
        for left, right in pairwise(self.knots):
            middle = ((a + b) / 2 for a, b in zip(pair(left, 1), pair(right, -1), strict=True))
            found.append(Corner(right <= 0, True, *middle))
        return found


def least(corners, eta):
    """The infimum, and whether it is attained."""
    value = min(corner.risk(eta) for corner in corners)
    return value, any(corner.attained and corner.risk(eta) == value for corner in corners)


def gap(corners, eta):
    return least([c for c in corners if c.opposes], eta)[0] - least(corners, eta)[0]


def bends(corners):
    """Etas above ½, between which the gap is linear."""
    etas = {Fraction(1), HALF + Fraction(1, 10**6)}
    for (a, b), (c, d) in combinations({corner[2:] for corner in corners}, 2):
        if a - b != c - d:
            etas.add((d - b) / (a - b - c + d))
    return sorted(eta for eta in etas if HALF < eta <= 1)
