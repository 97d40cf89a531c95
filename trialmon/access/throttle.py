"""Limits on tries. They are counted in the database, so all web processes share them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv6Address, ip_network

from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.timesince import timeuntil

from trialmon_analyses.problems import Refusal

from .models import Tally

CLEARED_AT_ONCE = 100


class TooMany(Refusal):
    """A limit has been reached."""


@dataclass(frozen=True)
class Limit:
    """At most so many tries, in a period that starts with the first of them."""

    what: str
    most: int
    minutes: int

    def key(self, who: object) -> str:
        # Hashed, since people type passwords where their address should go.
        return salted_hmac(repr(self), str(who), algorithm="sha256").hexdigest()


@transaction.atomic
def spend(limits: dict[Limit, object]) -> None:
    """Count one try against each limit, for whom it names. A refused try prolongs no wait."""
    now = timezone.now()
    for limit, who in limits.items():
        tally, _ = Tally.objects.select_for_update().get_or_create(
            key=limit.key(who), defaults={"until": now}
        )
        if tally.until <= now:
            tally.tries, tally.until = 0, now + timedelta(minutes=limit.minutes)
        if tally.tries >= limit.most:
            wait = timedelta(minutes=math.ceil((tally.until - now).total_seconds() / 60))
            raise TooMany(f"Too many {limit.what}. Try again in {timeuntil(now + wait, now)}.")
        tally.tries += 1
        tally.save()
    over = Tally.objects.select_for_update(skip_locked=True).filter(until__lte=now)
    Tally.objects.filter(pk__in=[each.pk for each in over[:CLEARED_AT_ONCE]]).delete()


@contextmanager
def attempt(limits: dict[Limit, object]) -> Iterator[None]:
    """Only a try that raises stays counted. Counting first stops many being made at once."""
    spend(limits)
    yield
    for limit, who in limits.items():
        Tally.objects.filter(key=limit.key(who), tries__gt=0).update(tries=F("tries") - 1)


def address_of(request: HttpRequest) -> str:
    """No header is read here: the first middleware knows which proxy to believe."""
    address: str = request.META.get("REMOTE_ADDR", "")
    try:
        mapped = IPv6Address(address).ipv4_mapped
    except ValueError:
        return address
    # One client of IPv6 has a whole network to choose from.
    return str(mapped or ip_network((address, 64), strict=False))
