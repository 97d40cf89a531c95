import uuid
from functools import cached_property
from typing import Self

from django.db import models
from django.utils import timezone

from trialmon.trials.models import Member, ProtocolVersion
from trialmon_analyses.design import Calibration, Evaluation


class Runs(models.QuerySet["Run"]):
    def of_the_design(self) -> Self:
        """Those that owe nothing to the trial's data, and so are open to every member."""
        return self.exclude(kind=Run.Kind.LIVE)

    def running(self) -> Self:
        return self.filter(state=Run.State.RUNNING)


class Run(models.Model):
    """A question about one version of a protocol, and the workers' answer."""

    class Kind(models.TextChoices):
        EVALUATION = "evaluation"
        CALIBRATION = "calibration"
        #: The design at the counts where the looks really fell. It is a closed result.
        LIVE = "live"

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    version = models.ForeignKey(ProtocolVersion, models.PROTECT, related_name="runs")
    kind = models.CharField(max_length=12, choices=Kind)
    #: What was asked, such as the engine, the number of trials and the seed.
    options = models.JSONField()
    #: The version of trialmon.
    software = models.CharField(max_length=40)
    started_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    started_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    share_done = models.FloatField(default=0)
    doing = models.TextField(default="Waiting for a worker")
    #: An evaluation has its exact parts here while its simulations still run.
    result = models.JSONField(null=True)
    problems = models.JSONField(default=list)

    objects = Runs.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"the {self.kind} of {self.version}"

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation.model_validate(self.result)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.model_validate(self.result)


class Piece(models.Model):
    """What one worker does of a run. A run has pieces only while it is running."""

    class Step(models.TextChoices):
        FIRST = "first"
        CHUNK = "chunk"
        COMBINE = "combine"

    run = models.ForeignKey(Run, models.CASCADE, related_name="pieces")
    step = models.CharField(max_length=10, choices=Step)
    scenario = models.TextField(blank=True)
    chunk = models.PositiveIntegerField(default=0)

    #: Null until its turn comes.
    queued_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveIntegerField(default=0)
    done = models.BooleanField(default=False)
    sums = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(fields=["run", "done", "queued_at"], name="pieces_to_do")]

    def __str__(self) -> str:
        return f"{self.step} {self.scenario} {self.chunk}"
