"""Changes to a trial's protocol and state."""

from django.db import transaction
from django.dispatch import Signal

from trialmon.access.models import User
from trialmon.access.roles import Permission, Role
from trialmon_analyses.monitoring import Protocol
from trialmon_analyses.monitoring.reading import protocol_text, read_protocol
from trialmon_analyses.problems import Refusal

from .history import given_reason, log
from .models import Member, ProtocolVersion, Trial

#: Sent with `trial`, inside the transaction that locks its protocol.
protocol_locked = Signal()
#: Sent with `trial`, inside the transaction that amends its locked protocol.
protocol_amended = Signal()

FORESEEABLE = "Under this allocation rule, a site can foresee the next treatment."

State = Trial.State
#: Each change of state: where it may start, where it leads, and how the history puts it.
STATE_CHANGES = {
    "pause": ({State.RUNNING}, State.PAUSED, "Paused the trial."),
    "resume": ({State.PAUSED}, State.RUNNING, "Resumed the trial."),
    "stop": ({State.RUNNING, State.PAUSED}, State.STOPPED, "Stopped the trial."),
}


def _checked(source: bytes) -> str:
    text = protocol_text(source)
    read_protocol(text)
    return text


def put_in_force(trial: Trial, text: str) -> ProtocolVersion:
    """For use under the trial's lock, with a text that has been checked."""
    number = trial.versions.count() + 1
    trial.version = version = trial.versions.create(number=number, text=text)
    trial.save(update_fields=["version"])
    return version


def create_trial(*, user: User, protocol: bytes, notice: str = "") -> Member:
    """A draft trial, whose creator is its statistician."""
    text = _checked(protocol)
    with transaction.atomic():
        trial = Trial.objects.create(notice=notice)
        version = put_in_force(trial, text)
        member = Member.objects.create(trial=trial, user=user, role=Role.STATISTICIAN)
        log(member, "Created the trial.", closed=False, rows=[version, member])
    return member


def _hold_draft(trial: Trial, seen: int) -> None:
    trial.hold()
    if not trial.is_draft:
        raise Refusal("The protocol is locked.")
    if trial.in_force.number != seen:
        raise Refusal("The protocol has changed since you opened this page. Read it again first.")


def revise_protocol(*, member: Member, protocol: bytes, seen: int) -> None:
    """`seen` is the number of the version that the member was looking at."""
    member.require(Permission.MANAGE)
    text = _checked(protocol)
    with transaction.atomic():
        _hold_draft(member.trial, seen)
        if text != member.trial.in_force.text:
            version = put_in_force(member.trial, text)
            log(member, f"Saved {version} of the protocol.", closed=False, rows=[version])


def can_randomise(protocol: Protocol) -> bool:
    return len(protocol.arms) > 1 and protocol.entry == "participants"


def means_to_randomise(protocol: Protocol) -> bool:
    """A protocol with no `[allocation]` is taken to be of a trial that is randomised elsewhere."""
    return can_randomise(protocol) and "allocation" in protocol.model_fields_set


def lock_protocol(
    *, member: Member, seen: int, randomises: bool | None = None, acknowledged: bool = False
) -> None:
    """`acknowledged`: the member accepts that a site can foresee the next treatment."""
    member.require(Permission.MANAGE)
    trial = member.trial
    # Plugins may have changed since the draft was saved.
    read_protocol(trial.in_force.text)
    with transaction.atomic():
        _hold_draft(trial, seen)
        protocol = trial.protocol
        if randomises and not can_randomise(protocol):
            raise Refusal("Only a trial of participants in two or more arms can be randomised.")
        if protocol.allocator.foreseeable and not acknowledged:
            raise Refusal(f"{FORESEEABLE} Acknowledge that, or choose another rule.")
        trial.state = State.RUNNING
        trial.randomises = means_to_randomise(protocol) if randomises is None else randomises
        trial.save(update_fields=["state", "randomises"])
        where = " Participants are randomised here." * trial.randomises
        log(member, f"Locked {trial.in_force} of the protocol.{where}", closed=False)
        if protocol.allocator.foreseeable:
            log(member, f"Acknowledged: {FORESEEABLE}", closed=False)
        protocol_locked.send(Trial, trial=trial)
    # Locking can change what a role may do.
    del member.can


def possible_changes(trial: Trial) -> list[str]:
    return [name for name, (starts, _, _) in STATE_CHANGES.items() if trial.state in starts]


@transaction.atomic
def change_state(*, member: Member, change: str, reason: str) -> None:
    member.require(Permission.MANAGE)
    member.trial.hold()
    make_change(member, change, reason)


def make_change(member: Member, change: str, reason: str) -> None:
    """For use under the trial's lock, by an action that has checked the member's right."""
    trial = member.trial
    if change not in possible_changes(trial):
        raise Refusal(f"You cannot {change} a trial that is {trial.state}.")
    _, trial.state, summary = STATE_CHANGES[change]
    log(member, summary, given_reason(reason, f"to {change} the trial"), closed=False)
    trial.save(update_fields=["state"])
