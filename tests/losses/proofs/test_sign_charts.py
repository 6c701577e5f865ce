"""A chart must cover its interval, and claim no sign and no root that is not there."""

import math
from fractions import Fraction
from itertools import pairwise

import pytest

from calibrant.losses.algebra.enclosures import ball_of
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.algebra.roots import _vanishes, bracket_root, closed_form_root
from calibrant.losses.algebra.signs import chart
from tests.losses.proofs.truths import (
    agrees,
    ball,
    expression,
    points_within,
    random_texts,
    sign,
    truth,
)

SPANS = [(Fraction(0), math.inf), (Fraction(1), Fraction(2)), (Fraction(1, 2), Fraction(7))]
GRID = [Fraction(k, 8) for k in range(1, 40)]
# Each with all its roots.
ROOTS = {
    "(t - 1)*(3*t - 4)**2/(t + 1)": ["1", "4/3"],
    "(t*t - 2)*(t*t - 3)**2": ["sqrt(2)", "sqrt(3)"],
    "(t*t - 2)*(t*t - 3)*(t - 4)**2": ["sqrt(2)", "sqrt(3)", "4"],
    "(t - 1)*(t - 2)": ["1", "2"],
    "1/(1 + 1/t) - 3/4": ["3"],
    "atan(t*t - 2)*atan(t*t - 2 - 4.6e-27)": ["sqrt(2)", "sqrt(2 + 4.6e-27)"],
    "atan(t*t - 2)*atan(t*t - 2 + 4.6e-27)": ["sqrt(2)", "sqrt(2 - 4.6e-27)"],
    "t*t - 2*t + 2": [],
    "1/t - 2/(t + 1)**2 - 1/2": ["1"],
    "8*t*t - 1": ["sqrt(1/8)"],
    "(t*t - 2)*(t*t - 2 - 1e-35)": ["sqrt(2)", "sqrt(2 + 1e-35)"],
    "(t - 1)**2 - 2e-70": ["1 - sqrt(2e-70)", "1 + sqrt(2e-70)"],
    "t**60 - 2": ["2**(1/60)"],
    "sqrt(t) - 3/2": ["9/4"],
    "exp(t) - 3": ["log(3)"],
    "3 - exp(t)": ["log(3)"],
    "exp(-t) - 1e-30": ["log(1e30)"],
    "exp(t) - exp(3/2) - 1e-35": ["log(exp(3/2) + 1e-35)"],
    "exp(t) - exp(1) - 1e-35": ["log(e + 1e-35)"],
    "exp(2*t) - 7*exp(t) + 12": ["log(3)", "log(4)"],
    "(exp(t) - 3)**2*(t - 4)": ["log(3)", "4"],
    "(exp(t) - 3)**3*(exp(t) - 5)": ["log(3)", "log(5)"],
    "log(t)*atan(t - 2)": ["1", "2"],
    "log(t/3)**2*(2 - t)": ["2", "3"],
    "sqrt((t - 3)**2)*log(t)": ["1", "3"],
    "(t - 3)/log(t/9 + 2)/(-1 - t)**3": ["3"],
    "t*log(t) - log(t)*3": ["1", "3"],
    "exp(t - 1) - t": ["1"],
    "exp(t) - 1 - t - t*t/2": [],
    "log(1 + t) - t": [],
    "log(1 + exp(t)) - t": [],
    "1 - 2*exp(-(1e6*(t - 3))**2)": ["3 - sqrt(log(2))/1e6", "3 + sqrt(log(2))/1e6"],
}
AWKWARD = [
    *("sin(3*t)", "cos(t)*exp(-t)", "t*sin(t) - sin(t)", "ramp(t - 1)*(t - 3)", "step(t - 2)*t"),
    *("t - 2*step(t*t - 2) - 1/2", "2*step(t*t - 2) - t + 1/4", "t - 3/2 - step(t - 7/4)"),
    *("ramp(t*t - 2) - 1", "1/(1 + exp(t)) + 1/(1 + exp(-t)) - 1", "cos(exp(-300)) - 1"),
    *("exp(t - 1) - t - 4*(t - 1)**3", "exp(t) - 1 - t - 9*t**3", "t**9*exp(-t) - 1"),
    *("exp(t) - 1 - t - t*t/2 - t**3/6 - 3*t**5", "(cos(exp(-300)) - 1)*(t - 1)"),
]


def checked_chart(text, low, high, units, roots=()):
    runs = chart(expression(text), low, high, Budget(units))
    assert (runs[0].low, runs[-1].high) == (low, high)
    assert all(first.high == second.low for first, second in pairwise(runs))
    assert [run.low < run.high for run in runs] == [True, False] * (len(runs) // 2) + [True]
    for run in runs:
        if run.sign is not None:
            points = points_within(*run[:2]) + [t for t in GRID if run.low < t < run.high]
            for value in (truth(text, t) for t in points):
                is_lost = value.contains(0) and not value.is_zero()
                assert is_lost or not value.is_finite() or sign(value) == run.sign, (text, run)
        inside = [root for root in roots if ball(run.low) < root < ball(run.high)]
        assert not (inside and run.sign), (text, run)
        assert inside or not (roots and run.has_root), (text, run)
    return runs


@pytest.mark.parametrize("text", ROOTS)
def test_signs_are_proved_everywhere_but_beside_a_root(text):
    roots = [truth(root) for root in ROOTS[text]]
    for low, high in SPANS:
        checked_chart(text, low, high, 150, roots)
        for run in checked_chart(text, low, high, 60_000, roots):
            assert run.sign or any(abs(root - ball(run.low)) < 1e-20 for root in roots)
            assert run.sign or run.high - run.low < 1e-20
            assert run.sign != 0 or truth(text, run.low).contains(0)


@pytest.mark.parametrize("text", AWKWARD)
def test_jumps_waves_and_flat_roots_get_no_wrong_sign(text):
    for low, high in SPANS:
        checked_chart(text, low, high, 2500)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_get_no_wrong_sign(seed):
    for text in random_texts(seed, 15, switches=True):
        checked_chart(f"{text} - 1/3", Fraction(0), math.inf, 1500)


def test_a_zero_in_disguise_is_charted_as_zero():
    [run] = checked_chart("1/(1 + exp(t)) + 1/(1 + exp(-t)) - 1", *SPANS[0], 60_000)
    assert run.sign == 0


def test_a_place_with_no_value_is_not_a_root():
    assert not _vanishes(expression("sin(t - 1)/(t - 1)"), expression("1"))


def test_no_bracket_is_given_for_a_root_that_is_elsewhere():
    expr = expression("exp(t) - 3")
    for low, high in (("0", "1"), ("2", "3")):
        assert bracket_root(expr, Fraction(low), Fraction(high), 1) is None


@pytest.mark.parametrize(
    ("shape", "root"),
    [("t*t - 2", "sqrt(2)"), ("exp(t) - 3", "log(3)"), ("exp(2*t) - 3", "log(3)/2")],
)
def test_a_closed_form_is_given_only_for_the_one_exact_root(shape, root):
    bracket = bracket_root(expression(shape), Fraction(0), Fraction(2), 1)
    assert agrees(ball_of(closed_form_root(expression(shape), *bracket)), truth(root))
    for other in (f"{shape} + 1e-35", f"{shape} + exp(-300)", f"({shape})*({shape} + 1e-35)"):
        assert closed_form_root(expression(other), *bracket) is None
