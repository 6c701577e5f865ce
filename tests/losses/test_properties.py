import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibrant.api.loss import analyze_loss
from calibrant.errors import InputError
from tests.losses.random_formulas import formulas, sample

SCORES = np.arange(-30 * 64, 30 * 64 + 1) / 64
TOKENS = [
    *(
        "u",
        "u",
        "u",
        "1",
        "2",
        "0",
        "0.5",
        "1e9",
        "9e99",
        "pi",
        "+",
        "-",
        "*",
        "/",
        "**",
        "<",
        "==",
    ),
    *(
        "(",
        ")",
        ",",
        "exp(",
        "log(",
        "max(",
        "where(",
        "sqrt(",
        "abs(",
        "focal(",
        "gamma=",
        "hinge",
    ),
    *(" if ", " else ", "not ", "lambda ", ".", "_", "&", "~", "[", "'", "\x00", "\x1b", "é"),
]
any_formula = st.recursive(
    st.sampled_from(["u", "u", "0", "1", "2", "0.5", "-1", "1e30", "1000", "pi"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *(f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "**", "<", "==")),
                *(f"{name}({{}})" for name in ("exp", "log", "abs", "sqrt", "erf", "tanh", "sign")),
                *("max({}, {})", "where({} < 1, {}, {})"),
            ]
        ),
        inner,
        inner,
        inner,
    ),
    max_leaves=12,
)


@settings(max_examples=40)
@given(formulas, st.integers(1, 49))
def test_enclosures_agree_with_sampled_risks_and_the_gap_is_symmetric(formula, percent):
    loss, eta = analyze_loss(formula), percent / 100
    found = loss.at(eta)
    risks = eta * sample(formula, SCORES) + (1 - eta) * sample(formula, -SCORES)
    for key, sampled in (("c_star", risks), ("c_opp", risks[SCORES >= 0])):
        assert found.to_dict()[key]["low"] <= np.nanmin(sampled) * (1 + 1e-9) + 1e-12
    if found.minimiser is not None:
        at_minimiser = loss.at(eta, score=f"{found.minimiser:.17f}").risk
        assert at_minimiser == pytest.approx(found.c_star, abs=1e-6)
    assert loss.at(f"{100 - percent}/100").gap == found.gap
    assert found.gap_is_positive or loss.verdict != "calibrated"


@settings(max_examples=40)
@given(formulas, st.sampled_from(["0.001", "3", "1e6"]), st.sampled_from(["0", "0.7", "1e4"]))
def test_scaling_and_adding_a_constant_keep_the_verdict(formula, factor, constant):
    changed = analyze_loss(f"{factor}*({formula}) + {constant}")
    assert changed.verdict == analyze_loss(formula).verdict != "undecided"


@settings(max_examples=400)
@given(
    st.text(max_size=30) | st.lists(st.sampled_from(TOKENS), max_size=10).map("".join) | any_formula
)
def test_any_text_gives_a_result_or_a_clear_error(text):
    try:
        outcome = analyze_loss(text).verdict
    except InputError as error:
        outcome = str(error)
    assert outcome in ("calibrated", "not_calibrated", "undecided") or outcome.endswith((".", "?"))
