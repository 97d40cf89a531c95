"""A data file or a randomisation list, stored whole or not at all."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.db import transaction

from trialmon.access.roles import Permission
from trialmon.trials.models import Member, ProtocolVersion
from trialmon_analyses.allocation import NO_ARM
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.look import nothing_to_replay
from trialmon_analyses.monitoring.records import Records
from trialmon_analyses.monitoring.replay import replay as history_of
from trialmon_analyses.monitoring.tallies import dated_totals
from trialmon_analyses.problems import Refusal
from trialmon_analyses.tables import read_list, read_participants, read_tallies
from trialmon_analyses.tables.mapping import mapped
from trialmon_analyses.tables.sheet import Unmapped

from .batches import Proposal, record
from .comparing import propose_file, propose_list
from .mappings import arms_for, mappings_for, remember
from .models import Kind
from .staging import Progress, staged
from .totals import propose_totals


class UnseenChanges(Exception):
    """The file would change recorded data in ways that its uploader has not been shown."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal


class _Overtaken(Exception):
    """The ledger changed between comparing and storing."""


def _quietly(doing: str, share: float) -> None:
    """For a caller who shows no progress."""


def takes_a_list(member: Member) -> bool:
    trial, protocol = member.trial, member.trial.protocol
    has_arms = protocol.entry == "participants" and len(protocol.arms) > 1
    return has_arms and not trial.randomises and member.can[Permission.MANAGE]


def require_allowed(member: Member, kind: str, *, replay: bool) -> None:
    member.require(Permission.UPLOAD)
    if replay or kind == Kind.LIST:
        member.require(Permission.MANAGE)
    if member.trial.is_draft:
        raise Refusal("Lock the protocol before recording data.")
    if kind == Kind.LIST and not takes_a_list(member):
        raise Refusal("This trial takes no randomisation list.")
    if kind == Kind.LIST and replay:
        raise Refusal("A replay needs the data, and not a randomisation list.")


def _refuse_unless_replayable(protocol: Protocol, records: Records) -> None:
    if next(history_of(protocol, records, protocol.today()), None) is None:
        raise Refusal(nothing_to_replay(protocol))


@dataclass(frozen=True)
class File:
    """One member's file. Without `columns`, it is read as their last was or the protocol says."""

    member: Member
    data: bytes
    kind: str = Kind.DATA
    replay: bool = False
    columns: Mapping[str, Any] | None = None
    progress: Progress = _quietly

    def read(self) -> "Checked":
        require_allowed(self.member, self.kind, replay=self.replay)
        self.progress("Reading the file", 0)
        if self.columns is not None:
            return self.read_as(mapped(self.member.trial.protocol, self.columns))
        first, *others = mappings_for(self.member, self.kind)
        try:
            return self.read_as(first)
        except Unmapped:
            for protocol in others:
                with suppress(Unmapped):
                    return self.read_as(protocol)
            raise

    def read_as(self, protocol: Protocol) -> "Checked":
        member, notes = self.member, list[str]()
        if self.kind == Kind.LIST:
            listed = read_list(protocol, self.data, protocol.columns)
            compare = partial(propose_list, member, listed, self.progress)
        elif protocol.entry == "totals":
            tallies = read_tallies(protocol, self.data)
            if self.replay:
                _refuse_unless_replayable(protocol, dated_totals(protocol, tallies))
            compare = partial(propose_totals, member, tallies)
        else:
            arms = arms_for(member)
            file = read_participants(
                protocol, self.data, need_ids=not self.replay, arms=arms, notes=notes
            )
            if self.replay and (file.arm == NO_ARM).any():
                raise Refusal("A replay needs the arms in the same file as the outcomes.")
            if self.replay:
                _refuse_unless_replayable(protocol, file)
            compare = partial(propose_file, member, file, self.progress)
        return Checked(self, member.trial.in_force, protocol, notes, compare)


@dataclass(frozen=True)
class Checked:
    """A file with no problem in itself."""

    file: File
    version: ProtocolVersion
    #: With the mapping that it was read by.
    protocol: Protocol
    notes: list[str]
    _compare: Callable[[], Proposal]

    def preview(self) -> Proposal:
        member = self.file.member
        self.file.progress("Comparing with the ledger", 0)
        proposal = replace(self._compare(), notes=self.notes)
        corrects = member.can[Permission.CORRECT_ENROLMENT] or member.can[Permission.MANAGE_DATA]
        if not corrects and self.protocol.entry == "participants":
            kinds = {change.kind for change in proposal.changes}
            if kinds - {"changed outcome"}:
                raise Refusal("Only the statistician can correct an arm or a date of enrolment.")
        return proposal

    def remember(self) -> None:
        remember(self.file.member, self.file.kind, self.protocol)

    def store(
        self, *, reason: str, seen: str, then: Callable[[Proposal], None] | None = None
    ) -> Proposal:
        """`then` runs in the transaction that stores the file."""
        # The slow part needs no lock. But a busy trial would overtake it for ever.
        for _ in range(2):
            with suppress(_Overtaken):
                return self._try_to_store(reason, seen, then)
        with transaction.atomic():
            self.file.member.trial.hold()
            return self._try_to_store(reason, seen, then)

    def _try_to_store(
        self, reason: str, seen: str, then: Callable[[Proposal], None] | None
    ) -> Proposal:
        member, trial = self.file.member, self.file.member.trial
        trial.refresh_from_db(fields=["batches"])
        basis, proposal = trial.batches, self.preview()
        if proposal.changes and proposal.fingerprint != seen:
            raise UnseenChanges(proposal)

        def if_current() -> Proposal:
            if trial.in_force != self.version:
                raise Refusal("The protocol was amended meanwhile. Send the file again.")
            if trial.batches != basis:
                raise _Overtaken
            return proposal

        with staged(proposal.rows, self.file.progress) as publish, transaction.atomic():
            record(member, if_current, reason=reason, replay=self.file.replay, publish=publish)
            self.remember()
            if then:
                then(proposal)
        return proposal


def preview(*, member: Member, data: bytes, kind: str = Kind.DATA) -> Proposal:
    return File(member, data, kind).read().preview()


def upload(
    *,
    member: Member,
    data: bytes,
    replay: bool = False,
    reason: str = "",
    seen: str = "",
    kind: str = Kind.DATA,
) -> Proposal:
    """`seen` is the fingerprint of the changes that the member has confirmed."""
    return File(member, data, kind, replay).read().store(reason=reason, seen=seen)
