"""Taking the deliveries that are due to their transports, and recording how each fared."""

import logging
import math
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta
from time import monotonic
from typing import Any

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from .addresses import is_allowed
from .models import Email, Post
from .transports import Outcome, send_email, send_post

log = logging.getLogger(__name__)
FIRST_RETRY, LONGEST_WAIT = timedelta(seconds=30), timedelta(minutes=15)
#: An email is never given up while the fault may pass.
POSTS_TRIED_FOR = timedelta(days=3)
#: Threads start only as they are needed, one for each lane that is in use.
MOST_LANES = 256
POLL_SECONDS = 0.2

Parcel = Email | Post


def due(kind: type[Parcel]) -> QuerySet[Any]:
    return kind.objects.filter(due_at__lte=timezone.now())


def _lane(parcel: Parcel) -> dict[str, object]:
    return {name: getattr(parcel, name) for name in parcel.LANE}


def _claim(parcel: Parcel) -> bool:
    """Its retry is booked beforehand, so a crash may repeat a message but never loses one."""
    retry = timezone.now() + min(FIRST_RETRY * 2 ** min(parcel.attempts, 10), LONGEST_WAIT)
    unclaimed = due(type(parcel)).filter(pk=parcel.pk, attempts=parcel.attempts)
    return bool(unclaimed.update(attempts=parcel.attempts + 1, due_at=retry))


def _record(parcel: Parcel, outcome: Outcome) -> None:
    kind, now = type(parcel), timezone.now()
    own = kind.objects.filter(pk=parcel.pk)
    if outcome == Outcome.SENT:
        # The body may hold a link that sets a password.
        own.update(due_at=None, sent_at=now, body="")
        return
    if outcome == Outcome.UNREACHABLE:
        due(kind).filter(**_lane(parcel)).update(due_at=now + FIRST_RETRY)
    if kind is Post and now - parcel.raised_at > POSTS_TRIED_FOR:
        outcome = Outcome.REFUSED
    if outcome == Outcome.REFUSED:
        own.update(due_at=None, given_up_at=now, body="")
    if not parcel.closed:
        what = "A webhook" if kind is Post else "An email"
        log.warning("%s was not delivered: %s.", what, outcome.value)


class Courier:
    """Lanes go side by side, so that a dead receiver delays no other, and no closed message
    delays an open one. Only the waiting is done in threads; the rows are kept by the caller's."""

    def __init__(self, *rounds: tuple[type[Parcel], Q]) -> None:
        self.rounds = rounds
        self.threads = ThreadPoolExecutor(MOST_LANES)
        self.under_way: dict[Future[Outcome], Parcel] = {}

    def run(self, seconds: float = math.inf) -> None:
        """Until nothing is due. What is still under way after `seconds` is left to the next run."""
        until = monotonic() + seconds
        while True:
            started = self._start()
            if not self.under_way and not started:
                return
            for future in wait(self.under_way, POLL_SECONDS, FIRST_COMPLETED).done:
                # A fault in a transport must not reach the log, as the message may be closed.
                outcome = Outcome.PUT_OFF if future.exception() else future.result()
                _record(self.under_way.pop(future), outcome)
            if monotonic() >= until:
                return

    def _start(self) -> bool:
        """Sets off the oldest in each free lane, and says whether there was any."""
        found = False
        for kind, which in self.rounds:
            waiting = due(kind).filter(which)
            for busy in self.under_way.values():
                if isinstance(busy, kind):
                    waiting = waiting.exclude(**_lane(busy))
            firsts = waiting.values(*kind.LANE).annotate(first=Min("id")).values("first")
            parcels: QuerySet[Any] = kind.objects.filter(pk__in=firsts).order_by("closed", "id")
            for parcel in list(
                parcels.select_related("webhook__member") if kind is Post else parcels
            ):
                found = True
                if _claim(parcel):
                    self._send(parcel)
        return found

    def _send(self, parcel: Parcel) -> None:
        if isinstance(parcel, Email):
            self.under_way[self.threads.submit(send_email, parcel)] = parcel
        elif parcel.webhook.member.ended_at:
            parcel.webhook.delete()
        elif is_allowed(parcel.webhook.url):
            self.under_way[self.threads.submit(send_post, parcel)] = parcel
        else:
            _record(parcel, Outcome.REFUSED)
