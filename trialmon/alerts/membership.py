"""What people are told of changes to a trial's members, and to their own account."""

from typing import Any

from django.dispatch import receiver
from django.urls import reverse

from trialmon.access.letters import letter_written
from trialmon.access.models import User
from trialmon.access.roles import UNBLINDED, Role
from trialmon.trials.membership import member_added, member_removed, second_factor_required
from trialmon.trials.models import Member, Trial

from .models import Email
from .raising import Message, alert, email


@receiver(member_added)
def announce_unblinding(member: Member, by: Member | None, **_: Any) -> None:
    if not by or member.role not in UNBLINDED | {Role.PHARMACIST}:
        return
    trial = member.trial
    # The newcomer has an invitation. Once there may be results, whoever added them is told as
    # well, in case someone else is using their account.
    spared = [member.pk, by.pk] if trial.is_draft else [member.pk]
    sight = "closed results" if member.role in UNBLINDED else "participants' arms"
    message = Message(
        f"{member} can now see {sight}",
        f"{by} added {member} as {member.get_role_display().lower()}.",
    )
    others = Member.objects.current().filter(trial=trial).exclude(pk__in=spared)
    alert(others, message, reverse("members", args=[trial.public_id]))


@receiver(member_removed)
def tell_leaver(member: Member, by: Member, **_: Any) -> None:
    """Else removing those who would notice would be a way to add someone unnoticed."""
    text = f"{by} removed you from this trial."
    email([member], Message("You have been removed from a trial", text), reverse("home"))


@receiver(second_factor_required)
def ask_for_second_factor(trial: Trial, **_: Any) -> None:
    without = Member.objects.current().filter(trial=trial, user__second_factor_since=None)
    text = "You cannot open this trial, or use it through the API, until you have set one up."
    email(without, Message("You now need a second factor", text), reverse("set-up-second-factor"))


@receiver(letter_written)
def queue_letter(user: User, subject: str, text: str, **_: Any) -> None:
    """Left for the sweeper, as a wait for the broker would show that an address has an account."""
    Email.objects.create(to=user.email, subject=subject, body=f"{text}\n")
