from typing import Any

from django.dispatch import receiver

from trialmon.access.passwords import password_path
from trialmon.background.celery import enqueue
from trialmon.background.sweeper import swept
from trialmon.trials.membership import member_added
from trialmon.trials.models import Member

from .delivery import due_emails, send_emails
from .raising import Message, email


@swept
def retry_emails() -> None:
    if due_emails().exists():
        enqueue(send_emails)


@receiver(member_added)
def invite(member: Member, **_: Any) -> None:
    text = f"You have been added to this trial as {member.get_role_display().lower()}."
    path = member.trial.get_absolute_url()
    if not member.user.has_usable_password():
        text += " To choose a password, open this link within three days."
        path = password_path(member.user)
    email([member], Message("You have been added to a trial", text), path)
