"""The pieces must be the formula, at every cut and inside every switch, and be valid by proof."""

import math
from contextlib import suppress
from fractions import Fraction

import pytest

from calibrant.errors import InputError
from calibrant.losses.algebra.calculus import substitute
from calibrant.losses.algebra.enclosures import ball_at, ball_of
from calibrant.losses.algebra.numbers import Budget
from calibrant.losses.formulas import parse
from calibrant.losses.loss import MarginLoss
from calibrant.losses.pieces import half_line, value_of
from tests.losses.proofs.truths import agrees, ball, expression, points_within, truth

COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
SMOOTH = ["expm1", "sigmoid", "softplus", "sinh", "cosh", "tanh", "atan", "erf", "erfc", "cos"]
FORMULAS = [
    *(f"{name}(u/2 - 1)**2 + exp({name}(atan(u)))" for name in SMOOTH),
    *(f"where(u {sign} 1/2, 3, u*u)" for sign in COMPARISONS),
    *(f"where(u*u {sign} 2, 3, u*u)" for sign in COMPARISONS),
    *(f"where(u*u {sign} 2, u*u, 2)" for sign in COMPARISONS),
    *(f"where(u*u {sign} 2, 2, u*u)" for sign in COMPARISONS),
    *("2 + sign(u - 1)", "2 + sign(u*u - 2)", "abs(u - 1)", "abs(u*u - 2)", "e + pi*abs(u)"),
    *("max(u*u, 2)", "max(2, u*u)", "min(u*u, 2)", "min(2, u*u)", "min(exp(u), 3*exp(-u))"),
    *("max(u, 1/2)*min(u*u, 4)", "(1 + abs(u - 1))/(1 + abs(u + 2))", "log(2 + abs(u))"),
    *("2**u", "2**(-max(u, 1))", "(1 + u*u)**u", "(1 + abs(u))**pi", "(1 + abs(u))**(-1/2)"),
    *("max(0, u)**pi", "max(0, u)**sigmoid(u)", "where(2*u*u < 4, u*u, 2)"),
    *(
        "max(0, u)**1.5",
        "(u - 1)**0",
        "abs((u - 1)**3)",
        "(-1 - u*u)**(-2)",
        "sqrt(abs(u*u - 2))",
        "abs(u*u - 3)**pi",
    ),
    *("where(u > 0, u**pi, 1)", "where(u > 1, log(u), 1 - u)", "where(u == 0, 2, 1/u**2)"),
]
INVALID = [
    *("log(u*u)**2", "log((u*u - 2)**2)**2", "1/(u - 1)**2", "1/(u*u - 2)**2", "sqrt(u*u - 2)"),
    *("1/(exp(u) - 3)**2", "1/abs(u*u - 2)", "1/max(0, 2 - u*u)", "log(abs(u*u - 2))**2"),
    *("max(0, u)**(u + 1)", "max(0, u)**(-u*u)"),
    *("abs(u)**(-pi)", "abs(u - 1)**(-1/2)", "abs(u - 1)**(-u*u)", "((u - 1)**pi)**2"),
    *("-abs(u)", "-log(1 + u*u)", "u*sin(u)", "where(u*u > 2, -1/(u*u - 2), 0)"),
    *("sqrt((u*u - 2)**2 - 1e-35**2)", "sqrt(abs(u*u - 2) - 1e-35)"),
    *("1/(u*u != 2)", "where(u*u == 2, log(-u*u), 1)"),
    *("log(cos(exp(-300)) - 1)", "sqrt((exp(u) - 3)*(exp(u) - 3 - 1e-35))"),
    *("abs(u)**u*(-2)**u", "1/(exp(u) - u - 1)", "sqrt(sin(u) + 0.999)"),
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_each_piece_has_the_value_of_the_formula(formula):
    tree = parse(formula)
    for rate in (Fraction(1), Fraction(-1, 2)):
        pieces, doubts = half_line(tree, rate, Budget())
        assert not doubts
        assert [piece.low for piece in pieces] + [math.inf] == [0] + [p.high for p in pieces]
        for low, high, expr in pieces:
            for t in points_within(low, high):
                assert agrees(ball_at(expr, ball(t)), truth(formula, rate * t)), (rate, t)
    margin = Fraction(-3, 4)
    assert agrees(ball_of(value_of(tree, margin, Budget())), truth(formula, margin))


@pytest.mark.parametrize("formula", [f for f in FORMULAS if "u*u" in f and "sqrt" not in f])
def test_a_switch_at_an_irrational_place_has_the_right_value_there(formula):

    root = expression("sqrt(2)")
    pieces = half_line(parse(formula), Fraction(1), Budget()).pieces
    [expr] = [expr for low, high, expr in pieces if low**2 < 2 < high**2]
    expected = truth(formula.replace("u*u", "2"), truth("sqrt(2)"))
    assert agrees(ball_of(substitute(expr, root)), expected)


@pytest.mark.parametrize("units", [0, 4000])
@pytest.mark.parametrize("formula", INVALID)
def test_an_invalid_loss_is_refused_or_doubted(formula, units):
    try:
        halves = [half_line(parse(formula), Fraction(side), Budget(units)) for side in (1, -1)]
    except InputError:
        return
    assert any(half.doubts for half in halves)


@pytest.mark.parametrize("formula", ["log(exp(u) - u + 1)", "1/(exp(u) - u)", "sqrt(exp(u) - u)"])
def test_a_valid_loss_is_doubted_and_not_refused_when_the_work_runs_out(formula):
    assert half_line(parse(formula), Fraction(1), Budget(0)).doubts


def test_zero_to_the_power_zero_is_not_passed_over():
    with suppress(InputError):
        loss = MarginLoss("max(0, u)**((u + 1)**2)")
        assert loss.risk.segment_at(Fraction(-1)).positive.rational == 1


def test_each_score_finds_the_losses_of_both_labels():
    formula = "where(u < -1, 5 - u, where(u == 1/2, 7, where(u <= 0, 3, exp(-u))))"
    loss, weight, stretch = MarginLoss(formula), Fraction(3), Fraction(2)
    uneven = MarginLoss(formula, stretch=stretch).risk.weighted(weight)
    for score in (Fraction(k, 4) for k in range(-6, 7)):
        own, t = truth(formula, score), abs(score)
        other = truth(f"3*{formula}", -stretch * score)
        for segment, positive, negative in (
            (loss.risk.segment_at(score), own, truth(formula, -score)),
            (uneven.segment_at(score), own, other),
            (uneven.flipped().segment_at(-score), other, own),
        ):
            point = segment.part(t, t)
            assert agrees(ball_of(point.positive), positive)
            assert agrees(ball_of(point.negative), negative)
