"""What every running command does on the side: beat, probe, and listen for the others."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from django.conf import settings
from django.db import Error, connection

from .heartbeats import beat
from .models import SILENT_AFTER, Heartbeat
from .probes import probe_queues
from .silence import tell_administrators

log = logging.getLogger(__name__)
BEAT_SECONDS = 10


class Watch:
    def __init__(self, parts: Callable[[], Iterable[str]]) -> None:
        self.command, self.parts = uuid4(), parts
        self.beating_since: float | None = None

    def beat(self) -> None:
        parts = list(self.parts())
        try:
            beat(self.command, parts)
        except Error:
            self.beating_since = None
            raise
        self.beating_since = self.beating_since or time.time()
        if parts:
            # For a container's health check, which need not then start Python.
            (settings.DATA_FOLDER / "heartbeat").touch()

    def listen(self) -> None:
        """After a start, or while the database was away, the others have had no chance to beat."""
        if self.beating_since and time.time() - self.beating_since > SILENT_AFTER.total_seconds():
            tell_administrators()


def _repeat(job: Callable[[], None], stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            job()
        except Exception as error:
            log.warning("The watch could not %s (%s).", job.__name__, error)
        finally:
            connection.close()
        stopping.wait(BEAT_SECONDS)


@contextmanager
def watching(parts: Callable[[], Iterable[str]]) -> Iterator[None]:
    """A thread for each job, so that a broker or a mail server that hangs stops no heart."""
    watch, stopping = Watch(parts), threading.Event()
    jobs = (watch.beat, watch.listen, probe_queues)
    threads = [threading.Thread(target=_repeat, args=(job, stopping), daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        threads[0].join(2)
        with suppress(Error):
            Heartbeat.objects.filter(command=watch.command).delete()
