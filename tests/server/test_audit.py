import hashlib
import json
import random
from datetime import UTC, timedelta

import pytest
from django.db import transaction
from django.db.models import F

from tests.protocols import one_arm, treated, with_wayward
from tests.server.cast import Cast
from tests.server.tampering import sql, swap, unguard
from trialmon.access.models import User
from trialmon.audit.verifying import verify
from trialmon.cli.verify import check
from trialmon.ledger.models import Batch, Enrolment, Outcome
from trialmon.looks.actions import rerun, unplanned_look
from trialmon.looks.models import Look, Work
from trialmon.trials.chain import digest_of, head_for, payload_hash
from trialmon.trials.history import history_for
from trialmon.trials.membership import remove_member
from trialmon.trials.models import Event, Member, ProtocolVersion, Trial
from trialmon_analyses.problems import Refusal


@pytest.fixture
def cast(workers):
    cast = Cast.of(one_arm())
    cast.upload(treated("1101101110"))
    workers()
    cast.upload(treated("0101101110111.x"), reason="A slip.")
    unplanned_look(member=cast.member(), reason="Asked for.")
    workers()
    rerun(member=cast.member(), look=cast.looks[0], reason="Corrected.")
    remove_member(member=cast.member(), leaver=cast.member("site"))
    workers()
    return cast


@pytest.fixture
def unguarded(cast):
    with transaction.atomic():
        unguard(Event, Batch, Enrolment, Outcome, ProtocolVersion)
        yield cast
        transaction.set_rollback(True)


def problems(cast):
    return [str(each) for each in verify(Trial.objects.get(pk=cast.trial_id)).problems]


def entry(number):
    return Event.objects.filter(number=number)


def remove(row):
    sql(f"DELETE FROM {row._meta.db_table} WHERE id = %s", row.pk)


def test_an_untouched_trial_verifies_and_the_report_counts_nothing_closed(cast, capsys):
    assert check(None, None) == 0
    said = capsys.readouterr().out.replace(str(cast.trial.public_id), "")
    assert "every look came out the same" in " ".join(said.split())
    assert not any(each.isdigit() for each in said)


@pytest.mark.parametrize(
    "change",
    [
        {"summary": "Nothing happened."},
        {"actor": "sponsor@example.org"},
        {"at": F("at") + timedelta(microseconds=1)},
        {"detail": "Another reason."},
        {"salt": "0" * 32},
        {"is_view": True},
    ],
)
def test_an_altered_entry_is_named_and_no_other(unguarded, change):
    entry(8).update(**change)
    [problem] = problems(unguarded)
    assert problem.startswith("audit entry 8: ")


def test_any_removed_entry_is_named(unguarded):
    for each in list(Event.objects.all()):
        with transaction.atomic():
            remove(each)
            assert f"audit entry {each.number}: It has been removed." in problems(unguarded)
            transaction.set_rollback(True)


@pytest.mark.parametrize("column", ["id", "number"])
def test_reordered_entries_are_named(unguarded, column):
    swap(Event, column, *(getattr(entry(number).get(), column) for number in (7, 8)))
    assert any(each.startswith("audit entry 8: ") for each in problems(unguarded))


def test_any_cell_of_the_ledger_that_is_altered_is_named(unguarded):
    choose = random.Random(1).choice
    first = Batch.objects.earliest("number")
    changes = [
        (Outcome, {"value": 1 - F("value")}),
        (Outcome, {"state": F("state") + 1}),
        (Outcome, {"extra": 1e-300}),
        (Outcome, {"date": "2020-01-01"}),
        (Enrolment, {"site": "South"}),
        (Enrolment, {"in_error": True}),
        (Enrolment, {"groups": {"sex": "f"}}),
        (Batch, {"recorded_at": first.recorded_at - timedelta(days=1)}),
        (Batch, {"reason": "Another."}),
        (ProtocolVersion, {"text": one_arm(("0.95", "0.9"))}),
        (Look, {"signal": "futility"}),
        (Work, {"finding": {"analysis": "rate", "plugin": "regions"}}),
        (Member, {"role": "pharmacist"}),
    ]
    for table, change in changes:
        with transaction.atomic():
            row = choose(list(table.objects.order_by("id")))
            table.objects.filter(pk=row.pk).update(**change)
            [first_problem, *_] = problems(unguarded)
            assert first_problem.startswith(f"{table._meta.db_table} row {row.pk}")
            assert "It has been altered" in first_problem
            transaction.set_rollback(True)


