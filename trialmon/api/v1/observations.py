"""Outcomes and totals. What each takes is what its endpoint declares."""

import datetime as dt
import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from ninja import Query
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.ledger import actions
from trialmon.ledger.batches import Change, Proposal
from trialmon.ledger.forms import UNKNOWN_COUNTS
from trialmon.ledger.models import TotalsEntry
from trialmon.trials.models import Member
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.endpoints import Endpoint
from trialmon_analyses.monitoring.records import State
from trialmon_analyses.monitoring.tallies import Tally
from trialmon_analyses.phrasing import listed
from trialmon_analyses.problems import Problem, refuse_if_any, suggestion

from ..calls import Calls, Page, Paging, paged
from ..inputs import Body, Day, Id, Number, Reason, Text
from .enrolment import Participant, StateName, participant_for

calls = Calls(tags=["Observations"])


class Observation(Body):
    participant: Id
    endpoint: Text | None = Field(None, description="By default, the primary.")
    state: StateName = "known"
    values: dict[Text, Text | Number] = Field(
        {}, description="As the trial's endpoint lists them.", examples=[{"outcome": "yes"}]
    )
    date: Day | None = None
    reason: Reason = Field("", description="Needed to change an outcome that was recorded.")


class ArmTotals(Body):
    arm: Text
    endpoint: Text | None = Field(None, description="By default, the primary.")
    counts: dict[Text, Number] = Field(
        description="As the trial's endpoint lists them, and perhaps `pending` and `lost`.",
        examples=[{"yes": 12, "no": 8, "pending": 3}],
    )


class Totals(Body):
    date: Day
    totals: list[ArmTotals] = Field(min_length=1, max_length=400)
    reason: Reason = Field(
        "", description="Needed if a count falls, or to replace a date's totals."
    )


class RecordedTotals(BaseModel):
    date: dt.date
    endpoint: str
    arm: str
    counts: dict[str, int | float]


class Effect(BaseModel):
    """What data add to the ledger, and what they change in it."""

    summary: str
    additions: dict[str, int]
    changes: list[Change]

    @classmethod
    def of(cls, proposal: Proposal) -> "Effect":
        return cls(summary=proposal.summary, additions=proposal.additions, changes=proposal.changes)


def _unknown(place: str, given: Iterable[str], what: str, known: Collection[str]) -> list[Problem]:
    return [
        Problem(place, f'"{name}" is not {what}. {suggestion(name, known)}')
        for name in given
        if name not in known
    ]


def _numbers(endpoint: Endpoint, body: Observation) -> dict[str, Any]:
    """As `record_outcome` takes them."""
    fields = {each.name: each for each in endpoint.outcome_form}
    problems = _unknown("values", body.values, "a value of this endpoint", fields)
    numbers: dict[str, Any] = {}
    for name, field in fields.items():
        given, cause = body.values.get(name), ""
        if given is None:
            cause = field.objection(math.nan) if body.state == "known" else ""
        elif body.state != "known" and field.fills == "value":
            cause = f"An outcome that is {body.state} does not have this."
        elif field.choices and given not in field.choices:
            cause = f"Choose {listed(field.choices, 'or')}."
        elif isinstance(given, str) and not field.choices:
            cause = "Send a number, not text."
        else:
            numbers[field.fills] = field.choices[given] if isinstance(given, str) else given
            cause = field.objection(numbers[field.fills])
        problems += [Problem(f"values.{name}", cause)] * bool(cause)
    refuse_if_any(problems)
    return numbers


@calls.call("POST", "/trials/{trial_id}/outcomes", Permission.RECORD_OUTCOMES)
def record_outcome(member: Member, body: Observation) -> Participant:
    """Record an outcome or a loss, whole. Sending what is already recorded changes nothing."""
    protocol = member.trial.protocol
    name = protocol.primary if body.endpoint is None else body.endpoint
    refuse_if_any(_unknown("endpoint", [name], "an endpoint to enter", protocol.entered))
    numbers = _numbers(protocol.endpoints[name], body)
    participant_for(member, body.participant)
    actions.record_outcome(
        member=member,
        participant=body.participant,
        endpoint=name,
        state=State[body.state.upper()],
        day=body.date,
        reason=body.reason,
        **numbers,
    )
    return participant_for(member, body.participant)


def _tally_problems(protocol: Protocol, tallies: list[Tally]) -> Iterator[Problem]:
    seen = set()
    for index, tally in enumerate(tallies):
        place = f"totals.{index}"
        if (tally.endpoint, tally.arm) in seen:
            yield Problem(place, f"The totals of {tally.arm} are given twice.")
        seen.add((tally.endpoint, tally.arm))
        yield from _unknown(f"{place}.arm", [tally.arm], "an arm", protocol.arms)
        yield from _unknown(
            f"{place}.endpoint", [tally.endpoint], "an endpoint", protocol.endpoints
        )
        if endpoint := protocol.endpoints.get(tally.endpoint):
            fields = {each.name: each for each in (*endpoint.tally_form, *UNKNOWN_COUNTS)}
            yield from _unknown(f"{place}.counts", tally.counts, "one of its counts", fields)
            for name, field in fields.items():
                if cause := field.objection(tally.counts.get(name)):
                    yield Problem(f"{place}.counts.{name}", cause)


@calls.call("POST", "/trials/{trial_id}/totals", Permission.ENTER_TOTALS)
def enter_totals(member: Member, body: Totals) -> Effect:
    """Cumulative totals on one date, for every arm and endpoint."""
    protocol, tallies = member.trial.protocol, []
    for each in body.totals:
        counts = {name: int(n) if n.is_integer() else n for name, n in each.counts.items()}
        name = protocol.primary if each.endpoint is None else each.endpoint
        tallies.append(Tally(body.date, name, each.arm, {"pending": 0, "lost": 0} | counts))
    refuse_if_any(_tally_problems(protocol, tallies))
    return Effect.of(actions.enter_totals(member=member, tallies=tallies, reason=body.reason))


@calls.call("GET", "/trials/{trial_id}/totals", Permission.ENTER_TOTALS)
def list_totals(member: Member, paging: Query[Paging]) -> Page[RecordedTotals]:
    """Newest first."""
    rows = TotalsEntry.objects.current(member.trial).order_by("-date", "endpoint", "arm")
    values = rows.values(*RecordedTotals.model_fields)
    return paged(values, paging, lambda page: map(RecordedTotals.model_validate, page))
