"""A series and its remainder must hold the true value at every t from the start on."""

from fractions import Fraction
from itertools import product

import pytest
from flint import arb, ctx

from calibrant.losses.algebra.enclosures import ball_at
from calibrant.losses.algebra.series import Expansion, NoExpansionError
from tests.losses.proofs.truths import BITS, ball, expression, random_texts, sign, truth

EXPANDABLE = [
    # One Taylor series each, so that no other slack hides a short remainder.
    *("exp(1/t)", "exp(-1/t)", "exp(3/t)", "exp(2 + 1/t)", "log(1 + 1/t)", "log(1 - 1/t)"),
    *("1/(1 - 1/t)", "1/(1 + 1/t)", "sqrt(1 - 1/t)", "(1 + 1/t)**(7/2)", "(1 - 1/t)**(-3)"),
    *("sin(1/t)", "cos(1/t)", "sin(1 + 3/t)", "cos(2 - 1/t)", "atan(1/t)", "atan(1 - 2/t)"),
    *("erfc(1/t)", "erfc(1 - 1/t)", "1/(1 - 3/t)", "log(1 - 3/t)", "1/(t - 5)"),
    # Arguments that grow.
    *("atan(t)", "atan(3 - t)", "atan(t - t*t)", "erfc(t)", "erfc(t/8)", "erfc(3 - t)"),
    *("erfc(t - t*t)", "erfc(sqrt(t))", "log(erfc(t))", "erfc(t)*exp(t*t)", "erfc(log(t) - t)"),
    *("exp(t + 1/t)", "exp(sqrt(t*t + t))", "exp(pi*log(t + 1))", "exp(2*t + sin(t))"),
    *("exp(-exp(t))", "exp(-exp(t)/9)", "exp(-t*t*log(t))", "exp(-t*t*log(t)/3)"),
    *("log(3*t*t + t)", "log(1 + exp(t))", "log(exp(t*t) + t)"),
    # Products of remainders, and terms that are cut off.
    *("exp(1/t)/(1 - 1/t)", "sin(t)*cos(t)", "(2 + sin(t))**2", "(t + cos(t))*(1 + sin(t))"),
    *("(1 + 1/t + 1/t**2)**2", "(t + 1)**9", "1 + 1/t + 1/t**2 + 1/t**3 + 1/t**4 + 1/t**5"),
    *("step(sin(t)) - 2*ramp(cos(t))", "log(1/2 + sin(t)/4)", "atan(t*sin(t))"),
    "exp(-2*t**3*log(t))",
    *("log(1/4 + step(sin(t))/2)", "1 - step(sin(t))", "(t + 1)**2 - t*t - 2*t - 1"),
    # Lesser terms that rise for a while before they fade.
    *("1 + 1/t + t**9*exp(-t)", "1 - t**3*exp(-t/4)", "1 - log(t)**3/t", "1 - log(t)/t**(1/4)"),
    *("1 - exp(3*t - t*t/2)/99", "1 - t*exp(-sqrt(t))/2", "1 - exp(4*sqrt(t) - t)/50"),
    *("1 - 2/log(t)", "1 - t**4*exp(-t*t/16)/40", "1 - log(t)**4*exp(-t/8)/4"),
    *("1 - exp(t - t*t/16)/30", "1 - exp(t - t*t/16)/t/5", "t - 5", "5 - t", "t - 2"),
]
HARD = ["exp(exp(t))", "exp(-log(t)**2)", "exp(-t*log(t))", "log(log(log(t + 20)))"]
HARD += ["exp(t*sin(t))", "exp(t*t*log(t))", "exp(log(t)**2)", "exp(-sqrt(log(t)))"]
HARD += [
    "log(log(t) + 1/t)",
    "exp(sqrt(log(t)))",
    "exp(log(log(t + 2))/2)",
    "1/(2 + sin(t))",
    "exp(t/log(t))",
]
STARTS = [Fraction(3, 2), Fraction(2), Fraction(4), Fraction(16)]
STRETCHES = [Fraction(k, 4) for k in (4, 5, 6, 8, 12, 20, 48)]


def count_sound_expansions(text, starts=STARTS, lengths=(1, 2, 4)):
    expr, count = expression(text), 0
    for start in starts:
        values = [(ball(start * k), truth(text, start * k)) for k in STRETCHES]
        for length in lengths:
            expansion = Expansion(start, length)
            try:
                series = expansion.of(expr)
            except NoExpansionError:
                continue
            claimed = expansion.sign(series)
            scale, size = series.error or (expression("0"), arb(0))
            count += size.is_finite()
            for t, value in values:
                with ctx.workprec(BITS):
                    kept = sum(ball_at(c, t) * ball_at(s, t).exp() for s, c in series.terms)
                    allowed = size * ball_at(scale, t).exp()
                    assert not abs(value - kept) > allowed, (text, start, length, t)
                assert claimed in (None, sign(value)) or not value.is_finite(), (text, start, t)
    return count


@pytest.mark.parametrize("text", EXPANDABLE)
def test_the_remainder_covers_all_that_is_left_out(text):
    assert count_sound_expansions(text)


@pytest.mark.parametrize("text", HARD)
def test_what_is_beyond_the_scales_is_refused_or_bounded(text):
    count_sound_expansions(text)


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_are_within_their_series(seed):
    counts = [count_sound_expansions(text, [Fraction(4)], [2]) for text in random_texts(seed, 25)]
    assert sum(counts) > 15


@pytest.mark.parametrize("fading", ["exp(-t/4)", "exp(-t*t/16)", "exp(-sqrt(t))", "1/t"])
def test_a_term_that_is_still_rising_is_not_bounded_by_its_first_value(fading):
    count = 0
    for rising, power in product(("t", "log(t)", "exp(t**(1/4))"), ("1/2", 1, 2, 3, 5)):
        text = f"({fading})*{rising}**({power})"
        expansion = Expansion(Fraction(9), 1)
        # A remainder of constant size takes in whatever is smaller.
        series = expansion.of(expression(f"sin(t)/1e9 + {text}"))
        if not series.terms:
            count += series.error[1].is_finite()
            assert not any(truth(text, 9 * k) > series.error[1] for k in STRETCHES), text
    assert count
