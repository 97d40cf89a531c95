"""How long work waits, measured by empty tasks. Real work would betray harm checks and looks."""

from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db.models import DateTimeField, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from trialmon.background.celery import app

from .models import Probe

EVERY = timedelta(seconds=20)


def _take_turn(name: str, now: datetime) -> bool:
    """Of all the commands that watch, one sends each probe."""
    probe, _ = Probe.objects.get_or_create(name=name)
    if probe.sent_at and now - probe.sent_at < EVERY:
        return False
    as_read = Probe.objects.filter(name=name, sent_at=probe.sent_at)
    since = Coalesce("waiting_since", Value(now, DateTimeField()))
    return bool(as_read.update(sent_at=now, waiting_since=since))


def probe_queues() -> None:
    now = timezone.now().replace(microsecond=0)
    # All start to wait before any is sent, since the broker may be what is down.
    due = [queue for queue in settings.QUEUES if _take_turn(queue, now)]
    for queue in due:
        answer.apply_async((queue, int(now.timestamp())), queue=queue)


@app.task
def answer(queue: str, timestamp: int) -> None:
    sent, probe = datetime.fromtimestamp(timestamp, UTC), Probe.objects.filter(name=queue)
    if not probe.filter(sent_at__lte=sent).update(waiting_since=None):
        # Later ones are still in the queue, and the next is now the oldest.
        probe.filter(waiting_since__lte=sent).update(waiting_since=sent + EVERY)


def waits() -> dict[str, timedelta]:
    """Of those that are unanswered."""
    now, probes = timezone.now(), Probe.objects.all()
    return {each.name: now - each.waiting_since for each in probes if each.waiting_since}
