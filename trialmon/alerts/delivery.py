"""Sending the emails that are due."""

import logging
from datetime import timedelta

from django.core.mail import send_mail
from django.db.models import QuerySet
from django.utils import timezone

from trialmon.background.celery import app

from .models import Email

log = logging.getLogger(__name__)
FIRST_RETRY_SECONDS, LONGEST_WAIT_SECONDS = 30, 900


def due_emails() -> QuerySet[Email]:
    return Email.objects.filter(sent_at=None, due_at__lte=timezone.now())


@app.task
def send_emails() -> None:
    """An email is marked sent only afterwards: a crash may repeat one, but never loses one."""
    while email := due_emails().order_by("due_at").first():
        wait = min(FIRST_RETRY_SECONDS * 2 ** min(email.attempts, 10), LONGEST_WAIT_SECONDS)
        mine = Email.objects.filter(pk=email.pk)
        retry = {"attempts": email.attempts + 1, "due_at": timezone.now() + timedelta(seconds=wait)}
        if not mine.filter(attempts=email.attempts).update(**retry):
            continue
        try:
            send_mail(email.subject, email.body, None, [email.to])
        except (OSError, ValueError) as error:
            log.warning(
                "An email was not sent (%s), and will be tried again.", type(error).__name__
            )
            continue
        # The body may hold a link that sets a password.
        mine.update(sent_at=timezone.now(), body="")
