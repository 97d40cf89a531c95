"""Putting on record each time that someone is shown closed results."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q

from trialmon.access.roles import Permission

from .history import log
from .models import Event, Member


def log_view(member: Member, what: str, address: str, *, refreshed: bool = False) -> None:
    """A page that `refreshed` itself is a new view only if something has happened meanwhile."""
    if not member.can[Permission.SEE_RESULTS]:
        return
    if refreshed:
        same = Q(actor=member.user.email, detail=address)
        latest = member.trial.events.filter(same | Q(is_view=False)).order_by("number")
        if latest.values_list("is_view", flat=True).last():
            return
    log(member, f"Viewed {what}.", address, closed=True, is_view=True)


def log_glimpses(what: str, addresses: Collection[tuple[Member, str]]) -> None:
    """For a list over one person's trials: each thing in it is recorded the first time only."""
    entries = Event.objects.filter(
        trial__in={member.trial_id for member, _ in addresses},
        actor__in={member.user.email for member, _ in addresses},
        is_view=True,
        detail__in=[address for _, address in addresses],
    )
    seen = set(entries.values_list("trial", "detail").distinct())
    unseen = [each for each in addresses if (each[0].trial_id, each[1]) not in seen]
    if unseen:
        with transaction.atomic():
            # Always in one order, as each entry locks its trial.
            for member, address in sorted(unseen, key=lambda each: each[0].trial_id):
                log_view(member, what, address)
