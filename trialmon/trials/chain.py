"""The hashes that chain a trial's audit trail. docs/audit.md gives the format.

An entry's digest covers its envelope, its sealed payload and the digest of the last open entry.
Its payload covers the digest of the last entry of any kind. So open entries form a chain that
anyone can check, which commits to the closed ones without showing that there are any.
"""

import json
from hashlib import sha256

from trialmon.access.roles import Permission

from .models import Event, Member


def _hash(*parts: object) -> str:
    return sha256(json.dumps(parts, separators=(",", ":")).encode()).hexdigest()


def payload_hash(entry: Event, previous: str) -> str:
    return _hash(entry.salt, entry.number, previous, entry.is_view, entry.detail, entry.seals)


def digest_of(entry: Event, previous_open: str) -> str:
    envelope = (str(entry.trial.public_id), entry.stamp, entry.actor, entry.summary, entry.closed)
    return _hash(*envelope, entry.payload_hash, previous_open)


def head_for(member: Member, closed: bool) -> str:
    """The digest of the latest entry, or of the latest that every member can read."""
    entries = member.trial.events.order_by("number")
    if closed:
        member.require(Permission.SEE_CLOSED_HISTORY)
    else:
        entries = entries.filter(closed=False)
    return entries.values_list("digest", flat=True).last() or ""
