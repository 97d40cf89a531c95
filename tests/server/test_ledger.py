import random
from datetime import date

import pytest
from django.db import IntegrityError, transaction

from tests.protocols import as_csv, one_arm, treated
from tests.server.cast import Cast
from trialmon.ledger import actions
from trialmon.ledger.models import Batch, Enrolment, Outcome
from trialmon.ledger.reading import Ledger
from trialmon.trials.actions import change_state
from trialmon.trials.models import Event, ProtocolVersion
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.problems import Refusal

TOTALS = one_arm(trial='entry = "totals"')


def outcome(cast, name, state, value=0.0, **more):
    given = {"participant": name, "endpoint": "response", "state": state, "value": value}
    return actions.record_outcome(member=cast.member(), **given, **more)


def totals(cast, day, yes, no, reason=""):
    given = {"day": day, "response-0-yes": yes, "response-0-no": no, "reason": reason}
    return cast.client().post(cast.url("totals"), given, follow=True).text


@pytest.mark.parametrize("table", [Batch, Enrolment, Outcome, Event, ProtocolVersion])
def test_the_database_refuses_to_change_or_delete_a_row(table):
    cast = Cast.of(one_arm())
    cast.upload(treated("1"))
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        table.objects.update(trial=cast.trial)
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        table.objects.all()._raw_delete("default")


def test_ids_that_lost_their_zeros_are_not_enrolled_again():
    cast = Cast.of(one_arm())
    cast.upload(b"participant,response\n007,1\nP-1,1\n")
    with pytest.raises(Refusal, match='looks like "007"'):
        cast.upload(b"participant,response\n7,1\n")
    with pytest.raises(Refusal, match="leading zeros"):
        actions.enrol(member=cast.member(), participant="7", arm="treated")
    assert not cast.upload(b"participant,response\np-1,1\n").rows


def test_correcting_an_outcome_takes_a_reason_and_keeps_the_old_row():
    cast = Cast.of(one_arm())
    cast.upload(treated("."))
    outcome(cast, "treated-1", State.KNOWN, 1.0)
    with pytest.raises(Refusal, match="Give a reason"):
        outcome(cast, "treated-1", State.LOST)
    outcome(cast, "treated-1", State.LOST, reason="Moved away")
    old, new = Outcome.objects.order_by("id")
    assert (new.supersedes, new.batch.reason) == (old, "Moved away")
    page = cast.page("participant", id="treated-1")
    assert "Response: yes" in page
    assert "Response: lost" in page


def test_an_outcome_cannot_be_dated_before_enrolment_or_in_the_future():
    cast = Cast.of(one_arm())
    cast.upload(b"participant,enrolled,response\na,2024-05-01,\n")
    for day, words in [(date(2024, 4, 30), "before enrolment"), (date(2999, 1, 1), "future")]:
        with pytest.raises(Refusal, match=words):
            outcome(cast, "a", State.KNOWN, day=day)


def test_a_stopped_trial_takes_outcomes_but_no_enrolment():
    cast = Cast.of(one_arm())
    actions.enrol(member=cast.member(), participant="a", arm="treated")
    with pytest.raises(Refusal, match="already enrolled"):
        actions.enrol(member=cast.member(), participant="A", arm="treated")
    change_state(member=cast.member(), change="stop", reason="On the committee's advice")
    assert outcome(cast, "a", State.KNOWN, 1.0).rows
    with pytest.raises(Refusal, match="stopped"):
        actions.enrol(member=cast.member(), participant="b", arm="treated")


def test_a_draft_takes_no_data():
    with pytest.raises(Refusal, match="Lock the protocol"):
        Cast.of(one_arm(), lock=False).upload(treated("1"))


def test_totals_that_fall_need_a_reason(workers):
    cast = Cast.of(TOTALS)
    totals(cast, "2024-01-01", 6, 2)
    assert "6 becomes 5" in totals(cast, "2024-02-01", 5, 5)
    assert cast.trial.batches == 1
    totals(cast, "2024-02-01", 5, 5, reason="One response was not confirmed")
    totals(cast, "2024-03-01", 7, 5)
    workers()
    assert cast.trial.batches == 3
    assert [look.metrics["rate.high"] for look in cast.looks] == [pytest.approx(0.5)]


def test_a_trial_never_mixes_totals_and_participants():
    by_totals, by_rows = Cast.of(TOTALS), Cast.of(one_arm())
    assert by_totals.client().get(by_totals.url("record-enrolment")).status_code == 403
    assert by_rows.client().get(by_rows.url("totals")).status_code == 403


def test_the_ledger_after_each_batch_is_what_had_been_recorded_by_then():
    cast, chance, truth, snapshots = Cast.of(one_arm()), random.Random(4), {}, {}
    for _ in range(30):
        changes = {f"p{chance.randrange(12)}": chance.choice(["1", "0", "", "lost"]) for _ in "abc"}
        cast.upload(as_csv(changes.items(), "participant,response"), reason="Any")
        truth |= changes
        snapshots[cast.trial.batches] = dict(truth)
    ledger = Ledger(cast.trial)
    for batch, expected in snapshots.items():
        found = ledger.after(batch)
        each = found.outcomes["response"]
        words = [["", f"{v:.0f}", "lost"][s] for s, v in zip(each.state, each.value, strict=True)]
        assert dict(zip(found.ids, words, strict=True)) == expected
