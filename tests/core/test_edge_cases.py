"""One test for each kind of fault that users have met in similar tools."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import calibrant as cb
from calibrant.evidence.counting import count
from calibrant.stats.scores import delong_variance
from tests.samples import read_sample

CASES = {
    case["id"]: case
    for case in json.loads(Path(__file__).with_name("edge-cases.json").read_text())["cases"]
}


class Case:
    def __init__(self, case):
        self.input, self.expected, self.tolerance = case["input"], case["expected"], case["abs_tol"]
        given = self.input
        self.y, self.p = given.get("y"), given.get("p", given.get("logits", given.get("scores")))
        if "groups" in given:
            sizes = [
                (group["positives"], group["n"] - group["positives"]) for group in given["groups"]
            ]
            self.y = np.repeat([1, 0] * len(sizes), np.ravel(sizes))
            self.p = np.repeat([group["p"] for group in given["groups"]], np.sum(sizes, axis=1))

    def __getitem__(self, key):
        return approx(self.expected[key], abs=self.tolerance, rel=0)


@pytest.fixture
def case(request):
    return Case(CASES[request.node.name.removeprefix("test_")])


def test_every_case_has_its_test():
    assert {f"test_{name}" for name in CASES} <= set(globals())


def test_p_exactly_one(case):
    assert cb.ece(case.y, case.p) == case["ece"]
    assert len(cb.audit(case.y, case.p).to_dict()["bins"]) == case["bins_used"]


def test_score_on_bin_edge(case):
    assert cb.ece(case.y, case.p) == case["ece_left_closed"]


def test_tied_quantile_edges(case):
    for order in (slice(None), slice(None, None, -1)):
        y, p = case.y[order], case.p[order]
        assert cb.ece(y, p, n_bins=5, strategy="quantile") == case["ece"]
        assert cb.hosmer_lemeshow_test(y, p, n_bins=5).statistic == case["hosmer_lemeshow"]
        bins = cb.audit(y, p, n_bins=5).to_dict()["quantile_bins"]
        assert [row["count"] for row in bins] == case["bin_counts"]


def test_which_binary_ece(case):
    assert cb.ece(case.y, case.p) == case["ece_positive_class"]
    both = np.column_stack([1 - np.array(case.p), case.p])
    assert cb.ece(case.y, both) == case["ece_positive_class"]
    assert cb.ece(case.y, both, classes=[0, 1]) == case["ece_top_label"]


def test_tiny_bin_interval(case):
    (row,) = cb.audit(case.y, case.p).to_dict()["bins"]
    assert [row["low"], row["high"]] == case["wilson"]


def test_one_class_only(case):
    assert cb.brier_score(case.y, case.p) == case["brier"]
    assert cb.log_loss(case.y, case.p) == case["log_loss"]
    with pytest.warns(UserWarning, match="only one outcome"):
        assert math.isnan(cb.roc_auc(case.y, case.p))
    auc = cb.audit(case.y, case.p).to_dict()["metrics"]["roc_auc"]
    assert (auc["value"], auc["reason"]) == (None, "only one outcome occurs")


def test_text_labels(case):
    assert cb.brier_score(case.y, case.p, pos_label="late") == case["brier"]
    assert cb.event_rate(case.y, case.p, pos_label="late") == case["event_rate"]
    with pytest.raises(ValueError, match="pos_label"):
        cb.brier_score(case.y, case.p)


def test_column_order(case):
    assert cb.log_loss(case.y, case.p, classes=case.input["classes"]) == case["log_loss"]
    with pytest.raises(ValueError, match="classes"):
        cb.log_loss(case.y, case.p)


def test_class_absent(case):
    assert cb.log_loss(case.y, case.p) == case["log_loss"]
    assert cb.brier_score(case.y, case.p) == case["brier_sum_over_classes"]
    assert cb.audit(case.y, case.p).metrics["log_loss_skill"].value == case["log_loss_skill"]


def test_rows_not_summing_to_one(case):
    with pytest.raises(ValueError, match="add up to 1 in 1 row, at position 0"):
        cb.log_loss(case.y, case.p)


def test_float32_clip(case):
    assert cb.log_loss(case.y, np.float32(case.p)) == case["log_loss"]


def test_certain_and_wrong(case):
    assert cb.log_loss(case.y, case.p) == math.inf
    assert cb.brier_score(case.y, case.p) == case["brier"]
    loss = cb.audit(case.y, case.p).to_dict()["metrics"]["log_loss"]
    assert (loss["value"], loss["certain_and_wrong"], loss["clip"]) == ("inf", 1, 1e-6)


def test_logit_guessing(case):
    assert cb.brier_score(case.y, case.p, scale="logit") == case["brier"]


def test_saturated_logits(case):
    assert cb.roc_auc(case.y, case.p, scale="logit") == case["auc"]
    assert cb.log_loss(case.y, case.p, scale="logit") == case["log_loss"]
    assert cb.audit(case.y, case.p, scale="logit").metrics["log_loss"].value == case["log_loss"]


def test_huge_margins(case):
    assert cb.recalibrate(case.y, case.p, "platt", scale="raw")(case.input["at"]) == case["mle"]


def test_platt_on_probabilities(case):
    g = cb.recalibrate(case.y, case.p, "platt")
    assert (g.slope, g.intercept) == (case["slope"], case["intercept"])
    assert g(case.input["at"]) == case["mle"]


def test_map_reverses_ranking(case):
    assert cb.slope(case.y, case.p) == case["free_slope"]
    for method in ("platt", "temperature", "beta"):
        g = cb.recalibrate(case.y, case.p, method)
        assert g(case.input["at"]) == case["monotone_fit"]
        assert "flat" in g.note


def test_separation(case):
    assert cb.recalibrate(case.y, case.p, "isotonic")(case.p) == case["isotonic"]
    g = cb.recalibrate(case.y, case.p, "platt")
    assert "no finite maximum-likelihood fit" in g.note
    assert 0 < g.slope < 5


def test_temperature_not_converged(case):
    for options in ({}, {"classes": [0, 1]}):
        g = cb.recalibrate(case.y, case.p, "temperature", scale="logit", **options)
        assert g.temperature == case["temperature"]
        assert cb.log_loss(case.y, g(case.p)) == case["log_loss_after"]


def test_beta_parameters(case):
    g = cb.recalibrate(case.y, case.p, "beta")
    assert (g.a, g.b, g.c) == (case["a"], case["b"], case["c"])
    assert g(case.input["at"]) == case["mle"]


def test_weights_and_zero_weight(case):
    for kind in ("sample_weight", "counts"):
        weights = {kind: case.input["weights"]}
        assert (
            cb.recalibrate(case.y, case.p, "isotonic", **weights)(case.input["at"]) == case["fit"]
        )
        assert cb.brier_score(case.y, case.p, **weights) == case["brier"]


def test_isotonic_out_of_range(case):
    assert cb.recalibrate(case.y, case.p, "isotonic")(case.input["at"]) == case["fit"]


def test_isotonic_changes_auc(case):
    fitted = cb.recalibrate(case.y, case.p, "isotonic")(case.p)
    assert fitted == case["fit"]
    assert cb.roc_auc(case.y, case.p) == case["auc_before"]
    assert cb.roc_auc(case.y, fitted) == case["auc_after"]
    policy = cb.fit_policy(case.y, case.p, method="isotonic", threshold=0.5)
    assert policy.decide(case.p).tolist() == [False, False, True, True]


def test_auc_integer_overflow(case):
    assert cb.roc_auc(case.y, case.p) == case["auc"]
    assert delong_variance(count(read_sample(case.y, case.p))) == case["delong_variance"]


def test_tied_optima(case):
    choice = cb.choose_threshold(case.y, case.p, objective="youden", method="empirical")
    assert choice.threshold.value in case.expected["optimal_thresholds"]
    assert choice.in_sample == case["youden"]


def test_bootstrap_loses_a_class(case):
    auc = cb.interval(cb.roc_auc, case.y, case.p)
    assert (auc.value, auc.has_interval) == (1, False)
    assert "too few events" in auc.reason


def test_net_benefit_ends(case):
    benefit = cb.decision_curve(case.y, case.p, case.input["thresholds"])["net_benefit"]
    assert benefit[:3] == approx(case.expected["net_benefit"][:3], abs=case.tolerance)
    assert math.isnan(benefit[3])


def test_spiegelhalter_one_sided(case):
    test = cb.spiegelhalter_test(case.y, case.p)
    assert (test.statistic, test.p_value) == (case["z"], case["p_two_sided"])
