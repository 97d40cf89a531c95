from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone

SILENT_AFTER = timedelta(seconds=60)


class Heartbeats(models.QuerySet["Heartbeat"]):
    def live(self) -> Self:
        return self.filter(at__gt=timezone.now() - SILENT_AFTER)


class Heartbeat(models.Model):
    """The latest sign of life of one part of one running command."""

    command = models.UUIDField()
    #: "web", "sweeper", or a worker's queue.
    part = models.CharField(max_length=20)
    host = models.CharField(max_length=255)
    software = models.CharField(max_length=40)
    #: Hashes, by which a part that starts can tell that it is set up as the others are.
    key = models.CharField(max_length=64)
    broker = models.CharField(max_length=64)
    at = models.DateTimeField()

    objects = Heartbeats.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("command", "part", name="one_heartbeat_each")]

    def __str__(self) -> str:
        return f"{self.part} on {self.host}"


class Probe(models.Model):
    """The empty tasks that are sent down one queue, to time it."""

    name = models.CharField(max_length=20, primary_key=True)
    sent_at = models.DateTimeField(null=True)
    #: Null once the latest has been answered.
    waiting_since = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Silence(models.Model):
    """One row: the parts that administrators were last told are silent."""

    parts = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.parts
