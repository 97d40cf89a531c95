import datetime as dt
import math
from collections.abc import Iterable
from typing import Literal

from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.enrolment.actions import randomise as draw_arm
from trialmon.enrolment.treatments import Treatment, to_dispense, treatments
from trialmon.ledger import actions, listing
from trialmon.ledger.models import Enrolment
from trialmon.ledger.participants import key_of, visible_to
from trialmon.trials.models import Member
from trialmon_analyses.monitoring.endpoints import Endpoint
from trialmon_analyses.monitoring.records import State

from ..calls import Calls, Page, Paging, paged
from ..inputs import Body, Day, Flag, Id, Reason, Text

calls = Calls(tags=["Enrolment"])
StateName = Literal["known", "pending", "lost"]


class Outcome(BaseModel):
    state: StateName = "pending"
    values: dict[str, str | float] = {}
    date: dt.date | None = None


class Participant(BaseModel):
    participant: str
    arm: str | None = Field(description="Null for those who may not see it.")
    site: str
    enrolled: dt.date | None
    in_error: bool
    outcomes: dict[str, Outcome]


class Randomised(BaseModel):
    participant: str
    kit: str
    arm: str | None = Field(description="Null for those who may not see it.")
    again: bool = Field(description="Whether this had been asked before, and nothing was drawn.")


class Search(Paging):
    q: Text = Field("", description="Part of an id, or a site.")
    pending: bool = Field(False, description="Only those with an outcome pending.")


class KitSearch(Paging):
    q: Text = Field("", description="Part of an id or of a kit's code.")


class Randomisation(Body):
    participant: Id
    eligible: Flag = Field(description="That the participant is eligible and has consented.")
    site: Text = Field("", description="Site staff always enrol at their own.")
    answers: dict[Text, Text] = Field({}, description="Each stratifying factor's level.")


class AssignedElsewhere(Body):
    participant: Id
    arm: Text
    site: Text = Field("", description="Site staff always enrol at their own.")
    enrolled: Day | None = None


class Correction(Body):
    """The whole enrolment, as it should be."""

    participant: Id
    arm: Text
    site: Text
    enrolled: Day | None
    in_error: Flag
    reason: Reason


def _outcome(endpoint: Endpoint, shown: listing.Shown) -> Outcome:
    if not (row := shown.row):
        return Outcome()
    numbers, values = dict(zip(("value", "extra"), row.numbers, strict=True)), {}
    for field in endpoint.outcome_form:
        number = numbers[field.fills]
        if not math.isnan(number) and (row.state == State.KNOWN or field.fills == "extra"):
            words: dict[float, str | float] = {each: word for word, each in field.choices.items()}
            values[field.name] = words.get(number, number)
    return Outcome(state=State(row.state).name.lower(), values=values, date=row.date)


def _participants(member: Member, rows: Iterable[Enrolment]) -> list[Participant]:
    endpoints = member.trial.protocol.entered
    return [
        Participant(
            participant=each.participant,
            arm=each.arm,
            site=each.site,
            enrolled=each.enrolled,
            in_error=each.in_error,
            outcomes={name: _outcome(endpoints[name], each.outcomes[name]) for name in endpoints},
        )
        for each in listing.listed(member, rows)
    ]


def _row(member: Member, participant: str) -> Enrolment:
    return get_object_or_404(visible_to(member), key=key_of(participant))


def participant_for(member: Member, participant: str) -> Participant:
    member.require(Permission.SEE_PARTICIPANTS)
    return _participants(member, [_row(member, participant)])[0]


@calls.call("GET", "/trials/{trial_id}/participants", Permission.SEE_PARTICIPANTS)
def list_participants(member: Member, search: Query[Search]) -> Page[Participant]:
    """In order of id. Site staff get their own site's."""
    rows = listing.search(member, search.q, pending_only=search.pending)
    return paged(rows, search, lambda page: _participants(member, page))


@calls.call("GET", "/trials/{trial_id}/participant", Permission.SEE_PARTICIPANTS)
def read_participant(member: Member, id: Query[Id]) -> Participant:
    """The id goes in the query, as it may hold any character."""
    return participant_for(member, id)


@calls.call("POST", "/trials/{trial_id}/randomisations", Permission.RANDOMISE)
def randomise(member: Member, body: Randomisation) -> Randomised:
    """Enrol a participant today, on the arm that the protocol's allocator draws."""
    done = draw_arm(member=member, **dict(body))
    [given] = treatments(member, [_row(member, done.participant)])
    return Randomised(participant=done.participant, kit=done.kit, arm=given.arm, again=done.again)


@calls.call("POST", "/trials/{trial_id}/participants", Permission.RECORD_ARMS)
def record_enrolment(member: Member, body: AssignedElsewhere) -> Participant:
    """Record a participant whose arm was assigned elsewhere."""
    actions.enrol(member=member, day=body.enrolled, **body.model_dump(exclude={"enrolled"}))
    return participant_for(member, body.participant)


@calls.call("PUT", "/trials/{trial_id}/participant", Permission.CORRECT_ENROLMENT)
def correct_enrolment(member: Member, body: Correction) -> Participant:
    _row(member, body.participant)
    facts = body.model_dump(exclude={"enrolled"})
    actions.correct_enrolment(member=member, day=body.enrolled, **facts)
    return participant_for(member, body.participant)


@calls.call("GET", "/trials/{trial_id}/treatments", Permission.DISPENSE)
def list_treatments(member: Member, search: Query[KitSearch]) -> Page[Treatment]:
    """For the pharmacy: each participant's kit and arm."""
    return paged(to_dispense(member, search.q), search, lambda page: treatments(member, page))
