"""Lost messages, lost workers and a mail server that is down."""

import pytest
from django.core import mail

from tests.protocols import one_arm, treated, with_wayward
from tests.server.cast import Cast
from trialmon.looks import computing
from trialmon.looks.models import Work
from trialmon.looks.watching import Watcher, check_for_looks


@pytest.fixture
def cast(workers):
    cast = Cast.of(one_arm())
    workers()
    mail.outbox.clear()
    cast.upload(treated("1" * 10))
    return cast


@pytest.mark.parametrize("delivered", range(3))
def test_the_sweeper_makes_up_for_a_lost_message(cast, workers, later, delivered):
    for _ in range(delivered):
        workers.sent.popleft()()
    workers.sent.clear()
    later()
    assert [look.signal for look in cast.looks] == ["success"]
    # An hour's delay is itself an alert, to the three in the closed circle.
    assert [each.signal for each in cast.alerts()] == ["not_evaluated", "success"]
    assert len(mail.outbox) == 3 + 5


def test_a_task_delivered_twice_acts_once(cast, workers):
    while workers.sent:
        send = workers.sent.popleft()
        send()
        send()
    assert (len(cast.looks), len(cast.alerts()), len(mail.outbox)) == (1, 1, 5)


def test_of_two_reviews_that_overlap_one_is_stored(cast):
    reviews = [Watcher(cast.trial_id), Watcher(cast.trial_id)]
    assert all(review.catch_up() for review in reviews)
    assert [review.store() for review in reviews] == [True, False]
    assert len(cast.looks) == 1


def test_work_that_always_kills_its_worker_ends_as_not_evaluated(cast, workers, later, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(computing, "isolated", die)
    check_for_looks(cast.trial_id)
    workers.sent.clear()
    for _ in range(computing.MOST_ATTEMPTS):
        with pytest.raises(SystemExit):
            later()
    later()
    assert Work.objects.get().done
    assert cast.looks[0].signal == "not_evaluated"
    assert "its worker was lost" in cast.page("dashboard")


@pytest.mark.usefixtures("outside_plugins")
def test_a_plugin_that_raises_is_named_in_the_alert_and_the_others_are_shown(workers):
    cast = Cast.of(with_wayward("raise"))
    cast.upload(treated("1110000"))
    workers()
    assert '"wayward"' in cast.alerts()[0].text
    assert "0.3633" in cast.page("dashboard")


def test_an_email_is_tried_until_it_is_sent(cast, workers, later, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    with monkeypatch.context() as down:
        down.setattr("django.core.mail.backends.locmem.EmailBackend.send_messages", refuse)
        workers()
        later()
    assert mail.outbox == []
    later()
    later()
    assert len(mail.outbox) == 5
