import uuid
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from trialmon.trials.append_only import AppendOnly
from trialmon.trials.models import Member, ProtocolVersion, Trial
from trialmon.trials.seals import Sealed
from trialmon_analyses.monitoring import Protocol, Signal
from trialmon_analyses.monitoring.advice import arms_behind
from trialmon_analyses.monitoring.conclusion import Conclusion, conclude, without_efficacy
from trialmon_analyses.monitoring.cut import Cut
from trialmon_analyses.monitoring.finding import Finding
from trialmon_analyses.monitoring.schedule import Place
from trialmon_analyses.monitoring.sentences import name_of_look

from .people import People

#: A harm check that found nothing is shown to nobody, or results would circulate between looks.
QUIET = models.Q(kind="harm_check", signal__in=["", Signal.CONTINUE], supersedes=None)
#: The kinds of look that run only some analyses, and so say nothing of efficacy or the design.
PARTIAL_KINDS = ("harm_check", "safety")


class Watch(models.Model):
    """How far a trial's ledger has been checked for looks that are due."""

    trial = models.OneToOneField(Trial, models.PROTECT, related_name="watch")
    #: Rises with every change here, so that of two checks that overlap only one is stored.
    turn = models.PositiveIntegerField(default=0)
    batch = models.PositiveIntegerField(default=0)
    day = models.DateField()
    #: The index of a look that is due and waits for the statistician's data lock.
    awaiting = models.PositiveIntegerField(null=True)
    #: The totals at the latest harm check, which is not repeated while they stand.
    harm_checked = models.JSONField(null=True)
    # Pooled over the arms.
    enrolled = models.PositiveIntegerField(default=0)
    known = models.PositiveIntegerField(default=0)
    pending = models.PositiveIntegerField(default=0)
    count = models.PositiveIntegerField(default=0)
    #: The forecast of the coming looks' dates, as blocks.
    calendar = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"after batch {self.batch}"


class Looks(models.QuerySet["Look"]):
    def standing(self) -> Self:
        """Those that no rerun has replaced."""
        return self.filter(superseded_by=None)

    def light(self) -> Self:
        """For many looks. What is large is left in the database until it is asked for."""
        return self.defer("stored_cut", "stored_people", "stored_conclusion")

    def in_order(self) -> Self:
        """By their cuts. A rerun has the cut of the look that it replaces."""
        return self.order_by("batch", "day", "known", "id")


