"""Acknowledgement, reminders and escalation, and what stays inside the closed circle."""

import smtplib
from datetime import timedelta
from threading import Event

import pytest
import time_machine
from django.core import mail
from django.core.mail.backends import locmem, smtp
from django.utils import timezone

from tests.protocols import one_arm, treated
from tests.server.cast import Cast
from tests.server.receivers import administrator
from trialmon.alerts import delivery
from trialmon.alerts.delivery import undelivered
from trialmon.alerts.models import Concern, Email
from trialmon.alerts.raising import Message, alert, email_administrators
from trialmon.background.sweeper import sweep
from trialmon.looks import computing
from trialmon.looks.actions import rerun, safety_look, unplanned_look
from trialmon.looks.gate import held_for, held_looks, is_busy
from trialmon.looks.watching import check_for_looks
from trialmon.trials.actions import change_state
from trialmon.trials.history import history_for
from trialmon.trials.models import Trial
from trialmon_analyses.monitoring.finding import failed

HARM_FROM = ("[0.999, 0.99, 0.98] }", "0.98 }\nfrom = 4")
CIRCLE = {"statistician", "committee", "chair"}
NEWS = Message("News", "Some news.")


def written_to():
    roles = {each.to[0].partition("@")[0] for each in mail.outbox}
    mail.outbox.clear()
    return roles


def trial(workers, protocol=None):
    cast = Cast.of(protocol or one_arm(HARM_FROM))
    workers()
    mail.outbox.clear()
    return cast


def harmed(workers, protocol=None):
    cast = trial(workers, protocol)
    cast.upload(treated("0" * 6))
    workers()
    return cast


