import re
import uuid
from datetime import timedelta

import pytest
import time_machine
from django.conf import settings
from django.core import mail
from django.db import OperationalError, transaction
from django.test import Client
from django.utils import timezone

from tests.protocols import alternating, as_csv, example
from tests.server.cast import Cast
from tests.server.conftest import workers
from trialmon.access.models import User
from trialmon.alerts.delivery import deliver
from trialmon.alerts.models import Email
from trialmon.looks.actions import rerun, unplanned_look
from trialmon.operations import probes, views
from trialmon.operations.heartbeats import beat
from trialmon.operations.watch import Watch

__all__ = ["workers"]
EVERY_PART = {"web", *settings.QUEUES, "sweeper"}


@pytest.fixture
def wait():
    with time_machine.travel(timezone.now().replace(microsecond=0), tick=False) as clock:
        yield lambda seconds: clock.shift(timedelta(seconds=seconds))


@pytest.fixture
def administrator():
    return User.objects.create_user("admin@example.org", is_administrator=True)


def page_for(user, path="/status/"):
    client = Client()
    client.force_login(user)
    return client.get(path)


def words_on(response):
    return " ".join(re.sub(r"<[^>]*>", " ", response.text.partition("<main")[2]).split())


def test_the_page_and_its_link_are_for_administrators(administrator, client):
    other = User.objects.create_user("other@example.org")
    assert [page_for(each).status_code for each in (administrator, other)] == [200, 404]
    assert ["/status/" in page_for(each, "/").text for each in (administrator, other)] == [1, 0]
    assert client.get("/status/").status_code == 302


def test_readiness_notices_a_silent_sweeper_and_a_lost_database(client, wait, monkeypatch):
    beat(uuid.uuid4(), EVERY_PART)
    assert client.get("/readyz").status_code == 200
    wait(61)
    beat(uuid.uuid4(), EVERY_PART - {"sweeper"})
    answer = client.get("/readyz")
    assert answer.status_code == 503
    assert answer.json() == {"database": True, "workers": True, "sweeper": False}

    def lost():
        raise OperationalError("password=hunter2")

    monkeypatch.setattr(views, "silent_parts", lost)
    assert client.get("/readyz").json() == {"database": False}
    assert client.get("/healthz").status_code == 200


def test_administrators_hear_once_of_a_silence_and_once_of_its_end(administrator, wait):
    running = EVERY_PART - {"looks", "mail", "sweeper"}
    watches = [Watch(lambda: running), Watch(lambda: ["web"])]

    def subjects_after(seconds):
        """No worker and no sweeper runs."""
        for _ in range(seconds // 10):
            wait(10)
            for watch in watches:
                watch.beat()
                watch.listen()
        return [each.subject for each in mail.outbox]

    assert subjects_after(60) == []
    silent = "[trialmon] No answer from the workers for looks and mail, and the sweeper"
    assert subjects_after(60) == [silent]
    assert mail.outbox[0].to == [administrator.email]
    running |= EVERY_PART
    assert subjects_after(30) == [silent, "[trialmon] Everything is running again"]


def test_a_queue_is_as_old_as_its_oldest_probe(administrator, wait, monkeypatch):
    sent = []
    monkeypatch.setattr(probes.answer, "apply_async", lambda args, queue: sent.append(args))
    for _ in range(36):
        probes.probe_queues()
        wait(10)
    beat(uuid.uuid4(), EVERY_PART)
    of_looks = [each for each in sent if each[0] == "looks"]
    assert len(of_looks) == 18
    page = words_on(page_for(administrator))
    assert "looks Stuck 6 minutes" in page
    assert "designs Running 6 minutes" in page
    probes.answer(*of_looks[8])
    assert "looks Running 3 minutes" in words_on(page_for(administrator))
    probes.answer(*of_looks[-1])
    probes.answer(*of_looks[0])
    assert "looks Running Under a minute" in words_on(page_for(administrator))


ROWS = alternating(new="1" * 40 + "0" * 10, standard="1" * 10 + "0" * 40)
OTHER = {"new": "standard", "standard": "new"}


def test_late_work_is_counted(administrator, workers, wait):
    cast = Cast.of(example("five-looks"))
    cast.upload(as_csv(ROWS))
    wait(601)
    assert "new data have waited for over 10 minutes 1" in words_on(page_for(administrator))
    while not cast.looks:
        workers.sent.popleft()()
    wait(601)
    assert "looks unfinished for over 10 minutes 1" in words_on(page_for(administrator))
    workers()
    assert "needs attention" not in words_on(page_for(administrator)).partition("Late and")[2]


def test_twins_give_the_same_page(administrator, workers, monkeypatch):
    """No mail leaves, and in the twin that shows harm, closed work is left undone as well."""
    monkeypatch.setattr(deliver, "delay", lambda: None)
    pages, emails = [], []
    with time_machine.travel(timezone.now(), tick=False) as clock:
        start = timezone.now()
        for swapped, signal in [(False, "success"), (True, "harm")]:
            clock.move_to(start)
            with transaction.atomic():
                cast = Cast.of(example("five-looks"))
                rows = [(who, OTHER[arm] if swapped else arm, y) for who, arm, y in ROWS]
                for some in (rows[:60], rows[60:]):
                    cast.upload(as_csv(some))
                    workers()
                assert cast.looks[-1].signal == signal
                if swapped:
                    rerun(member=cast.member(), look=cast.looks[-1], reason="To be sure")
                    workers()
                    unplanned_look(member=cast.member(), reason="Worried about harm")
                    cast.looks[-1].works.update(attempts=99)
                    workers.sent.clear()
                clock.shift(timedelta(hours=3))
                pages.append((words_on(page_for(administrator)), Client().get("/readyz").text))
                emails.append(Email.objects.filter(sent_at=None).count())
                transaction.set_rollback(True)
    assert emails[0] < emails[1]
    assert "The oldest for 3 hours" in pages[0][0]
    assert pages[0] == pages[1]
