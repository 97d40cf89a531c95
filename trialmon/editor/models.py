import uuid

from django.db import models
from django.utils import timezone

from trialmon.access.models import User


class Sketch(models.Model):
    """The error rates of a protocol that is being edited. They use no trial's data."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    #: Of what the figures depend on, so that a new title or comment computes nothing.
    digest = models.CharField(max_length=64)
    text = models.TextField()
    queued_at = models.DateTimeField(default=timezone.now)
    started = models.BooleanField(default=False)
    #: The figures, or why there are none. Null until a worker is done.
    answer = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("user", "digest", name="each_sketch_once")]

    def __str__(self) -> str:
        return self.digest
