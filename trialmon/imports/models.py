import uuid

from django.db import models
from django.utils import timezone

from trialmon.ledger.models import Kind
from trialmon.trials.models import Member


class Upload(models.Model):
    """A file on its way to the ledger. Only the member who sent it can see it."""

    class State(models.TextChoices):
        # A worker is to act.
        SURVEYING = "surveying"
        CHECKING = "checking"
        STORING = "storing"
        # The member is to act: say what the file means, mend it, or confirm it.
        ASKING = "asking"
        REFUSED = "refused"
        READY = "ready"
        STORED = "stored"

    AT_WORK = (State.SURVEYING, State.CHECKING, State.STORING)

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    #: Whether it is quick enough to be worked on in the request.
    is_small = models.BooleanField()
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.DATA)
    replay = models.BooleanField(default=False)
    uploaded_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)

    #: As under a protocol's `[columns]`. While the member is being asked, it may be unfinished.
    columns = models.JSONField(null=True)
    #: A `trialmon_analyses.tables.survey.Survey`.
    survey = models.JSONField(null=True)
    #: A `trialmon.imports.previews.Preview`.
    preview = models.JSONField(null=True)
    #: Each a place and a cause.
    problems = models.JSONField(default=list)
    seen = models.CharField(max_length=64, blank=True)
    reason = models.TextField(blank=True)

    #: Goes up with each request and each attempt, so that only the latest worker can finish.
    turn = models.PositiveIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    queued_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField(default=timezone.now)
    doing = models.CharField(max_length=100, blank=True)
    share_done = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.name

    @property
    def is_at_work(self) -> bool:
        return self.state in self.AT_WORK


class Content(models.Model):
    """Apart from its upload, whose row is written again with each step of progress."""

    upload = models.OneToOneField(Upload, models.CASCADE, primary_key=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return str(self.upload)
