"""A quick part of benchmarks/censoring.py."""

import numpy as np
import pytest

import calibrant as cb
from benchmarks.reporting import seeded
from benchmarks.timed_worlds import draw


@pytest.mark.long
@pytest.mark.parametrize("design", ["plain", "weights", "case-cohort", "clusters"])
def test_standard_errors_match_the_scatter(design):
    """Weights that are taken as known make that of the event rate about a fifth too large."""
    random, found = seeded("censored errors", design), []
    for _ in range(300):
        rows, options = draw(random, 1500, censoring="late", share=0.5), {}
        if design == "weights":
            options = {"sample_weight": random.lognormal(0, 0.6, 1500)}
        if design == "case-cohort":
            is_case = (rows.event == 1) & (rows.time <= 12)
            options = {"sample_weight": np.where(is_case, 1, 2 * (random.random(1500) < 0.5))}
        if design == "clusters":
            options = {"cluster": random.integers(100, size=1500)}
        intervals = (
            cb.interval(metric, rows.event, rows.risk, **rows.timing, **options)
            for metric in (cb.event_rate, cb.observed_expected, cb.brier_skill)
        )
        found.append([(each.value, (each.high - each.low) / 3.92) for each in intervals])
    values, errors = np.transpose(found, (2, 1, 0))
    assert errors.mean(axis=1) == pytest.approx(1.03 * values.std(axis=1), rel=0.11)


@pytest.mark.parametrize("censoring", ["uniform", "by score", "by group"])
def test_a_right_model_is_seldom_failed_and_a_wrong_one_is(censoring):
    random, verdicts = seeded("censored verdicts", censoring), []
    for _ in range(20):
        rows = draw(random, 4000, censoring=censoring, share=0.55)
        models = {"right": rows.risk, "wrong": rows.risk**1.5}
        result = cb.compare(rows.event, models, n_resamples=20, **rows.timing)
        verdicts.append([result.models[name].verdict == "miscalibrated" for name in models])
    right, wrong = np.sum(verdicts, axis=0)
    assert right <= 1
    assert wrong >= 19
