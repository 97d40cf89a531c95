import os
from pathlib import Path

import pytest
from django.conf import settings

from tests.services import Postgres, Redis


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


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.initdb:
        pytest.skip("PostgreSQL's initdb is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def database_url(postgres):
    """An empty database on PostgreSQL. For another, call `postgres.new_database()`."""
    return postgres.new_database()


@pytest.fixture(scope="module")
def redis_url():
    if not Redis.program:
        pytest.skip("redis-server is not installed")
    with Redis() as server:
        yield server.url


def on_the_real_stack():
    return settings.SETTINGS_MODULE == "tests.stack.settings"


@pytest.fixture(scope="module")
def stack_settings(request):
    """The variables that put a real server on the stack that this run is of."""
    names = ("database_url", "redis_url") if on_the_real_stack() else ()
    return {name.upper(): request.getfixturevalue(name) for name in names}


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """pytest-django asks for this before it makes its database."""
    from trialmon.background.celery import app

    if not on_the_real_stack():
        yield
        return
    settings.DATABASES["default"]["PORT"] = request.getfixturevalue("postgres").port
    with Redis() as server:
        settings.REDIS_URL = app.conf.broker_url = server.url
        yield
