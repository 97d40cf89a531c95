"""Making, recognising and revoking tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from trialmon.access.models import User
from trialmon.trials.history import log
from trialmon.trials.models import Member
from trialmon_analyses.problems import Refusal

from .models import Token

#: So that a scanner of leaked secrets can recognise one.
PREFIX = "trialmon_"
MOST_TOKENS = 50
#: Noting every use would make each read wait for the database's writers.
USE_NOTED_EVERY = timedelta(minutes=10)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _log(token: Token, what: str) -> None:
    for member in token.roles.order_by("trial"):
        log(member, f"{what} an API token.", f"{token.name}, ending {token.ending}", closed=True)


@transaction.atomic
def make_token(
    *, user: User, name: str, days: int, member: Member | None = None, read_only: bool = False
) -> str:
    """The secret, which is kept nowhere."""
    if member and member.user_id != user.pk:
        raise PermissionDenied
    if Token.objects.live().filter(user=user).count() >= MOST_TOKENS:
        raise Refusal(f"An account has at most {MOST_TOKENS} tokens. Revoke one first.")
    secret = PREFIX + secrets.token_hex(32)
    token = Token.objects.create(
        user=user,
        member=member,
        name=name,
        read_only=read_only,
        made_with_second_factor=user.has_second_factor,
        digest=_digest(secret),
        ending=secret[-4:],
        expires_at=timezone.now() + timedelta(days=days),
    )
    _log(token, "Made")
    return secret


@transaction.atomic
def revoke_token(*, user: User, token: Token) -> None:
    if Token.objects.filter(user=user, pk=token.pk, revoked_at=None).update(
        revoked_at=timezone.now()
    ):
        _log(token, "Revoked")


def token_of(secret: str) -> Token | None:
    token, now = Token.objects.live().filter(digest=_digest(secret)).first(), timezone.now()
    if token and (not token.last_used_at or now - token.last_used_at > USE_NOTED_EVERY):
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token
