import datetime as dt
from typing import Literal
from uuid import UUID

from ninja import Query
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.committee import gate, models
from trialmon.trials.models import Member

from ..calls import Calls, Page, Paging, paged

calls = Calls(tags=["Committee"])


class Said(BaseModel, from_attributes=True):
    course: Literal["continue", "modify", "pause", "stop"]
    by: str
    at: dt.datetime
    words: str = Field(description="Empty except for the sponsor and the closed circle.")


class Signed(BaseModel, from_attributes=True):
    id: UUID
    recommendation: Said
    decision: Said | None = Field(description="Null until the sponsor has recorded one.")


class Remark(BaseModel):
    by: str
    at: dt.datetime
    text: str


class Signature(BaseModel, from_attributes=True):
    departs: bool = Field(description="Whether the recommendation departs from the signal.")
    reason: str
    head: str = Field(description="The audit chain's head on the page that the chair signed.")
    cautions: list[str] = Field(description="The warnings that the chair acknowledged.")


class MinutesFile(BaseModel, from_attributes=True):
    name: str
    at: dt.datetime
    sha256: str


class Review(BaseModel):
    id: UUID
    name: str
    look: UUID
    safety_only: bool
    coded: bool
    release: Remark = Field(description="With the statistician's comments.")
    comments: list[Remark]
    withdrawal: Remark | None
    outcome: Signed | None
    signature: Signature | None
    minutes: list[MinutesFile]


def _remark(act: models.Act, text: str) -> Remark:
    return Remark(by=str(act.by), at=act.at, text=text)


def _review(member: Member, review: models.Review) -> Review:
    signed, ended = getattr(review, "recommendation", None), getattr(review, "withdrawal", None)
    return Review(
        id=review.public_id,
        name=str(review),
        look=review.look.public_id,
        safety_only=review.safety_only,
        coded=review.coded,
        release=_remark(review, review.remarks),
        comments=[_remark(each, each.text) for each in review.comments.all()],
        withdrawal=ended and _remark(ended, ended.reason),
        outcome=signed and Signed.model_validate(gate.outcome_of(member, signed)),
        signature=signed and Signature.model_validate(signed),
        minutes=list(map(MinutesFile.model_validate, review.minutes.all())),
    )


@calls.call("GET", "/trials/{trial_id}/reviews", Permission.REVIEW)
def list_reviews(member: Member, paging: Query[Paging]) -> Page[Review]:
    """Newest first. Releasing, commenting and signing are done on the pages."""
    reviews = gate.reviews_for(member)
    return paged(reviews, paging, lambda page: (_review(member, each) for each in page))


@calls.call("GET", "/trials/{trial_id}/recommendations")
def list_recommendations(member: Member, paging: Query[Paging]) -> Page[Signed]:
    """Newest first, each with the sponsor's decision."""
    return paged(
        gate.recommendations_in(member.trial),
        paging,
        lambda page: (Signed.model_validate(gate.outcome_of(member, each)) for each in page),
    )
