"""`plan_validation`, against samples of the size that it plans."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit, ndtri

import calibrant as cb
from calibrant.cli import main


def sample(rows, random, rate=0.2, auc=0.75):
    spread, events = np.sqrt(2) * ndtri(auc), random.random(rows) < rate
    return events, expit(
        logit(rate) + spread * (random.normal(size=rows) + spread * (events - 0.5))
    )


def test_the_planned_rows_give_intervals_of_the_planned_width():
    needs = cb.plan_validation(0.2, 0.75, slope_width=0.1, auc_width=0.02, threshold=0.3).needs
    random = np.random.default_rng(0)
    for name, width in (("slope", 0.1), ("roc_auc", 0.02)):
        found = cb.interval(name, *sample(needs[name].rows, random))
        assert found.high - found.low == approx(width, rel=0.08)
    curves = [
        cb.decision_curve(*sample(needs["net_benefit"].rows, random), [0.3]) for _ in range(300)
    ]
    standardised = [curve.net_benefit[0] / (0.3 + 0.7 * curve.treat_all[0]) for curve in curves]
    assert 2 * 1.96 * np.std(standardised) == approx(0.2, rel=0.12)


def test_the_command_gives_the_plan_and_its_report(tmp_path, capsys):
    plan = cb.plan_validation(0.3, 0.7, log_odds=(-1, 0.8), tolerance=0.2)
    assert main([*plan.repeat.command.split()[1:], "--json"]) == 0
    (tmp_path / "plan.json").write_text(printed := capsys.readouterr().out)
    assert json.loads(printed) == plan.to_dict()
    assert main(["report", str(tmp_path / "plan.json")]) == 0
    assert f"{plan.rows_for_verdict:,}" in (tmp_path / "plan.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((5, 0.8), {}, "event_rate must be"),
        ((None, 0.8), {}, "event_rate must be"),
        ((0.1, 0.5), {}, "auc must be"),
        ((0.1, 0.8), {"log_odds": (1, -1)}, "second of log_odds"),
        ((0.1, 0.8), {"log_odds": 1}, "two numbers"),
        ((0.1, 0.8), {"log_odds": (0, 1), "risk_beta": (1, 1)}, "does not apply"),
        ((0.1, 0.8), {"sensitivity": 0.8, "specificity": 0.8}, "without threshold"),
        ((0.1, 0.8), {"threshold": 0.1, "sensitivity": 0.8}, "both"),
    ],
)
def test_bad_assumptions_are_refused(arguments, options, cause):
    with pytest.raises(cb.InputError, match=cause):
        cb.plan_validation(*arguments, **options)


def test_a_spread_at_odds_with_the_event_rate_is_named_and_does_not_shrink_the_verdict():
    plan = cb.plan_validation(0.05, 0.78, log_odds=(0, 1))
    assert "an event rate of 50%" in plan.sentence
    assert plan.rows_for_verdict > 25_000
