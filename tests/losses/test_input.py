"""Formulas, names and functions."""

import math

import flint
import numpy as np
import pytest
from scipy import special

from calibrant.api.loss import analyze_loss
from calibrant.errors import InputError
from calibrant.losses.reading.catalogue import CATALOGUE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("max(0, 1 - u", "Cannot read"),
        ("1/2u", "after a division"),
        ("max(0, 1 - w)", "Unknown name 'w'"),
        ("exq(-u)", "Did you mean exp"),
        ("hing", "Did you mean hinge"),
        ("exp(u, 2)", "takes 1 argument"),
        ("where(u, 1, 0)", "must be a comparison"),
        ("open('x', u)", "cannot contain"),
        ("u.real", "cannot contain"),
        ("u // 2", "cannot contain"),
        ("9**9**9 + u", "exponent"),
        ("1e999999999 + u", "past the limit"),
        ("u + " * 600 + "u", "characters"),
        ("-" * 1500 + "u", "nested"),
        ("focal(beta=2)", "focal takes gamma"),
        ("focal(gamma=two)", "gamma must be a finite number"),
        ("focal(gamma=2, alpha=1)", "strictly between"),
        (3, "got int"),
    ],
)
def test_bad_input_names_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        analyze_loss(text)


@pytest.mark.parametrize("eta", [-0.1, 1.5, math.nan, "1/0", "half", None, True])
def test_a_bad_eta_is_refused(eta):
    with pytest.raises(InputError, match="eta must be"):
        analyze_loss("hinge").at(eta)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_named_loss_is_decided(name):
    expected = "not_calibrated" if name == "perceptron" else "calibrated"
    assert analyze_loss(name).verdict == expected


@pytest.mark.parametrize(
    "spelling",
    [
        "Hinge",
        "hinge(1)",
        "relu(1 − u)",
        "1 - u if u < 1 else 0",
        "(1 - u)*(u < 1)",
        "(abs(1 - u) + 1 - u)/2",
        "where(not u >= 1 and (u < 5 or u > 9), 1 - u, 0)",
        "np.maximum(0, 1 - u)",
        lambda u: max(0, 1 - u),
        lambda u: np.maximum(0.0, 1.0 - u),
        lambda u: np.where(u < 1, 1 - u, 0),
        lambda u: np.clip(1 - u, 0, None),
        lambda u: 0 if u >= 1 else 1 - u if u > -3 else abs(u) + 1,
    ],
)
def test_spellings_of_the_hinge(spelling):
    loss = analyze_loss(spelling)
    assert (loss.verdict, loss.at(0.75).c_star, loss.at(0.75).minimiser) == ("calibrated", 0.5, 1)


@pytest.mark.parametrize(
    "function",
    [
        lambda u: math.log(1 + math.exp(-u)),
        lambda u: np.logaddexp(0, -u),
        lambda u: -np.log(special.expit(u)),
        lambda u: max(-u, 0) + math.log1p(math.exp(-abs(u))),
    ],
)
def test_traced_logistic_losses(function):
    loss = analyze_loss(function)
    assert loss.verdict == "calibrated"
    assert loss.at(0.9).minimiser == pytest.approx(math.log(9), rel=1e-15)


def test_an_untraceable_function_gets_estimates_and_no_verdict():
    loss = analyze_loss(lambda u: (1 - float(u)) ** 2)
    found = loss.at("2/3", score=-1)
    assert (found.c_star, found.c_opp, found.risk) == pytest.approx((8 / 9, 1, 8 / 3))
    assert found.c_star_attained is found.gap_is_positive is None
    assert loss.verdict == "undecided"
    assert loss.to_dict()["rigorous"] is False
    assert "about 0.75" in str(loss)
    with pytest.raises(InputError, match="needs a proof"):
        loss.psi(0.5)


def test_a_function_that_treats_symbols_differently_gets_no_proof():
    loss = analyze_loss(lambda u: (1 + u) ** 2 if isinstance(u, float) else (1 - u) ** 2)
    assert loss.formula is None


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: 1 - u, "unbounded below"),
        (lambda u: math.sqrt(float(u)), "undefined: at u = -0.01"),
        (lambda u: 1 / u**2, "undefined at u = 0"),
        (lambda y, score: 0, "take one number"),
    ],
)
def test_invalid_functions(function, message):
    with pytest.raises(InputError, match=message):
        analyze_loss(function)


def test_flint_precision_is_left_alone_and_does_not_matter():
    with flint.ctx.workprec(20):
        assert analyze_loss("exponential").at(0.75).c_star == math.sqrt(3) / 2
        assert flint.ctx.prec == 20
