import os
import secrets
import uuid

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.http import JsonResponse

from trialmon.operations.heartbeats import beat
from trialmon.operations.starting import refuse_plain_http_on, refuse_unsafe_start
from trialmon.site.environment import malformed
from trialmon.site.proxy import behind_a_proxy
from trialmon.site.start import prepare
from trialmon_analyses.problems import Refusal

HTTPS = "https://trials.example.org"


@pytest.fixture
def safe(db, settings):
    settings.SECRET_KEY = secrets.token_hex(32)
    refuse_unsafe_start(migrates=False)
    return settings


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"SECRET_KEY": "q8Zr1vXw0pLk"}, "SECRET_KEY: .*openssl rand"),
        ({"SECRET_KEY": "ab" * 40}, "SECRET_KEY"),
        ({"SECRET_KEY": "please-change-me-" + "0123456789" * 5}, "SECRET_KEY"),
        ({"SITE_URL": "http://trials.example.org"}, "TRIALMON_URL: .*proxy with TLS"),
        ({"SITE_URL": HTTPS}, "EMAIL_URL: .*left in files"),
        ({"EMAIL_HOST": "mail.example.org", "EMAIL_HOST_PASSWORD": "x"}, "EMAIL_URL: .*clear"),
    ],
)
def test_an_unsafe_setting_is_named(safe, changes, words):
    for name, value in changes.items():
        setattr(safe, name, value)
    with pytest.raises(Refusal, match=words):
        refuse_unsafe_start(migrates=True)


def test_sqlite_is_not_for_several_machines(safe, monkeypatch):
    monkeypatch.setattr(connection, "vendor", "sqlite")
    safe.REDIS_URL = "redis://queue.invalid/0"
    with pytest.raises(Refusal, match=r"REDIS_URL: .*cannot share SQLite"):
        refuse_unsafe_start(migrates=True)


def test_plain_http_stays_on_loopback(settings):
    for host in ("127.0.0.1", "::1", "localhost"):
        refuse_plain_http_on(host)
    for host in ("0.0.0.0", "::", ""):
        with pytest.raises(Refusal, match="--host"):
            refuse_plain_http_on(host)
    settings.SITE_URL = HTTPS
    refuse_plain_http_on("0.0.0.0")


def test_the_database_must_be_of_this_release(safe):
    recorder = MigrationRecorder(connection)
    recorder.record_unapplied("sessions", "0001_initial")
    refuse_unsafe_start(migrates=True)
    with pytest.raises(Refusal, match="trialmon manage migrate"):
        refuse_unsafe_start(migrates=False)
    recorder.record_applied("trials", "0999_later")
    with pytest.raises(Refusal, match="newer release"):
        refuse_unsafe_start(migrates=True)


def test_parts_must_share_their_key_and_their_broker(safe, tmp_path):
    safe.REDIS_URL = ""
    beat(uuid.uuid4(), ["looks"])
    refuse_unsafe_start(migrates=False)
    safe.DATA_FOLDER = tmp_path
    with pytest.raises(Refusal, match=r"REDIS_URL: .*looks on"):
        refuse_unsafe_start(migrates=False)
    safe.SECRET_KEY = secrets.token_hex(32)
    with pytest.raises(Refusal, match=r"SECRET_KEY: .*looks on"):
        refuse_unsafe_start(migrates=False)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("TRIALMON_PLUGIN_SECONDS", ["0.5", "30"], ["nan", "inf", "0", "-1", "30s"]),
        ("TRIALMON_DESIGN_PROCESSES", ["1"], ["0", "2.5", "two"]),
        ("TRIALMON_URL", [HTTPS + "/", "http://[::1]:80"], ["a.org", HTTPS + "/x", "https://a:b"]),
        (
            "DATABASE_URL",
            ["postgres://u:hunter2@h/d", "postgres:///d", "sqlite:////a/b"],
            ["mysql://u:hunter2@h/d", "postgres://u:hunter2#@h/d", "postgres://h"],
        ),
        ("REDIS_URL", ["rediss://:hunter2@h:1/0"], ["h:6379", "redis://h/zero", "redis://[h"]),
        ("EMAIL_URL", ["smtp+tls://u:hunter2@h:587"], ["consolemail://", "smtp://"]),
        ("TRIALMON_FROM_EMAIL", ["Unit <a@example.org>"], ["unit", "a@example.org\nBcc: b"]),
        ("TRIALMON_PROXY", ["10.0.0.5, fd00::/64"], ["*", "0.0.0.0/0", "proxy"]),
    ],
)
def test_a_malformed_setting_is_named_and_no_password_is_repeated(name, good, bad):
    assert not [problem for each in good for problem in malformed({name: each})]
    for each in bad:
        (problem,) = malformed({name: each})
        assert problem.place == name
        assert "hunter2" not in problem.cause


def test_the_data_folder_is_private(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TRIALMON_DATA": str(tmp_path), "REDIS_URL": ""})
    monkeypatch.setattr(os, "umask", id)
    tmp_path.chmod(0o755)
    prepare()
    (key,) = tmp_path.iterdir()
    assert (tmp_path.stat().st_mode | key.stat().st_mode) & 0o077 == 0
    tmp_path.chmod(0o750)
    with pytest.raises(Refusal, match=f"TRIALMON_DATA: .*chmod 700 {tmp_path}"):
        prepare()


@pytest.mark.parametrize(
    ("peer", "forwarded", "client", "secure"),
    [
        ("10.0.0.2", "192.0.2.7", "192.0.2.7", True),
        ("::ffff:10.0.0.2", "192.0.2.99, 192.0.2.7, 10.0.0.3", "192.0.2.7", True),
        ("10.0.0.2", "unknown", "10.0.0.2", True),
        ("192.0.2.7", "10.0.0.2", "192.0.2.7", False),
    ],
)
def test_only_the_proxy_is_believed(rf, settings, peer, forwarded, client, secure):
    settings.PROXY = "10.0.0.0/29"
    headers = {"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"}
    request = rf.get("/", REMOTE_ADDR=peer, headers=headers)
    behind_a_proxy(lambda _: JsonResponse({}))(request)
    assert (request.META["REMOTE_ADDR"], request.is_secure()) == (client, secure)
