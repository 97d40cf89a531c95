"""The committee's record. Of all this, only a recommendation and a decision leave the circle."""

import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from trialmon.looks.models import Look
from trialmon.trials.append_only import AppendOnly
from trialmon.trials.models import Member, Trial
from trialmon.trials.seals import Sealed


class Course(models.TextChoices):
    """What is to become of the trial."""

    CONTINUE = "continue"
    MODIFY = "modify"
    PAUSE = "pause"
    STOP = "stop"


class Act(AppendOnly, Sealed):
    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    trial = models.ForeignKey(Trial, models.PROTECT, related_name="+")
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        ordering = ["id"]


class Review(Act):
    """A look that the statistician has released to the committee."""

    look = models.ForeignKey(Look, models.PROTECT, related_name="reviews")
    #: The look that its changes are counted from, if not the previous planned one.
    since = models.ForeignKey(Look, models.PROTECT, null=True, related_name="+")
    #: The statistician's comments.
    remarks = models.TextField(blank=True)
    safety_only = models.BooleanField()
    #: Whether its report shows the arms as A and B.
    coded = models.BooleanField()
    #: If so, its `reports.coding.Explanation`.
    explanation = models.JSONField(null=True)

    def __str__(self) -> str:
        alone = self.safety_only and not self.look.place.safety_only
        return f"{self.look}{', on safety alone' * alone}"

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.trial.public_id, self.public_id])

    @cached_property
    def shown(self) -> Look:
        """The look as this review shows it, which may be with another signal."""
        return self.look.on_safety_alone() if self.safety_only else self.look

    @property
    def is_open(self) -> bool:
        return not hasattr(self, "recommendation") and not hasattr(self, "withdrawal")


class Withdrawal(Act):
    review = models.OneToOneField(Review, models.PROTECT, related_name="withdrawal")
    reason = models.TextField()

    def __str__(self) -> str:
        return self.reason


class Comment(Act):
    review = models.ForeignKey(Review, models.PROTECT, related_name="comments")
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Minutes(Act):
    review = models.ForeignKey(Review, models.PROTECT, related_name="minutes")
    name = models.CharField(max_length=255)
    content = models.BinaryField()
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.name


class Recommendation(Act):
    review = models.OneToOneField(Review, models.PROTECT, related_name="recommendation")
    course = models.CharField(max_length=10, choices=Course)
    #: For the sponsor.
    words = models.TextField(blank=True)

    # The rest is closed.
    departs = models.BooleanField()
    reason = models.TextField(blank=True)
    #: The audit chain's head when the chair opened the page that they signed.
    head = models.CharField(max_length=64)
    #: What that page warned of, and the chair acknowledged.
    cautions = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.course


class Decision(Act):
    recommendation = models.OneToOneField(Recommendation, models.PROTECT, related_name="decision")
    course = models.CharField(max_length=10, choices=Course)
    #: For the closed circle and the sponsor.
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.course
