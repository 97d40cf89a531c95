"""Invitations, the chair, and the record of who has been unblinded."""

import pytest
from django.db import IntegrityError, transaction
from django.test import Client

from tests.protocols import edited, one_arm, treated
from tests.server.accounts import choose_password, letters
from tests.server.cast import Cast
from tests.server.sites import enrol, protocol, trial_of
from trialmon.audit.rows import altered_rows
from trialmon.editor.amending import amend_protocol
from trialmon.enrolment.actions import break_code
from trialmon.trials.actions import change_state
from trialmon.trials.membership import add_member, remove_member, seat_chair
from trialmon.trials.models import Member
from trialmon.trials.unblinding import unblindings_for
from trialmon_analyses.problems import Refusal

SHARED, CLOSED = 'results = "shared"', 'results = "closed"'


def add(cast, name, role):
    site = "North" if role == "site" else ""
    return add_member(member=cast.member(), email=f"{name}@example.org", role=role, site=site)


def remove(cast, role):
    remove_member(member=cast.member(), leaver=cast.member(role))


def record(cast, reader="statistician"):
    return [(each.member.role, each.what) for each in unblindings_for(cast.member(reader))]


def amend(cast, old, new):
    version = cast.trial.in_force
    text = edited(version.text, (old, new)).encode()
    options = {"seen": version.number, "reason": "Agreed", "acknowledged": True}
    amend_protocol(member=cast.member(), protocol=text, **options)


def test_an_invitation_is_sent_again_until_it_is_accepted(workers):
    cast = Cast.of(one_arm())
    letters(workers)
    waiting = cast.page("members").count("Has not accepted")

    def again(role):
        path = cast.url("invite-again", cast.member(role).public_id)
        return cast.client().post(path, follow=True).text

    again("committee")
    (invitation,) = letters(workers)
    choose_password(Client(), invitation.body)
    assert cast.page("members").count("Has not accepted") == waiting - 1
    assert "already accepted" in again("committee")
    assert ["Too many" in again("site") for _ in range(4)] == [False, False, False, True]


def test_only_the_statistician_changes_anything():
    cast = Cast.of(one_arm())
    keys = [cast.member("committee").public_id]
    for name, *given in [["invite-again", *keys], ["seat-chair", *keys], ["require-second-factor"]]:
        assert cast.client("chair").post(cast.url(name, *given)).status_code == 403


def test_there_is_one_chair_who_changes_places_with_the_committee():
    cast = Cast.of(one_arm())
    first, second = cast.member("chair"), cast.member("committee")
    with pytest.raises(Refusal, match="is the chair"):
        add(cast, "another", "chair")
    with pytest.raises(Refusal, match="Only a member of the committee"):
        seat_chair(member=cast.member(), chair=cast.member("sponsor"))
    with pytest.raises(IntegrityError), transaction.atomic():
        Member.objects.filter(pk=second.pk).update(role="chair")
    path = cast.url("seat-chair", second.public_id)
    cast.client().post(path, {"role": "chair"})
    assert (cast.member("chair"), cast.member("committee")) == (second, first)
    assert f"Made {second} the committee" in cast.page("history", role="sponsor")
    cast.client().post(path, {"role": "committee"})
    assert not cast.trial.members.filter(role="chair").exists()
    assert not list(altered_rows(cast.trial))


@pytest.mark.parametrize("role", ["statistician", "committee"])
def test_everyone_learns_of_a_blinded_member_moving_into_the_circle(role, workers):
    cast = Cast.of(one_arm())
    letters(workers)
    remove(cast, "sponsor")
    assert [each.to for each in letters(workers)] == [["sponsor@example.org"]]
    moved = add(cast, "sponsor", role)
    for each in Member.objects.current().exclude(pk=moved.pk):
        assert each.alerts.get().headline == "sponsor@example.org can now see closed results"
    assert len(letters(workers)) == Member.objects.current().count()


def test_in_a_draft_they_learn_of_it_by_email(workers):
    cast = Cast.of(one_arm(), lock=False)
    letters(workers)
    add(cast, "new", "committee")
    told = {each.to[0] for each in letters(workers) if "closed results" in each.subject}
    assert told == {f"{role}@example.org" for role in ("committee", "chair", "sponsor", "site")}


@pytest.mark.parametrize("role", ["site", "sponsor", "pharmacist", "data_manager"])
def test_one_who_has_left_the_circle_stays_on_record_and_takes_no_blinded_role(role):
    cast = Cast.of(one_arm())
    remove(cast, "chair")
    assert "chair@example.org" in cast.page("members", role="sponsor")
    with pytest.raises(Refusal, match="has been unblinded"):
        add(cast, "chair", role)


def test_shared_results_stay_on_record_when_they_are_closed_again():
    cast = Cast.of(protocol(top=SHARED))
    add(cast, "late", "sponsor")
    remove(cast, "site")
    with pytest.raises(Refusal, match="have been shared"):
        add(cast, "site", "data_manager")
    add(cast, "site", "site")
    amend(cast, SHARED, CLOSED)
    add(cast, "blind", "sponsor")
    shared = [role for role, what in record(cast) if what == "Shared results"]
    assert shared == ["sponsor", "site", "sponsor", "site"]
    remove(cast, "site")
    with pytest.raises(Refusal, match="have been shared"):
        add(cast, "site", "site")
    assert not list(altered_rows(cast.trial))


def test_an_amendment_that_shares_results_names_who_gains_and_alerts_everyone(workers):
    cast = Cast.of(one_arm(trial=CLOSED))
    cast.upload(treated("10"))
    with pytest.raises(Refusal, match="would unblind"):
        amend(cast, CLOSED, SHARED)
    change_state(member=cast.member(), change="stop", reason="Done")
    amend(cast, CLOSED, SHARED)
    assert "no longer closed" in cast.alerts("chair")[-1].text
    assert "shared with sponsor@example.org and site@" in cast.page("history", role="site")
    assert ("sponsor", "Shared results") in record(cast, "site")


def test_a_code_break_is_on_the_closed_record_and_leaves_only_the_site_role():
    cast = trial_of()
    enrol(cast, "P1")
    before = record(cast, "sponsor")
    assert ("pharmacist", "Participants' arms") in before
    break_code(member=cast.member("site"), participant="P1", reason="Anaphylaxis")
    assert record(cast, "sponsor") == before
    assert ("site", "One participant's arm, by code break") in record(cast, "chair")
    remove(cast, "site")
    with pytest.raises(Refusal, match="broken a code"):
        add(cast, "site", "data_manager")
    add(cast, "site", "site")
