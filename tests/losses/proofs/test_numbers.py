"""The ways between fractions, balls and floats."""

import math
from fractions import Fraction
from itertools import combinations, count

import pytest
from flint import arb

from calibrant.losses.algebra import numbers

FRACTIONS = sorted({Fraction(top, bottom) for top in range(12) for bottom in range(1, 8)})


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("scale", [1, Fraction(1, 10**320), Fraction(1, 10**400), 10**400])
def test_floats_are_the_nearest_on_the_safe_side(side, scale):
    for value in (side * scale * fraction for fraction in FRACTIONS):
        ball = numbers.to_ball(value)
        low, high = numbers.float_below(ball), numbers.float_above(ball)
        assert low <= value <= high <= math.nextafter(low, math.inf)


def test_bounds_on_wide_infinite_and_unknown_balls():
    assert numbers.float_below(arb(3, 1)) <= 2
    assert numbers.float_above(arb(3, 1)) >= 4
    for unknown in (arb.nan(), arb(0, math.inf)):
        assert (numbers.below(unknown), numbers.above(unknown)) == (-math.inf, math.inf)
    for end in (math.inf, -math.inf):
        assert numbers.below(arb(end)) == numbers.above(arb(end)) == end


def test_a_ball_has_a_sign_only_if_all_its_points_do():
    balls = [arb(0.25), arb(-0.25), arb(0), arb(0, 0.25), arb(0.5, 1), arb(-0.5, 1), arb.nan()]
    assert [numbers.ball_sign(ball) for ball in balls] == [1, -1, 0, None, None, None, None]


@pytest.mark.parametrize("value", [0.0, 0.1, -0.75, 3.0, 1e300, -1e300, 5e-324])
def test_a_float_comes_back_as_its_own_fraction(value):
    assert numbers.to_fraction(arb(value)) == Fraction(value)


def test_the_simplest_fraction_is_the_first_that_a_search_finds():
    for low, high in combinations(FRACTIONS, 2):
        tried = (Fraction(math.ceil(low * bottom), bottom) for bottom in count(1))
        assert numbers.simplest_between(low, high) == next(x for x in tried if x <= high)


def test_a_split_is_strictly_inside():
    for low, high in combinations([*FRACTIONS, *(Fraction(10**k) for k in (2, 9)), math.inf], 2):
        assert low < numbers.split_point(low, high) < high
