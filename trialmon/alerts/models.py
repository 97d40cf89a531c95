import uuid

from django.db import models
from django.utils import timezone

from trialmon.trials.models import Member


class Alert(models.Model):
    """A message to one member. Its words were chosen for their role when it was raised."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    member = models.ForeignKey(Member, models.PROTECT, related_name="alerts")
    raised_at = models.DateTimeField(default=timezone.now)
    headline = models.TextField()
    text = models.TextField()
    #: A signal's name, for its colour and its symbol, if the member may know it.
    signal = models.CharField(max_length=20, blank=True)
    path = models.CharField(max_length=200)
    read_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.headline


class Email(models.Model):
    """An email stays due until a mail server has taken it."""

    to = models.EmailField()
    subject = models.TextField()
    body = models.TextField()
    due_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=models.Q(sent_at=None), name="unsent")]

    def __str__(self) -> str:
        return self.subject
