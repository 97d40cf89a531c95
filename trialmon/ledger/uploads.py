"""A data file, stored whole or not at all."""

import math
from collections.abc import Callable

import numpy as np

from trialmon.access.roles import Permission
from trialmon.trials.models import Member
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.look import nothing_to_replay
from trialmon_analyses.monitoring.records import Participants, Records, State
from trialmon_analyses.monitoring.replay import replay as history_of
from trialmon_analyses.monitoring.tallies import dated_totals
from trialmon_analyses.problems import Problem, Refusal, refuse_if_any
from trialmon_analyses.tables import read_participants, read_tallies

from .batches import Proposal, record
from .models import Outcome
from .participants import Recorded, enrolment, key_of, lookalikes, propose
from .totals import propose_totals


class UnseenChanges(Exception):
    """The file would change recorded data in ways that its uploader has not been shown."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal


def _propose_participants(member: Member, file: Participants) -> Proposal:
    """Where the file leaves out a site or a date, the ledger's stands."""
    keys = [key_of(name) for name in file.ids]
    recorded, arms = Recorded.of(member, keys), member.trial.protocol.arms
    enrolments, problems = [], list(lookalikes(member, keys))
    columns = (keys, file.ids, file.arm.tolist(), file.site, file.enrolled.tolist())
    for key, name, arm, site, day in zip(*columns, strict=True):
        if old := recorded.enrolments.get(key):
            row = enrolment(
                name, arms[arm], site or old.site, day or old.date, in_error=old.in_error
            )
        else:
            row = enrolment(name, arms[arm], site or member.site, day)
        if member.site and {row.site_key, (old or row).site_key} != {key_of(member.site)}:
            problems.append(Problem(name, f"This participant is not at your site, {member.site}."))
        elif not old and not member.can[Permission.RECORD_ARMS]:
            problems.append(Problem(name, "Enrol this participant first. Arms are drawn here."))
        enrolments.append(row)
    refuse_if_any(problems)
    outcomes = []
    for endpoint, each in file.outcomes.items():
        values = np.where(each.state == State.KNOWN, each.value, 0.0)
        extras = [None if math.isnan(extra) else extra for extra in each.extra.tolist()]
        facts = (keys, each.state.tolist(), values.tolist(), extras, each.dated.tolist())
        for key, state, value, extra, day in zip(*facts, strict=True):
            if state != State.PENDING and (before := recorded.outcomes.get((key, endpoint))):
                day = day or before.date
            outcomes.append(
                Outcome(key=key, endpoint=endpoint, state=state, value=value, extra=extra, date=day)
            )
    return propose(member, recorded, enrolments, outcomes)


def _read(member: Member, data: bytes, *, replay: bool) -> Callable[[], Proposal]:
    """Checks the file now, before the trial is locked, and compares it with the ledger later."""
    protocol = member.trial.protocol
    if protocol.entry == "totals":
        tallies = read_tallies(protocol, data)
        if replay:
            _refuse_unless_replayable(protocol, dated_totals(protocol, tallies))
        return lambda: propose_totals(member, tallies)
    file = read_participants(protocol, data, need_ids=not replay)
    if replay:
        _refuse_unless_replayable(protocol, file)
    return lambda: _propose_participants(member, file)


def _refuse_unless_replayable(protocol: Protocol, records: Records) -> None:
    if next(history_of(protocol, records, protocol.today()), None) is None:
        raise Refusal(nothing_to_replay(protocol))


def preview(*, member: Member, data: bytes) -> Proposal:
    member.require(Permission.UPLOAD)
    return _read(member, data, replay=False)()


def upload(
    *, member: Member, data: bytes, replay: bool = False, reason: str = "", seen: str = ""
) -> Proposal:
    """`seen` is the fingerprint of the changes that the member has confirmed."""
    member.require(Permission.UPLOAD)
    if replay:
        member.require(Permission.MANAGE)
    compare = _read(member, data, replay=replay)

    def confirmed() -> Proposal:
        proposal = compare()
        if any(change.kind != "changed outcome" for change in proposal.changes) and (
            member.trial.protocol.entry == "participants"
            and not member.can[Permission.CORRECT_ENROLMENT]
        ):
            raise Refusal("Only the statistician can correct an arm or a date of enrolment.")
        if proposal.changes and proposal.fingerprint != seen:
            raise UnseenChanges(proposal)
        return proposal

    return record(member, confirmed, reason=reason, replay=replay)
