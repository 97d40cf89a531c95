"""Who has been unblinded in a trial, and which roles that shuts to them. It is for good."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.apps import apps
from django.db.models import Count, Min
from django.dispatch import receiver
from django.utils import timezone

from trialmon.access.models import User
from trialmon.access.roles import UNBLINDED, Permission, Role, permissions
from trialmon_analyses.phrasing import listed
from trialmon_analyses.problems import Refusal

from .actions import protocol_amended, protocol_locked
from .history import log
from .models import Member, Trial


@dataclass(frozen=True)
class Unblinding:
    member: Member
    what: str
    since: datetime


def _code_breaks(trial: Trial) -> dict[int, tuple[int, datetime]]:
    """By member: how many, and the first."""
    # By name, as enrolment is built on this app.
    breaks = apps.get_model("enrolment", "CodeBreak").objects.filter(trial=trial)
    counted = breaks.values_list("by").annotate(Count("id"), Min("at"))
    return {by: (count, first) for by, count, first in counted}


def unblindings_for(reader: Member) -> Iterator[Unblinding]:
    """Of past members too. A code break is known only within the closed circle."""
    trial = reader.trial
    breaks = _code_breaks(trial) if reader.can[Permission.SEE_CLOSED_HISTORY] else {}
    for each in trial.members.select_related("user").order_by("id"):
        if each.role in UNBLINDED:
            yield Unblinding(each, "Closed results", each.began_at)
        if each.role == Role.PHARMACIST:
            yield Unblinding(each, "Participants' arms", each.began_at)
        if each.shared_at:
            yield Unblinding(each, "Shared results", each.shared_at)
        if each.pk in breaks:
            count, first = breaks[each.pk]
            arms = "One participant's arm" if count == 1 else f"{count} participants' arms"
            yield Unblinding(each, f"{arms}, by code break", first)


def is_shown_shared_results(trial: Trial, role: str) -> bool:
    sees = Permission.SEE_RESULTS in permissions(role, trial.protocol)
    return sees and role not in UNBLINDED and not trial.is_draft


def refuse_if_unblinded(trial: Trial, user: User, role: str) -> None:
    if role in UNBLINDED:
        return
    past = list(trial.members.filter(user=user))
    held = {each.role for each in past}
    if held & UNBLINDED:
        raise Refusal(f"{user} has been unblinded in this trial, so cannot take a blinded role.")
    if Role.PHARMACIST in held | {role} and held - {role}:
        # One who has both arms and outcomes has results, and adaptive arms alone hint at them.
        raise Refusal(f"A pharmacist knows arms, so {user} cannot be that and in a blinded role.")
    if any(each.shared_at for each in past) and not is_shown_shared_results(trial, role):
        raise Refusal(f"Results have been shared with {user}, who cannot now take a blinded role.")
    # Site staff keep their job after a code break, so they may also come back to it.
    if role != Role.SITE and _code_breaks(trial).keys() & {each.pk for each in past}:
        raise Refusal(f"{user} has broken a code, so the only blinded role left is site staff.")


@receiver([protocol_locked, protocol_amended])
def record_sharing(trial: Trial, **_: Any) -> None:
    """The record outlasts an amendment that closes the results again."""
    members = Member.objects.current().filter(trial=trial, shared_at=None).order_by("id")
    if shown := [each for each in members if is_shown_shared_results(trial, each.role)]:
        members.filter(pk__in=[each.pk for each in shown]).update(shared_at=timezone.now())
        names = listed([str(each) for each in shown])
        log(trial, f"Results are now shared with {names}.", closed=False, rows=shown)
