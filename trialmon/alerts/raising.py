"""Telling members something. Call these inside the transaction that makes it true."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings

from trialmon.background.celery import enqueue
from trialmon.trials.models import Member

from .delivery import send_emails
from .models import Alert, Email


@dataclass(frozen=True)
class Message:
    headline: str
    text: str
    signal: str = ""


def email(members: Iterable[Member], message: Message, path: str) -> None:
    Email.objects.bulk_create(
        Email(
            to=member.user.email,
            # A header is one line, whatever the trial's title holds.
            subject=" ".join(f"[{member.trial}] {message.headline}".split()),
            body=f"{member.trial}\n\n{message.text}\n\n{settings.SITE_URL}{path}\n",
        )
        for member in members
    )
    enqueue(send_emails)


def alert(
    members: Iterable[Member], message: Message, path: str, *, by_email: Message | None = None
) -> None:
    """`by_email` stands in for a message that must not leave the app."""
    members = list(members)
    Alert.objects.bulk_create(
        Alert(
            member=each,
            headline=message.headline,
            text=message.text,
            signal=message.signal,
            path=path,
        )
        for each in members
    )
    email(members, by_email or message, path)
