"""Sending what is due, and what an operator may know of how that is going."""

import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Min, Q
from django.utils import timezone

from trialmon.background.celery import app

from .courier import Courier, Parcel, due
from .models import Email, Post

#: A message that has waited longer than this is not merely between two tries.
FLOWING_WITHIN = timedelta(minutes=5)
PROBE_ID, PROBE_EVERY = uuid.UUID(int=0), timedelta(minutes=10)
#: The longest for which a mail server keeps the sweeper waiting.
SWEEPER_WAITS_SECONDS = 1

_sweepers_courier = Courier((Email, Q(to_administrator=True)))


@app.task
def deliver() -> None:
    courier = Courier((Email, Q()), (Post, Q()))
    with courier.threads:
        courier.run()


def deliver_soon() -> None:
    """Unlike `enqueue`, this is silent if the broker is down, as the message may be closed."""

    def send() -> None:
        with suppress(Exception):
            deliver.delay()

    transaction.on_commit(send)


def retry_deliveries() -> None:
    if due(Email).exists() or due(Post).exists():
        deliver_soon()


def send_to_administrators() -> None:
    """With no worker, since their news may be that the workers are silent."""
    _sweepers_courier.run(0 if _sweepers_courier.under_way else SWEEPER_WAITS_SECONDS)


def probe_mail_server() -> None:
    """By the clock, so that the operator learns of a dead server while only closed mail waits."""
    if not settings.EMAIL_BACKEND.endswith("smtp.EmailBackend"):
        return
    now = timezone.now()
    probe, _ = Email.objects.get_or_create(public_id=PROBE_ID, defaults={"closed": False})
    if probe.due_at is None and now - probe.raised_at > PROBE_EVERY:
        again = {"raised_at": now, "due_at": now, "attempts": 0, "given_up_at": None}
        Email.objects.filter(pk=probe.pk).update(**again)


@dataclass(frozen=True)
class Backlog:
    """Of open messages alone."""

    waiting: int
    #: The age of the oldest that waits.
    oldest: timedelta | None
    #: How many were given up in the last day.
    given_up: int

    @property
    def is_flowing(self) -> bool:
        return self.oldest is None or self.oldest < FLOWING_WITHIN


@dataclass(frozen=True)
class Undelivered:
    mail: Backlog
    webhooks: Backlog


def _backlog(kind: type[Parcel]) -> Backlog:
    now, rows = timezone.now(), kind.objects.filter(closed=False)
    waiting = rows.filter(due_at__isnull=False).aggregate(n=Count("id"), since=Min("raised_at"))
    given_up = rows.filter(given_up_at__gt=now - timedelta(days=1)).count()
    return Backlog(waiting["n"], waiting["since"] and now - waiting["since"], given_up)


def undelivered() -> Undelivered:
    """For the operator, who is outside the closed circle: no closed message changes it."""
    return Undelivered(_backlog(Email), _backlog(Post))