def test_a_removed_outcome_is_named_with_the_looks_that_counted_it(unguarded):
    row = Outcome.objects.get(key="treated-3")
    remove(row)
    found = problems(unguarded)
    assert found[0].startswith(f"ledger_outcome row {row.pk}: It has been removed")
    assert [each.split(":")[0] for each in found[1:]] == [
        f"the look {look.public_id}" for look in unguarded.looks
    ]


def test_reordered_outcomes_are_named_by_their_participants(unguarded):
    swap(Outcome, "id", *(Outcome.objects.get(key=f"treated-{n}").pk for n in (4, 5)))
    found = problems(unguarded)
    assert "(participant treated-5): It has been altered or moved" in found[0]
    assert "(participant treated-4): It has been altered or moved" in found[1]


def test_a_member_let_in_behind_the_back_is_named(cast):
    intruder = User.objects.create_user("intruder@example.org")
    added = Member.objects.create(trial=cast.trial, user=intruder, role="committee")
    assert problems(cast) == [f"trials_member row {added.pk}: No audit entry records it."]
    added.delete()
    Member.objects.filter(role="site").update(ended_at=None)
    assert "It has been altered" in problems(cast)[0]


def test_only_a_printed_head_shows_a_trail_that_was_rewritten_whole(unguarded, capsys):
    heads = [head_for(unguarded.member(), closed) for closed in (True, False)]
    for head in heads:
        assert check(None, f" {head[:12].upper()} {head[12:24]}") == 0
    previous = previous_open = ""
    for each in Event.objects.order_by("number"):
        each.detail = each.detail.replace("A slip.", "No slip.")
        each.payload_hash = payload_hash(each, previous)
        previous = each.digest = digest_of(each, previous_open)
        previous_open = previous_open if each.closed else previous
        each.save()
    assert check(None, None) == 0
    for head in heads:
        assert check(None, head) == 1
    assert "No audit entry has this head" in capsys.readouterr().out
    with pytest.raises(Refusal, match="at least its first 20"):
        check(None, "abc")


def test_a_sponsor_can_follow_the_open_chain_by_the_documented_format(cast):
    sponsor, head = cast.member("sponsor"), ""
    for row in reversed(history_for(sponsor)):
        at = row.at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f+00:00")
        parts = [str(cast.trial.public_id), at, row.actor, row.summary, False]
        text = json.dumps([*parts, row.payload_hash, head], separators=(",", ":"))
        head = hashlib.sha256(text.encode()).hexdigest()
        assert head == row.digest
    assert head in cast.page("history", role="sponsor")
    unplanned_look(member=cast.member(), reason="A worry.")
    cast.page("dashboard", role="committee")
    assert head_for(sponsor, closed=False) == head != head_for(cast.member(), closed=True)


def test_a_look_with_a_failed_plugin_verifies(outside_plugins, workers):
    cast = Cast.of(with_wayward("raise"))
    cast.upload(treated("1101101"))
    workers()
    assert [look.signal for look in cast.looks] == ["not_evaluated"]
    assert problems(cast) == []


def views(cast):
    return list(cast.trial.events.filter(is_view=True).order_by("number").values_list("actor"))


def test_each_view_by_the_closed_circle_is_on_record(cast):
    for role in ("committee", "sponsor", "committee"):
        cast.page("dashboard", role=role)
    assert views(cast) == [("committee@example.org",)] * 2
    assert "committee@example.org</td><td>Viewed the page" in cast.page("history", views="")
    assert "Viewed" not in cast.page("history", role="sponsor", views="")


def test_a_page_that_refreshes_itself_is_a_new_view_only_after_a_change(cast):
    client, address = cast.client("committee"), cast.url("dashboard")
    for _ in range(3):
        client.get(address, headers={"Trialmon-Refresh": "1"})
    assert len(views(cast)) == 1
    unplanned_look(member=cast.member(), reason="A worry.")
    client.get(address, headers={"Trialmon-Refresh": "1"})
    assert len(views(cast)) == 2


def test_a_signal_on_the_home_page_is_on_record_once(cast):
    for _ in range(2):
        cast.client("committee").get("/")
    assert cast.trial.events.filter(summary__contains="in the list of trials").count() == 1
