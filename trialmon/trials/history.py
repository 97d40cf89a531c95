"""A trial's audit trail. Each change writes its entry in its own transaction."""

import json
import secrets
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, Subquery, Value
from django.utils import timezone

from trialmon.access.roles import Permission
from trialmon_analyses.problems import Refusal

from .chain import digest_of, payload_hash
from .models import Event, Member, Trial
from .seals import Sealed, seal

MAX_REASON = 2000
#: The actor of whatever happens by itself.
SERVER = "trialmon"


def log(
    by: Member | Trial,
    summary: str,
    detail: str = "",
    *,
    closed: bool,
    rows: Iterable[Sealed | QuerySet[Any]] = (),
    is_view: bool = False,
) -> None:
    """Record what a member did, or what happened by itself, and seal the `rows` that it stored.

    This takes the trial's lock. Take that first in a transaction that locks anything else.
    """
    trial, actor = (by, SERVER) if isinstance(by, Trial) else (by.trial, by.user.email)
    entry = Event(trial=trial, actor=actor, summary=summary, detail=detail, closed=closed)
    entry.is_view, entry.salt, entry.seals = is_view, secrets.token_hex(16), json.dumps(seal(rows))
    own, newest = Trial.objects.filter(pk=trial.pk), trial.events.order_by("-number")
    with transaction.atomic(savepoint=False):
        own.update(entries=F("entries") + 1)
        entry.number, previous, previous_open = own.values_list(
            "entries",
            Subquery(newest.values("digest")[:1]),
            Subquery(newest.filter(closed=False).values("digest")[:1]),
        ).get()
        # Stamped under the lock, so that times rise with the numbers.
        entry.at = timezone.now()
        entry.payload_hash = payload_hash(entry, previous or "")
        entry.digest = digest_of(entry, previous_open or "")
        entry.save()


def history_for(member: Member) -> QuerySet[Event, Any]:
    """Newest first, as far as this member may know. No number is given, as its gaps would tell."""
    entries = member.trial.events.order_by("-number")
    if member.can[Permission.SEE_CLOSED_HISTORY]:
        entries = entries.annotate(why=F("detail"))
    else:
        entries = entries.filter(closed=False).annotate(why=Value(""))
    return entries.values_list(
        "at", "actor", "summary", "why", "closed", "payload_hash", "digest", named=True
    )


def given_reason(reason: str, what_for: str) -> str:
    if not reason.strip():
        raise Refusal(f"Give a reason {what_for}.")
    if len(reason) > MAX_REASON:
        raise Refusal(f"A reason has at most {MAX_REASON:,} characters.")
    return reason.strip()
