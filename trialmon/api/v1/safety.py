import datetime as dt
from typing import Annotated

from ninja import Query
from pydantic import BaseModel, Field

from trialmon.access.roles import Permission
from trialmon.safety import actions
from trialmon.trials.models import Member
from trialmon_analyses.monitoring.adverse_events import GRADES, MAX_TERM_LENGTH, AdverseEvent

from ..calls import Calls, Page, Paging, paged
from ..inputs import NOT_BLANK, STORABLE, Body, Day, Flag, Id

calls = Calls(tags=["Observations"])


class Report(Body):
    participant: Id
    term: Annotated[str, Field(max_length=MAX_TERM_LENGTH), STORABLE, NOT_BLANK]
    grade: Annotated[int, Field(strict=True, ge=GRADES[0], le=GRADES[-1])]
    serious: Flag
    date: Day


class Logged(BaseModel, from_attributes=True):
    participant: str
    term: str
    grade: int
    serious: bool
    date: dt.date
    in_error: bool


@calls.call("GET", "/trials/{trial_id}/adverse-events", Permission.SEE_PARTICIPANTS)
def list_adverse_events(member: Member, paging: Query[Paging]) -> Page[Logged]:
    """Newest first."""
    entries = actions.log_for(member).order_by("-date", "key", "term", "id")
    return paged(entries, paging, lambda page: map(Logged.model_validate, page))


@calls.call("POST", "/trials/{trial_id}/adverse-events", Permission.RECORD_OUTCOMES)
def report_adverse_event(member: Member, body: Report) -> Logged:
    """In a trial that keeps a log of them."""
    participant, term = (" ".join(each.split()) for each in (body.participant, body.term))
    event = AdverseEvent(participant, term, body.grade, body.serious, body.date)
    [entry] = actions.report(member=member, event=event).rows
    return Logged.model_validate(entry)
