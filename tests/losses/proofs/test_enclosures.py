"""An enclosure must hold the true value at every point that it covers."""

import math
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product

import pytest
from flint import arb, ctx

from calibrant.losses.algebra.calculus import derivative
from calibrant.losses.algebra.enclosures import ball_at, enclose, enclose_over, sign_of
from calibrant.losses.algebra.expressions import Atom
from calibrant.losses.algebra.intervals import interval_sign
from calibrant.losses.algebra.signs import tight_enclosure
from tests.losses.proofs.truths import (
    BITS,
    ball,
    expression,
    holds,
    points_within,
    random_texts,
    truth,
)

CUTS = [*map(Fraction, ("0", "1/3", "7/8", "1", "3/2", "2", "5")), math.inf]
POWERS = ["2", "3", "4", "-1", "-2", "-3", "1/2", "3/2", "-1/2"]
FUNCTIONS = ["exp", "log", "atan", "erfc", "sin", "cos", "ramp", "step"]
TEXTS = [
    *(f"(t - 1)**({power})" for power in POWERS),
    *(f"log(t)**({power})" for power in POWERS),
    *(f"{name}({inner})" for name in FUNCTIONS for inner in ("t", "t - 1", "log(t)", "1 - t")),
    *("log(t)*atan(t - 2)", "log(t)*exp(t)", "atan(t - 2)*t", "ramp(t - 1)/t", "-t/3", "pi*t"),
    *("exp(t - 2)/(1 + exp(t - 2))", "exp(3 - t)/(1 + exp(3 - t))**2", "exp(t)/(3 - exp(1 - t))"),
    *("exp(1 - t)/(2*exp(1 - t) + 3*t)**(3/2)", "exp(1 - t)*(1 + exp(1 - t))**2"),
    *("t*t - 2*t", "t - exp(t)", "exp(-t) + t/4", "t/100 + step(t - 1)", "ramp(t - 1) - t/2"),
]


def assert_enclosed(text, boxes):
    expr = expression(text)
    for low, high in boxes:
        plain, tight = enclose(expr, low, high), tight_enclosure(expr, low, high)
        for t in {low, high, *points_within(low, high)} - {0, math.inf}:
            if (value := truth(text, t)).is_finite():
                assert holds(plain, value), (text, low, high, t)
                assert holds(tight, value), (text, low, high, t)


@pytest.mark.parametrize("text", TEXTS)
def test_each_operation_is_enclosed_on_either_side_of_zero_and_across_it(text):
    assert_enclosed(text, combinations(CUTS, 2))


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_are_enclosed(seed):
    for text in random_texts(seed, 20, switches=True):
        assert_enclosed(text, [CUTS[:2], CUTS[2:4], CUTS[3:6:2], CUTS[-2:]])


@pytest.mark.parametrize("text", TEXTS)
def test_rounding_is_outward(text):
    """On a single exact point, nothing but rounding separates the bounds from the value."""
    for t in (Fraction(k * 3**150, 2**240) for k in range(1, 24, 2)):
        if (value := truth(text, t)).is_finite():
            assert holds(enclose(expression(text), t, t), value), t


@pytest.mark.parametrize("text", TEXTS)
def test_a_wide_ball_holds_the_value_at_each_of_its_points(text):
    for low, high in combinations(CUTS[1:-1], 2):
        found = ball_at(expression(text), ball(low).union(ball(high)))
        for value in (truth(text, t) for t in points_within(low, high)):
            assert not (value.is_finite() and found.is_finite()) or found.overlaps(value)


def test_products_of_intervals_of_every_sign_hold_their_corners():
    expr = expression("atan(t)*log(t)")
    [[(first, _), (second, _)]] = expr.terms
    ends = map(arb, (-3, -0.5, 0, 0.25, 2, 5))
    for left, right in product(combinations_with_replacement(ends, 2), repeat=2):
        corners = [a * b for a in left for b in right]
        found = enclose_over(expr, left, {first: left, second: right})
        assert found == (min(corners), max(corners))


@pytest.mark.parametrize("powers", [(1, 1), (3, 0), (2, 0), (-1, 0), (-3, 0)])
def test_products_and_powers_of_long_numbers_are_rounded_outward(powers):
    expr = expression("atan(t)**({})*log(t)**({})".format(*powers))
    atoms = [Atom(name, expression("t")) for name in ("atan", "log")]
    ends = [arb(k * 3**155) / 2**248 for k in (-11, -7, -1, 1, 5, 13)]
    for boxes in product(combinations(ends, 2), repeat=2):
        found = enclose_over(expr, boxes[0], dict(zip(atoms, boxes, strict=True)))
        with ctx.workprec(BITS):
            assert all(holds(found, a ** powers[0] * b ** powers[1]) for a, b in product(*boxes))


def test_the_slope_of_a_jump_is_unbounded_just_where_it_may_be():
    slope = derivative(expression("step(t - 1)"))
    for low, high in combinations_with_replacement(CUTS[:-1], 2):
        expected = (-math.inf, math.inf) if low <= 1 <= high else (0, 0)
        assert enclose(slope, low, high) == expected
    assert not ball_at(slope, arb(1)).is_finite()
    assert ball_at(slope, arb(2)) == ball_at(slope, arb(0)) == 0


def test_an_interval_that_reaches_zero_has_no_strict_sign():
    for low, high in combinations_with_replacement((-2, -0.5, 0, 0.5, 2), 2):
        signs = {(end > 0) - (end < 0) for end in (low, high)}
        assert interval_sign((arb(low), arb(high))) == (signs.pop() if len(signs) == 1 else None)


@pytest.mark.parametrize("text", ["1 - cos(exp(-300))", "sqrt(1 + exp(-300)) - 1"])
def test_a_number_lost_in_rounding_is_not_taken_for_zero(text):
    assert sign_of(expression(text)) in (1, None)
    assert sign_of(-expression(text)) in (-1, None)
