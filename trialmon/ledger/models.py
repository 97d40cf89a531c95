"""The ledger. A row is never changed: a correction is a new row that supersedes it."""

import math
import uuid
from typing import Self, TypeVar

from django.db import models
from django.utils import timezone

from trialmon.trials.append_only import AppendOnly
from trialmon.trials.models import Member, ProtocolVersion, Trial
from trialmon.trials.seals import Sealed
from trialmon_analyses.monitoring.adverse_events import AdverseEvent
from trialmon_analyses.phrasing import as_written, spoken

R = TypeVar("R", bound=models.Model)


class Batch(AppendOnly, Sealed):
    """Rows recorded together. Numbers are given under the trial's lock, so in commit order."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+")
    number = models.PositiveIntegerField()
    recorded_at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    reason = models.TextField(blank=True)
    #: Whether this is a finished trial's data, whose looks are to be replayed.
    replay = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("trial", "number", name="one_batch_per_number")]

    def __str__(self) -> str:
        return f"batch {self.number}"


class Rows(models.QuerySet[R]):
    def current(self, trial: Trial) -> Self:
        return self.filter(trial=trial, superseded_by=None)


class Row(AppendOnly, Sealed):
    # Each table has an index of its own that starts with the trial.
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+", db_index=False)
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="+", db_index=False)
    supersedes = models.OneToOneField(
        "self", models.PROTECT, null=True, related_name="superseded_by"
    )

    class Meta:
        abstract = True


def _one_original(name: str, *fields: str) -> models.UniqueConstraint:
    first = models.Q(supersedes=None)
    return models.UniqueConstraint(fields=["trial", *fields], condition=first, name=name)


class Enrolment(Row):
    participant = models.CharField(max_length=100)
    #: The id in folded case, by which rows are matched.
    key = models.TextField()
    #: Blank until a randomisation list gives it.
    arm = models.CharField(max_length=100, blank=True)
    site = models.CharField(max_length=100, blank=True)
    site_key = models.TextField(blank=True)
    date = models.DateField(null=True)
    in_error = models.BooleanField(default=False)
    #: The participant's subgroups, by name.
    groups = models.JSONField(default=dict)

    objects = Rows["Enrolment"].as_manager()

    class Meta:
        constraints = [_one_original("enrolled_once", "key")]
        indexes = [
            models.Index(fields=["trial", "key"]),
            models.Index(fields=["trial", "arm"], condition=models.Q(arm=""), name="without_arm"),
        ]

    def __str__(self) -> str:
        return self.participant


class ListedArm(Row):
    """A line of the randomisation list. It may be for someone who is not enrolled yet."""

    participant = models.CharField(max_length=100)
    key = models.TextField()
    arm = models.CharField(max_length=100)

    objects = Rows["ListedArm"].as_manager()

    class Meta:
        indexes = [models.Index(fields=["trial", "key"])]

    def __str__(self) -> str:
        return self.participant


class Outcome(Row):
    key = models.TextField()
    endpoint = models.CharField(max_length=60)
    #: One of `trialmon_analyses.monitoring.records.State`.
    state = models.PositiveSmallIntegerField()
    value = models.FloatField()
    #: A second number, where the endpoint has one, such as a baseline.
    extra = models.FloatField(null=True)
    date = models.DateField(null=True)

    objects = Rows["Outcome"].as_manager()

    class Meta:
        constraints = [_one_original("one_first_outcome", "key", "endpoint")]
        indexes = [models.Index(fields=["trial", "key"])]

    def __str__(self) -> str:
        return f"{self.endpoint} of {self.key}"

    @property
    def numbers(self) -> tuple[float, float]:
        """The value and the extra, as an endpoint reads them."""
        return self.value, math.nan if self.extra is None else self.extra


class TotalsEntry(Row):
    date = models.DateField()
    endpoint = models.CharField(max_length=60)
    arm = models.CharField(max_length=100)
    counts = models.JSONField()

    objects = Rows["TotalsEntry"].as_manager()

    class Meta:
        constraints = [_one_original("one_first_total", "date", "endpoint", "arm")]
        indexes = [models.Index(fields=["trial", "date"])]

    def __str__(self) -> str:
        return f"{self.endpoint} on {self.arm}, {self.date}"

    @property
    def in_words(self) -> str:
        """In the endpoint's order, which a database does not keep."""
        names = (*self.trial.protocol.endpoints[self.endpoint].tally_fields, "pending", "lost")
        given = (name for name in names if name in self.counts)
        return ", ".join(f"{spoken(name)} {as_written(self.counts[name])}" for name in given)


class AdverseEventEntry(Row):
    #: The same on every row of one event.
    identity = models.UUIDField(default=uuid.uuid4)
    key = models.TextField()
    participant = models.CharField(max_length=100)
    term = models.CharField(max_length=200)
    grade = models.PositiveSmallIntegerField()
    serious = models.BooleanField()
    date = models.DateField()
    in_error = models.BooleanField(default=False)

    objects = Rows["AdverseEventEntry"].as_manager()

    class Meta:
        indexes = [models.Index(fields=["trial", "key"], name="adverse_events_by_key")]

    def __str__(self) -> str:
        return f"{self.participant}, {self.term} on {self.date}"

    @property
    def event(self) -> AdverseEvent:
        facts = (self.participant, self.term, self.grade, self.serious, self.date)
        return AdverseEvent(*facts, str(self.identity))


class Kind(models.TextChoices):
    """What a file is."""

    DATA = "data", "Trial data"
    LIST = "list", "The randomisation list"


class SavedMapping(models.Model):
    """How a role's last file of a kind was read."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+")
    role = models.CharField(max_length=20)
    site = models.CharField(max_length=100, blank=True)
    kind = models.CharField(max_length=10, choices=Kind)
    version = models.ForeignKey(ProtocolVersion, models.PROTECT, related_name="+")
    #: As under a protocol's `[columns]`.
    columns = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint("trial", "role", "site", "kind", name="one_mapping_a_role")
        ]

    def __str__(self) -> str:
        return f"{self.kind} from {self.role}"
