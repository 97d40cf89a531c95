import pytest
from django.db import IntegrityError, transaction
from django.db.models import F

from tests.server.sites import ARMS, URN, arm_of, enrol, outcome, trial_of
from tests.server.tampering import unguard
from trialmon.enrolment.models import Assignment, Desk
from trialmon.enrolment.verifying import verify
from trialmon.ledger.models import Enrolment, Outcome


@pytest.fixture
def cast():
    cast = trial_of(URN)
    for number in range(1, 6):
        enrol(cast, f"P{number}")
        outcome(cast, f"P{number}", number % 2)
    with pytest.raises(IntegrityError), transaction.atomic():
        Assignment.objects.update(kit="")
    unguard(Assignment, Enrolment, Outcome)
    return cast


def third(**fields):
    Assignment.objects.filter(number=3).update(**fields)


def other_arm(cast):
    [other] = set(ARMS[:2]) - {arm_of(cast, "P5")}
    Enrolment.objects.filter(key="p5").update(arm=other)


@pytest.mark.parametrize(
    ("alter", "said"),
    [
        (other_arm, "assignment 5: The ledger's arm is not"),
        (lambda _: third(kit="AAAA-AAAA"), "assignment 3: Its kit code"),
        (lambda _: third(stratum="x"), "assignment 3: Its stratum"),
        (lambda _: third(drawn={}), "assignment 3: It cannot be replayed"),
        (lambda _: third(key="p9"), "assignment 3: It does not belong"),
        (lambda _: Assignment.objects.get(number=3).delete(), "where assignment 3 should"),
        (lambda _: Assignment.objects.get(number=5).delete(), "5: It was made, but is missing"),
        (lambda _: Outcome.objects.update(value=1 - F("value")), "assignment 2: The counts"),
        (lambda _: Desk.objects.update(secret=bytes(32)), "assignment 1: The stored draw"),
    ],
)
def test_an_alteration_is_named_without_an_arm(cast, alter, said):
    alter(cast)
    problems = " ".join(map(str, verify(cast.trial).problems))
    assert said in problems
    assert not any(arm in problems for arm in ARMS)


def test_the_committee_verifies_from_a_page(cast, workers):
    for role in ("site", "sponsor", "pharmacist"):
        assert cast.client(role).post(cast.url("verify")).status_code == 403
    assert "being replayed" in cast.client("committee").post(cast.url("verify"), follow=True).text
    workers()
    assert "5 assignments verified." in cast.page("allocation", role="committee")
    third(kit="AAAA-AAAA")
    cast.client().post(cast.url("verify"))
    workers()
    assert "Assignment 3: Its kit code" in cast.page("allocation")
    assert "Verification failed, with 1 problem in 5 assignments." in cast.page("history")
