"""Changes to who is in a trial."""

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from trialmon.access.models import User
from trialmon.access.roles import AT_A_SITE, MAY_HAVE_A_SITE, UNBLINDED, Permission, Role
from trialmon_analyses.problems import Refusal

from .history import log
from .models import Member

#: Sent with `member`, inside the transaction that adds them.
member_added = Signal()


@transaction.atomic
def add_member(*, member: Member, email: str, role: str, site: str = "") -> Member:
    """Give someone a role, and an account if they have none."""
    member.require(Permission.MANAGE)
    trial, site = member.trial, " ".join(site.split())
    trial.hold()
    if role in AT_A_SITE and not site:
        raise Refusal("Name this member's site. They will see only its participants.")
    if site and role not in MAY_HAVE_A_SITE:
        raise Refusal("This role belongs to no site. Leave the site empty.")
    user = User.objects.filter(email=email.lower()).first() or User.objects.create_user(email)
    roles_held = Member.objects.filter(trial=trial, user=user)
    if roles_held.current().exists():
        raise Refusal(f"{user} is already a member. Remove them first to change their role.")
    if role not in UNBLINDED and roles_held.filter(role__in=UNBLINDED).exists():
        raise Refusal(f"{user} has been unblinded in this trial, so cannot take a blinded role.")
    roles = {role, *roles_held.values_list("role", flat=True)}
    if role not in UNBLINDED and Role.PHARMACIST in roles and len(roles) > 1:
        # One who has both arms and outcomes has results, and adaptive arms alone hint at them.
        raise Refusal(f"A pharmacist knows arms, so {user} cannot be that and in a blinded role.")
    added = Member.objects.create(trial=trial, user=user, role=role, site=site)
    place = f" at {site}" if site else ""
    log(member, f"Added {user} as {Role(role).label.lower()}{place}.", closed=False, rows=[added])
    member_added.send(Member, member=added)
    return added


@transaction.atomic
def remove_member(*, member: Member, leaver: Member) -> None:
    member.require(Permission.MANAGE)
    member.trial.hold()
    members = Member.objects.current().filter(trial=member.trial)
    if not members.filter(role=Role.STATISTICIAN).exclude(pk=leaver.pk).exists():
        raise Refusal("A trial needs a statistician. Add another before this one leaves.")
    if members.filter(pk=leaver.pk).update(ended_at=timezone.now()):
        log(member, f"Removed {leaver}.", closed=False, rows=[leaver])