class Look(Sealed):
    """Its cut and its place are fixed when it starts, and its conclusion when it finishes."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="looks")
    version = models.ForeignKey(ProtocolVersion, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12)
    #: The planned look whose thresholds apply.
    index = models.PositiveIntegerField()
    stored_place = models.JSONField()

    batch = models.PositiveIntegerField()
    #: Null in the replay of undated rows.
    day = models.DateField(null=True)
    replay = models.BooleanField(default=False)
    row_limit = models.PositiveIntegerField(null=True)
    #: For a rerun: the batch up to which corrections are taken.
    corrected_to = models.PositiveIntegerField(null=True)
    #: The arms that had been dropped when the look started.
    dropped = models.JSONField(default=list)
    stored_cut = models.JSONField()
    #: The number of primary outcomes in the cut.
    known = models.PositiveIntegerField()
    #: The same, or its events if it is followed over time.
    evidence = models.PositiveIntegerField()
    #: Enrolment and baseline, so that no page need read the ledger. A harm check keeps none.
    stored_people = models.JSONField(null=True)

    started_at = models.DateTimeField(default=timezone.now)
    started_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)
    supersedes = models.OneToOneField(
        "self", models.PROTECT, null=True, related_name="superseded_by"
    )

    finished_at = models.DateTimeField(null=True)
    signal = models.CharField(max_length=20, blank=True)
    stored_conclusion = models.JSONField(null=True)
    #: Every metric, so that charts over time need not read the findings.
    metrics = models.JSONField(default=dict)

    objects = Looks.as_manager()
    needs_seal = ~QUIET & ~models.Q(signal="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "trial",
                "index",
                # A look that a correction undid is held again, on a later batch.
                "batch",
                condition=models.Q(kind="planned", supersedes=None),
                name="each_planned_look_once",
            )
        ]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(finished_at=None), name="unfinished")
        ]

    def __str__(self) -> str:
        return name_of_look(self.protocol, self.place)

    def get_absolute_url(self) -> str:
        return reverse("look", args=[self.trial.public_id, self.public_id])

    @property
    def protocol(self) -> Protocol:
        return self.version.protocol

    @cached_property
    def place(self) -> Place:
        return Place(**{**self.stored_place, "earlier": tuple(self.stored_place["earlier"])})

    @cached_property
    def cut(self) -> Cut:
        return Cut.from_json(self.protocol, self.stored_cut)

    @cached_property
    def people(self) -> People | None:
        return self.stored_people and People.model_validate(self.stored_people)

    @cached_property
    def conclusion(self) -> Conclusion:
        return Conclusion.model_validate(self.stored_conclusion)

    @cached_property
    def computed(self) -> list[Finding]:
        """Everything that the analyses gave. Show `findings` instead."""
        works = sorted(self.works.all(), key=lambda each: each.pk)
        return [Finding.model_validate(each.finding) for each in works if each.done]

    @property
    def findings(self) -> list[Finding]:
        """Once the rules have read them, a safety look's have no efficacy for any page to show."""
        if self.finished_at and self.place.safety_only:
            return without_efficacy(self.protocol, self.computed)
        return self.computed

    def on_safety_alone(self) -> "Look":
        """A finished look as if it had been a safety look. This is for showing, not for saving."""
        seen = copy(self)
        seen.kind, seen.place = "safety", replace(self.place, safety_only=True)
        seen.conclusion = conclude(self.protocol, self.cut, seen.place, self.computed)
        seen.signal = seen.conclusion.signal
        seen.metrics = {
            name: value for each in seen.findings for name, value in each.values.items()
        }
        return seen

    def arms_with(self, signal: str) -> list[str]:
        """The arms that gave the look its signal, if it is this one and there are many arms."""
        return arms_behind(self) if self.signal == signal else []

    @property
    def was_declared_final(self) -> bool:
        if self.supersedes:
            return self.supersedes.was_declared_final
        return self.place.final and bool(self.reason)

    @property
    def follows_a_drop(self) -> bool:
        """Whether it is its predecessor judged again, among the arms that a drop left."""
        return self.supersedes is not None and self.supersedes.dropped != self.dropped


class Drop(AppendOnly, Sealed):
    """An arm that gets no more participants."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="drops")
    arm = models.CharField(max_length=100)
    #: The look that advised it.
    look = models.ForeignKey(Look, models.PROTECT, related_name="drops")
    #: The ledger's latest batch at the time. Every later assignment heeds the drop.
    batch = models.PositiveIntegerField()
    at = models.DateTimeField(default=timezone.now)
    #: Null where the protocol made it automatic.
    by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("trial", "arm", name="dropped_once")]

    def __str__(self) -> str:
        return self.arm


class Work(Sealed):
    """One analysis of one look. A worker leases it, and it is tried again if the lease runs out."""

    look = models.ForeignKey(Look, models.PROTECT, related_name="works")
    analysis = models.CharField(max_length=80)
    attempts = models.PositiveIntegerField(default=0)
    queued_at = models.DateTimeField(default=timezone.now)
    leased_until = models.DateTimeField(default=timezone.now)
    done = models.BooleanField(default=False)
    finding = models.JSONField(null=True)

    to_trial = "look__trial"
    unsealed = ("attempts", "queued_at", "leased_until")
    needs_seal = ~models.Q(look__kind="harm_check") & ~models.Q(look__signal="")

    class Meta:
        constraints = [models.UniqueConstraint("look", "analysis", name="each_analysis_once")]
        indexes = [models.Index(fields=["queued_at"], condition=models.Q(done=False), name="to_do")]

    def __str__(self) -> str:
        return self.analysis
