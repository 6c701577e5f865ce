"""Limits and signs at the end of an interval, against closed forms."""

import math
from fractions import Fraction

import pytest
from flint import arb

from calibrant.losses.algebra.limits import End, Value, limit, sign_near
from calibrant.losses.algebra.numbers import Budget
from tests.losses.proofs.truths import expression, holds, points_within, sign, truth

FAR = End(math.inf, -1)
ZERO, ABOVE_ONE, BELOW_ONE = End(Fraction(0), 1), End(Fraction(1), 1), End(Fraction(1), -1)
ONE_IN_DISGUISE = "(1/(1 + exp(1)) + 1/(1 + exp(-1)))"

LIMITS = [
    ("t*log(1 + 2/t)", FAR, "2"),
    ("sqrt(t*t + 3*t) - t", FAR, "3/2"),
    ("t*(pi/2 - atan(t))", FAR, "1"),
    ("t*erfc(t)*exp(t*t)", FAR, "1/sqrt(pi)"),
    ("t**3*(sin(1/t) - 1/t)", FAR, "-1/6"),
    ("log(1 + exp(t)) - t", FAR, "0"),
    ("2 + sin(t)/t", FAR, "2"),
    ("1/log(t)", FAR, "0"),
    ("t + exp(-t/2)", FAR, math.inf),
    ("t - log(t)", FAR, math.inf),
    ("log(t) - t/1e30", FAR, -math.inf),
    ("(1 - cos(t))/t**2", ZERO, "1/2"),
    ("t*log(t)", ZERO, "0"),
    ("log(t)", ZERO, -math.inf),
    ("log(t)/(t - 1)", BELOW_ONE, "1"),
    ("1/(t - 1)", ABOVE_ONE, math.inf),
    ("1/(t - 1)", BELOW_ONE, -math.inf),
    ("atan(1/(t - 1))", BELOW_ONE, "-pi/2"),
    ("exp(t) + 1", BELOW_ONE, "e + 1"),
]
# Each with values that are approached there.
AWKWARD = [
    ("sin(t)", FAR, ["-1", "1"]),
    ("2 + cos(1/t)", ZERO, ["1", "3"]),
    ("t*sin(t)", FAR, ["-1e60", "1e60"]),
    ("t + 2*t*sin(t)", FAR, ["-1e60", "1e60"]),
    ("step(t - 1)", ABOVE_ONE, ["1"]),
    ("step(1 - t)", BELOW_ONE, ["1"]),
    ("step(t - 1)", BELOW_ONE, ["0"]),
    ("1/log(log(log(t)))", FAR, ["0"]),
    ("atan(t - 1e50)", FAR, ["pi/2"]),
    ("atan(t/1e50 - log(t))", FAR, ["pi/2"]),
    (f"exp(t)/(1 + exp({ONE_IN_DISGUISE}*t))", FAR, ["1"]),
    (f"exp(exp(t)/(1 + exp({ONE_IN_DISGUISE}*t)))", FAR, ["e"]),
    ("1/(1 + exp(t/1e40**10))", FAR, ["0"]),
]


@pytest.mark.parametrize(("text", "end", "expected"), LIMITS)
def test_a_limit_is_found_or_with_no_budget_enclosed(text, end, expected):
    found, starved = (limit(expression(text), end, Budget(units)) for units in (60_000, 0))
    if isinstance(expected, float):
        assert found.low == found.high == expected
        assert starved.low <= expected <= starved.high
    else:
        assert holds(found, truth(expected))
        assert found.high - found.low < 1e-60
        assert holds(starved, truth(expected))


@pytest.mark.parametrize(("text", "end", "approached"), AWKWARD)
def test_bounds_hold_every_value_that_is_approached(text, end, approached):
    found = limit(expression(text), end, Budget())
    assert all(holds(found, truth(value)) for value in approached)


def test_growth_too_slow_for_a_float_is_still_growth():
    assert limit(expression("1 + exp(t/1e40**10)"), FAR, Budget()).high == math.inf


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    "text", ["log(t)", "(t - 1)*(t - 9/8)", "(t - 1)*(t - 7/8)", "exp(t - 1) - t - 4*(t - 1)**3"]
)
def test_a_sign_near_an_end_holds_all_the_way_to_it(text, side):
    for closeness in map(Fraction, (2, 4, 7, 9, 64)):
        claimed = sign_near(expression(text), End(Fraction(1), side), Budget(), closeness)
        points = points_within(*sorted([Fraction(1), 1 + side / closeness]))
        assert claimed is None or {sign(truth(text, t)) for t in points} == {claimed}
    assert claimed is not None


def test_enclosed_values_subtract_outward_and_are_equal_only_by_proof():
    wide, narrow = Value(arb(1), arb(5)), Value(arb(2), arb(3))
    assert wide.minus(narrow) == (-2, 3, None)
    assert Value.of(expression("7")).minus(narrow) == (4, 5, None)
    assert not narrow.equals(narrow)
    assert not Value(arb(1), arb.pos_inf()).finite
    assert not Value(-arb.pos_inf(), arb(1)).finite
    one = Value.of(expression("1"))
    assert one.equals(Value.of(expression(ONE_IN_DISGUISE)))
    for other in ("1 + exp(-300)", "1 - exp(-300)", "cos(exp(-300))"):
        assert not one.equals(Value.of(expression(other)))


def test_a_difference_too_long_to_write_is_rounded_outward():
    one, tiny = Value(arb(1), arb(1)), Value(arb(2) ** -400, arb(2) ** -400)
    assert holds(one.minus(tiny), truth("1 - 1/2**400"))
