"""Enrolling a participant, and breaking a code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.urls import reverse

from trialmon.access.roles import Permission
from trialmon.alerts.raising import Message, alert
from trialmon.ledger.actions import refuse_a_lookalike, refuse_if_closed_to_enrolment
from trialmon.ledger.batches import record
from trialmon.ledger.models import Enrolment
from trialmon.ledger.participants import Recorded, enrolment, key_of, propose, visible_to
from trialmon.looks.watching import latest_planned
from trialmon.trials.history import given_reason, log
from trialmon.trials.models import Member, Trial
from trialmon_analyses.allocation import kit_code
from trialmon_analyses.monitoring.assignment import assign
from trialmon_analyses.problems import Problem, Refusal, refuse_if_any

from .desk import move_to, open_desk, standing_at, steering_look
from .models import Assignment, CodeBreak

#: Email is not private, so it names neither the participant nor the reason.
CODE_BROKEN = Message("A code was broken", "A code was broken in an emergency. Sign in to see why.")


@dataclass(frozen=True)
class Enrolled:
    """Nothing in it is closed."""

    participant: str
    kit: str
    #: Whether this had been asked before, so that nothing new was drawn.
    again: bool


def _as_before(member: Member, person: Enrolment, site: str, answers: dict[str, str]) -> Enrolled:
    """The same request gets the same answer. Any other may be another person under the same id."""
    made = Assignment.objects.filter(trial=member.trial, key=person.key).first()
    if not made or person.in_error or (person.site_key, made.answers) != (key_of(site), answers):
        raise Refusal(f"{person} is already enrolled, so nothing was assigned. Check the id.")
    return Enrolled(person.participant, made.kit, again=True)


@transaction.atomic
def randomise(
    *,
    member: Member,
    participant: str,
    eligible: bool,
    site: str = "",
    answers: Mapping[str, str] | None = None,
) -> Enrolled:
    """Enrol a participant today, on the arm that the protocol's allocator draws."""
    member.require(Permission.RANDOMISE)
    trial = member.trial
    key, site, answers = key_of(participant), member.site or site, dict(answers or {})
    if not key:
        raise Refusal("Give the participant's id.")
    if not eligible:
        raise Refusal("Confirm that the participant is eligible and has consented.")
    trial.hold()
    protocol = trial.protocol
    stratum = protocol.allocator.stratified_by.key(key_of(site), answers)
    recorded = Recorded.of(member, [key])
    if key in recorded.enrolments:
        return _as_before(member, recorded.enrolments[key], site, answers)
    refuse_a_lookalike(trial, key)
    if (held := latest_planned(trial)) and held.final:
        raise Refusal("Enrolment is closed, as the final look has been held.")
    desk, look = open_desk(trial), steering_look(trial)
    refuse_if_closed_to_enrolment(trial, enrolled=sum(desk.enrolled))
    move_to(desk, protocol.today())
    in_stratum = Assignment.objects.filter(trial=trial, stratum=stratum).order_by("number")
    memory = in_stratum.values_list("drawn__memory", flat=True).last()
    secret, number = bytes(desk.secret), desk.assignments + 1
    drawn = assign(protocol, standing_at(trial, desk, look), memory, secret, number)
    row = enrolment(participant, protocol.arms[drawn.arm], site, desk.day)
    record(member, lambda: propose(member, recorded, [row], []))
    made = Assignment.objects.create(
        trial=trial,
        number=number,
        enrolment=row,
        batch=trial.batches,
        key=key,
        kit=kit_code(secret, number),
        answers=answers,
        stratum=stratum,
        look=look,
        drawn=drawn.as_json(),
    )
    desk.assignments = number
    desk.save(update_fields=["assignments"])
    return Enrolled(row.participant, made.kit, again=False)


def refuse_to_overwrite(trial: Trial, people: Sequence[Enrolment]) -> None:
    """These participants' arms are about to be changed, which only an arm from elsewhere may be."""
    assigned = set(Assignment.objects.filter(trial=trial).values_list("key", flat=True))
    cause = "This participant was randomised here, and is analysed as randomised. The arm stays."
    refuse_if_any(Problem(each.participant, cause) for each in people if each.key in assigned)


@transaction.atomic
def break_code(*, member: Member, participant: str, reason: str) -> CodeBreak:
    """From now on this member, and nobody else at the site, is shown this participant's arm."""
    member.require(Permission.BREAK_CODE)
    trial, reason = member.trial, given_reason(reason, "for breaking the code")
    trial.hold()
    if not (person := visible_to(member).filter(key=key_of(participant)).first()):
        raise PermissionDenied
    if earlier := CodeBreak.objects.filter(trial=trial, key=person.key, by=member).first():
        return earlier
    broken = CodeBreak.objects.create(
        trial=trial, key=person.key, participant=person.participant, by=member, reason=reason
    )
    log(member, f"Broke the code of {person}.", reason, closed=True, rows=[broken])
    alert(
        Member.objects.who_can(trial, Permission.MANAGE),
        Message(f"The code of {person} was broken", f"By {member} at {member.site}: “{reason}”"),
        reverse("allocation", args=[trial.public_id]),
        by_email=CODE_BROKEN,
    )
    return broken
