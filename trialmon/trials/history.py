"""A trial's history. Each change writes its entry in its own transaction."""

from django.db.models import QuerySet, Value

from trialmon.access.roles import Permission
from trialmon_analyses.problems import Refusal

from .models import Event, Member, Trial

MAX_REASON = 2000


def log(by: Member | Trial, summary: str, detail: str = "", *, closed: bool) -> None:
    """Record what a member did, or what happened to a trial by itself."""
    trial, actor = (by, "trialmon") if isinstance(by, Trial) else (by.trial, by.user.email)
    Event.objects.create(trial=trial, actor=actor, summary=summary, detail=detail, closed=closed)


def history_for(member: Member) -> QuerySet[Event, tuple[object, ...]]:
    """When, who, what and why, newest first, as far as this member may know."""
    events = member.trial.events.order_by("-id")
    if member.can[Permission.SEE_CLOSED_HISTORY]:
        return events.values_list("at", "actor", "summary", "detail")
    return events.filter(closed=False).values_list("at", "actor", "summary", Value(""))


def given_reason(reason: str, what_for: str) -> str:
    if not reason.strip():
        raise Refusal(f"Give a reason {what_for}.")
    if len(reason) > MAX_REASON:
        raise Refusal(f"A reason has at most {MAX_REASON:,} characters.")
    return reason.strip()
