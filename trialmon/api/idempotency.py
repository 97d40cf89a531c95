"""A write with a key is done once, however often it is sent."""

import hashlib
import json
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.db import transaction
from django.shortcuts import get_object_or_404
from pydantic import BaseModel

from trialmon.ledger.models import Enrolment
from trialmon.ledger.participants import key_of, visible_to
from trialmon.trials.models import Member

from .errors import Conflict
from .models import Receipt, Token

KEPT = timedelta(days=7)


def fingerprint(path: str, arguments: Mapping[str, Any]) -> str:
    """Of what was meant: a form's boundaries, and the order of a body's keys, change on a retry."""

    def plain(value: Any) -> Any:
        if isinstance(value, File):
            digest = hashlib.sha256()
            for chunk in value.chunks():
                digest.update(chunk)
            value.seek(0)
            return digest.hexdigest()
        return dict(value) if isinstance(value, BaseModel) else str(value)

    text = json.dumps([path, arguments], sort_keys=True, default=plain)
    return hashlib.sha256(text.encode()).hexdigest()


def _refuse_unless_still_visible(token: Token, receipt: Receipt) -> None:
    """An answer is given again only in the same role, with all the rights that it had then."""
    member = get_object_or_404(token.memberships, pk=receipt.member_id)
    if not all(member.can.get(each) for each in receipt.permissions):
        raise PermissionDenied
    if about := json.loads(receipt.answer).get("participant"):
        if not visible_to(member).filter(key=key_of(about)).exists():
            raise PermissionDenied
    elif member.site and _someone_left(member, since=receipt.at):
        # Such as a file's preview, which may name anyone who was at the site.
        raise PermissionDenied


def _someone_left(member: Member, since: datetime) -> bool:
    site = key_of(member.site)
    later = Enrolment.objects.filter(trial=member.trial, batch__recorded_at__gte=since)
    return later.filter(supersedes__site_key=site).exclude(site_key=site).exists()


@transaction.atomic
def once(
    token: Token, key: str, sent: str, write: Callable[[], tuple[Member, str]]
) -> tuple[str, bool]:
    """The answer, and whether it was given before.

    The key is claimed in the write's own transaction. So a retry that overlaps it waits at the
    unique index and then reads its answer, and a refusal or a crash leaves the key unused.
    """
    receipt, is_new = Receipt.objects.get_or_create(
        user_id=token.user_id, key=key, defaults={"fingerprint": sent}
    )
    if is_new:
        member, receipt.answer = write()
        receipt.member = member
        receipt.permissions = [each for each, granted in member.can.items() if granted]
        receipt.save()
    elif receipt.fingerprint != sent:
        raise Conflict("This Idempotency-Key was used for another request. Choose a new one.")
    else:
        _refuse_unless_still_visible(token, receipt)
    return receipt.answer, not is_new