def failing_mail(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(locmem.EmailBackend, "send_messages", fail)


@pytest.mark.parametrize("results", ["closed", "shared"])
def test_harm_is_escalated_within_the_circle_until_it_is_acknowledged(workers, later, results):
    cast = harmed(workers, one_arm(HARM_FROM, trial=f'results = "{results}"'))
    assert written_to() == CIRCLE | ({"sponsor", "site"} if results == "shared" else set())
    open_trail, told = list(history_for(cast.member("sponsor"))), {}
    for hour in range(1, 13):
        later()
        assert not any("Harm" in each.subject + each.body for each in mail.outbox)
        if roles := written_to():
            told[hour] = roles
    assert told == {1: {"statistician"}, 2: {"statistician"}, 4: CIRCLE, 8: CIRCLE, 12: CIRCLE}
    assert [each.headline for each in cast.alerts("chair") if each.signal] == [
        "Escalated: Harm check: Harm"
    ]
    url = cast.url("acknowledge", Concern.objects.get().public_id)
    assert cast.client("sponsor").post(url).status_code == 403
    assert "cknowledge" not in cast.page("members", role="sponsor")
    assert url in cast.page("dashboard", role="chair")
    for _ in range(2):
        cast.client("chair").post(url)
    for _ in range(5):
        later()
    assert written_to() == set()
    assert url not in cast.page("dashboard")
    assert "Acknowledged by chair@example.org" in cast.client().get("/alerts/").text
    assert cast.trial.events.filter(summary__startswith="Acknowledged").count() == 1
    assert list(history_for(cast.member("sponsor"))) == open_trail


def test_reading_is_not_acknowledging(workers, later):
    cast = harmed(workers)
    written_to()
    cast.client().post(f"/alerts/{cast.alerts()[-1].public_id}/")
    cast.client("chair").post("/alerts/read/")
    later()
    assert written_to() == {"statistician"}
    assert cast.alerts()[-1].read_at is None


def test_a_harm_check_that_fails_is_escalated_too(workers, later, monkeypatch):
    monkeypatch.setattr(computing, "find", lambda protocol, name, *_: failed(protocol, name, "no"))
    cast = harmed(workers)
    for _ in range(4):
        later()
    assert cast.alerts("chair")[-1].headline == "Escalated: Harm check: Not evaluated"


def test_success_brings_reminders_until_the_trial_stops_and_no_escalation(workers):
    with time_machine.travel(timezone.now()) as clock:
        cast, told = trial(workers, one_arm()), {}
        cast.upload(treated("1" * 10))
        workers()
        for day in range(1, 23):
            if day == 15:
                change_state(member=cast.member(), change="stop", reason="Success")
                workers()
            mail.outbox.clear()
            clock.shift(timedelta(days=1, minutes=1))
            sweep()
            workers()
            if roles := written_to():
                told[day] = roles
    assert told == {day: {"statistician"} for day in (1, 3, 7, 14)}


def test_a_replay_asks_for_no_acknowledgement(workers):
    cast = trial(workers, one_arm())
    cast.upload(("response\n" + "0\n" * 20).encode(), replay=True)
    workers()
    assert (cast.alerts()[-1].signal, Concern.objects.count()) == ("harm", 0)


def test_the_blinded_learn_all_that_they_will_before_a_look_is_computed(workers):
    cast = trial(workers, one_arm())
    cast.upload(treated("1" * 10))
    check_for_looks(cast.trial_id)

    def known():
        sponsor = cast.member("sponsor")
        emails = Email.objects.filter(to=sponsor.user.email).count()
        return cast.alerts("sponsor"), emails, held_for(sponsor), is_busy(sponsor)

    before = known()
    assert before[0][-1].headline == "A look has been held"
    assert (list(before[2]), before[3], is_busy(cast.member())) == ([0], False, True)
    workers()
    assert known() == before
    cast.upload(treated("1" * 8 + ".."), reason="Two were entered too soon")
    workers()
    rerun(member=cast.member(), look=cast.looks[0], reason="Corrected")
    unplanned_look(member=cast.member(), reason="Worried")
    safety_look(member=cast.member(), reason="Worried")
    assert known() == before
    assert (held_for(cast.member()), held_looks(cast.trial)) == ({}, before[2])
    workers()
    cast.upload(treated("1" * 10), reason="Now they are in")
    workers()
    assert [look.index for look in cast.looks if look.kind == "planned"] == [0, 0]
    assert known() == before


def test_an_open_email_waits_for_no_closed_one(workers, monkeypatch):
    cast, arrived, waited = trial(workers), Event(), []

    def send(_, messages):
        if messages[0].to == ["sponsor@example.org"]:
            arrived.set()
        else:
            waited.append(arrived.wait(5))

    monkeypatch.setattr(locmem.EmailBackend, "send_messages", send)
    alert([cast.member(role) for role in (*CIRCLE, "sponsor")], NEWS, "/")
    workers()
    assert waited == [True] * 3


@pytest.mark.parametrize(
    "error", [ConnectionRefusedError(), smtplib.SMTPDataError(550, b""), RuntimeError()]
)
def test_closed_mail_that_fails_shows_in_no_log_and_no_count(
    workers, later, monkeypatch, caplog, error
):
    cast, quiet = trial(workers), undelivered()
    failing_mail(monkeypatch, error)
    cast.upload(treated("0" * 6))
    workers()
    monkeypatch.setattr(delivery.deliver, "delay", lambda: 1 / 0)
    later()
    assert Email.objects.filter(sent_at=None, attempts=1).exists()
    assert (caplog.text, undelivered()) == ("", quiet)


@pytest.mark.parametrize(
    ("error", "passes"),
    [
        (TimeoutError(), True),
        (smtplib.SMTPAuthenticationError(535, b""), True),
        (smtplib.SMTPRecipientsRefused({"a": (450, b"")}), True),
        (smtplib.SMTPRecipientsRefused({"a": (550, b"")}), False),
    ],
)
def test_open_mail_that_fails_is_shown_and_tried_again_if_the_fault_may_pass(
    workers, later, monkeypatch, caplog, error, passes
):
    cast = trial(workers)
    with monkeypatch.context() as down:
        failing_mail(down, error)
        alert([cast.member("sponsor")], NEWS, "/")
        later()
    backlog = undelivered().mail
    assert (backlog.is_flowing, backlog.given_up) == (not passes, not passes)
    assert "An email was not delivered" in caplog.text
    later()
    name = Email.objects.latest("id").public_id
    ids = [each.extra_headers["Message-ID"] for each in mail.outbox]
    assert ids == [f"<{name}@127.0.0.1>"] * passes


def test_a_dead_mail_server_shows_though_no_message_waits(later, settings, monkeypatch):
    def refuse(_):
        raise ConnectionRefusedError

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    flowing = []
    for answer in (lambda _: True, refuse, refuse, lambda _: True):
        monkeypatch.setattr(smtp.EmailBackend, "open", answer)
        later()
        flowing.append(undelivered().mail.is_flowing)
    assert flowing == [True, True, False, True]


def test_administrators_are_written_to_with_no_worker():
    administrator()
    email_administrators("Silent\r\nBcc: x@example.org =?utf-8?q?a?=", "The workers are silent.")
    sweep()
    [sent] = mail.outbox
    assert sent.recipients() == ["admin@example.org"]
    assert sent.subject == "[trialmon] Silent Bcc: x@example.org = ?utf-8?q?a?="


def test_a_trial_that_needs_a_second_factor_hides_its_alerts_from_those_without(workers):
    cast = harmed(workers)
    assert "Harm check" in cast.client("chair").get("/alerts/").text
    Trial.objects.update(requires_second_factor=True)
    assert "Harm check" not in cast.client("chair").get("/alerts/").text


def test_each_signal_in_the_list_of_alerts_is_recorded_once(workers):
    cast = harmed(workers)
    cast.upload(treated("0" * 10))
    workers()
    for role in ("chair", "chair", "sponsor"):
        cast.client(role).get("/alerts/")
    seen = cast.trial.events.filter(summary__contains="list of alerts")
    assert [each.actor for each in seen] == ["chair@example.org"] * 2
