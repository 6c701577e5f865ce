"""Against reference values that were derived by other means, to 20 digits."""

import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from calibrant.api.loss import analyze_loss
from calibrant.errors import InputError
from tests.losses import further_losses
from tests.losses.random_formulas import sample

CASES = json.loads(Path(__file__).with_name("margin-losses.json").read_text())
WITH_PSI = ["hinge", "squared", "exponential", "ramp", "perceptron", "psi_below_gap"]
WITH_PSI += ["fails_at_one_eta", "fails_only_at_0_and_1", "jump_best_unattained"]


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["name"] for case in cases])


def assert_encloses(found, text):
    reference = Fraction(text)
    digits = abs(reference) / 10**19
    assert Fraction(found["low"]) - digits <= reference <= Fraction(found["high"]) + digits
    assert found["high"] - found["low"] <= 1e-12 * reference


def is_within(eta, interval):
    low, high = Fraction(interval["lo"]), Fraction(interval["hi"])
    at_an_end = (eta == low and interval["lo_included"]) or (
        eta == high and interval["hi_included"]
    )
    return low < eta < high or at_an_end


@named(CASES["losses"])
def test_verdict_infima_and_attainment(case):
    loss = analyze_loss(case["formula"])
    assert loss.verdict == case["verdict"]
    if case["verdict"] == "not_calibrated":
        eta = Fraction(loss.witness.to_dict()["eta_text"])
        assert any(is_within(eta, interval) for interval in case["failing_eta"])
    for row in case["rows"]:
        found = loss.at(row["eta"])
        for key in ("c_star", "c_opp", "gap"):
            assert_encloses(found.to_dict()[key], row[key])
        assert found.gap_is_positive is (row["gap"] != "0")
        for key in ("c_star", "c_opp"):
            assert getattr(found, f"{key}_attained") is row[f"{key}_attained"]
            limits = sorted(map(float, row[f"{key}_approached_at"]))
            assert getattr(found, f"{key}_approached_at") == limits
        for score, key in (
            (found.minimiser, "minimiser"),
            (found.opposing_minimiser, "opp_minimiser"),
        ):
            assert score == (row[key] and pytest.approx(float(row[key]), rel=1e-12))


@named([case for case in CASES["losses"] if case["name"] in WITH_PSI])
def test_psi_is_enclosed_and_bounds_the_error(case):
    loss = analyze_loss(case["formula"])
    for theta, reference in case["psi"].items():
        low, high = loss.psi(theta)
        assert low - 1e-15 <= float(reference) <= high + 1e-15
        assert high - low < 1e-3
        bound = loss.excess_error_bound(reference)
        assert bound >= float(theta) - 1e-15
        assert float(reference) == 0 or bound < float(theta) + 0.01


@named([case for case in CASES["invalid"] if case["problem"] != "negative"])
def test_an_invalid_loss_is_refused_with_a_point_that_shows_it(case):
    with pytest.raises(InputError, match=case["problem"].replace("_", " ")) as refusal:
        analyze_loss(case["formula"])
    point = float(Fraction(re.search(r"at u = (-?[\d./]+\d|-?\d)", str(refusal.value))[1]))
    value = sample(case["formula"], np.float64(point))
    assert not np.isfinite(value) if case["problem"] == "undefined" else value < 0


@pytest.mark.parametrize("formula", further_losses.CALIBRATED)
def test_further_calibrated_losses(formula):
    assert analyze_loss(formula).verdict == "calibrated"


@pytest.mark.parametrize("formula", further_losses.NOT_CALIBRATED)
def test_further_losses_that_are_not_calibrated(formula):
    loss = analyze_loss(formula)
    assert loss.verdict == "not_calibrated"
    assert loss.witness.gap == 0


@pytest.mark.parametrize(("formula", "fault"), further_losses.INVALID)
def test_further_invalid_losses(formula, fault):
    with pytest.raises(InputError, match=fault):
        analyze_loss(formula)


def test_a_tie_is_found_at_its_one_eta():
    loss = analyze_loss("where(abs(u) <= 3, exp(-u), where(u < 0, 1/2, 2))")
    assert loss.witness.eta == 0.8
    assert loss.at("0.8000001").gap_is_positive
    assert loss.at("0.7999999").gap_is_positive


def test_unproved_validity_gives_no_verdict():
    loss = analyze_loss("exp(-u) + u*sin(u)")
    assert loss.verdict == "undecided"
    assert "could not be proved bounded below" in loss.reason


@named([case for case in CASES["invalid"] if case["problem"] == "negative"])
def test_a_loss_may_be_negative_and_keeps_its_own_units(case):
    loss, raised = analyze_loss(case["formula"]), analyze_loss(case["formula"] + " + 7")
    assert loss.verdict == "calibrated"
    assert loss.at(1).c_star < 0
    assert loss.at(0.75).c_star == pytest.approx(raised.at(0.75).c_star - 7, abs=1e-12)
    assert loss.psi(0.5) == pytest.approx(raised.psi(0.5))
