import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Collecting among the objects of thousands of tests and of large libraries takes long.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the tests that CI runs")
    parser.addoption("--long", action="store_true", help="run every case of every test")


def pytest_collection_modifyitems(config, items):
    """With the slow tests comes the first case of each long one that has several."""
    if config.getoption("--long"):
        return
    kept, left, seen = [], [], set()
    for item in items:
        test, has_cases, _ = item.nodeid.partition("[")
        is_long, is_slow = map(item.get_closest_marker, ("long", "slow"))
        is_in_ci = not is_long or (has_cases and test not in seen)
        is_kept = is_in_ci if config.getoption("--slow") else not (is_long or is_slow)
        (kept if is_kept else left).append(item)
        seen.add(test)
    config.hook.pytest_deselected(items=left)
    items[:] = kept


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where everything is meant to be installed, a skip is a failure."""
    report = yield
    # scikit-learn skips those of its own checks that are for other array libraries.
    is_ours = not item.name.startswith("test_estimator_checks")
    if os.environ.get("CALIBRANT_SKIP_NOTHING") and report.skipped and is_ours:
        report.outcome, report.longrepr = "failed", f"Not run: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the published data sets are not in ../shared/data")
    return SHARED / "data"
