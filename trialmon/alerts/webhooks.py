"""Members' webhooks, and the origins that administrators allow them."""

import base64
import secrets

from django.core.exceptions import PermissionDenied
from django.db import transaction

from trialmon.access.models import User
from trialmon.trials.history import log
from trialmon.trials.models import Member
from trialmon_analyses.problems import Refusal

from .addresses import is_allowed, origin_of
from .models import AllowedOrigin, Webhook
from .raising import Message, post

MOST_WEBHOOKS = 5
TEST = Message("A test message", "This webhook works.")


def _require_allowed(url: str) -> None:
    if not is_allowed(url):
        raise Refusal(f"Webhooks may not go to {origin_of(url)}. Ask an administrator to allow it.")


@transaction.atomic
def add_webhook(*, member: Member, url: str) -> str:
    """Returns the secret, in the form that Standard Webhooks libraries take."""
    member.trial.hold()
    _require_allowed(url)
    if member.webhooks.filter(url=url).exists():
        raise Refusal("You already have this webhook. For a new secret, remove it first.")
    if member.webhooks.count() >= MOST_WEBHOOKS:
        raise Refusal(f"A member has at most {MOST_WEBHOOKS} webhooks in a trial.")
    secret = base64.b64encode(secrets.token_bytes(32)).decode()
    member.webhooks.create(url=url, secret=secret)
    # The rest of an address is often a secret of its own.
    log(member, f"Added a webhook to {origin_of(url)}.", closed=True)
    return f"whsec_{secret}"


@transaction.atomic
def remove_webhook(*, member: Member, webhook: Webhook) -> None:
    member.trial.hold()
    if member.webhooks.filter(pk=webhook.pk).delete()[0]:
        log(member, f"Removed a webhook to {origin_of(webhook.url)}.", closed=True)


@transaction.atomic
def send_test(*, member: Member, webhook: Webhook) -> None:
    member.trial.hold()
    _require_allowed(webhook.url)
    if webhook.posts.filter(due_at__isnull=False, attempts=0).exists():
        raise Refusal("A message to this webhook is still on its way.")
    post(member.webhooks.filter(pk=webhook.pk), TEST, member.trial.get_absolute_url(), "test")


def standing(webhook: Webhook) -> str:
    """How its latest message fared. Nothing of the receiver's answer is kept, or shown."""
    if not is_allowed(webhook.url):
        return "An administrator no longer allows this host, so nothing is sent."
    if not (latest := webhook.posts.order_by("id").last()):
        return "Nothing has been sent yet."
    if latest.sent_at:
        return "The latest message was delivered."
    if latest.given_up_at:
        return "The latest message was not delivered, and has been given up."
    return "The latest message has not arrived yet. It will be tried for three days."


def allow_origin(*, user: User, origin: str) -> None:
    if not user.is_administrator:
        raise PermissionDenied
    origin = (origin if "://" in origin else f"https://{origin}").removesuffix("/")
    if origin_of(origin) != origin:
        raise Refusal(f"Give the host alone, as in {origin_of(origin)}. All its paths are allowed.")
    AllowedOrigin.objects.get_or_create(origin=origin, defaults={"allowed_by": user.email})


def withdraw_origin(*, user: User, origin: str) -> None:
    if not user.is_administrator:
        raise PermissionDenied
    AllowedOrigin.objects.filter(origin=origin).delete()
