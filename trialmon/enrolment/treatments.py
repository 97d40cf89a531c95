"""Participants' treatments as a member may know them. Nothing else of an assignment leaves here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from django.db.models import Q, QuerySet

from trialmon.access.roles import Permission
from trialmon.ledger.models import Enrolment
from trialmon.ledger.participants import key_of, visible_to
from trialmon.trials.models import Member

from .models import Assignment, CodeBreak


@dataclass(frozen=True)
class Treatment:
    participant: str
    site: str
    enrolled: date | None
    in_error: bool
    #: Empty for someone who was assigned elsewhere.
    kit: str
    arm: str | None
    answers: dict[str, str]
    code_broken: bool


def treatments(member: Member, rows: Iterable[Enrolment]) -> list[Treatment]:
    people = list(rows)
    theirs = {"trial": member.trial, "key__in": [each.key for each in people]}
    made = Assignment.objects.filter(**theirs).values_list("key", "kit", "answers")
    assigned = {key: (kit, answers) for key, kit, answers in made}
    breaks = set(CodeBreak.objects.filter(**theirs).values_list("key", "by"))

    def of(person: Enrolment) -> Treatment:
        kit, answers = assigned.get(person.key, ("", {}))
        unmasked = member.can[Permission.SEE_ARMS] or (person.key, member.pk) in breaks
        return Treatment(
            person.participant,
            person.site,
            person.date,
            person.in_error,
            kit,
            person.arm if unmasked else None,
            answers,
            code_broken=any(key == person.key for key, _ in breaks),
        )

    return list(map(of, people))


def to_dispense(member: Member, text: str) -> QuerySet[Enrolment]:
    """By id, since the order of assignment would show where a block ends."""
    member.require(Permission.DISPENSE)
    rows = visible_to(member).order_by("key")
    if text := key_of(text):
        kits = Assignment.objects.filter(trial=member.trial, kit__contains=text.upper())
        rows = rows.filter(Q(key__contains=text) | Q(key__in=kits.values("key")))
    return rows
