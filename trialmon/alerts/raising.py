"""Telling members something. Call these inside the transaction that makes it true."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.utils import timezone

from trialmon.access.models import User
from trialmon.access.roles import Permission
from trialmon.trials.models import Member, Trial

from .delivery import deliver_soon
from .models import Alert, Concern, Email, Occasion, Post, Webhook


@dataclass(frozen=True)
class Message:
    headline: str
    text: str
    signal: str = ""


#: Leaves the app in place of anything that is not a look's arrival and must not be told.
WAITING = Message("An alert is waiting for you", "An alert is waiting for you. Sign in to read it.")


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _subject(text: str) -> str:
    """A mail reader would decode =?...?= into other characters."""
    return _one_line(text).replace("=?", "= ?")


def _is_closed(member: Member) -> bool:
    """That a reader of results was written to at all, and when, may depend on those results."""
    return member.can[Permission.SEE_RESULTS]


def email(members: Iterable[Member], message: Message, path: str, *, routine: bool = False) -> None:
    """By email alone, so `path` may be secret. The operator may know of a `routine` message."""
    Email.objects.bulk_create(
        Email(
            to=member.user.email,
            closed=_is_closed(member) and not routine,
            subject=_subject(f"[{member.trial}] {message.headline}"),
            body=f"{_one_line(str(member.trial))}\n\n{message.text}\n\n{settings.SITE_URL}{path}\n",
        )
        for member in members
    )
    deliver_soon()


def post(webhooks: Iterable[Webhook], message: Message, path: str, kind: str = "alert") -> None:
    """What the email says, as JSON."""

    def payload(trial: Trial) -> str:
        data = {
            "trial": {"id": str(trial.public_id), "title": str(trial)},
            "headline": message.headline,
            "text": message.text,
            "url": f"{settings.SITE_URL}{path}",
        }
        stamp = timezone.now().isoformat(timespec="seconds")
        return json.dumps({"type": kind, "timestamp": stamp, "data": data})

    if Post.objects.bulk_create(
        Post(webhook=each, closed=_is_closed(each.member), body=payload(each.member.trial))
        for each in webhooks
    ):
        deliver_soon()


def alert(
    members: Iterable[Member],
    message: Message,
    path: str,
    *,
    by_email: Message | None = None,
    concern: Concern | None = None,
) -> None:
    """`by_email` stands in, in webhooks too, for a message that must not leave the app."""
    members = list(members)
    Alert.objects.bulk_create(
        Alert(
            member=each,
            headline=message.headline,
            text=message.text,
            signal=message.signal,
            path=path,
            concern=concern,
        )
        for each in members
    )
    email(members, by_email or message, path)
    webhooks = Webhook.objects.filter(member__in=members).select_related("member__trial__version")
    post(webhooks, by_email or message, path)


def is_first(trial: Trial, occasion: str) -> bool:
    """True once for each occasion. Raise its alert in the same transaction."""
    return Occasion.objects.get_or_create(trial=trial, name=occasion)[1]


def email_administrators(subject: str, text: str) -> None:
    """The next sweep sends these itself, so they need neither the broker nor a worker."""
    Email.objects.bulk_create(
        Email(
            to=each.email,
            closed=False,
            to_administrator=True,
            subject=_subject(f"[trialmon] {subject}"),
            body=f"{text}\n\n{settings.SITE_URL}/\n",
        )
        for each in User.objects.filter(is_administrator=True, is_active=True)
    )
