"""A slice of `benchmarks/evidence.py`. The bounds allow for the few trials."""

import pytest

from benchmarks import evidence, reporting

TESTS = ("test", "cell", "false winner", "not to mend")


@pytest.mark.long
@pytest.mark.parametrize(
    ("trial", "setting", "trials"),
    [
        (evidence.drift, ("plain", 1500, 0), 60),
        (evidence.drift, ("20 clusters", 1500, 0.4), 60),
        (evidence.centres, (10, 2500, 0.3), 40),
        (evidence.migration, ("20 clusters", 2000), 150),
        (evidence.portfolio, (20, 0), 60),
        (evidence.classes, ("exposure weights", 3, 600), 60),
    ],
)
def test_intervals_cover_and_tests_keep_their_level(trial, setting, trials):
    rates = reporting.rates(trial, setting, "tests", trials)
    rates.pop("ECB's AUC test", None)  # by its definition it rejects too often
    assert rates
    for name, rate in rates.items():
        assert rate <= 0.14 if any(word in name for word in TESTS) else rate >= 0.85, name
