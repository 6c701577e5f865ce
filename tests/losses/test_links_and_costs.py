import numpy as np
import pytest
from scipy import optimize, special

from calibrant.api.loss import analyze_loss
from calibrant.errors import InputError
from calibrant.losses.links import link_map
from calibrant.losses.reading.catalogue import look_up
from tests.losses.random_formulas import sample


def best_score(formula, negative, eta):
    def risk(score):
        return eta * sample(formula, score) + (1 - eta) * sample(negative or formula, -score)

    grid = np.linspace(-20, 20, 4001)
    near = grid[np.nanargmin(risk(grid))]
    bounds = (near - 0.01, near + 0.01)
    return optimize.minimize_scalar(risk, bounds=bounds, options={"xatol": 1e-11}).x


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        *("logistic", "exponential", "savage", "squared", "modified_huber", "smoothed_hinge"),
        *("focal(gamma=2)", "focal(0.5)", "label_smoothing(epsilon=0.2)", "matsushita", "dwd"),
        *("tangent", "probit", "arc_x4", "focal(gamma=2, alpha=0.25)", "squared(pos_weight=3)"),
    ],
)
def test_the_map_recovers_eta_from_a_numerical_minimiser(name):
    entry = look_up(name, {})
    etas = np.array([0.004, 0.13, 0.37, 0.55, 0.8, 0.97])
    scores = [best_score(entry.formula, entry.negative, eta) for eta in etas]
    link = link_map(name, "raw")
    np.testing.assert_allclose(link(scores), etas, rtol=0, atol=1.1e-6)
    assert np.all(np.diff(link(np.linspace(-50, 50, 5001))) >= 0)


def test_focal_on_a_sigmoid_output_follows_its_closed_form():
    # Where d/dq [-η (1-q)² log q - (1-η) q² log(1-q)] = 0.
    q = np.linspace(0.001, 0.999, 999)
    fall = (1 - q) ** 2 / q - 2 * (1 - q) * np.log(q)
    expected = fall[::-1] / (fall + fall[::-1])
    link = link_map("focal(gamma=2)", "probability")
    np.testing.assert_allclose(link(q), expected, rtol=0, atol=1e-6)
    np.testing.assert_allclose(link(q), expected, rtol=3e-3)


def test_a_linear_link_is_exact():
    link = analyze_loss("exp(-u)").link("logit")
    assert (link.slope, link.intercept, link.method) == (2, 0, "link")
    assert link([0.3])[0] == pytest.approx(special.expit(0.6), rel=1e-15)


@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        ("hinge", "same best score"),
        ("ramp", "same best score"),
        ("zero_one", "same best score"),
        ("sigmoid", "no score is the best"),
        ("perceptron", "not calibrated"),
        ("(1 - u)**2 + 0.05*max(0, 0.3 - u)", "kink"),
        (lambda u: (1 - float(u)) ** 2, "traced"),
    ],
)
def test_losses_without_probabilities_are_refused(loss, reason):
    with pytest.raises(InputError, match=f"{reason}.*Fit a calibration map"):
        link_map(loss, "raw")


@pytest.mark.parametrize("name", ["hinge", "logistic", "squared", "exponential", "zero_one"])
def test_class_weights_imply_their_own_ratio(name):
    loss = analyze_loss(name)
    assert loss.costs(fn_cost=4, positive_weight=4).verdict == "calibrated"
    wrong = loss.costs(fn_cost=2, positive_weight=4)
    assert (wrong.verdict, wrong.implied_cost_ratio) == ("not_calibrated", 4)
    assert 1 / 5 <= wrong.witness_eta < 1 / 3


@pytest.mark.parametrize("name", ["hinge", "logistic", "squared", "exponential"])
def test_uneven_margins_move_the_threshold(name):
    costs = analyze_loss(name).costs(negative_weight=0.5, margin_ratio=3)
    assert (costs.verdict, costs.implied_threshold) == ("not_calibrated", 0.6)
    formula, scores = look_up(name, {}).formula, np.linspace(-3, 3, 6001)
    for eta, sign in ((0.59, -1), (0.61, 1)):
        risks = eta * sample(formula, scores) + (1 - eta) * 0.5 * sample(formula, -3 * scores)
        assert np.sign(scores[risks.argmin()]) == sign


def test_no_weight_repairs_the_perceptron():
    assert analyze_loss("perceptron").costs(positive_weight=2).implied_cost_ratio is None
