"""Numbers that others have published on real predictions. Each folder's SOURCE.md says where."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import calibrant as cb


@pytest.fixture(scope="module")
def credit(shared_data):
    return shared_data / "credit-default"


def test_credit_default_saved_model(credit):
    found = cb.audit("default", "saved", data=credit / "test.csv", threshold=0.24).to_dict()
    names = ("brier", "log_loss", "ece", "roc_auc", "mean_score", "event_rate")
    published = [0.1354606, 0.4309830, 0.0075522, 0.7770153, 0.2213242, 0.2211667]
    assert [found["metrics"][name]["value"] for name in names] == approx(published, abs=5e-8)
    threshold, ece, bins = found["threshold"], found["metrics"]["ece"], found["bins"]
    assert threshold["f1"]["value"] == approx(0.5396073, abs=5e-8)
    assert threshold["confusion"] == {"tp": 797, "fp": 830, "fn": 530, "tn": 3843}
    assert threshold["face_value_cost_ratio"] == approx(3.17, abs=0.005)
    assert threshold["cost_ratio"]["low"] < 3.17 < threshold["cost_ratio"]["high"]
    assert [row["count"] for row in bins] == [1697, 2297, 674, 394, 225, 158, 240, 237, 76, 2]
    means = [0.067, 0.144, 0.240, 0.344, 0.446, 0.551, 0.655, 0.748, 0.834, 0.906]
    rates = [0.070, 0.147, 0.230, 0.360, 0.453, 0.551, 0.617, 0.717, 0.855, 1]
    assert [row["mean_score"] for row in bins] == approx(means, abs=5e-4)
    assert [row["event_rate"] for row in bins] == approx(rates, abs=5e-4)
    assert [ece["percentile"]["low"], ece["percentile"]["high"]] == approx(
        [0.007, 0.020], abs=0.001
    )
    assert (ece["low"], ece["perfect_model"]) == (0, approx(0.0104, abs=2e-4))
    assert (found["verdict"]["status"], found["recalibration"]["recommended"]) == (
        "calibrated",
        "none",
    )


def test_credit_default_refit(credit):
    found = cb.audit(
        "default",
        "refit",
        data=credit / "test.csv",
        validation=credit / "validation.csv",
        threshold=0.24,
        grid=np.arange(5, 91) / 100,
    ).to_dict()
    rows = {row["method"]: row for row in found["recalibration"]["methods"]}
    keys = ("brier", "log_loss_clipped", "ece", "roc_auc", "mean_score", "at_threshold")
    for method, (*published, ratio) in {
        "none": (0.135593, 0.431156, 0.013822, 0.777724, 0.220182, 0.240000, 3.167),
        "platt": (0.135568, 0.431070, 0.012931, 0.777724, 0.222746, 0.243690, 3.104),
        "isotonic": (0.136294, 0.437271, 0.014969, 0.772929, 0.222480, 0.235094, 3.254),
    }.items():
        assert [rows[method][key] for key in keys] == approx(published, abs=5e-7)
        assert rows[method]["cost_ratio"] == approx(ratio, abs=5e-4)
    assert rows["isotonic"]["log_loss"] == "inf"
    assert [rows["platt"]["slope"], rows["platt"]["intercept"]] == approx(
        [0.984714, 0.002505], abs=5e-7
    )
    empirical = found["best_threshold"]["empirical"]
    assert (empirical["threshold"]["value"], empirical["in_sample"]) == (
        0.29,
        approx(0.545539, abs=5e-7),
    )
    assert found["recalibration"]["recommended"] == "none"


def test_credit_default_threshold_interval(credit):
    # 2.3% of resamples peak at 0.28 or lower, so the published 2.5% point is 0.28 or 0.29 by luck.
    chosen = cb.choose_threshold(
        "default",
        "refit",
        data=credit / "validation.csv",
        method="empirical",
        grid=np.arange(5, 91) / 100,
        n_resamples=20_000,
    ).threshold
    assert (chosen.low, chosen.high) in {(0.28, 0.33), (0.29, 0.33)}


@pytest.mark.parametrize(
    ("forecast", "mcb", "dsc"),
    [
        ("ENS", 0.066, 0.044),
        ("EMOS", 0.018, 0.030),
        ("EPC", 0.022, 0.032),
        ("Logistic", 0.017, 0.056),
    ],
)
def test_niamey_decomposition(shared_data, forecast, mcb, dsc):
    metrics = cb.audit("obs", forecast, data=shared_data / "niamey/niamey.csv").metrics
    parts = [metrics[name].value for name in ("mcb", "dsc", "unc")]
    assert parts == approx([mcb, dsc, 0.244], abs=5e-4)
    assert parts[0] - parts[1] + parts[2] == approx(metrics["brier"].value, abs=1e-12)


def test_dcurves_net_benefit(shared_data):
    rows = pd.read_csv(shared_data / "dcurves-binary/df_binary.csv")
    reference = pd.read_csv(shared_data / "dcurves-binary/r_reference.csv").query(
        "0 < threshold < 1"
    )
    for variable, column, curve in (
        ("all", "famhistory", "treat_all"),
        ("famhistory", "famhistory", "net_benefit"),
        ("marker", "marker_risk", "net_benefit"),
    ):
        published = reference[reference.variable == variable]
        assert len(published) >= 35
        found = cb.decision_curve(
            rows.cancer, rows[column], published.threshold, harm=published.harm.iloc[0]
        )
        assert found[curve] == approx(published.net_benefit.to_numpy(), abs=1e-12)


@pytest.mark.parametrize(
    ("genders", "cut", "both", "auc"),
    [
        (("female", "male"), 2, 1.75179, 0.923779),
        (("female",), 2, 1.80812, 0.944647),
        (("male",), 3, 1.62511, 0.861747),
    ],
)
def test_cutpointr_cuts(shared_data, genders, cut, both, auc):
    rows = pd.read_csv(shared_data / "cutpointr-dsi/dsi.csv")
    rows, options = rows[rows.gender.isin(genders)], {"scale": "raw", "pos_label": "yes"}
    choice = cb.choose_threshold(
        rows.suicide, rows.dsi, objective="youden", method="empirical", confidence=0.9, **options
    )
    assert (choice.threshold.value, choice.in_sample + 1) == (cut, approx(both, abs=5e-6))
    assert cb.roc_auc(rows.suicide, rows.dsi, **options) == approx(auc, abs=5e-7)
    if len(genders) == 2:
        assert (choice.threshold.low, choice.median, choice.threshold.high) == (1, 2, 4)


def test_proc_delong(shared_data):
    rows, options = (
        pd.read_csv(shared_data / "proc-asah/asah.csv"),
        {"scale": "raw", "pos_label": "Poor"},
    )
    for marker, variance in {
        "wfns": 0.00146991470882363,
        "ndka": 0.0031908105493913,
        "s100b": 0.00266868245717244,
    }.items():
        auc = cb.interval(cb.roc_auc, rows.outcome, rows[marker], method="delong", **options)
        assert ((auc.high - auc.low) / (2 * 1.959963984540054)) ** 2 == approx(variance, abs=1e-12)
        if marker == "ndka":
            published = [0.501244999271703, 0.611957994579946, 0.722670989888189]
            assert [auc.low, auc.value, auc.high] == approx(published, abs=1e-12)
    pairs = cb.compare("outcome", ["s100b", "ndka", "wfns"], data=rows, **options).to_dict()[
        "differences"
    ]
    found = [[pair["metrics"]["roc_auc"][key] for key in ("z", "p_value")] for pair in pairs]
    published = [
        [-1.39077002573558, 0.164295175223054],
        [2.20898359144091, 0.0271757822291882],
        [2.79777591868904, 0.00514557970691098],
    ]
    assert np.array(found) == approx(np.array(published), abs=1e-12)


def _logits(shared_data, name):
    rows = pd.read_parquet(shared_data / "nn-logits" / name)
    return rows["label"].to_numpy(), rows.filter(like="logit_").to_numpy()


NETWORKS = {
    "cifar10_resnet-20.parquet": 1.67013,
    "agnews_gpt2.parquet": 1.35689,
    "sst2_gpt2.parquet": 1.80421,
    "pneumoniamnist_resnet50.parquet": 3.77739,
}


@pytest.mark.parametrize("name", NETWORKS)
def test_network_scores(shared_data, name):
    labels, logits = _logits(shared_data, name)
    options = {"scale": "logit", "classes": range(logits.shape[1])}
    metrics = cb.audit(labels, logits, n_bins=15, **options).metrics
    found = {
        "error rate / error rate of majority guess": metrics["error_rate"].value
        / (1 - np.bincount(labels).max() / len(labels)),
        "log loss / entropy of class shares": 1 - metrics["log_loss_skill"].value,
        "top-label ECE %, 15 bins": 100 * metrics["ece"].value,
    }
    if logits.shape[1] == 2:
        found["class-1 ECE %, 15 bins"] = 100 * cb.ece(labels, logits, scale="logit", n_bins=15)
        found["normalised log loss after in-sample isotonic"] = 1 - cb.log_loss_dsc(
            labels, logits, scale="logit"
        ) / cb.log_loss_unc(labels, logits, scale="logit")
    checks = json.loads((shared_data / "nn-logits/reference.json").read_text())["checks"]
    published = {check["quantity"]: check for check in checks if check["file"] == name}
    assert set(found) == set(published)
    for quantity, check in published.items():
        assert found[quantity] == approx(float(check["published"]), abs=check["abs_tol"]), quantity
    assert cb.recalibrate(labels, logits, "temperature", **options).temperature == approx(
        NETWORKS[name], abs=2e-5
    )


@pytest.mark.parametrize("fitted_on", [200, 0.5])
@pytest.mark.parametrize("name", NETWORKS)
def test_multiclass_auto_is_no_worse_than_temperature(shared_data, name, fitted_on):
    labels, logits = _logits(shared_data, name)
    options = {"scale": "logit", "classes": range(logits.shape[1])}
    order = np.random.default_rng(0).permutation(len(labels))
    fit, rest = np.split(order, [fitted_on if fitted_on > 1 else len(order) // 2])
    auto, temperature = (
        -np.log(
            cb.recalibrate(labels[fit], logits[fit], method, **options)(logits[rest])[
                np.arange(len(rest)), labels[rest]
            ]
        )
        for method in ("auto", "temperature")
    )
    saved = temperature - auto
    error = saved.std() / np.sqrt(len(rest)) + 1e-12
    assert saved.mean() > (10 if "agnews" in name else -2) * error
