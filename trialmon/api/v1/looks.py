import datetime as dt
from typing import Any, Literal
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.exports.actions import shown_result
from trialmon.looks import actions, models, wording
from trialmon.looks.gate import looks_for
from trialmon.trials.models import Member

from ..calls import Calls, Page, Paging, paged
from ..inputs import Body, Reason

calls = Calls(tags=["Looks"])


class LookSummary(BaseModel):
    id: UUID
    name: str
    kind: str
    count: int
    final: bool
    replay: bool
    date: dt.date | None
    protocol_version: int
    started_at: dt.datetime
    finished_at: dt.datetime | None
    signal: str | None = Field(description="Null until the look has finished.")
    supersedes: UUID | None
    superseded_by: UUID | None

    @classmethod
    def of(cls, look: models.Look) -> "LookSummary":
        newer = getattr(look, "superseded_by", None)
        return cls(
            id=look.public_id,
            name=str(look),
            kind=look.kind,
            count=look.place.count,
            final=look.place.final,
            replay=look.replay,
            date=look.day,
            protocol_version=look.version.number,
            started_at=look.started_at,
            finished_at=look.finished_at,
            signal=look.signal or None,
            supersedes=look.supersedes.public_id if look.supersedes else None,
            superseded_by=newer.public_id if newer else None,
        )


class Look(LookSummary):
    notes: list[str] = Field(description="What a reader must know to weigh the look.")
    result: dict[str, Any] | None = Field(
        description="Metrics, rules and totals, as `trialmon analyse --json` writes a look."
    )


class NewLook(Body):
    kind: Literal["unplanned", "safety", "final", "data_lock"]
    reason: Reason = Field(
        "", description="Needed, except for the data lock of a look that is due."
    )


class Rerun(Body):
    reason: Reason


def look_for(member: Member, look_id: UUID) -> models.Look:
    return get_object_or_404(looks_for(member), public_id=look_id)


@calls.call("GET", "/trials/{trial_id}/looks", Permission.SEE_RESULTS)
def list_looks(member: Member, paging: Query[Paging]) -> Page[LookSummary]:
    """Newest first."""
    looks = looks_for(member).select_related("supersedes", "superseded_by").reverse()
    light = looks.light().defer("metrics")
    return paged(light, paging, lambda page: map(LookSummary.of, page))


@calls.call("GET", "/trials/{trial_id}/looks/{look_id}", Permission.SEE_RESULTS)
def read_look(member: Member, look_id: UUID) -> Look:
    look = look_for(member, look_id)
    result = shown_result(look) if look.finished_at else None
    return Look(**dict(LookSummary.of(look)), notes=list(wording.notes(look)), result=result)


@calls.call("POST", "/trials/{trial_id}/looks", Permission.MANAGE)
def start_look(member: Member, body: NewLook) -> LookSummary:
    """Planned looks start by themselves. Read this one again until it has finished."""
    if body.kind == "data_lock":
        return LookSummary.of(actions.lock_data(member=member))
    return LookSummary.of(actions.WITH_A_REASON[body.kind](member=member, reason=body.reason))


@calls.call("POST", "/trials/{trial_id}/looks/{look_id}/rerun", Permission.MANAGE)
def rerun_look(member: Member, look_id: UUID, body: Rerun) -> LookSummary:
    """Run a look again, on the same outcomes as corrected and no new ones. Both stay."""
    look = look_for(member, look_id)
    return LookSummary.of(actions.rerun(member=member, look=look, reason=body.reason))
