"""What people are told of changes to a trial's members, and to their own account."""

from typing import Any

from django.dispatch import receiver
from django.urls import reverse

from trialmon.access.letters import letter_written
from trialmon.access.models import User
from trialmon.access.roles import UNBLINDED
from trialmon.trials.membership import member_added, member_removed, second_factor_required
from trialmon.trials.models import Member, Trial

from .models import Email
from .raising import Message, alert, email


@receiver(member_added)
def announce_unblinding(member: Member, by: Member | None, **_: Any) -> None:
    if not by or member.role not in UNBLINDED:
        return
    message = Message(
        f"{member} can now see closed results",
        f"{by} added {member} as {member.get_role_display().lower()}.",
    )
    # The newcomer has an invitation.
    others = Member.objects.current().filter(trial=member.trial).exclude(pk=member.pk)
    path = reverse("members", args=[member.trial.public_id])
    if member.trial.is_draft:
        # There are no results yet, and gathering a committee should not fill everyone's alerts.
        email(others.exclude(pk=by.pk), message, path, routine=True)
    else:
        # Whoever added them is told as well, in case someone else is using their account.
        alert(others, message, path)


@receiver(member_removed)
def tell_leaver(member: Member, by: Member, **_: Any) -> None:
    """Else removing those who would notice would be a way to add someone unnoticed."""
    text = f"{by} removed you from this trial."
    message = Message("You have been removed from a trial", text)
    email([member], message, reverse("home"), routine=True)


@receiver(second_factor_required)
def ask_for_second_factor(trial: Trial, **_: Any) -> None:
    without = Member.objects.current().filter(trial=trial, user__second_factor_since=None)
    text = "You cannot open this trial, or use it through the API, until you have set one up."
    message = Message("You now need a second factor", text)
    email(without, message, reverse("set-up-second-factor"), routine=True)


@receiver(letter_written)
def queue_letter(user: User, subject: str, text: str, **_: Any) -> None:
    """Left for the sweeper, as a wait for the broker would show that an address has an account."""
    Email.objects.create(to=user.email, closed=False, subject=subject, body=f"{text}\n")
