"""Changing a locked protocol."""

from collections.abc import Iterator

from django.db import transaction

from trialmon.access.roles import Permission
from trialmon.alerts.raising import Message, alert
from trialmon.ledger.reading import Ledger
from trialmon.looks.models import QUIET
from trialmon.looks.watching import check_afresh, check_for_looks, latest_planned, settle
from trialmon.trials.actions import FORESEEABLE, protocol_amended, put_in_force
from trialmon.trials.history import given_reason, log
from trialmon.trials.models import Amendment, Member, ProtocolVersion, Trial
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.cut import cut_of
from trialmon_analyses.monitoring.reading import protocol_text, read_protocol
from trialmon_analyses.monitoring.schedule import due_look
from trialmon_analyses.monitoring.sentences import name_of_look
from trialmon_analyses.problems import Refusal, refuse_if_any

from .settled import loosened, settled

Knowledge = Amendment.Knowledge
STALE = "The protocol has changed since you opened this page. Read it again first."


def knowledge(trial: Trial) -> tuple[Knowledge, Knowledge]:
    """What an author could know by now: in truth, and as far as blinded members can tell.

    An author is alerted to every look and can open it, so a look is taken to have been seen.
    """
    seen = trial.looks.exclude(QUIET).exclude(finished_at=None)
    least = Knowledge.DATA if trial.batches else Knowledge.NO_DATA
    return (
        Knowledge.RESULTS if seen.exists() else least,
        Knowledge.RESULTS if seen.filter(kind="planned").exists() else least,
    )


def cautions(old: Protocol, new: Protocol) -> list[str]:
    """What the author must acknowledge, and every member is then told in so many words."""
    foreseeable = new.allocator.foreseeable and new.allocation.plugin != old.allocation.plugin
    return [*loosened(old, new).values(), *[FORESEEABLE] * foreseeable]


def consequences(trial: Trial, version: ProtocolVersion) -> Iterator[str]:
    """For the author, before an amendment that nothing stands in the way of."""
    new, previous = version.protocol, latest_planned(trial)
    if previous:
        yield "Looks that have been held keep their version, also when they are run again."
    if trial.batches or new.looks.dates:
        today = new.today()
        # Read as the amended trial would read it, which may be with a further endpoint.
        amended = Trial(pk=trial.pk, version=version)
        records = Ledger(amended).after(trial.batches)
        if place := due_look(new, cut_of(new, records, today), today, previous):
            then = "It will wait for your data lock" if new.looks.confirm else "It starts at once"
            yield f"{name_of_look(new, place)} is due under this amendment. {then}."
    yield "Every member is told and can see what changed."


def amend_protocol(
    *, member: Member, protocol: bytes, seen: int, reason: str, acknowledged: bool = False
) -> Amendment:
    """`seen` is the number of the version that is amended. `acknowledged` accepts any cautions."""
    member.require(Permission.MANAGE)
    if member.trial.is_draft:
        raise Refusal("A draft needs no amendment. Edit it.")
    text, reason = protocol_text(protocol), given_reason(reason, "for the amendment")
    new, trial = read_protocol(text), member.trial
    # Data get their looks under the version that they came in under. Most of that work is done
    # here, with no lock held.
    check_for_looks(trial.pk)
    with transaction.atomic():
        trial.hold()
        settle(trial)
        if trial.in_force.number != seen:
            raise Refusal(STALE)
        if text == trial.in_force.text:
            raise Refusal("Nothing has been changed.")
        refuse_if_any(settled(trial, new))
        if (cautioned := cautions(trial.protocol, new)) and not acknowledged:
            raise Refusal(*cautioned, "Acknowledge that, or leave the change out.")
        amendment = _record(member, text, reason, cautioned)
        check_afresh(trial)
        protocol_amended.send(Trial, trial=trial)
    # An amendment can change what a role may do.
    del member.can
    return amendment


def _record(member: Member, text: str, reason: str, cautioned: list[str]) -> Amendment:
    trial = member.trial
    known, openly = knowledge(trial)
    amendment = Amendment.objects.create(
        version=put_in_force(trial, text),
        by=member,
        reason=reason,
        knowledge=known,
        open_knowledge=openly,
    )
    told = " ".join([f"Amended the protocol, to {amendment.version}.", openly.label, *cautioned])
    log(member, told, reason, closed=False, rows=[amendment.version, amendment])
    message = Message("The protocol has been amended", f"{member}: {told}")
    alert(Member.objects.current().filter(trial=trial), message, amendment.get_absolute_url())
    return amendment
