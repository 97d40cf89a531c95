"""Reporting and correcting adverse events. No arm is read or shown here."""

from collections.abc import Sequence
from datetime import date
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from trialmon.access.roles import Permission
from trialmon.ledger.batches import Change, Proposal, record
from trialmon.ledger.models import AdverseEventEntry
from trialmon.ledger.participants import key_of, visible_to
from trialmon.trials.models import Member
from trialmon_analyses.monitoring.adverse_events import AdverseEvent, objection
from trialmon_analyses.problems import Problem, Refusal
from trialmon_analyses.tables.adverse_events import read_log


def log_for(member: Member) -> QuerySet[AdverseEventEntry]:
    """The current entries of the participants that a member may see."""
    member.require(Permission.SEE_PARTICIPANTS)
    entries = AdverseEventEntry.objects.current(member.trial)
    return entries.filter(key__in=visible_to(member).values("key")) if member.site else entries


def _may_report(member: Member) -> None:
    member.require(Permission.RECORD_OUTCOMES)
    if not member.trial.protocol.keeps_a_log:
        raise PermissionDenied


def _enrolled(member: Member, **only: str) -> dict[str, date | None]:
    return dict(visible_to(member).filter(in_error=False, **only).values_list("key", "date"))


def _entry(event: AdverseEvent, before: AdverseEventEntry | None = None) -> AdverseEventEntry:
    entry = AdverseEventEntry(
        key=key_of(event.participant),
        participant=event.participant,
        term=event.term,
        grade=event.grade,
        serious=event.serious,
        date=event.date,
        supersedes=before,
    )
    entry.identity = before.identity if before else entry.identity
    return entry


def _in_words(entry: AdverseEventEntry) -> str:
    seriousness = "serious" if entry.serious else "not serious"
    words = f"{entry.term} on {entry.date}, grade {entry.grade}, {seriousness}"
    return words + ", reported in error" * entry.in_error


def _compare(
    proposal: Proposal, before: AdverseEventEntry | None, entry: AdverseEventEntry
) -> None:
    if before is None:
        proposal.additions["new adverse event"] += 1
    elif _in_words(before).casefold() == _in_words(entry).casefold():
        return
    else:
        words = _in_words(before), _in_words(entry)
        proposal.changes.append(Change("changed adverse event", entry.participant, *words))
    proposal.rows.append(entry)


def _propose(member: Member, events: Sequence[AdverseEvent], **only: str) -> Proposal:
    """An event that was withdrawn as an error stays so, even if an export still holds it."""
    logged = {row.event.key: row for row in log_for(member).filter(**only).order_by("-in_error")}
    proposal = Proposal()
    for event in events:
        before = logged.get(event.key)
        if not (before and before.in_error):
            _compare(proposal, before, _entry(event, before))
    return proposal


def _checked(member: Member, event: AdverseEvent) -> AdverseEvent:
    enrolled = _enrolled(member, key=key_of(event.participant))
    if cause := objection(event, enrolled, member.trial.protocol.today()):
        raise Refusal(cause)
    return event


def report(*, member: Member, event: AdverseEvent) -> Proposal:
    _may_report(member)

    def proposal() -> Proposal:
        proposed = _propose(member, [_checked(member, event)], key=key_of(event.participant))
        if not proposed.additions:
            raise Refusal("This event is in the log already. Open it there to correct it.")
        return proposed

    return record(member, proposal)


def correct(
    *, member: Member, identity: UUID, event: AdverseEvent, in_error: bool, reason: str
) -> Proposal:
    _may_report(member)

    def proposal() -> Proposal:
        theirs = list(log_for(member).filter(key=key_of(event.participant)))
        if not (before := next((row for row in theirs if row.identity == identity), None)):
            raise PermissionDenied
        twins = (row for row in theirs if row != before and not row.in_error)
        if not in_error and any(row.event.key == event.key for row in twins):
            raise Refusal("Another entry has this term on this date. Mark one of them as an error.")
        proposed, entry = Proposal(), _entry(event if in_error else _checked(member, event), before)
        entry.in_error = in_error
        _compare(proposed, before, entry)
        return proposed

    return record(member, proposal, reason=reason)


def upload_log(*, member: Member, data: bytes, reason: str = "") -> Proposal:
    """A cumulative file: events that are logged already are left alone."""
    _may_report(member)
    log = read_log(member.trial.protocol, data, _enrolled(member))

    def proposal() -> Proposal:
        proposed = _propose(member, log.events)
        if proposed.changes and not reason.strip():
            changes = (
                Problem(c.subject, f"{c.before} becomes {c.after}.") for c in proposed.changes
            )
            raise Refusal("The file changes these events, which takes a reason.", *changes)
        return proposed

    return record(member, proposal, reason=reason)
