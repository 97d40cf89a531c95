import uuid
from datetime import UTC
from functools import cached_property, lru_cache
from typing import Self

from django.core.exceptions import PermissionDenied
from django.db import models
from django.urls import reverse
from django.utils import timezone

from trialmon.access.models import User
from trialmon.access.roles import Permission, Role, permissions
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.reading import stored_protocol

from .append_only import AppendOnly
from .seals import Sealed

_parsed = lru_cache(maxsize=512)(stored_protocol)


class Trial(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        PAUSED = "paused"
        STOPPED = "stopped"

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    #: The version in force. It is null only inside the transaction that creates the trial.
    version = models.ForeignKey("ProtocolVersion", models.PROTECT, null=True, related_name="+")
    #: Shown on every page of the trial, such as that its data are simulated.
    notice = models.CharField(max_length=300, blank=True)
    #: Whether participants' arms are drawn on this server. Settled when the protocol is locked.
    randomises = models.BooleanField(default=False)
    #: The number of the ledger's latest batch.
    batches = models.PositiveIntegerField(default=0)
    #: The number of the audit trail's latest entry. Closed, as it counts closed entries.
    entries = models.PositiveIntegerField(default=0)
    requires_second_factor = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.protocol.title

    def get_absolute_url(self) -> str:
        return reverse("dashboard", args=[self.public_id])

    @property
    def in_force(self) -> "ProtocolVersion":
        if self.version is None:
            raise LookupError("the trial has no protocol yet")
        return self.version

    @property
    def protocol(self) -> Protocol:
        return self.in_force.protocol

    @property
    def is_draft(self) -> bool:
        return self.state == self.State.DRAFT

    def hold(self) -> None:
        """Lock this row until the transaction ends, so that changes to a trial take turns."""
        self.refresh_from_db(from_queryset=Trial.objects.select_for_update(no_key=True))


class ProtocolVersion(AppendOnly, Sealed):
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("trial", "number", name="one_version_per_number")]

    def __str__(self) -> str:
        return f"version {self.number}"

    @property
    def protocol(self) -> Protocol:
        return _parsed(self.text)


class Memberships(models.QuerySet["Member"]):
    def current(self) -> Self:
        return self.filter(ended_at=None).select_related("user", "trial__version")

    def open_to(self, user: User) -> Self:
        """Those of a person's roles whose trial they may be shown anything of."""
        own = self.current().filter(user=user)
        return own if user.has_second_factor else own.filter(trial__requires_second_factor=False)

    def who_can(self, trial: Trial, permission: Permission) -> list["Member"]:
        return [each for each in self.current().filter(trial=trial) if each.can[permission]]


class Member(Sealed):
    """A person's role in a trial. It is ended, never deleted, so who was unblinded stays known."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT)
    role = models.CharField(max_length=20, choices=Role)
    site = models.CharField(max_length=100, blank=True)
    began_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    #: When results were first shared with this member, if they are outside the closed circle.
    shared_at = models.DateTimeField(null=True)

    objects = Memberships.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "trial", "user", condition=models.Q(ended_at=None), name="one_role_at_a_time"
            ),
            models.UniqueConstraint(
                "trial",
                condition=models.Q(ended_at=None, role=Role.CHAIR),
                name="one_chair_at_a_time",
            ),
        ]

    def __str__(self) -> str:
        return self.user.email

    @cached_property
    def can(self) -> dict[str, bool]:
        """Whether the member has each permission. Templates read it as `member.can.upload`."""
        granted = permissions(self.role, self.trial.protocol, randomises=self.trial.randomises)
        return {each: each in granted and not self.ended_at for each in Permission}

    @property
    def lacks_second_factor(self) -> bool:
        return self.trial.requires_second_factor and not self.user.has_second_factor

    def require(self, permission: Permission) -> None:
        if not self.can[permission]:
            raise PermissionDenied


class Amendment(AppendOnly, Sealed):
    """Why a locked protocol was given a new version, and what its author could know by then."""

    class Knowledge(models.TextChoices):
        NO_DATA = "no_data", "Made before any data were recorded."
        DATA = "data", "Made after data were recorded, by an author with access to them by arm."
        RESULTS = "results", "Made after its author had seen interim results."

    version = models.OneToOneField(ProtocolVersion, models.PROTECT, related_name="amendment")
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    #: Closed, as it may speak of results.
    reason = models.TextField()
    #: Closed, as it counts unplanned looks and harm signals.
    knowledge = models.CharField(max_length=10, choices=Knowledge)
    #: The same, going only by what every member may know.
    open_knowledge = models.CharField(max_length=10, choices=Knowledge)

    to_trial = "version__trial"

    def __str__(self) -> str:
        return f"the amendment to {self.version}"

    def get_absolute_url(self) -> str:
        return reverse("amendment", args=[self.version.trial.public_id, self.version.number])


class Event(AppendOnly):
    """An entry in a trial's audit trail. It has no key to its actor, so that it outlives them."""

    # The envelope.
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="events", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=254)
    summary = models.TextField()
    #: Whether even the envelope is kept within the closed circle.
    closed = models.BooleanField()
    payload_hash = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)

    # The payload, which only the closed circle reads.
    number = models.PositiveIntegerField()
    salt = models.CharField(max_length=32)
    is_view = models.BooleanField(default=False)
    #: Reasons and particulars.
    detail = models.TextField(blank=True)
    #: A list of `seals.Seal`. It is text, since a database may rewrite JSON.
    seals = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("trial", "number", name="one_entry_per_number")]
        indexes = [
            models.Index(
                fields=["trial", "number"], condition=models.Q(closed=False), name="open_entries"
            ),
            models.Index(
                fields=["trial", "actor", "detail"],
                condition=models.Q(is_view=True),
                name="viewings",
            ),
        ]

    def __str__(self) -> str:
        return self.summary

    @property
    def stamp(self) -> str:
        return self.at.astimezone(UTC).isoformat(timespec="microseconds")
