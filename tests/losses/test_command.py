import json

import numpy as np
import pytest

from calibrant.api.loss import analyze_loss


@pytest.mark.parametrize(
    ("formula", "status", "exact", "scores"),
    [
        ("(1 - u)**2", "calibrated", ["3/4", "1", "1/4"], ["1/2", "0"]),
        ("max(0, 1 - u)", "calibrated", ["1/2", "1", "1/2"], ["1", "0"]),
        ("(1 + u)^2", "not_calibrated", ["3/4", "3/4", "0"], ["-1/2", "-1/2"]),
    ],
)
def test_worked_examples(command, formula, status, exact, scores):
    code, output, _ = command(formula, "--eta", "0.75", "--json")
    document = json.loads(output)
    [found] = document["at"]
    assert (code, document["kind"], document["verdict"]["status"]) == (0, "loss", status)
    assert [found[key]["exact"] for key in ("c_star", "c_opp", "gap")] == exact
    assert [found[key]["places"][0]["exact"] for key in ("c_star", "c_opp")] == scores


def test_the_shares_of_a_score(command):
    _, output, _ = command("squared", "--eta", "3/4", "--score", "-1/2")
    for text in ("which opposes", "9/4 = 2.25", "27/16", "1/16", "7/4 = 1.75"):
        assert text in output


def test_one_half_is_explained(command):
    assert "no score opposes" in command("hinge", "--eta", "0.5")[1]
    found = analyze_loss("hinge").at(0.5)
    assert (found.c_star, found.to_dict()["gap"]) == (1, None)
    assert "-1 <= s <= 1" in str(found)


def test_a_formula_may_start_with_a_minus(command):
    assert "η = sigmoid(s)" in command("-log(sigmoid(u))")[1]


def test_costs_and_the_error_bound(command):
    _, output, _ = command("hinge", "--excess-risk", "0.25", "--positive-weight", "3")
    text = " ".join(output.split())
    assert "within 0.25 of the least classification error" in text
    assert "implies c_FN / c_FP = 3" in text


@pytest.mark.parametrize("words", [["1 - u"], ["hinge", "--score", "1"], ["\x1b[2J"]])
def test_bad_input_exits_with_2(command, words):
    code, output, error = command(*words)
    assert (code, output) == (2, "")
    assert error.startswith("calibrant: error:")
    assert "\x1b" not in error


def test_the_document_can_redraw_the_risk_with_its_holes():
    document = analyze_loss("where(u == -2.7, 0, max(0, 1 - u))").to_dict()
    curves = document["curves"]
    scores, losses = np.array(curves["scores"]), np.array(curves["losses"])
    np.testing.assert_array_equal(scores, -scores[::-1])
    np.testing.assert_allclose(losses, np.where(scores == -2.7, 0, np.maximum(0, 1 - scores)))
    assert len(curves["by_eta"]) == 101
    for row in curves["by_eta"]:
        risks = row["eta"] * losses + (1 - row["eta"]) * losses[::-1]
        assert risks.min() == row["c_star"]["value"]
