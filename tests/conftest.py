import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def trial_data():
    """The folder of public trial data, which is not ours to ship."""
    if not (folder := os.environ.get("TRIALMON_TEST_DATA")):
        pytest.skip("TRIALMON_TEST_DATA does not name the folder of public trial data")
    return Path(folder)


@pytest.fixture
def outside_plugins(monkeypatch):
    """Puts the distribution in tests/outside on the path, as installing it would."""
    from trialmon_analyses.registry import installed

    monkeypatch.syspath_prepend(Path(__file__).with_name("outside"))
    installed.cache_clear()
    yield
    installed.cache_clear()
