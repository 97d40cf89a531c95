import uuid
from typing import ClassVar

from django.db import models
from django.utils import timezone

from trialmon.trials.append_only import AppendOnly
from trialmon.trials.models import Member, Trial
from trialmon.trials.seals import Sealed


class Concern(models.Model):
    """A signal that someone in the closed circle must acknowledge."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="concerns")
    raised_at = models.DateTimeField(default=timezone.now)
    headline = models.TextField()
    text = models.TextField()
    signal = models.CharField(max_length=20)
    path = models.CharField(max_length=200)
    #: Harm, or a harm rule that could not be applied. Only these are escalated.
    of_harm = models.BooleanField()
    reminders = models.PositiveIntegerField(default=0)
    #: Null once no more reminders are to come.
    remind_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.headline


class Acknowledgement(AppendOnly, Sealed):
    concern = models.ForeignKey(Concern, models.PROTECT, related_name="acknowledgements")
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    to_trial = "concern__trial"

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("concern", "by", name="acknowledged_once")]

    def __str__(self) -> str:
        return f"the acknowledgement by {self.by}"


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
    #: Only ever set for the closed circle.
    concern = models.ForeignKey(Concern, models.PROTECT, null=True, related_name="alerts")

    def __str__(self) -> str:
        return self.headline

    @property
    def can_be_acknowledged(self) -> bool:
        return self.concern is not None and all(
            each.by_id != self.member_id for each in self.concern.acknowledgements.all()
        )


class Occasion(models.Model):
    """Something that a trial's members have been told, and are told only once."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+", db_index=False)
    name = models.CharField(max_length=100)

    class Meta:
        constraints = [models.UniqueConstraint("trial", "name", name="told_once")]

    def __str__(self) -> str:
        return self.name


class Lookout(models.Model):
    """What is remembered of a trial's next look, to tell when it is near or overdue."""

    trial = models.OneToOneField(Trial, models.PROTECT, related_name="lookout")
    #: The trial is examined again when its watch has a later turn, or at `due_at`.
    turn = models.PositiveIntegerField()
    due_at = models.DateTimeField()
    #: The planned look to which the rest applies.
    index = models.PositiveIntegerField(default=0)
    #: The latest date in the first forecast. Later ones move on as a trial falls behind.
    forecast_by = models.DateField(null=True)
    was_far_off = models.BooleanField(default=False)
    held_up_since = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"for look {self.index + 1}"


class AllowedOrigin(models.Model):
    """A scheme, host and port to which an administrator lets webhooks go."""

    origin = models.CharField(max_length=300, unique=True)
    allowed_by = models.CharField(max_length=254)
    allowed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.origin


class Webhook(models.Model):
    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    member = models.ForeignKey(Member, models.PROTECT, related_name="webhooks")
    url = models.CharField(max_length=2000)
    #: The key of its signatures, in base64.
    secret = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"a webhook of {self.member}"


class Delivery(models.Model):
    """A message on its way out. It stays due until it has been taken, or refused for good."""

    #: Deliveries that agree in these fields go one at a time, and wait for no others.
    LANE: ClassVar[tuple[str, ...]]

    #: The message's id for its receiver. It is random, since a counter's gaps would tell.
    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    #: Nothing outside the closed circle may show that it exists: no log line and no count.
    closed = models.BooleanField(default=True)
    raised_at = models.DateTimeField(default=timezone.now)
    body = models.TextField()
    #: Null once it has been sent or given up.
    due_at = models.DateTimeField(default=timezone.now, null=True, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    given_up_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        abstract = True


class Email(Delivery):
    LANE = ("closed", "to_administrator")

    #: Blank in the one row that only asks whether the mail server answers.
    to = models.EmailField(blank=True)
    subject = models.TextField()
    to_administrator = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.subject


class Post(Delivery):
    LANE = ("closed", "webhook_id")

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="posts")

    def __str__(self) -> str:
        return str(self.public_id)
