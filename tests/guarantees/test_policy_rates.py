"""A slice of `benchmarks/policies.py`. The bounds allow for the few trials."""

import pytest

pytest.importorskip("sklearn", reason="the benchmark's peer, scikit-learn, is not installed")
from benchmarks import policies, reporting


@pytest.mark.parametrize("rule", policies.RULES)
def test_policies_cost_little_more_than_the_best_rule(rule):
    shapes = (*policies.SMOOTH, *policies.ROUGH, *policies.UNSEEN)
    regrets = policies.regrets(rule, shapes, "tests", len(shapes), names=("Calibrant",))
    # One fit in some dozens is over 1%, where many rows share a risk near the break-even one.
    assert -1e-12 <= regrets.min() <= regrets.mean() < 0.005


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trial", "setting", "trials"),
    [
        (policies.intervals, ("20 clusters", "both", 2000), 25),
        (policies.grades, ("exposure weights", 4), 15),
        (policies.limits, ("plain",), 40),
    ],
)
def test_what_is_said_of_a_policy_holds(trial, setting, trials):
    rates = reporting.rates(trial, setting, "tests", trials)
    assert rates.pop("refused", 0) < 0.5
    assert min(rates.values()) >= 0.8
