"""The normal form, derivatives and substitution must keep an expression's value."""

from fractions import Fraction

import pytest
from flint import ctx

from calibrant.losses.algebra.calculus import derivative, may_jump, substitute, value_at
from calibrant.losses.algebra.enclosures import ball_at, ball_of
from calibrant.losses.algebra.expressions import UndefinedError
from calibrant.losses.algebra.identities import is_zero
from tests.losses.proofs.truths import BITS, agrees, ball, expression, random_texts, truth

POINTS = [Fraction(3, 8), Fraction(5, 4), Fraction(11, 4)]
TEXTS = [
    *("sqrt((t - 1)**2)", "((t - 2)**2)**(3/2)", "sqrt(-log(t/3))", "sqrt(-2*(t - 3))"),
    *("sqrt(log(t/4)*atan(t - 3))", "sqrt(log(t/4)**2)", "sqrt(atan(t - 1)**2)", "sqrt(12*t/5)"),
    *("sqrt(sin(3*t)**2)", "sqrt(log(t + 1/2)**2)", "sqrt(t/2)*sqrt(8*t)", "(2**(1/3))**(-7)*t"),
    *("log((t - 1)**2)", "log(12*t**3*exp(t)/35)", "log(-log(t/3))", "log(pi*erfc(t))"),
    *("log((t - 3)*(t - 4))", "log(t/2)", "log(1e20/3)*t", "sqrt(1e20/3)*t", "log(log(t + 2)**3)"),
    *("exp(2*log(t) - t)", "exp(log(t + 1)/3)", "exp(99*log(t))", "exp(log(t)**2)", "exp(t)**(-2)"),
    *("exp(t*log(t))", "exp(1/log(t + 1))", "(exp(2*t) + exp(t) + 1)**(-1)", "sqrt(3*exp(t) + t)"),
    *("(exp(t*t) + exp(3*t))**2", "t*(2 - exp(t/2))", "(1 + pi)*(t - pi)", "0*t + (t - 1)**0"),
    *("atan(1) + atan(-1)*t + atan(2)", "cos(-t) + sin(-t)", "cos(0) + sin(0) + erfc(0)*t"),
    *("tanh(-t/3)", "erf(1 - t)", "erfc(-t)", "ramp(1 - t) + 2*step(t - 2)", "0**(1/2) + t"),
    *("ramp(1/2) + ramp(-1/2)*t", "step(1/2) + 2*step(0) + 4*step(-1/2)", "ramp(pi - 3)*t"),
    *("(-1e30)**71*t/1e30**70", "(-1e30)**70*t/1e30**69", "(-2)**3*t", "(-2/3)**(-2)*t"),
    *("sqrt(t*(t - 1)**2)", "sqrt(t*log(t/4)*(t - 3))", "(-1/1e30)**71*1e30**71*t"),
    *("(1/1e30)**70*(-1e30)**70*t", "(-1/3)**4001*3**4000*t", "(-1)**3*t + 1**(1/2)"),
]


def assert_value_is_kept(text):
    expr, step = expression(text), Fraction(1, 2**300)
    for t in POINTS:
        value = truth(text, t)
        assert agrees(ball_at(expr, ball(t)), value), (text, t)
        assert agrees(ball_of(value_at(expr, t)), value), (text, t)
        assert agrees(ball_at(substitute(expr, expression("1/t")), ball(1 / t)), value), (text, t)
        assert value > 0 or not expr.positive, (text, t)
        with ctx.workprec(BITS):
            slope = (truth(text, t + step) - truth(text, t - step)) / ball(2 * step)
        if (found := ball_at(derivative(expr), ball(t))).is_finite() or "step(" not in text:
            assert abs(found - slope) < 1e-40 * (1 + abs(slope)), (text, t)


@pytest.mark.parametrize("text", TEXTS)
def test_each_rule_keeps_the_value_and_the_slope(text):
    assert_value_is_kept(text)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_keep_their_value_and_slope(seed):
    for text in random_texts(seed, 30, switches=True):
        assert_value_is_kept(text)


def test_different_functions_are_never_equal():
    texts = ["t", "-t", "t/2", "2*t", "t**2", "sqrt(t)", "1/t", "t + 1", "sin(t)", "cos(t)", "0"]
    for first in texts:
        assert [text for text in texts if expression(text) == expression(first)] == [first]


@pytest.mark.parametrize(
    "zero",
    [
        "1/(1 + exp(t)) + 1/(1 + exp(-t)) - 1",
        "(t + 1)**3 - t**3 - 3*t*t - 3*t - 1",
        "(t + 1)**(3/2) - t*sqrt(t + 1) - sqrt(t + 1)",
        "1/(t + 1)**2 + t/(t + 1)**2 - 1/(t + 1)",
        "1/sqrt(t + 1) + t/sqrt(t + 1) - sqrt(t + 1)",
        "1/(t + 1) - 1/(t + 2) - 1/(t + 1)/(t + 2)",
    ],
)
def test_an_identity_is_proved_and_its_near_misses_are_not(zero):
    assert is_zero(expression(zero))
    for extra in ("1e-30", "1/(t + 1)", "(t + 1)**2", "(t + 1)**20", "sqrt(t + 1)"):
        assert not is_zero(expression(f"{zero} + {extra}"))


@pytest.mark.parametrize(
    "text", ["(t + 1)**2 - t - 1", "1/(t + 1) - 1", "1/(t + 1) - t - 1", "sqrt(t + 1) - 1", "t"]
)
def test_powers_of_one_bracket_are_not_confused(text):
    assert not is_zero(expression(text))


DISGUISED = "(1/(1 + exp(t)) + 1/(1 + exp(-1)) - 1)"


@pytest.mark.parametrize(
    "text",
    [
        *("1/(t - 1)", "log(t - 1)", "log(t - 3/2)", "sqrt(t - 3/2)", "(t - 1)**(-1/2)"),
        *(f"(t - 1)/{DISGUISED}", f"(t - 1)*log({DISGUISED})", f"(t - 1)/sqrt({DISGUISED})"),
    ],
)
def test_no_value_is_given_where_there_is_none(text):
    with pytest.raises(UndefinedError):
        value_at(expression(text), Fraction(1))


@pytest.mark.parametrize("text", ["log(0)", "0**(-1/2)", "0**(-1)", "sqrt(-1/2)"])
def test_a_constant_with_no_value_is_refused(text):
    with pytest.raises(UndefinedError):
        expression(text)


def test_the_slope_at_a_jump_is_no_number():
    slope = derivative(expression("step(t - 1)"))
    for expr in (slope, derivative(slope)):
        assert may_jump(expr)
        assert not ball_of(value_at(expr, Fraction(1))).is_finite()
