"""The one way by which the committee's record reaches a reader."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Prefetch, QuerySet

from trialmon.access.roles import Permission
from trialmon.trials.models import Member, Trial

from .models import Comment, Minutes, Recommendation, Review


def reviews_for(member: Member) -> QuerySet[Review]:
    """Newest first."""
    member.require(Permission.REVIEW)
    reviews = Review.objects.filter(trial=member.trial).select_related(
        "trial",
        "by__user",
        "withdrawal__by__user",
        "recommendation__by__user",
        "recommendation__decision__by__user",
    )
    return (
        reviews.defer("explanation")
        .prefetch_related(
            "look__version",
            Prefetch("comments", Comment.objects.select_related("by__user")),
            Prefetch("minutes", Minutes.objects.defer("content")),
        )
        .reverse()
    )


@dataclass(frozen=True)
class Said:
    """What the chair or the sponsor said, with nothing of the review behind it."""

    course: str
    by: str
    at: datetime
    #: Empty except for the sponsor and the closed circle.
    words: str


@dataclass(frozen=True)
class Outcome:
    #: The recommendation's.
    id: UUID
    recommendation: Said
    decision: Said | None


def outcome_of(member: Member, signed: Recommendation) -> Outcome:
    party = member.can[Permission.DECIDE] or member.can[Permission.REVIEW]
    answer = getattr(signed, "decision", None)
    return Outcome(
        signed.public_id,
        Said(signed.course, str(signed.by), signed.at, signed.words * party),
        answer and Said(answer.course, str(answer.by), answer.at, answer.reason * party),
    )


def recommendations_in(trial: Trial) -> QuerySet[Recommendation]:
    """Newest first. Every member may know of each, through `outcome_of` alone."""
    signed = Recommendation.objects.filter(trial=trial)
    return signed.select_related("by__user", "decision__by__user").reverse()
