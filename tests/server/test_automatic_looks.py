from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext
from scipy import stats

from tests.protocols import as_csv, one_arm, treated
from tests.server.cast import Cast
from trialmon.background.sweeper import sweep
from trialmon.ledger.reading import Ledger
from trialmon.looks import actions
from trialmon.looks.cuts import cut_for
from trialmon_analyses.problems import Refusal

HARM_FROM = ("[0.999, 0.99, 0.98] }", "0.98 }\nfrom = 4")


def test_one_outcome_short_of_a_look_there_is_no_probability_and_no_alert(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 9 + "."))
    workers()
    assert (cast.looks, cast.alerts()) == ([], [])
    assert "No look has been held yet" in cast.page("dashboard")


def test_a_look_starts_by_itself_and_keeps_its_provenance(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 10))
    workers()
    [look] = cast.looks
    assert (look.signal, look.batch, look.version.number) == ("success", 1, 1)
    assert look.metrics["rate.high"] == pytest.approx(1 - 0.5**11)
    assert "regions, from trialmon" in cast.page("look", look.public_id)
    assert "0.9995" in cast.alerts("committee")[0].text


def test_a_late_worker_cuts_at_the_batch_that_completed_the_look(workers):
    cast = Cast.of(one_arm())
    for size in (9, 10, 15, 21):
        cast.upload(treated("1" * size))
    workers()
    assert [(look.batch, look.place.count) for look in cast.looks] == [(2, 10), (4, 21)]
    assert cast.looks[1].place.earlier == (10,)


def test_passing_several_looks_gives_one_and_records_the_others_as_skipped(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("10" * 21))
    workers()
    [look] = cast.looks
    assert (look.place.count, look.signal) == (42, "inconclusive")
    assert "The looks at 10 and 20 outcomes were skipped." in cast.page("looks")


def test_a_confirmed_look_waits_for_the_lock_and_uses_all_known_then(workers):
    cast = Cast.of(one_arm(looks="confirm = true"))
    with pytest.raises(Refusal, match="No look is due"):
        actions.lock_data(member=cast.member())
    for size in (10, 12):
        cast.upload(treated("1" * size))
        workers()
    assert cast.looks == []
    assert [alert.headline for alert in cast.alerts()] == ["A look is due"]
    assert "lock the data" in cast.client().get("/").text
    cast.client().post(cast.url("lock-data"))
    workers()
    assert [(look.place.count, look.signal) for look in cast.looks] == [(12, "success")]


def test_the_sweeper_starts_a_look_when_the_windows_end_in_the_trials_time_zone(workers):
    with time_machine.travel(datetime(2030, 1, 1, 12, tzinfo=UTC)) as clock:
        cast = Cast.of(one_arm(trial='timezone = "Asia/Tokyo"', endpoint="window_days = 30"))
        cast.upload(
            as_csv([(n, "2030-01-01", 1) for n in range(10)], "participant,enrolled,response")
        )
        for moment, looks in [
            (datetime(2030, 1, 30, 14, 50, tzinfo=UTC), 0),
            (timedelta(minutes=20), 1),
        ]:
            clock.move_to(moment)
            sweep()
            workers()
            assert len(cast.looks) == looks


def test_the_sweeper_starts_a_look_planned_on_a_date(workers):
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC)) as clock:
        cast = Cast.of(one_arm(("[10, 20, 40]", "[2030-02-01, 2030-03-01, 2030-04-01]")))
        cast.upload(treated("1101"))
        clock.move_to(datetime(2030, 2, 1, tzinfo=UTC))
        sweep()
        workers()
    assert [(look.index, look.place.count) for look in cast.looks] == [(0, 4)]


def test_harm_is_checked_after_every_change_and_announced_once(workers):
    cast = Cast.of(one_arm(HARM_FROM))
    assert stats.beta.cdf(0.5, 1, 5) < 0.98 < stats.beta.cdf(0.5, 1, 6)
    for size in (3, 4):
        cast.upload(treated("0" * size))
        workers()
    assert [look.signal for look in cast.looks] == ["continue"]
    assert "No look has been held yet" in cast.page("dashboard")
    mail.outbox.clear()
    for size in (5, 6, 7):
        cast.upload(treated("0" * size))
    workers()
    assert [alert.headline for alert in cast.alerts()] == ["Harm check: Harm"]
    assert "stop for harm" in cast.page("dashboard", role="committee")
    assert cast.alerts("sponsor") == []
    assert {each.to[0] for each in mail.outbox} == {
        "statistician@example.org",
        "committee@example.org",
        "chair@example.org",
    }


def test_a_harm_signal_shows_the_counts_that_fired_it(workers):
    cast = Cast.of(one_arm(HARM_FROM, endpoint="window_days = 30"))
    today = cast.trial.protocol.today()
    rows = [(n, today, 0 if n < 9 else "") for n in range(10)]
    cast.upload(as_csv(rows, "participant,enrolled,response"))
    workers()
    for page in (cast.page("dashboard"), cast.page("look", cast.looks[0].public_id)):
        assert "stop for harm" in page
        assert "1 of 10" in page.partition("so far, among all enrolled")[2]


def test_a_replay_holds_every_look_and_sends_one_alert(workers):
    cast = Cast.of(one_arm())
    cast.upload(("response\n" + "1\n" * 12 + "0\n" * 13).encode(), replay=True)
    workers()
    assert [(look.place.count, look.signal) for look in cast.looks] == [
        (10, "success"),
        (20, "continue"),
    ]
    assert [alert.headline for alert in cast.alerts()] == ["Replay of 2 looks: Success"]
    assert len(cast.alerts("sponsor")) == 1
    for page in (cast.page("dashboard"), cast.page("looks")):
        assert "may not be the order of entry" in page
    assert "gave another signal: <strong>Success" in cast.page("dashboard")


def test_a_replay_needs_an_empty_trial_and_a_first_look():
    cast = Cast.of(one_arm())
    with pytest.raises(Refusal, match="nothing to replay"):
        cast.upload(treated("101"), replay=True)
    cast.upload(treated("101"))
    with pytest.raises(Refusal, match="already has data"):
        cast.upload(treated("10" * 10), replay=True)


def test_a_cut_comes_out_the_same_after_later_changes(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1" * 10 + "."))
    cast.upload(treated("0" * 25), reason="Recoded")
    workers()
    for look in cast.looks:
        assert cut_for(look, Ledger(cast.trial)).as_json() == look.cut.as_json()
    assert [look.signal for look in cast.looks] == ["success", "harm"]


def test_the_dashboard_makes_as_many_queries_for_twenty_looks_as_for_two(workers):
    every = [("at = [10, 20, 40]", "every = 5\nfinal = 200"), ("[0.999, 0.99, 0.95]", "0.999")]
    queries = []
    for looks in (2, 20):
        cast = Cast.of(one_arm(*every, ("[0.999, 0.99, 0.98]", "0.999")))
        cast.upload(treated("10101" * looks), replay=True)
        workers()
        client, url = cast.client(), cast.url("dashboard")
        with CaptureQueriesContext(connection) as made:
            assert f"Look {looks}" in client.get(url).text
        queries.append(len(made))
    assert queries[0] == queries[1]
