"""What an audit concludes, on samples whose truth is known."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit

import calibrant as cb
from tests.samples import draw


@pytest.mark.parametrize(
    ("truth", "pattern"),
    [
        (lambda x: expit(x + 0.5), "too_low"),
        (lambda x: expit(x - 0.5), "too_high"),
        (lambda x: expit(0.5 * x - 0.6), "too_extreme"),
        (lambda x: expit(1.8 * x + 0.6), "too_timid"),
        (lambda x: expit(x + 0.8 * np.sin(3 * x)), "uneven"),
    ],
)
def test_the_verdict_gives_direction_and_size(truth, pattern):
    y, p = draw(30_000, truth)
    found = cb.audit(y, p).to_dict()
    judged = found["verdict"]
    assert (judged["status"], judged["pattern"]) == ("miscalibrated", pattern)
    true_error = np.abs(truth(logit(p)) - p).mean() / y.mean()
    assert judged["estimated_error"] == approx(true_error, rel=0.15)
    assert found["recalibration"]["recommended"] == "auto"
    assert cb.audit(y, p, tolerance=0.9).verdict == "calibrated"


def test_an_inconclusive_verdict_says_how_many_rows_would_do():
    judged = cb.audit(*draw(800)).to_dict()["verdict"]
    assert judged["status"] == "inconclusive"
    assert cb.audit(*draw(judged["rows_needed"], seed=1)).verdict == "calibrated"


def test_an_error_at_the_tolerance_is_called_that():
    y, p = draw(300_000, lambda x: expit(x + 0.16))
    judged = cb.audit(y, p, tolerance=np.abs(y.mean() - p.mean()) / y.mean()).to_dict()["verdict"]
    assert (judged["status"], judged["rows_needed"]) == ("inconclusive", None)
    assert "too near the" in judged["sentence"]


def test_an_error_that_cancels_in_spiegelhalters_test_is_found():
    table = {"y_true": [400, 800], "y_score": [0.3, 0.7], "rows": [1000, 1000]}
    assert cb.spiegelhalter_test(**table).p_value == approx(1)
    assert cb.calibration_test(**table).p_value < 1e-15


def test_few_events_get_a_reason_instead_of_an_interval():
    found = cb.audit(*draw(300, centre=-5), threshold=0.01).to_dict()
    for estimate in (found["metrics"]["brier"], found["threshold"]["cost_ratio"]):
        assert estimate["low"] is None
        assert "too few events" in estimate["reason"]
    assert found["verdict"]["status"] == "inconclusive"


def test_constant_scores():
    result = cb.audit([1] * 2000 + [0] * 8000, [0.2] * 10_000, threshold=0.2)
    assert (result.verdict, result.metrics["roc_auc"].value) == ("calibrated", 0.5)
    assert "constant" in result.metrics["slope"].reason


def test_decisions_changed_are_those_of_the_fitted_map():
    y, p = draw(5000, lambda x: expit(x + 0.5))
    for row in cb.audit(y, p, threshold=0.3).to_dict()["recalibration"]["methods"]:
        g = cb.recalibrate(y, p, row["method"])
        assert row["decisions_changed"] == np.sum((g(p) >= 0.3) != (p >= 0.3))


def test_cross_fitting_does_not_flatter_isotonic():
    rows = cb.audit(*draw(1000)).to_dict()["recalibration"]["methods"]
    assert rows[-1]["method"] == "isotonic"
    assert rows[-1]["brier"] > rows[0]["brier"]


def test_errors_that_cancel_between_segments_reach_the_headline():
    side = np.arange(20_000) % 2
    y, p = draw(20_000, lambda x: expit(x) * (0.7 + 0.6 * side), centre=-2)
    names = np.where(side, "north", "south").astype(object)
    names[:5], names[5:50], y[5:50] = "tiny", "quiet", 0
    found = cb.audit(y, p, by=names).to_dict()
    assert (found["verdict"]["overall_status"], found["verdict"]["status"]) == (
        "calibrated",
        "miscalibrated",
    )
    statuses = {row["name"]: row["status"] for row in found["segments"]["rows"]}
    assert list(statuses.values()) == ["miscalibrated"] * 2 + ["inconclusive"] * 2
    assert statuses["tiny"] == statuses["quiet"] == "inconclusive"


def test_small_segments_that_err_together_reach_the_headline():
    segment = np.arange(40_000) % 200
    y, p = draw(40_000, lambda x: expit(x) * (0.62 + 0.76 * (segment % 2)), centre=-2)
    assert cb.audit(y, p, by=segment).verdict == "miscalibrated"


def test_a_segment_is_one_however_its_number_is_spelled():
    rows = cb.audit(*draw(300), by=["2", "2.0", 2.0] * 100).to_dict()["segments"]["rows"]
    assert [(row["name"], row["rows"]) for row in rows] == [("2", 300)]


def test_segments_cross_columns_and_match_their_own_audits():
    y, p = draw(4000)
    first, second = np.arange(4000) % 2, np.where(np.arange(4000) % 3, "x", None)
    rows = {
        row["name"]: row
        for row in cb.audit(y, p, by={"a": first, "b": second}).to_dict()["segments"]["rows"]
    }
    assert set(rows) == {"0, x", "1, x", "0, (missing)", "1, (missing)"}
    own = (first == 1) & (second == "x")
    assert rows["1, x"]["roc_auc"] == approx(cb.roc_auc(y[own], p[own]))


@pytest.mark.parametrize(
    ("after", "mends"), [(lambda x: x + 0.6, True), (lambda x: 0.4 * x - 0.7, False)]
)
def test_periods_say_when_it_broke_and_whether_a_shift_mends_it(after, mends):
    days = np.datetime64("2024-01-01") + (np.arange(60_000) % 366).astype("timedelta64[D]")
    y, p = draw(60_000, lambda x: expit(np.where(days >= np.datetime64("2024-09-01"), after(x), x)))
    periods = cb.audit(y, p, date=days.astype(str)).to_dict()["periods"]
    assert (periods["broke_at"], periods["shift"]["mends"]) == ("2024-09", mends)


def test_grades_of_a_portfolio_without_defaults():
    found = cb.audit([0, 0], [0.0005, 0.002], rows=[400, 150], grade=["AA", "A"]).to_dict()
    assert found["verdict"]["status"] == "inconclusive"
    assert [
        (row["grade"], row["rows"], row["jeffreys_light"], row["binomial_p"])
        for row in found["grades"]["rows"]
    ] == [
        ("AA", 400, "green", 1),
        ("A", 150, "green", 1),
    ]


def test_a_bad_year_is_red_only_without_asset_correlation():
    table = {
        "y_true": [130, 620],
        "y_score": [0.01, 0.05],
        "rows": [10_000, 10_000],
        "grade": ["A", "B"],
    }
    for correlation, light, status in (
        (0, "red", "miscalibrated"),
        (0.04, "green", "inconclusive"),
    ):
        found = cb.audit(**table, by=["x", "y"], asset_correlation=correlation).to_dict()
        assert {row["jeffreys_light"] for row in found["grades"]["rows"]} == {light}
        assert found["verdict"]["status"] == status


def test_copies_of_rows_in_one_cluster_add_no_precision():
    y, p = draw(1500)
    alone = cb.audit(y, p, threshold=0.3).metrics
    copied = cb.audit(
        y.repeat(10), p.repeat(10), cluster=np.arange(1500).repeat(10), threshold=0.3
    ).metrics
    for name in ("brier", "roc_auc", "slope", "intercept", "event_rate"):
        assert copied[name].high - copied[name].low == approx(
            alone[name].high - alone[name].low, rel=0.2
        )


def test_too_few_clusters_give_no_verdict():
    y, p = draw(9000, lambda x: expit(x + 1))
    judged = cb.audit(y, p, cluster=np.arange(9000) % 3).to_dict()["verdict"]
    assert (judged["status"], judged["p_value"]) == ("inconclusive", None)


def test_the_link_of_the_training_loss_is_audited_and_credited():
    y, p = draw(20_000)
    found = cb.audit(
        y, logit(p) / 2, scale="logit", trained_with="exponential", threshold=0.0
    ).to_dict()
    assert (found["verdict"]["status"], found["reading"]["helped"]) == ("calibrated", True)
    assert found["metrics"]["brier"]["value"] == approx(cb.brier_score(y, p))
    assert found["settings"]["trained_with"] == "exponential"
    with pytest.raises(ValueError, match="no probabilities"):
        cb.audit(y, logit(p), scale="raw", trained_with="hinge")


def test_names_from_the_data_cannot_steer_a_terminal():
    y, p = draw(200)
    assert "\x1b" not in str(cb.audit(y, p, by={"\x1b[2J": ["\x1b[31mred"] * 200}))


def test_rivals():
    y, p = draw(8000)
    noisy = expit(logit(p) + np.random.default_rng(1).normal(0, 0.7, 8000))
    result = cb.compare(y, {"noisy": noisy, "true": p}, cost_ratio=3)
    differences = result.to_dict()["differences"][0]["metrics"]
    assert (result.winner, result.to_dict()["judged_by"]) == ("true", "cost")
    paired = (y - p) ** 2 - (y - noisy) ** 2
    assert differences["brier"]["value"] == approx(paired.mean())
    assert differences["brier"]["z"] == approx(
        paired.mean() / paired.std() * np.sqrt(8000), rel=1e-3
    )
    costs = [np.mean(np.where(y, 3 * (s < 0.25), s >= 0.25)) for s in (p, noisy)]
    assert differences["cost"]["value"] == approx(costs[0] - costs[1])
    assert cb.compare(y, {"a": p, "b": p.copy()}).winner is None


def test_many_classes():
    random = np.random.default_rng(0)
    logits, classes = random.normal(0, 1.5, (30_000, 3)), ["red", "green", "blue"]
    labels = np.array(classes)[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)]
    right = cb.audit(labels, logits, scale="logit", classes=classes)
    assert (right.verdict, right.recommended) == ("calibrated", "none")
    wrong = cb.audit(labels, logits + np.array([0, 0.8, 0]), scale="logit", classes=classes)
    assert (wrong.verdict, wrong.recommended) == ("miscalibrated", "auto")
    assert wrong.to_dict()["classes"]["rows"][0]["name"] == "green"
