from typing import Any

from django.dispatch import receiver

from trialmon.access.passwords import password_path
from trialmon.background.sweeper import swept
from trialmon.trials.membership import member_added
from trialmon.trials.models import Member

from . import membership  # noqa: F401  (its receivers)
from .concerns import remind_of_concerns
from .delivery import probe_mail_server, retry_deliveries, send_to_administrators
from .raising import Message, email

swept(remind_of_concerns)
swept(probe_mail_server)
swept(send_to_administrators)
swept(retry_deliveries)


@receiver(member_added)
def invite(member: Member, **_: Any) -> None:
    text = f"You have been added to this trial as {member.get_role_display().lower()}."
    path = member.trial.get_absolute_url()
    if not member.user.has_usable_password():
        text += " To choose a password, open this link within three days."
        path = password_path(member.user)
    email([member], Message("You have been added to a trial", text), path, routine=True)
