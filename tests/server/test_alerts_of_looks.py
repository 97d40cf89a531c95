"""A look that is near, overdue or stuck."""

from datetime import UTC, date, datetime, timedelta

import pytest
import time_machine
from django.core import mail

from tests.protocols import as_csv, example, one_arm, treated
from tests.server.cast import Cast
from trialmon.alerts import concerns, delivery
from trialmon.alerts.models import Concern
from trialmon.background.sweeper import sweep
from trialmon.ledger.uploads import upload
from trialmon.looks import reminding
from trialmon.looks.watching import check_for_looks
from trialmon.trials.membership import add_member

WIDE = ("[10, 20, 40]", "[50, 100, 150]")
NEAR, OVERDUE = "A look is near", "A look is overdue"


@pytest.fixture
def wait(workers):
    with time_machine.travel(datetime(2030, 1, 1, 12, tzinfo=UTC)) as clock:

        def pass_time(*, working=True, **time):
            clock.shift(timedelta(**time))
            for _ in range(2):
                sweep()
                workers() if working else workers.sent.clear()

        yield pass_time


def told(cast, role="committee"):
    return [each.headline for each in cast.alerts(role) if each.headline.startswith(("A ", "New"))]


@pytest.mark.parametrize("count", ["outcomes", "events"])
def test_a_look_is_near_once_and_the_blinded_are_not_told_of_events(wait, count):
    cast = Cast.of(one_arm(WIDE, looks=f'count = "{count}"'))
    add_member(member=cast.member(), email="data@example.org", role="data_manager")
    for size, expected in [(44, []), (45, [NEAR]), (46, [NEAR])]:
        cast.upload(treated("1" * size))
        wait()
        assert told(cast) == expected
    assert told(cast, "data_manager") == [NEAR] * (count == "outcomes")
    assert told(cast, "sponsor") == []
    assert any("near" in each.subject + each.body for each in mail.outbox) == (count == "outcomes")


def test_a_look_on_a_date_is_near_and_then_overdue_while_it_waits_for_the_lock(wait):
    dates = ("[10, 20, 40]", "[2030-02-01, 2030-06-01, 2030-09-01]")
    cast = Cast.of(one_arm(dates, looks="confirm = true"))
    for days, expected in [(16, []), (1, [NEAR]), (14, [NEAR]), (1, [NEAR, OVERDUE])]:
        wait(days=days)
        assert told(cast) == expected
    wait(days=9)
    assert told(cast) == [NEAR, OVERDUE]
    assert "waits for the data lock" in cast.alerts("committee")[-1].text


@pytest.mark.parametrize("cause", ["data lock", "no arm"])
def test_a_look_that_is_held_up_for_three_days_is_overdue(wait, cause):
    if cause == "data lock":
        cast = Cast.of(one_arm(looks="confirm = true"))
        cast.upload(treated("1" * 10))
    else:
        cast = Cast.of(example("five-looks"))
        manager = add_member(member=cast.member(), email="data@example.org", role="data_manager")
        upload(member=manager, data=treated("1" * 10))
    for days, expected in [(0, []), (2, []), (1.1, [OVERDUE]), (9, [OVERDUE])]:
        wait(days=days)
        assert told(cast) == expected
    assert cause in cast.alerts("committee")[-1].text


def daily(size):
    rows = [(n, date(2030, 1, 1) + timedelta(n - 19), n % 2) for n in range(size)]
    return as_csv(rows, "participant,enrolled,response")


def test_the_forecast_says_when_a_look_is_near_and_when_it_is_long_passed(wait):
    cast = Cast.of(one_arm(WIDE))
    cast.upload(daily(20))
    wait()
    assert told(cast) == []
    wait(days=20)
    cast.upload(daily(40))
    wait()
    assert told(cast) == [NEAR]
    wait(days=20)
    assert told(cast) == [NEAR]
    wait(days=60)
    assert told(cast) == [NEAR, OVERDUE]


@pytest.mark.parametrize(
    ("started", "headline"),
    [(True, "A harm check is stuck"), (False, "New data have not been checked")],
)
def test_harm_that_is_not_being_checked_must_be_acknowledged(wait, started, headline):
    cast = Cast.of(one_arm(("[0.999, 0.99, 0.98] }", "0.98 }\nfrom = 4")))
    for size in (4, 5):
        cast.upload(treated("1" * size))
    if started:
        check_for_looks(cast.trial_id)
    for minutes, expected in [(20, []), (20, [headline]), (20, [headline])]:
        wait(minutes=minutes, working=False)
        assert told(cast) == expected
    assert Concern.objects.get().of_harm
    assert told(cast, "sponsor") == []


def test_an_idle_sweep_takes_no_query_for_each_trial(wait, django_assert_num_queries):

    for _ in range(3):
        Cast.of(one_arm())
    wait()
    with django_assert_num_queries(6):
        reminding.examine_next_looks()
        reminding.tell_of_stuck_looks()
        concerns.remind_of_concerns()
        delivery.send_to_administrators()
        delivery.retry_deliveries()
