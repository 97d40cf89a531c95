import secrets
from datetime import date

from django.db import models
from django.utils import timezone

from trialmon.ledger.models import Enrolment
from trialmon.looks.models import Look
from trialmon.trials.append_only import AppendOnly
from trialmon.trials.models import Member, Trial
from trialmon.trials.seals import Sealed
from trialmon_analyses.allocation import SECRET_BYTES


def new_secret() -> bytes:
    return secrets.token_bytes(SECRET_BYTES)


class Desk(models.Model):
    """A trial's secret, and the counts that its allocator reads. Changed under the trial's lock."""

    trial = models.OneToOneField(Trial, models.PROTECT, related_name="+")
    secret = models.BinaryField(default=new_secret)
    assignments = models.PositiveIntegerField(default=0)
    #: The outcomes counted are those that count on this date.
    day = models.DateField(default=date.min)
    # One count for each arm.
    enrolled = models.JSONField()
    good = models.JSONField()
    bad = models.JSONField()

    def __str__(self) -> str:
        return f"after assignment {self.assignments}"


class Contribution(models.Model):
    """What one participant adds to the desk's counts, so that a correction can take it out."""

    desk = models.ForeignKey(Desk, models.PROTECT, related_name="+", db_index=False)
    key = models.TextField()
    arm = models.PositiveSmallIntegerField()
    #: Null while there is no primary outcome for the analysis.
    good = models.BooleanField(null=True)
    #: Null with no dates, when an outcome counts at once.
    counts_from = models.DateField(null=True)
    #: Ranks outcomes in the order they were first recorded.
    order = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("desk", "key", name="one_contribution_each")]
        indexes = [
            models.Index(
                fields=["desk", "counts_from", "order"],
                condition=models.Q(good__isnull=False),
                name="outcomes_by_date",
            ),
            models.Index(
                fields=["desk", "order"],
                condition=models.Q(good__isnull=False),
                name="outcomes_by_order",
            ),
            models.Index(fields=["desk", "counts_from"], name="contributions_by_date"),
        ]

    def __str__(self) -> str:
        return self.key


class Assignment(AppendOnly):
    """An arm that was drawn here, with all that is needed to draw it again."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    #: The ledger's row as first recorded, and the number of its batch.
    enrolment = models.OneToOneField(Enrolment, models.PROTECT, related_name="+")
    batch = models.PositiveIntegerField()
    key = models.TextField()
    kit = models.CharField(max_length=9)
    #: The level of each factor that allocation is stratified by.
    answers = models.JSONField()
    stratum = models.TextField()
    #: The latest planned look that had finished.
    look = models.ForeignKey(Look, models.PROTECT, null=True, related_name="+", db_index=False)
    #: A `trialmon_analyses.monitoring.assignment.Assignment`. All of it is closed.
    drawn = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint("trial", "number", name="one_assignment_per_number"),
            models.UniqueConstraint("trial", "key", name="assigned_once"),
        ]
        indexes = [
            models.Index(fields=["trial", "stratum", "number"]),
            models.Index(fields=["trial", "batch"]),
        ]

    def __str__(self) -> str:
        return self.kit


class CodeBreak(AppendOnly, Sealed):
    """One member was shown one participant's arm, in an emergency."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+")
    key = models.TextField()
    participant = models.CharField(max_length=100)
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    reason = models.TextField()

    def __str__(self) -> str:
        return self.participant


class Verification(models.Model):
    """A replay of every assignment, asked for on a page and done by a worker."""

    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    queued_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    summary = models.TextField(blank=True)
    problems = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.summary
