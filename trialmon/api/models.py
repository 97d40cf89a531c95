import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from trialmon.access.models import User
from trialmon.trials.models import Member


class Tokens(models.QuerySet["Token"]):
    def live(self) -> Self:
        return self.filter(
            revoked_at=None, expires_at__gt=timezone.now(), user__is_active=True
        ).filter(models.Q(member=None) | models.Q(member__ended_at=None))


class Token(models.Model):
    """It grants nothing of its own: each call is made in the role that its owner has then."""

    public_id = models.UUIDField(default=uuid.uuid4, unique=True)
    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    #: The one role in one trial that it is confined to, and ends with.
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    name = models.CharField(max_length=100)
    read_only = models.BooleanField()
    #: If not, whoever made it needed only the password.
    made_with_second_factor = models.BooleanField(default=False)
    #: The secret's SHA-256. It is 256 random bits, so a slow hash would add nothing.
    digest = models.CharField(max_length=64, unique=True)
    #: The secret's last characters, by which its owner can tell it from others.
    ending = models.CharField(max_length=4)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = Tokens.as_manager()

    def __str__(self) -> str:
        return self.name

    @property
    def roles(self) -> models.QuerySet[Member]:
        members = Member.objects.current().filter(user=self.user_id)
        return members.filter(pk=self.member_id) if self.member_id else members

    @property
    def memberships(self) -> models.QuerySet[Member]:
        """The roles in which it may act now."""
        allowed = models.Q(trial__requires_second_factor=False)
        if self.made_with_second_factor:
            allowed |= models.Q(user__second_factor_since__isnull=False)
        return self.roles.filter(allowed)


class Receipt(models.Model):
    """The answer to a write that came with an idempotency key."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    key = models.CharField(max_length=200)
    #: Of the address and everything sent.
    fingerprint = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)
    answer = models.TextField()
    # Who could see the answer, and by what right. The member is null only until the write is done.
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    permissions = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint("user", "key", name="one_answer_per_key")]

    def __str__(self) -> str:
        return self.key
