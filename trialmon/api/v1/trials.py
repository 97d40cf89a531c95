import datetime as dt
from collections.abc import Iterable
from typing import Annotated, Any, Literal
from uuid import UUID

from ninja import Query
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.looks.gate import Progress, held_looks, is_busy, progress_for
from trialmon.trials import actions
from trialmon.trials.history import history_for
from trialmon.trials.models import Member
from trialmon.trials.withheld import protocol_file
from trialmon_analyses.monitoring.endpoints import Endpoint
from trialmon_analyses.monitoring.reading import MAX_PROTOCOL_BYTES

from ..calls import Calls, Page, Paging, paged
from ..inputs import Body, Flag, Reason
from ..models import Token

calls = Calls(tags=["Trials"])
Seen = Annotated[int, Field(strict=True, description="The protocol's version, as you read it.")]


class TrialSummary(BaseModel):
    id: UUID
    title: str
    state: str
    notice: str
    role: str
    site: str

    @classmethod
    def of(cls, member: Member) -> "TrialSummary":
        trial = member.trial
        own = {"role": member.role, "site": member.site}
        return cls(
            id=trial.public_id, title=str(trial), state=trial.state, notice=trial.notice, **own
        )


class Entry(BaseModel):
    """One of the `values` of an outcome, or one of the `counts` of an arm's totals."""

    name: str
    label: str
    required: bool
    choices: list[str] = Field([], description="Where there are none, it is a number.")


class EndpointForm(BaseModel):
    type: str
    values: list[Entry]
    counts: list[Entry]

    @classmethod
    def of(cls, endpoint: Endpoint) -> "EndpointForm":
        values = [
            Entry(name=f.name, label=f.label, required=f.required, choices=list(f.choices))
            for f in endpoint.outcome_form
        ]
        counts = [
            Entry(name=f.name, label=f.label, required=f.required) for f in endpoint.tally_form
        ]
        return cls(type=endpoint.type, values=values, counts=counts)


class Trial(TrialSummary):
    permissions: list[str]
    protocol_version: int
    arms: list[str]
    entry: Literal["participants", "totals"]
    randomises: bool
    endpoints: dict[str, EndpointForm] = Field(description="Those whose outcomes are entered.")
    progress: Progress
    looks_held: dict[int, dt.datetime] = Field(description="By the planned look's number, from 1.")
    busy: bool = Field(description="Whether the workers are still going through new data.")


class ProtocolText(Body):
    protocol: str = Field(max_length=MAX_PROTOCOL_BYTES, description="The protocol, in TOML.")


class ProtocolInForce(BaseModel):
    version: int
    protocol: str


class Revision(ProtocolText):
    version: Seen


class Lock(Body):
    version: Seen
    randomises: Flag | None = Field(None, description="By default, if there is an [allocation].")
    acknowledged: Flag = Field(False, description="That a site can foresee the next treatment.")


class StateChange(Body):
    change: Literal["pause", "resume", "stop"]
    reason: Reason


class Event(BaseModel):
    at: dt.datetime
    actor: str
    summary: str
    detail: str
    closed: bool = Field(description="Whether only the closed circle is shown this entry.")
    payload_hash: str
    digest: str


@calls.call("GET", "/trials")
def list_trials(token: Token, paging: Query[Paging]) -> Page[TrialSummary]:
    return paged(token.memberships.order_by("id"), paging, lambda rows: map(TrialSummary.of, rows))


@calls.call("POST", "/trials")
def create_trial(token: Token, body: ProtocolText) -> TrialSummary:
    """A draft, whose statistician you become."""
    if token.member_id:
        raise HttpError(403, "This token is for one trial only.")
    return TrialSummary.of(actions.create_trial(user=token.user, protocol=body.protocol.encode()))


@calls.call("GET", "/trials/{trial_id}")
def read_trial(member: Member) -> Trial:
    """What you may do, what each endpoint takes, and progress pooled over the arms."""
    trial, protocol = member.trial, member.trial.protocol
    return Trial(
        **dict(TrialSummary.of(member)),
        permissions=[each for each, granted in member.can.items() if granted],
        protocol_version=trial.in_force.number,
        arms=list(protocol.arms),
        entry=protocol.entry,
        randomises=trial.randomises,
        endpoints={name: EndpointForm.of(each) for name, each in protocol.entered.items()},
        # Read first, so that what follows is no older than it says.
        busy=is_busy(member),
        progress=progress_for(member),
        looks_held={index + 1: at for index, at in sorted(held_looks(trial).items())},
    )


def _in_force(member: Member) -> ProtocolInForce:
    return ProtocolInForce(version=member.trial.in_force.number, protocol=protocol_file(member))


@calls.call("GET", "/trials/{trial_id}/protocol")
def read_protocol(member: Member) -> ProtocolInForce:
    """Allocation settings are withheld from those who could foresee an arm by them."""
    return _in_force(member)


@calls.call("PUT", "/trials/{trial_id}/protocol", Permission.MANAGE)
def revise_draft(member: Member, body: Revision) -> ProtocolInForce:
    actions.revise_protocol(member=member, protocol=body.protocol.encode(), seen=body.version)
    return _in_force(member)


@calls.call("POST", "/trials/{trial_id}/lock", Permission.MANAGE)
def lock_protocol(member: Member, body: Lock) -> TrialSummary:
    actions.lock_protocol(
        member=member, seen=body.version, randomises=body.randomises, acknowledged=body.acknowledged
    )
    return TrialSummary.of(member)


@calls.call("POST", "/trials/{trial_id}/state", Permission.MANAGE)
def change_state(member: Member, body: StateChange) -> TrialSummary:
    actions.change_state(member=member, change=body.change, reason=body.reason)
    return TrialSummary.of(member)


@calls.call("GET", "/trials/{trial_id}/history")
def read_history(member: Member, paging: Query[Paging]) -> Page[Event]:
    """Newest first."""

    def events(rows: Iterable[Any]) -> list[Event]:
        return [Event(**row._asdict(), detail=row.why) for row in rows]

    return paged(history_for(member), paging, events)
