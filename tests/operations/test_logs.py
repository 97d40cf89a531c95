import logging
import sys
import warnings

import pytest
from celery.app.trace import build_tracer
from django.conf import settings
from django.db import Error, connection, transaction
from django.test import Client
from django.urls import reverse

from trialmon.access.models import User
from trialmon.access.passwords import password_path
from trialmon.background.celery import app
from trialmon.site.logs import Formatter

# Not written out, since a traceback shows lines of source.
SECRET = "-".join(["P", "0417"])


@pytest.fixture
def logged(caplog):
    assert settings.LOGGING["formatters"]["plain"]["()"] == "trialmon.site.logs.Formatter"
    caplog.handler.setFormatter(Formatter())
    yield caplog
    assert "0417" not in "".join(map(Formatter().format, caplog.get_records("call")))


def fail(*_, **__):
    try:
        raise KeyError(SECRET)
    except KeyError as error:
        error.add_note(SECRET)
        raise ExceptionGroup(SECRET, [OSError(28, SECRET, SECRET)]) from error


def test_an_error_is_its_type_and_its_frames(logged):
    try:
        fail()
    except ExceptionGroup as error:
        logging.getLogger("trialmon.any").exception("Upload %s failed (%r).", 12, error)
    for words in ["Upload 12 failed (ExceptionGroup).", "in fail", "\nKeyError\n", "No space left"]:
        assert words in logged.text


@pytest.mark.parametrize("name", ["trialmon.any", "trialmon_plugins.any", "waitress"])
def test_text_that_is_made_at_run_time_is_withheld(logged, name):
    log = logging.getLogger(name)
    log.error(f"About {SECRET}")
    log.error({"participant": SECRET})
    log.error("About %s, at %.4f and %r, 5%%", SECRET, 0.0417, [SECRET])
    log.error("About %(who)s", {"who": SECRET})
    assert "About …, at … and …, 5%" in logged.text
    assert logged.text.count("test_logs.py, line") == 2


def test_a_warning_is_its_kind_and_its_place(logged):
    text = warnings.formatwarning(SECRET, UserWarning, "/plugin.py", 7)
    logging.getLogger("py.warnings").warning(text)
    assert "/plugin.py:7: UserWarning" in logged.text


def test_a_request_is_its_route(logged, db, monkeypatch):
    path = password_path(User.objects.create_user("someone@example.org"))
    monkeypatch.setattr("django.contrib.auth.views.PasswordResetConfirmView.get_user", fail)
    client = Client(raise_request_exception=False)
    route = client.get(path, {"participant": SECRET}).resolver_match.view_name
    client.get(f"/{SECRET}/", headers={"Host": SECRET})
    Client(enforce_csrf_checks=True).post(reverse("sign-in"), headers={"Origin": SECRET})
    assert f"GET to {route}: status 500" in logged.text
    assert "DisallowedHost" in logged.text
    assert "POST to sign-in: status 403" in logged.text
    assert path.split("/")[-2] not in logged.text


def test_a_database_error_quotes_no_row(logged, db):
    with pytest.raises(Error, match=SECRET) as raised, transaction.atomic():
        connection.cursor().execute(f'SELECT * FROM "{SECRET}"')
    logging.getLogger("trialmon.any").error("It failed.", exc_info=raised.value)
    assert "django.db.utils." in logged.text


def test_a_failed_task_is_its_name_and_its_frames(logged, db, monkeypatch):
    task = app.tasks["trialmon.operations.probes.answer"]
    monkeypatch.setattr(task, "run", fail)
    # Django's hooks would close the test's connection.
    monkeypatch.setattr(sys.modules["celery.fixups.django"].DjangoWorkerFixup, "close_database", id)
    build_tracer(task.name, task, app=app)("id", [SECRET], {}, {})
    assert "Task trialmon.operations.probes.answer" in logged.text
    assert "in fail" in logged.text
