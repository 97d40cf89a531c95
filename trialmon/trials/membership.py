"""Changes to who is in a trial, and to what they need to get in."""

from typing import Any

from django.db import transaction
from django.dispatch import Signal, receiver
from django.utils import timezone

from trialmon.access.models import User
from trialmon.access.roles import AT_A_SITE, MAY_HAVE_A_SITE, Permission, Role
from trialmon.access.second_factor import second_factor_changed
from trialmon.access.throttle import Limit, spend
from trialmon_analyses.problems import Refusal

from .history import log
from .models import Member, Memberships
from .unblinding import is_shown_shared_results, refuse_if_unblinded

# Each is sent inside the transaction that makes it true.
#: With `member` and `by`. When an invitation is sent again, `by` is None.
member_added = Signal()
#: With `member` and `by`.
member_removed = Signal()
#: With `trial`.
second_factor_required = Signal()

INVITATIONS = Limit("invitations sent again to this person", 3, 60)


def _hold_members(member: Member) -> Memberships:
    member.require(Permission.MANAGE)
    member.trial.hold()
    members = Member.objects.current().filter(trial=member.trial)
    # They may have been removed while they waited for the lock.
    if not members.filter(pk=member.pk).exists():
        raise Refusal("You are no longer a member of this trial.")
    return members


@transaction.atomic
def add_member(*, member: Member, email: str, role: str, site: str = "") -> Member:
    """Give someone a role, and an account if they have none."""
    members = _hold_members(member)
    trial, site = member.trial, " ".join(site.split())
    if role in AT_A_SITE and not site:
        raise Refusal("Name this member's site. They will see only its participants.")
    if site and role not in MAY_HAVE_A_SITE:
        raise Refusal("This role belongs to no site. Leave the site empty.")
    user = User.objects.filter(email=email.lower()).first() or User.objects.create_user(email)
    if members.filter(user=user).exists():
        raise Refusal(f"{user} is already a member. Remove them first to change their role.")
    if role == Role.CHAIR and (chair := members.filter(role=Role.CHAIR).first()):
        raise Refusal(f"{chair} is the chair. Add {user} to the committee, then make them chair.")
    refuse_if_unblinded(trial, user, role)
    shared_at = timezone.now() if is_shown_shared_results(trial, role) else None
    added = Member.objects.create(trial=trial, user=user, role=role, site=site, shared_at=shared_at)
    place = f" at {site}" if site else ""
    log(member, f"Added {user} as {Role(role).label.lower()}{place}.", closed=False, rows=[added])
    member_added.send(Member, member=added, by=member)
    return added


@transaction.atomic
def invite_again(*, member: Member, invited: Member) -> None:
    if not _hold_members(member).filter(pk=invited.pk).exists():
        raise Refusal(f"{invited} is no longer a member.")
    if invited.user.has_usable_password():
        raise Refusal(f"{invited} has already accepted.")
    spend({INVITATIONS: invited.user_id})
    log(member, f"Sent {invited} a new invitation.", closed=False)
    member_added.send(Member, member=invited, by=None)


@transaction.atomic
def remove_member(*, member: Member, leaver: Member) -> None:
    members = _hold_members(member)
    if not members.filter(role=Role.STATISTICIAN).exclude(pk=leaver.pk).exists():
        raise Refusal("A trial needs a statistician. Add another before this one leaves.")
    if members.filter(pk=leaver.pk).update(ended_at=timezone.now()):
        log(member, f"Removed {leaver}.", closed=False, rows=[leaver])
        member_removed.send(Member, member=leaver, by=member)


@transaction.atomic
def seat_chair(*, member: Member, chair: Member | None) -> None:
    """Any chair before stays on the committee. Both keep their alerts and their tokens."""
    committee = _hold_members(member).filter(role__in=[Role.COMMITTEE, Role.CHAIR])
    if chair and not committee.filter(pk=chair.pk).exists():
        raise Refusal("Only a member of the committee can be its chair.")
    if (before := committee.filter(role=Role.CHAIR).first()) == chair:
        return
    if before:
        committee.filter(pk=before.pk).update(role=Role.COMMITTEE)
        log(member, f"Moved {before} from the chair to the committee.", closed=False, rows=[before])
    if chair:
        committee.filter(pk=chair.pk).update(role=Role.CHAIR)
        log(member, f"Made {chair} the committee's chair.", closed=False, rows=[chair])


@transaction.atomic
def require_second_factor(*, member: Member, required: bool) -> None:
    _hold_members(member)
    trial = member.trial
    if required == trial.requires_second_factor:
        return
    if required and not member.user.has_second_factor:
        raise Refusal("Set up your own second factor first, or you would be shut out.")
    trial.requires_second_factor = required
    trial.save(update_fields=["requires_second_factor"])
    did = "Required" if required else "Stopped requiring"
    log(member, f"{did} a second factor of every member.", closed=False)
    if required:
        second_factor_required.send(Member, trial=trial)


@receiver(second_factor_changed)
def record_second_factor(user: User, change: str, **_: Any) -> None:
    # Always in one order, as each entry locks its trial.
    for each in Member.objects.current().filter(user=user).order_by("trial"):
        log(each.trial, f"The second factor of {user} was {change}.", closed=False)
