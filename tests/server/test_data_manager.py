import re

import pytest
from django.core.exceptions import PermissionDenied

from tests.protocols import alternating, as_csv, example
from tests.server.cast import Cast
from tests.server.test_blinding import IDS_AND_TIMES, OTHER
from tests.server.uploading import Sent
from trialmon.enrolment.actions import randomise
from trialmon.exports.cuts import data_now
from trialmon.ledger.models import Enrolment
from trialmon.ledger.reading import Ledger
from trialmon.ledger.uploads import upload
from trialmon.looks.actions import declare_final, unplanned_look
from trialmon.trials.membership import add_member
from trialmon.trials.models import Trial
from trialmon_analyses.problems import Refusal

MANAGER = "data_manager"
ROWS = [
    (f"P{number}", arm, result)
    for number, (_, arm, result) in enumerate(
        alternating(new="1" * 40 + "0" * 10, standard="1" * 10 + "0" * 40)
    )
]
OUTCOMES = as_csv([(name, result) for name, _, result in ROWS], "participant,response")


def managed(*changes):
    cast = Cast.of(example("five-looks", *changes))
    add_member(member=cast.member(), email="manager@example.org", role=MANAGER)
    return cast


def send_list(cast, rows, reason=""):
    listed = as_csv([row[:2] for row in rows], "participant,arm")
    return Sent(cast, listed, kind="list").store(reason)


@pytest.mark.parametrize("list_first", [True, False])
def test_outcomes_and_the_list_are_joined_in_either_order(workers, list_first):
    cast, ahead = managed(), [(f"later-{n}", "new") for n in range(50)]
    steps = [
        lambda: send_list(cast, [*reversed(ROWS), *ahead]),
        lambda: Sent(cast, OUTCOMES, role=MANAGER).store(),
    ]
    for step in steps if list_first else reversed(steps):
        assert not cast.looks
        step()
        workers()
    [look] = cast.looks
    assert [(arm.events, arm.enrolled) for arm in look.cut.primary] == [(40, 50), (10, 50)]


def test_no_look_is_brought_on_while_anyone_has_no_arm(workers):
    cast = managed()
    send_list(cast, ROWS)
    extra = Sent(cast, OUTCOMES + b"\nunlisted,0", role=MANAGER)
    assert "The arm is missing for 1 participant." in extra.text
    extra.store()
    workers()
    assert not cast.looks
    assert [each.headline for each in cast.alerts()] == ["The arm is missing for 1 participant"]
    assert ">unlisted</a>" in cast.page("upload")
    send_list(cast, [("unlisted", "new")])
    workers()
    assert [look.known for look in cast.looks] == [101]


def test_a_look_that_the_statistician_holds_meanwhile_does_not_pass_over_them_silently(workers):
    cast = managed()
    cast.upload(as_csv(ROWS[:10]))
    upload(member=cast.member(MANAGER), data=OUTCOMES)
    assert unplanned_look(member=cast.member(), reason="Asked for").known == 10
    assert "missing for 90 participants" in cast.alerts("committee")[0].text


def test_a_final_look_waits_for_the_arms(workers):
    cast = managed()
    cast.upload(as_csv(ROWS[:10]))
    upload(member=cast.member(MANAGER), data=OUTCOMES)
    with pytest.raises(Refusal, match="no arm"):
        declare_final(member=cast.member(), reason="Funding ended")
    assert not cast.looks


def test_the_list_and_a_file_of_arms_must_agree():
    cast = managed()
    send_list(cast, [("P0", "standard")])
    with pytest.raises(Refusal, match="list has another arm"):
        cast.upload(b"participant,arm,response\nP0,new,1")
    upload(member=cast.member(MANAGER), data=b"participant,response\nP0,1")
    sent = Sent(cast, b"participant,arm\nP0,new", kind="list")
    assert sent.preview.changed_arms == 1
    sent.store("The list was wrong")
    assert list(Ledger(cast.trial).after(3).arm) == [0]


def test_the_statistician_can_say_that_arms_come_from_the_list():
    cast = managed()
    Sent(cast, OUTCOMES).answer({"Arm": "(from the list)"}).check().store()
    assert set(Enrolment.objects.values_list("arm", flat=True)) == {""}


@pytest.mark.parametrize("results", ["closed", "shared"])
def test_a_manager_cannot_tell_one_allocation_from_its_opposite(workers, results):
    seen = []
    for swapped in (False, True):
        cast = managed(("control =", f'results = "{results}"\ncontrol ='))
        send_list(cast, [(name, OTHER[arm] if swapped else arm) for name, arm, _ in ROWS])
        # The arms in the manager's files are right in one trial and wrong in the other.
        sent = Sent(cast, as_csv(ROWS), role=MANAGER)
        pages = [sent.text, sent.store().text]
        workers()
        faulty = as_csv([("P0", "new", 0), ("P0", "standard", 1), ("P1", "nwe", 7)])
        for data in (as_csv([("P0", "new", 0)]), faulty, as_csv(ROWS, "who,given,how")):
            pages.append(Sent(cast, data, role=MANAGER).text)
        assert not re.search(r"standard|nwe|given<", "".join(pages))
        pages += [
            cast.page(name, role=MANAGER) for name in ("dashboard", "participants", "history")
        ]
        pages.append(cast.page("participant", role=MANAGER, id="P0"))
        seen.append([re.sub(IDS_AND_TIMES, "", each[each.find("<main") :]) for each in pages])
        assert cast.client(MANAGER).get(cast.url("looks")).status_code == 403
    assert seen[0] == seen[1]


def test_a_manager_can_neither_send_a_list_nor_replay():
    cast = managed()
    for more in ({"kind": "list"}, {"replay": True}):
        with pytest.raises(PermissionDenied):
            upload(member=cast.member(MANAGER), data=as_csv(ROWS), **more)


def test_where_arms_are_drawn_here_a_managers_file_only_adds_outcomes():
    cast = managed()
    Trial.objects.filter(pk=cast.trial_id).update(randomises=True)
    randomise(member=cast.member("site"), participant="P0", eligible=True)
    with pytest.raises(Refusal, match="P1: Enrol this participant first"):
        upload(member=cast.member(MANAGER), data=b"participant,response\nP0,1\nP1,1")
    stored = upload(member=cast.member(MANAGER), data=b"participant,site,response\nP0,South,1")
    assert stored.summary == "1 new outcome."
    assert Enrolment.objects.get().site == "North"
    with pytest.raises(Refusal, match="takes no randomisation list"):
        cast.upload(b"participant,arm\nP0,new", kind="list")


def test_an_export_holds_back_nobody_who_has_no_arm():
    cast = managed()
    upload(member=cast.member(MANAGER), data=OUTCOMES)
    assert len(Ledger(cast.trial).after(1)) == 0
    assert len(data_now(cast.member())) == len(ROWS)
