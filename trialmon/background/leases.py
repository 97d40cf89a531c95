"""Work is a row with `attempts`, `queued_at` and `leased_until`. A worker leases it and renews.

A lease only saves effort. If it lapses under a worker that is alive, two do the same work, and
the conditional update that stores the result lets one of them through.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db import Error, connection
from django.db.models import F, Model, Q, QuerySet
from django.utils import timezone

from .celery import enqueue

M = TypeVar("M", bound=Model)

LEASE = timedelta(seconds=settings.LEASE_SECONDS)
RENEWAL_SECONDS = settings.LEASE_SECONDS / 4
#: How long work may wait in the broker before its message is taken to be lost.
PATIENCE = 2 * LEASE
#: Work that has lost this many workers is taken to be what kills them.
MOST_ATTEMPTS = 5
MOST_RESENT = 200


@contextmanager
def missable() -> Iterator[None]:
    """For a query that is no reason to throw work away. After a failure, the next reconnects."""
    try:
        yield
    except Error:
        if not connection.in_atomic_block:
            connection.close()


def _until(attempt: int) -> datetime:
    # Longer at each attempt, so that a worker that is only slow has time enough in the end.
    return timezone.now() + attempt * LEASE


@dataclass(frozen=True)
class Lease(Generic[M]):
    #: As it was read, just before it was leased.
    row: M
    attempt: int
    _held: QuerySet[M]

    @property
    def is_hopeless(self) -> bool:
        return self.attempt > MOST_ATTEMPTS

    def renew(self) -> None:
        with missable():
            self._held.update(leased_until=_until(self.attempt))

    def give_up(self) -> None:
        """The next sweep sends the work again."""
        self._held.update(leased_until=timezone.now())

    @contextmanager
    def excusing_the_database(self) -> Iterator[None]:
        """An attempt that the database lets down is not counted against the work."""
        try:
            yield
        except Error:
            with missable():
                self._held.filter(attempts=self.attempt).update(attempts=F("attempts") - 1)
            raise

    @contextmanager
    def renewed(self) -> Iterator[None]:
        """By a thread with a connection of its own, however long each step of the work is."""
        ended = threading.Event()

        def keep() -> None:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            while not ended.wait(RENEWAL_SECONDS):
                self.renew()
            connection.close()

        # It is never joined: it may be waiting for a lock that the work's transaction holds.
        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def lease(to_do: QuerySet[M], **also: Any) -> Lease[M] | None:
    """`to_do` finds one row, for as long as it is to be done. None if it is done or leased."""
    free = to_do.filter(leased_until__lte=timezone.now())
    row: Any = free.first()
    if not row:
        return None
    attempt = row.attempts + 1
    as_read = free.filter(attempts=row.attempts)
    if not as_read.update(attempts=attempt, leased_until=_until(attempt), **also):
        return None
    return Lease(row, attempt, to_do.filter(attempts__gte=attempt))


def resend_lost(to_do: QuerySet[Any], task: Any) -> None:
    """Each row whose worker has fallen silent since it was sent, or whose message never came."""
    now = timezone.now()
    taken_since_sent = Q(attempts__gt=0, queued_at__lt=F("leased_until"))
    lost = to_do.filter(taken_since_sent | Q(queued_at__lt=now - PATIENCE), leased_until__lte=now)
    for row_id in lost.order_by("queued_at").values_list("id", flat=True)[:MOST_RESENT]:
        if lost.filter(pk=row_id).update(queued_at=now):
            enqueue(task, row_id)
